import re

import pandas as pd
import pytest

from robustbench.formats.run_directory import RunDirectory
from robustbench.reports.findings import findings
from robustbench.reports.scores import Scores
from robustbench.reports.tables import comparison_tables


def said(result):
    scores = Scores.read(RunDirectory(result.path))
    return [sentence for part in findings(scores, scores.configuration.metrics[0]) for sentence in part]


def test_a_clear_winner_is_named_with_both_scores(sweep, engines):
    result = sweep({"brittle": engines.brittle, "sturdy": engines.sturdy}, "swap,insert")
    means = result.table[result.table.p > 0].groupby("system").score.mean()
    scores, loses, clean, *details = said(result)
    assert scores.startswith(
        f"sturdy has the highest chrF under noise: {means['sturdy']:.1f}, against {means['brittle']:.1f} for brittle. "
        "That is more than chance"
    )
    assert loses.startswith("sturdy keeps the most of its clean score under noise")
    assert clean == "brittle and sturdy have the same chrF on clean text: 100.0."
    assert "Loses least, beyond chance: sturdy under swap and insert." in details


def test_a_weak_system_that_loses_nothing_does_not_win(sweep, engines):
    result = sweep({"weak": engines.weak, "sturdy": engines.sturdy})
    scores, loses, _ = said(result)
    assert scores.startswith("sturdy has the highest")
    assert loses.startswith("weak keeps the most of its clean score under swap: 100%")
    assert "Losing less is not scoring better" in loses
    tests = pd.read_csv(result.path / "tests.csv").query("noise == 'swap'").set_index("test")
    assert tests.difference["scores"] < 0 < tests.difference["loses"]
    assert (tests.p_holm < 0.05).all()


def test_identical_outputs_are_a_tie_with_p_one(sweep, engines):
    result = sweep({"a": engines.sturdy, "b": engines.sturdy})
    assert [sentence.split(" under")[0].split(" on")[0] for sentence in said(result)] == [
        "a and b have the same chrF",
        "a and b keep the same share",
        "a and b have the same chrF",
    ]
    assert (pd.read_csv(result.path / "tests.csv")[["p_value", "p_holm"]] == 1).all(axis=None)


def test_a_set_too_small_to_tell_is_said_to_be(sweep, engines):
    first = said(sweep({"brittle": engines.brittle, "sturdy": engines.sturdy}, limit=3))[0]
    assert "this set of 3 segments is too small to tell them apart" in first


@pytest.mark.parametrize(
    ("engine", "noise", "expected"),
    [
        ("brittle", "swap", "The chrF of only under swap goes from 100.0 to "),
        ("weak", "swap", "only loses nothing under swap"),
        ("sturdy", "none", "The chrF of only is 100.0 on the text as it stands."),
    ],
)
def test_one_system_is_described_and_not_ranked(sweep, engines, engine, noise, expected):
    (sentence,) = said(sweep({"only": getattr(engines, engine)}, noise))
    assert sentence.startswith(expected)


def test_where_lower_is_better_the_lowest_wins(sweep, engines):
    scores, loses, _ = said(sweep({"sturdy": engines.sturdy, "weak": engines.weak}, metric="ter", p=0.1))
    assert scores.startswith("sturdy has the best TER")
    assert loses.startswith("weak loses least under swap: +0.0")


def test_a_noiser_that_did_nothing_is_kept_out_of_the_overall_figure(sweep, engines, write):
    lexicon = write("rare.txt", ["Zeppelin Zepelin"])
    with_it, without = (sweep(engines.brittle, noise) for noise in (f"swap,insert,natural:{lexicon}", "swap,insert"))
    assert said(with_it)[:-1] == said(without)
    assert "changes only 0.0% of the tokens" in said(with_it)[-1]


def test_a_half_point_between_distant_levels_is_given_as_those_levels(sweep, engines):
    assert said(sweep(engines.brittle, p=1))[0].endswith("half is gone at p = 0.0 to 1.0.")
    assert re.search(r"half is gone at p = 0\.\d\d\.$", said(sweep(engines.brittle, p=[0.2, 0.4, 0.6, 0.8]))[0])


def test_a_clean_score_of_zero_is_not_called_robust(sweep, engines):
    systems = {"cyrillic": lambda lines: ["".join(chr(0x430 + ord(c) % 32) for c in line) for line in lines]}
    for others in ({}, {"sturdy": engines.sturdy}, {"sturdy": engines.sturdy, "brittle": engines.brittle}):
        sentences = said(sweep(systems | others))
        assert "The chrF of cyrillic is 0 on clean text, so no loss can be measured." in sentences
        assert not [each for each in sentences if "cyrillic" in each and ("loses" in each or "keeps" in each)]


def test_a_few_segments_come_with_a_caveat(sweep, engines):
    assert "With only 3 segments, the intervals are too narrow." in said(sweep(engines.brittle, limit=3))


def test_a_system_that_is_not_ranked_wins_no_test(sweep, engines):
    result = sweep({"fixed": lambda lines: ["Yes, it is."] * len(lines), "sturdy": engines.sturdy}, ref=())
    scores = Scores.read(RunDirectory(result.path))
    (table,) = comparison_tables(scores, scores.configuration.metrics[0])
    assert [row[-1][0] for row in table.rows] == ["not ranked"]
