import pytest

from robustbench.breaking.cases import CaseEdit
from robustbench.breaking.judge import Threshold, Trial
from robustbench.breaking.random_search import SegmentSearch, edited, edits_by_token
from robustbench.errors import InputError
from robustbench.noisers.apply import Noise
from robustbench.noisers.draws import Draws
from robustbench.text.languages import Language

GERMAN = Language("de")


def search(tokens, breaks, queries=60, edits_in_each=5):
    """The tokens of the edits that were found, and all the queries. A token starts at its number."""
    possible = [[CaseEdit(token, token + 1, str(n), "x") for n in range(edits_in_each)] for token in range(tokens)]
    searching, asked = SegmentSearch(possible, 3, queries, Draws(0)), []
    while batch := searching.next_batch():
        asked += batch
        for edits in batch:
            searching.record(edits, Trial("", "", 0, 0, (), breaks({edit.start for edit in edits})))
    return searching.best and [edit.start for edit in searching.best[0]], asked


def test_a_break_is_shrunk_to_the_edits_that_it_needs():
    tokens, asked = search(8, lambda edited: {1, 2} <= edited)
    assert tokens == [1, 2]
    assert len(asked[0]) == 3


def test_a_search_ends_when_one_edit_is_enough():
    tokens, asked = search(6, lambda edited: 4 in edited)
    assert tokens == [4]
    assert len(asked) <= 18


def test_a_short_segment_gets_every_set_of_edits_once():
    assert len(search(2, lambda edited: False, edits_in_each=2)[1]) == 2 * 2 + 2 + 2


@pytest.mark.parametrize("queries", [1, 2, 7, 60])
def test_a_search_that_finds_nothing_keeps_to_its_budget_and_repeats_no_query(queries):
    tokens, asked = search(10, lambda edited: False, queries)
    assert tokens is None
    assert len(set(asked)) == len(asked) == queries
    assert all(len({edit.start for edit in edits}) == len(edits) <= 3 for edits in asked)


def test_the_possible_edits_are_distinct_and_change_one_token_and_spare_protected_spans():
    segment = "Zahle 1250 Euro"
    noises = [Noise.parse(name, GERMAN, ["numbers"]) for name in ("swap", "delete")]
    candidates = edits_by_token(segment, noises, 0, 60)
    texts = [edited(segment, (each,), GERMAN) for own in candidates for each in own]
    assert len(candidates) == 2
    assert all("1250" in text for text in texts)
    assert {each.noise for own in candidates for each in own} == {"swap", "delete"}
    assert len(set(texts)) == len(texts)
    assert all(len(set(text.split()) & set(segment.split())) == 2 for text in texts)


@pytest.mark.parametrize(
    ("value", "drop", "clean", "reached"),
    [("50%", 20, 40, True), ("50%", 19, 40, False), ("50%", 0, 0, False), (20, 20, 90, True), ("none", 90, 90, False)],
)
def test_a_fall_is_in_points_or_a_share_of_the_clean_score(value, drop, clean, reached):
    assert Threshold.parse(value).is_reached(drop, clean) is reached


@pytest.mark.parametrize("value", ["0", "-5", "150%", "half", "nan", "0,5"])
def test_a_wrong_fall_is_refused(value):
    with pytest.raises(InputError, match="--drop"):
        Threshold.parse(value)
