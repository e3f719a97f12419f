import re
import shutil
from pathlib import Path

import pandas as pd
import pytest

import robustbench
from robustbench.noisers.apply import Noise
from robustbench.reports.figures import score_chart
from robustbench.reports.findings import findings
from robustbench.reports.scores import Scores
from robustbench.reports.tables import area_table, comparison_tables, highest_level_tables, kind_tables
from robustbench.store.run_directory import RunDirectory
from robustbench.text.languages import Language

STORED = Path(__file__).parents[1] / "stored" / "v1"


def read(result):
    scores = Scores.read(RunDirectory(result.path))
    return scores, scores.configuration.metrics[0]


def on(result, *topics):
    return [text for topic, texts in findings(*read(result)).items() if topic in topics for text in texts]


def headline(result):
    return " ".join(on(result, "best", "effect"))


def verdict(result):
    return on(result, "verdict")


def details(result):
    return on(result, "detail")


def test_a_clear_winner_is_named_with_both_scores(sweep, engines):
    result = sweep({"brittle": engines.brittle, "sturdy": engines.sturdy}, "swap,insert")
    means = result.table[result.table.p > 0].groupby("system").score.mean()
    scores, loses, clean = verdict(result)
    assert scores.startswith(
        f"sturdy has the highest chrF under noise: {means['sturdy']:.1f}, against {means['brittle']:.1f} for brittle. "
        "That is more than chance (p-value ≤ "
    )
    assert loses.startswith("sturdy keeps the most of its clean score under noise")
    assert clean == "brittle and sturdy have the same chrF on clean text: 100.0."
    assert "sturdy loses least under swap and insert, by more than chance." in details(result)


def test_a_lead_that_most_noisers_share_is_not_put_down_to_one_of_them(sweep, tmp_path):
    clean, noises = (tmp_path / "text.de").read_text().splitlines(), ["insert", "delete", "substitute", "swap"]
    origins = {
        Noise.parse(noise, Language("de")).apply(line, [1], 0)[0].text: (noise, number)
        for noise in noises
        for number, line in enumerate(clean)
    }

    def failing(**counts):
        """A perfect system, except on the first so many lines under each noiser."""

        def translate(line):
            noise, number = origins.get(line) or ("clean", clean.index(line))
            return "?" if number < counts.get(noise, 0) else clean[number].upper()

        return lambda lines: list(map(translate, lines))

    systems = {"broad": failing(swap=24), "other": failing(insert=20, delete=12, substitute=12)}
    result = sweep(systems, ",".join(noises), p=[1])
    assert verdict(result)[0].count("But this lead is narrow: little or nothing is left of it without insert.") == 1
    assert "one noiser" not in headline(result)


def test_a_lead_that_comes_from_one_noiser_says_so_and_says_where_it_reverses(sweep, engines, tmp_path):
    clean = (tmp_path / "text.de").read_text().splitlines()

    def specialist(lines):
        """Is perfect on clean text and under swap, and drops the last word of any other line."""
        known = {"".join(sorted(line)): line for line in clean}
        return [known.get("".join(sorted(line)), line.rsplit(" ", 1)[0]).upper() for line in lines]

    result = sweep({"plain": engines.sturdy, "specialist": specialist}, "swap,insert,delete")
    others = result.table.query("noise in ['insert', 'delete']").groupby("system").score.mean()
    lead, reversal, *_ = verdict(result)
    assert lead.startswith("No system is best under every noiser. On average, specialist has the highest chrF")
    assert lead.endswith(
        "But this lead rests on swap alone. "
        f"Without that noiser, plain is ahead, with {others['plain']:.1f} against {others['specialist']:.1f}."
    )
    assert reversal == "The order reverses: specialist is significantly worse than plain under insert and delete."
    assert headline(result).startswith(
        "No system is clearly the best under noise. specialist is ahead on average only because of one noiser, swap. "
        "Without that noiser, plain is ahead."
    )


def test_the_headline_names_the_best_system_the_strength_of_the_noise_and_the_loss(sweep, engines):
    result = sweep({"brittle": engines.brittle, "sturdy": engines.sturdy}, "swap,insert")
    noisy = result.table[result.table.p > 0]
    kept = noisy.groupby("system").retention.mean()
    assert headline(result) == (
        f"sturdy is the best under noise. On average, the added noise changes {noisy.noised_share.mean():.0%} of the "
        f"words, and lowers the systems' chrF by {1 - kept['sturdy']:.0%} to {1 - kept['brittle']:.0%}."
    )


def test_a_loss_that_may_be_chance_is_not_called_a_cost(sweep, engines):
    result = sweep({"only": engines.weak}, "swap,cambridge")
    assert headline(result).endswith("does no clear harm to the chrF of only.")
    assert on(result, "cost") == []


def test_real_noise_comes_first_and_its_kinds_are_ranked_by_their_cost(sweep, engines, write, tmp_path):
    clean = (tmp_path / "text.de").read_text().splitlines()
    raw = [line.lower() if number % 3 else line.rstrip(".?!") for number, line in enumerate(clean)]
    result = sweep({"brittle": engines.brittle}, "l33t,swap", noisy=write("raw.de", raw))
    assert headline(result).startswith("The real noise changes")
    assert verdict(result)[0].startswith("The chrF of brittle on the real noisy text goes from 100.0 to")
    case = result.table.set_index("noise").loc["real:case"]
    (costs,) = on(result, "cost")
    assert costs.startswith(
        "In the real noisy text, brittle loses most chrF to upper and lower case "
        f"({case.edit_share:.0%} of the edits, {-case.delta:.1f} points)"
    )
    assert "l33t" not in costs
    (table,) = kind_tables(*read(result))
    assert [row[0][0] for row in table.rows] == ["upper and lower case", "punctuation", "all together"]
    assert table.rows[0][2][1] == f"[{case.delta_low:.1f}, {case.delta_high:.1f}]".replace("-", "−")


def test_replayed_noise_comes_first_and_is_read_at_its_measured_rate(sweep, engines, tmp_path):
    clean = (tmp_path / "text.de").read_text().splitlines() * 5
    robustbench.profile([line.lower() for line in clean], clean, lang="de", out="traffic.json")
    result = sweep({"brittle": engines.brittle, "sturdy": engines.sturdy}, "l33t,like:traffic.json")
    row = result.table.query("system == 'brittle' and noise == 'like:traffic.json' and p == 1").iloc[0]
    assert headline(result).startswith("sturdy is the best under the replayed noise like:traffic.json. At its")
    (costs,) = on(result, "cost")
    assert costs.endswith(f"at its measured rate is {-row.delta:.1f} for brittle and 0.0 for sturdy.")


def test_a_weak_system_that_loses_nothing_does_not_win(sweep, engines):
    result = sweep({"weak": engines.weak, "sturdy": engines.sturdy}, p=0.5)
    scores, loses, _ = verdict(result)
    assert scores.startswith("sturdy has the highest")
    assert loses.startswith("weak keeps the most of its clean score under swap: 100%")
    assert "Losing less does not mean a better score" in loses
    tests = pd.read_csv(result.path / "tests.csv").query("noise == 'swap'").set_index("test")
    assert tests.difference["scores"] < 0 < tests.difference["loses"]
    assert (tests.p_holm < 0.05).all()
    table = area_table(*read(result), ["swap"])
    mean, retention = table.header.index("mean score"), table.header.index("retention")
    assert table.best == [(1, mean), (0, retention)]
    assert table.significant == [(0, mean), (1, retention)]


def test_the_levels_at_which_another_system_is_ahead_are_named(sweep, engines):
    result = sweep({"weak": engines.weak, "brittle": engines.brittle}, p=[0.1, 0.2, 1])
    assert verdict(result)[1] == "At the noise level p = 1.0, weak has the best score under swap."
    assert headline(result).startswith("brittle is the best under swap on average, but not at every noise level")


def test_identical_outputs_are_a_tie_with_a_p_value_of_one(sweep, engines):
    result = sweep({"a": engines.sturdy, "b": engines.sturdy})
    assert [sentence.split(" under")[0].split(" on")[0] for sentence in verdict(result)] == [
        "a and b have the same chrF",
        "a and b keep the same share",
        "a and b have the same chrF",
    ]
    assert (pd.read_csv(result.path / "tests.csv")[["p_value", "p_holm"]] == 1).all(axis=None)


def test_a_set_too_small_to_tell_is_said_to_be(sweep, engines):
    result = sweep({"brittle": engines.brittle, "sturdy": engines.sturdy}, limit=3)
    sentences = verdict(result)
    assert "this set of 3 segments is too small to tell them apart" in sentences[0]
    assert headline(result).startswith("No system is clearly the best under swap.")
    assert "With only 3 segments, the confidence intervals are too narrow to be trusted." in sentences


@pytest.mark.parametrize(
    ("engine", "noise", "expected"),
    [
        ("brittle", "swap", "The chrF of only under swap goes from 100.0 to "),
        ("weak", "swap", "only loses nothing under swap"),
        ("sturdy", "none", "The chrF of only is 100.0 on the text as it stands."),
    ],
)
def test_one_system_is_described_and_not_ranked(sweep, engines, engine, noise, expected):
    (sentence,) = verdict(sweep({"only": getattr(engines, engine)}, noise))
    assert sentence.startswith(expected)


def test_text_to_which_no_noise_was_added_is_not_called_clean(sweep, engines):
    result = sweep({"weak": engines.weak, "sturdy": engines.sturdy}, "none")
    assert headline(result) == "sturdy is the best on the text as it stands."


def test_where_lower_is_better_the_lowest_wins(sweep, engines):
    scores, loses, _ = verdict(sweep({"sturdy": engines.sturdy, "weak": engines.weak}, metric="ter", p=0.1))
    assert scores.startswith("sturdy has the best TER")
    assert loses.startswith("weak loses least under swap: +0.0")


def test_a_noiser_that_did_nothing_is_kept_out_of_the_overall_result(sweep, engines, write):
    lexicon = write("rare.txt", ["Zeppelin Zepelin"])
    with_it, without = (sweep(engines.brittle, noise) for noise in (f"swap,insert,natural:{lexicon}", "swap,insert"))
    assert on(with_it, "verdict", "cost", "failure") == on(without, "verdict", "cost", "failure")
    assert "changes only 0.0% of the tokens" in details(with_it)[-1]


def test_a_half_point_between_distant_levels_is_given_as_those_levels(sweep, engines):
    assert verdict(sweep(engines.brittle, p=1))[0].endswith("halves between the noise levels p = 0.0 and 1.0.")
    assert re.search(r"halves at .* p = 0\.\d\d\.$", verdict(sweep(engines.brittle, p=[0.2, 0.4, 0.6, 0.8]))[0])


def test_a_clean_score_near_zero_is_not_called_robust(sweep, engines):
    systems = {"cyrillic": lambda lines: ["".join(chr(0x430 + ord(c) % 32) for c in line) for line in lines]}
    for others in ({}, {"sturdy": engines.sturdy}, {"sturdy": engines.sturdy, "brittle": engines.brittle}):
        result = sweep(systems | others)
        sentences = verdict(result) + details(result)
        assert "The chrF of cyrillic is near 0 on clean text, so no loss can be measured." in sentences
        assert not [each for each in sentences if "cyrillic" in each and ("loses" in each or "keeps" in each)]


def test_a_stored_retention_is_left_out_if_the_clean_score_is_near_zero(tmp_path):
    directory = RunDirectory(shutil.copytree(STORED / "run", tmp_path / "run"))
    scores = Scores.read(directory)
    metric, system = scores.configuration.metrics[0], scores.systems[0]
    assert "%" in highest_level_tables(scores, metric)[0].rows[1][2][1]
    table = pd.read_csv(directory.table("scores"))
    table.loc[(table.system == system) & (table.noise == "clean"), "score"] = 0.04
    table.to_csv(directory.table("scores"), index=False)
    scores = Scores.read(directory)
    assert "%" not in highest_level_tables(scores, metric)[0].rows[1][2][1]
    means = area_table(scores, metric, scores.configuration.summarised)
    assert means.rows[0][means.header.index("retention")] == ("n/a", "")


def test_a_system_that_is_not_ranked_wins_no_test(sweep, engines):
    result = sweep({"fixed": lambda lines: ["Yes, it is."] * len(lines), "sturdy": engines.sturdy}, ref=())
    (table,) = comparison_tables(*read(result))
    assert [row[-1][0] for row in table.rows] == ["not ranked"]


def test_a_table_and_its_figure_subtract_the_systems_in_the_same_order(sweep, engines):
    scores, metric = read(sweep({"brittle": engines.brittle, "sturdy": engines.sturdy}, p=0.5))
    (series,) = score_chart(scores, metric, "difference").panels[0].series
    _, systems, difference, *_ = comparison_tables(scores, metric)[0].rows[1]
    assert systems[0] == series.label == "sturdy − brittle"
    _, value, low, high = series.points[1]
    assert difference == (f"{value:+.1f}", f"[{low:+.1f}, {high:+.1f}]")
    assert value > 0
