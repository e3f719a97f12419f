from itertools import combinations, product

import pytest

from robustbench.attack.candidates import Candidate, candidates_by_token, count_combinations, edited
from robustbench.attack.judge import Threshold, Trial
from robustbench.attack.search import Search, run_together
from robustbench.errors import InputError
from robustbench.noisers.draws import Draws
from robustbench.noisers.noise import Noise
from robustbench.text.languages import Language

GERMAN = Language("de")


def pool(tokens, each=5):
    return [[Candidate(9 * token, 9 * token + 1, str(n), token, "x") for n in range(each)] for token in range(tokens)]


def search(candidates, damage, breaks, queries=60, max_edits=3, seed=0):
    """The tokens of the edits that were found, and all the queries."""
    asked = []

    def try_all(batch):
        asked.extend(edits for _, edits in batch)
        return [Trial("", "", 0, damage(edits), (), breaks(edits)) for _, edits in batch]

    found = run_together({0: Search(candidates, queries, Draws(seed)).run(max_edits)}, try_all)[0]
    return found and [edit.token for edit in found[0]], asked


def test_damage_leads_to_the_one_triple_among_a_thousand():
    def damage(edits):
        return sum(10 if edit.token in (3, 11, 17) else 1 for edit in edits)

    found = [search(pool(20), damage, lambda edits: damage(edits) >= 30, seed=seed)[0] for seed in range(20)]
    assert found.count([3, 11, 17]) >= 8  # 60 random triples of the 1,140 would find it once in 20 times


def test_a_break_is_shrunk_to_the_edits_that_it_needs():
    def breaks(edits):
        return {1, 2} <= {edit.token for edit in edits}

    tokens, asked = search(pool(8), lambda edits: 0, breaks)
    assert tokens == [1, 2]
    assert len(next(filter(breaks, asked))) == 3


@pytest.mark.parametrize("queries", [1, 2, 7, 60])
def test_a_search_that_finds_nothing_keeps_to_its_budget_and_repeats_no_query(queries):
    tokens, asked = search(pool(10), len, lambda edits: False, queries)
    assert tokens is None
    assert len(asked) == queries
    assert len(set(asked)) == len(asked)
    assert all(len({edit.token for edit in edits}) == len(edits) <= 3 for edits in asked)


def test_the_count_of_combinations_is_that_of_listing_them():
    candidates = [*pool(3, 2), *pool(1, 4)]
    listed = [edits for size in (1, 2, 3) for tokens in combinations(candidates, size) for edits in product(*tokens)]
    assert count_combinations(candidates, 3) == len(listed)


def test_candidates_are_distinct_edits_of_one_token_and_spare_protected_spans():
    segment = "Zahle 1250 Euro"
    noises = [Noise.parse(name, GERMAN, ["numbers"]) for name in ("swap", "delete")]
    candidates = candidates_by_token(segment, noises, 0, 60)
    texts = [edited(segment, (each,), GERMAN) for own in candidates for each in own]
    assert [own[0].token for own in candidates] == [0, 2]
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
