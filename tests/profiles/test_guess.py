from functools import cache

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from robustbench.profiles.guess import Guesser
from robustbench.text.languages import Language


@cache
def guesser(lang):
    return Guesser(Language(lang))


@pytest.mark.parametrize(
    ("lang", "noisy", "clean", "kind"),
    [
        ("en", "Tell the ppl here.", "Tell the people here.", "abbreviation"),
        ("en", "It is late becuase of rain.", "It is late because of rain.", "misspelling"),
        ("en", "it is late.", "It is late.", "case"),
        ("en", "Now i see.", "Now I see.", "case"),
        ("en", "We dont mind.", "We don't mind.", "punctuation"),
        ("en", "We are late", "We are late.", "punctuation"),
        ("en", "We are late , sorry.", "We are late, sorry.", "spacing"),
        ("en", "That is goooood.", "That is good.", "repetition"),
        ("en", "Send the m0ney.", "Send the money.", "lookalike"),
        ("en", "Send the mоney.", "Send the money.", "lookalike"),
        ("en", "Send the mo\u200bney.", "Send the money.", "invisible"),
        ("en", "We won! 🎉", "We won!", "emoji"),
        ("de", "Das ist fuer dich.", "Das ist für dich.", "accents"),
        ("ja", "明日は雨です！！！", "明日は雨です！", "punctuation"),
        ("ja", "明日は\u200b雨です。", "明日は雨です。", "invisible"),
        ("zh", "我们明天见见见见。", "我们明天见。", "repetition"),
        ("ar", "نعم،، هذا جميل.", "نعم، هذا جميل.", "punctuation"),
        ("ko", "정말 웃겨 ㅋㅋㅋㅋ.", "정말 웃겨 ㅋ.", "repetition"),
        ("zh", "我们明天见。😂", "我们明天见。", "emoji"),
    ],
)
def test_visible_noise_is_found_and_mended(lang, noisy, clean, kind):
    line = guesser(lang).line(noisy)
    assert line.clean == clean
    assert [edit.kind for edit in line.edits] == [kind]


@pytest.mark.parametrize(
    "text",
    [
        "Henry VIII had 1000 ships in the 50s.",
        "See www.exampel.org/u/ppl or ask @becuase.",
        "Ms Wrigth bought 2 MP3 players.",
        "The word привет means hello.",
    ],
)
def test_names_numbers_and_addresses_are_not_noise(text):
    assert guesser("en").line(text).edits == []


@pytest.mark.parametrize("lang", ["en", "ja"])
def test_the_guessed_edits_turn_the_guess_back_into_any_line(lang):
    parts = ["u", "Don’t", "sooo", " ", " ", ",", "..", "\u0301", "\u200b", "\u200d", "😂", "の", "ー", "ｆ", "&", "3"]

    @settings(max_examples=100, deadline=None, derandomize=True)
    @given(st.lists(st.sampled_from(parts), min_size=1, max_size=12).map("".join))
    def check(text):
        line = guesser(lang).line(text)
        rebuilt = line.clean
        for edit in reversed(line.edits):
            rebuilt = rebuilt[: edit.start] + edit.noisy + rebuilt[edit.start + len(edit.clean) :]
        assert rebuilt == text

    check()


def test_a_language_without_word_list_or_case_has_fewer_visible_kinds():
    assert guesser("ja").kinds == ("punctuation", "spacing", "repetition", "lookalike", "invisible", "emoji")


def test_a_letter_that_nfc_takes_apart_is_no_noise_but_an_accent_stored_apart_is():
    assert guesser("bn").line("মে\u09dfেটি বই প\u09dcছে।").edits == []
    assert [edit.kind for edit in guesser("de").line("Das ist scho\u0308n.").edits] == ["lookalike"]


def test_the_missing_full_stop_is_the_languages_own():
    assert guesser("ur").line("کل ہم بازار جائیں گے").clean.endswith("\u06d4")
