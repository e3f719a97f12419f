import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from robustbench.text.alignment import align, pieces
from robustbench.text.languages import Language

ENGLISH = Language("en")
PARTS = ["a", "the", "The", "don't", "going", "to", "gt", " ", " ", ", ", ".", "-", "&", "é", "\u200b", "😂", "今日は"]
TEXT = st.lists(st.sampled_from(PARTS), max_size=14).map("".join)


def changes(clean, noisy, known=()):
    return [(change.clean, change.noisy, change.place) for change in align(clean, noisy, ENGLISH, known)]


def test_a_line_is_cut_into_gaps_and_words():
    assert pieces("“Don't go,” she said.", ENGLISH) == ["“", "Don't", " ", "go", ",” ", "she", " ", "said", "."]


def test_text_without_spaces_is_cut_into_words_with_empty_gaps():
    assert pieces("我们喜欢音乐。", Language("zh")) == ["", "我们", "", "喜欢", "", "音乐", "。"]


def test_a_word_and_the_mark_after_it_change_separately():
    assert changes("Thanks, Maria.", "thnks Maria") == [
        ("Thanks", "thnks", "word"),
        (", ", " ", "between"),
        (".", "", "end"),
    ]


def test_initials_match_their_whole_phrase():
    assert changes("Well to be honest it works", "Well tbh it works") == [("to be honest", "tbh", "word")]


def test_a_known_short_form_matches_its_whole_phrase():
    assert changes("We want to leave", "We wanna leave", {("wantto", "wanna")}) == [("want to", "wanna", "word")]


def test_a_dropped_word_does_not_shift_the_misspelt_words_after_it():
    assert changes("Bring the yellow basket", "Bring yelow baskt") == [
        ("the ", "", "word"),
        ("yellow", "yelow", "word"),
        ("basket", "baskt", "word"),
    ]


def test_a_long_line_with_every_word_changed_is_still_matched_word_by_word():
    clean = " ".join(f"word{number}x" for number in range(300))
    assert [(old + "z") for old, _, _ in changes(clean, clean.replace("x", "xz"))] == clean.replace("x", "xz").split()


@pytest.mark.parametrize("lang", ["en", "ja"])
@settings(max_examples=150, deadline=None, derandomize=True)
@given(clean=TEXT, noisy=TEXT)
def test_the_changes_turn_any_clean_line_into_the_noisy_one(lang, clean, noisy):
    rebuilt, position = "", 0
    for change in align(clean, noisy, Language(lang)):
        assert change.start >= position
        assert clean.startswith(change.clean, change.start)
        rebuilt += clean[position : change.start] + change.noisy
        position = change.start + len(change.clean)
    assert rebuilt + clean[position:] == noisy
