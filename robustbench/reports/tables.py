"""The tables of scores, as plain text that the terminal, the pages and the exports all show."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from robustbench.formats.run_directory import CLEAN, OVERALL, REAL, Comparison, MetricRecord, level_text
from robustbench.formats.wording import (
    condition_name,
    half_point,
    interval,
    metric_name,
    number,
    p_text,
    per_cent,
    wide_gap,
)
from robustbench.reports.ranking import Ranking
from robustbench.reports.scores import Scores
from robustbench.reports.terms import defined
from robustbench.stats.significance import ALPHA

_SYSTEMS_PER_TABLE = 4  # more do not fit a page

# A value, and what qualifies it, such as its confidence interval.
Cell = tuple[str, str]


@dataclass(frozen=True)
class Table:
    caption: str
    header: list[str]
    rows: list[list[Cell]]
    name: str = ""  # says what the table holds, and names its exported files
    best: Sequence[tuple[int, int]] = ()  # (row, column) of the cells that are shown in bold
    significant: Sequence[tuple[int, int]] = ()  # (row, column) of the cells that get a dagger
    note: str = ""  # explains the marks and the terms
    labels: int = 1  # how many of the first columns together name a row. A narrow page keeps them in view


def texts(*values: str) -> list[Cell]:
    return [(value, "") for value in values]


def bounded(row: Any, name: str, show: Callable[[float], str]) -> Cell:
    low, high = ("low", "high") if name == "score" else (f"{name}_low", f"{name}_high")
    return show(getattr(row, name)), interval(getattr(row, low), getattr(row, high), show)


def system_groups(scores: Scores) -> list[tuple[str, list[str]]]:
    """The systems in groups that fit a page, each with what its table adds to the name."""
    labels = scores.systems
    return [
        (f".from-system-{start + 1}" if start else "", labels[start : start + _SYSTEMS_PER_TABLE])
        for start in range(0, len(labels), _SYSTEMS_PER_TABLE)
    ]


def _differs(row: Any) -> bool:
    return bool(row.difference_low > 0 or row.difference_high < 0)


def highest_level_tables(scores: Scores, metric: MetricRecord) -> list[Table]:
    """Every noise at the highest level, beside the clean scores."""
    configuration = scores.configuration
    highest = max(configuration.levels, default=0.0)
    shown = [(noise, p) for noise, p in configuration.grid if p in (0, highest, None)]
    inert = {noise.label for noise in configuration.noises if noise.inert}

    def cell(row: Any) -> Cell:
        if row.noise == CLEAN:
            return bounded(row, "score", partial(number, metric=metric))
        if row.noise in inert:
            return "n/a", ""
        has_retention = metric.ratios and not scores.near_zero(metric, row.system)
        retention = f", {per_cent(row.retention)}" if has_retention else ""
        return number(row.score, metric), f"({number(row.delta, metric, '+')}{retention})"

    caption = f"{metric_name(metric)} on clean text [95% interval]"
    if len(shown) > 1:
        caption += f" and at the noise level p = {level_text(highest)}" if highest else " and on the real noisy text"
        caption += " (change, retention)" if metric.ratios else " (change)"
    note = defined("changed", "change", "retention") if metric.ratios else defined("changed", "change")
    if len(scores.ranked) > 1:
        versus = scores.systems[0]
        if any(system.baseline for system in configuration.systems):
            versus = f"the system's baseline, or from {versus} if it has none,"
        note += (
            f" The best score is bold. † The 95% interval of the difference from {versus} does not include 0. "
            "This mark is not corrected for the number of comparisons."
        )
    tables = []
    for suffix, systems in system_groups(scores):
        rows, best, significant = [], [], []
        for place, (noise, p) in enumerate(shown):
            found = {system: scores.row(metric.label, system, noise, p) for system in scores.systems}
            changed = "" if noise == CLEAN else per_cent(found[systems[0]].noised_share)
            rows.append([*texts(noise, changed), *(cell(found[system]) for system in systems)])
            if len(scores.ranked) > 1 and noise not in inert:
                top = max(metric.sign * found[system].score for system in scores.ranked)
                ranked = [(column, found[each]) for column, each in enumerate(systems, 2) if each in scores.ranked]
                best += [(place, column) for column, row in ranked if metric.sign * row.score == top]
                significant += [(place, column) for column, row in ranked if _differs(row)]
        header = ["noise", "tokens changed", *map(scores.marked, systems)]
        tables.append(Table(caption, header, rows, f"scores.{metric.slug}{suffix}", best, significant, note))
    return tables


def area_table(scores: Scores, metric: MetricRecord, noises: Sequence[str]) -> Table:
    """Each system's mean score over the levels, under each of these noises."""
    levels = scores.configuration.levels

    def half(row: Any) -> Cell:
        value, bounds = bounded(row, "half_p", partial(half_point, levels=levels))
        if math.isinf(row.half_p_low) or any(
            wide_gap(p, levels) for p in (row.half_p_low, row.half_p, row.half_p_high)
        ):
            return value, ""
        return value, bounds

    columns: dict[str, Callable[[Any], Cell]] = {
        "mean score": partial(bounded, name="area", show=partial(number, metric=metric)),
        "change": partial(bounded, name="delta", show=partial(number, metric=metric, sign="+")),
    }
    terms = ["mean", "overall"] if OVERALL in noises else ["mean"]
    if metric.ratios:
        columns |= {"retention": partial(bounded, name="retention", show=per_cent), "half point": half}
        terms += ["retention", "half"]
    keys = [(noise, system) for noise in noises for system in scores.systems]
    rows = []
    for noise, system in keys:
        row = scores.summary(metric.label, system, noise)
        cells = [cell(row) for cell in columns.values()]
        rows.append([*texts(noise, scores.marked(system), number(row.clean, metric)), *cells])
    header, best, significant = ["noise", "system", "clean", *columns], [], []
    for test, name in {"scores": "mean score", "loses": "retention" if metric.ratios else "change"}.items():
        ranking = Ranking(scores, metric, test)
        if len(ranking.systems) < 2 or (test == "loses" and metric.consistency):
            continue
        for noise in noises:
            lead, column = ranking.lead(noise), header.index(name)
            beaten = [system for system in lead.p_values if system not in lead.not_beaten]
            best += [(keys.index((noise, system)), column) for system in lead.tied]
            significant += [(keys.index((noise, system)), column) for system in beaten]
    note = defined(*terms) + (" The best system is bold. † Significantly worse than the best." if best else "")
    caption = f"{metric_name(metric)} as the mean over the noise levels [95% interval]"
    return Table(caption, header, rows, f"summary.{metric.slug}", best, significant, note, labels=2)


def oriented(scores: Scores, test: Comparison) -> Comparison:
    """The test in the direction of the figures: a system minus its baseline, or else minus an earlier system."""
    baselines = {system.label: system.baseline for system in scores.configuration.systems}
    if baselines[test.system] == test.versus:
        return test
    if baselines[test.versus] != test.system and scores.systems.index(test.system) > scores.systems.index(test.versus):
        return test
    return replace(
        test, system=test.versus, versus=test.system, difference=-test.difference, low=-test.high, high=-test.low
    )


def comparison_cells(
    scores: Scores, metric: MetricRecord, test: Comparison, show: Callable[[float], str]
) -> list[Cell]:
    """The two systems, their difference, its p-value, and the system that is significantly better."""
    test = oriented(scores, test)
    ahead = test.system if metric.sign * test.difference > 0 else test.versus
    outcome = ahead if test.p_holm <= ALPHA else "neither"
    if scores.run.unranked.keys() & {test.system, test.versus}:
        outcome = "not ranked"
    difference = (show(test.difference), interval(test.low, test.high, show))
    return [*texts(f"{test.system} − {test.versus}"), difference, *texts(p_text(test.p_holm), outcome)]


def comparison_tables(scores: Scores, metric: MetricRecord) -> list[Table]:
    def row(test: Comparison) -> list[Cell]:
        show: Callable[[float], str] = partial(number, metric=metric, sign="+")
        if test.figure == "retention":
            show = partial(per_cent, decimals=1, sign="+")
        return [*texts(test.noise), *comparison_cells(scores, metric, test, show)]

    order = [CLEAN, *scores.configuration.summarised]
    own = sorted(
        (test for test in scores.tests if test.metric == metric.label), key=lambda test: order.index(test.noise)
    )
    name = metric_name(metric)
    lost = "retention, or in the change where there is no retention" if metric.ratios else "the change from clean text"
    tables = []
    for kind, caption, better in (
        ("scores", f"Who scores better? Differences in the mean {name}", "scores better"),
        ("loses", f"Who loses less {name}? Differences in {lost}", "loses less"),
    ):
        if tests := [test for test in own if test.test == kind]:
            tables.append(
                Table(
                    f"{caption} [95% interval]",
                    ["noise", "systems", "difference", "p-value", better],
                    [row(test) for test in tests],
                    name=f"tests.who-{better.replace(' ', '-')}.{metric.slug}",
                    significant=[(place, 2) for place, test in enumerate(tests) if test.p_holm <= ALPHA],
                    note=f"{defined('p-value')} The correction is Holm's. † Significant.",
                    labels=2,
                )
            )
    return tables


def recovery_tables(scores: Scores, metric: MetricRecord, levels: Sequence[float]) -> list[Table]:
    """Table 2 of Karpukhin et al. 2019, for each system that names its baseline."""
    configuration, tables = scores.configuration, []
    noises = (CLEAN, REAL, *(noise.label for noise in configuration.effective))
    shown = [(noise, p) for noise, p in configuration.grid if noise in noises and p in (0, None, *levels)]
    for system in configuration.systems:
        if system.baseline is None:
            continue
        rows, significant = [], []
        for place, (noise, p) in enumerate(shown):
            own, theirs = (scores.row(metric.label, label, noise, p) for label in (system.label, system.baseline))
            rows.append(
                [
                    *texts(condition_name(noise, p), per_cent(own.noised_share, 1)),
                    *texts(number(theirs.score, metric), number(own.score, metric)),
                    bounded(own, "difference", partial(number, metric=metric, sign="+")),
                    bounded(own, "recovered", partial(per_cent, decimals=1)),
                ]
            )
            if _differs(own):
                significant.append((place, 4))
        tables.append(
            Table(
                f"{metric_name(metric)}: how much of the loss of {system.baseline} is recovered by {system.label}",
                ["noise", "tokens changed", system.baseline, system.label, "difference", "recovered"],
                rows,
                name=f"recovered.{system.slug}.{metric.slug}",
                significant=significant,
                note=f"{defined('recovered', 'interval')} † The interval does not include 0.",
            )
        )
    return tables
