"""The tables of scores, as plain text that the terminal, the pages and the exports all show."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from robustbench.formats.run_directory import CLEAN, OVERALL, REAL, Comparison, MetricRecord, level_text
from robustbench.reports.scores import Scores
from robustbench.reports.wording import (
    condition_name,
    half_point,
    interval,
    metric_name,
    number,
    p_text,
    per_cent,
    wide_gap,
)
from robustbench.stats.significance import ALPHA

_SYSTEMS_A_TABLE = 4  # more do not fit a page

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


def texts(*values: str) -> list[Cell]:
    return [(value, "") for value in values]


def bounded(row: Any, name: str, show: Callable[[float], str]) -> Cell:
    low, high = ("low", "high") if name == "score" else (f"{name}_low", f"{name}_high")
    return show(getattr(row, name)), interval(getattr(row, low), getattr(row, high), show)


def _system_groups(scores: Scores) -> list[list[str]]:
    labels = scores.systems
    return [labels[start : start + _SYSTEMS_A_TABLE] for start in range(0, len(labels), _SYSTEMS_A_TABLE)]


def highest_level_tables(scores: Scores, metric: MetricRecord) -> list[Table]:
    """Every noise at the highest level, beside the clean scores."""
    configuration = scores.configuration
    highest = max(configuration.levels, default=0.0)
    inert = {noise.label for noise in configuration.noises if noise.inert}

    def cell(row: Any) -> Cell:
        if row.noise == CLEAN:
            return bounded(row, "score", partial(number, metric=metric))
        if row.noise in inert:
            return "n/a", ""
        kept = f", {per_cent(row.retention)}" if metric.ratios else ""
        return number(row.score, metric), f"({number(row.delta, metric, '+')}{kept})"

    caption = f"{metric_name(metric)} on clean text [95% interval]"
    if configuration.grid[1:]:
        caption += f" and at p = {level_text(highest)}" if highest else " and on its noisy twin"
        caption += f" (change{', share kept' if metric.ratios else ''})"
    tables = []
    for systems in _system_groups(scores):
        rows = []
        for noise, p in (level for level in configuration.grid if level[1] in (0, highest, None)):
            found = [scores.row(metric.label, system, noise, p) for system in systems]
            rows.append([*texts(noise, per_cent(found[0].noised_share) * (noise != CLEAN)), *map(cell, found)])
        tables.append(Table(caption, ["noise", "noised", *map(scores.marked, systems)], rows))
    return tables


def area_table(scores: Scores, metric: MetricRecord, noises: Sequence[str]) -> Table:
    levels = scores.configuration.levels

    def half(row: Any) -> Cell:
        value, bounds = bounded(row, "half_p", partial(half_point, levels=levels))
        return value, "" if any(wide_gap(p, levels) for p in (row.half_p_low, row.half_p, row.half_p_high)) else bounds

    columns: dict[str, Callable[[Any], Cell]] = {
        "area": partial(bounded, name="area", show=partial(number, metric=metric)),
        "change": partial(bounded, name="delta", show=partial(number, metric=metric, sign="+")),
    }
    if metric.ratios:
        columns |= {"retention": partial(bounded, name="retention", show=per_cent), "half gone at p": half}
    rows = [
        [*texts(noise, scores.marked(system), number(row.clean, metric)), *(cell(row) for cell in columns.values())]
        for noise in noises
        for system in scores.systems
        for row in [scores.summary(metric.label, system, noise)]
    ]
    caption = f"{metric_name(metric)}: the area is the mean score over the levels of p"
    if OVERALL in noises:
        caption += f", and overall is its mean over {len(scores.configuration.effective)} noisers"
    return Table(f"{caption} [95% interval]", ["noise", "system", "clean", *columns], rows)


def comparison_tables(scores: Scores, metric: MetricRecord) -> list[Table]:
    def row(test: Comparison) -> list[Cell]:
        show = (
            partial(per_cent, decimals=1, sign="+")
            if test.figure == "retention"
            else partial(number, metric=metric, sign="+")
        )
        ahead = test.system if metric.sign * test.difference > 0 else test.versus
        outcome = ahead if test.p_holm <= ALPHA else "neither"
        unranked = scores.run.unranked.keys() & {test.system, test.versus}
        return [
            *texts(test.noise, f"{test.system} − {test.versus}"),
            (show(test.difference), interval(test.low, test.high, show)),
            *texts(p_text(test.p_holm), "not ranked" if unranked else outcome),
        ]

    name, own = metric_name(metric), [test for test in scores.tests if test.metric == metric.label]
    order = [CLEAN, *scores.configuration.summarised]
    lost = "the share kept, or in the change where there is no share" if metric.ratios else "the change from clean"
    captions = {
        "scores": (f"Who scores better? Differences in the area of {name}", "scores better"),
        "loses": (f"Who loses less {name}? Differences in {lost}", "loses less"),
    }
    return [
        Table(
            f"{caption} [95% interval], with p after Holm's correction for {len(own)} tests",
            ["noise", "systems", "difference", "p", verdict],
            rows,
        )
        for kind, (caption, verdict) in captions.items()
        if (rows := [row(test) for test in sorted(own, key=lambda test: order.index(test.noise)) if test.test == kind])
    ]


def _level_tables(
    scores: Scores, metric: MetricRecord, caption: str, noises: Sequence[str], cell: Callable[[Any], Cell]
) -> list[Table]:
    tables = []
    for systems in _system_groups(scores):
        rows = []
        for noise, p in (level for level in scores.configuration.grid if level[0] in noises):
            found = [scores.row(metric.label, system, noise, p) for system in systems]
            name = level_text(p) if p and len(noises) == 1 else condition_name(noise, p)
            rows.append([*texts(name, per_cent(found[0].noised_share, 1)), *map(cell, found)])
        tables += [
            Table(caption, ["p" if len(noises) == 1 and noises != [REAL] else "noise", "noised", *systems], rows)
        ] * bool(rows)
    return tables


def delta_tables(scores: Scores, metric: MetricRecord, noise: str) -> list[Table]:
    """One noise at every level."""
    caption = f"{noise}: change in {metric_name(metric)} from the same system's clean score [95% interval]"
    return _level_tables(
        scores, metric, caption, [noise], lambda row: bounded(row, "delta", partial(number, metric=metric, sign="+"))
    )


def seed_tables(scores: Scores, metric: MetricRecord) -> list[Table]:
    configuration, show = scores.configuration, partial(number, metric=metric)
    caption = (
        f"{metric_name(metric)} as the mean of {len(configuration.seeds)} draws of the noise (lowest to highest draw)"
    )
    noises = [noise.label for noise in configuration.effective if configuration.seeds[1:]]
    return _level_tables(
        scores,
        metric,
        caption,
        noises,
        lambda row: (show(row.score), f"({show(row.seed_min)} to {show(row.seed_max)})"),
    )


def recovery_tables(scores: Scores, metric: MetricRecord, levels: Sequence[float]) -> list[Table]:
    """Table 2 of Karpukhin et al. 2019, for each system that names its baseline."""
    configuration, tables = scores.configuration, []
    shown = [
        (noise, p)
        for noise, p in configuration.grid
        if noise in (CLEAN, *configuration.summarised) and p in (0, None, *levels)
    ]
    for system in configuration.systems:
        if system.baseline is None:
            continue
        rows = []
        for noise, p in shown:
            row, theirs = (scores.row(metric.label, label, noise, p) for label in (system.label, system.baseline))
            rows.append(
                [
                    *texts(
                        condition_name(noise, p),
                        per_cent(row.noised_share, 1),
                        number(theirs.score, metric),
                        number(row.score, metric),
                    ),
                    bounded(row, "difference", partial(number, metric=metric, sign="+")),
                    bounded(row, "recovered", partial(per_cent, decimals=1)),
                ]
            )
        caption = f"{metric_name(metric)}: how much of the loss of {system.baseline} is recovered by {system.label}"
        tables.append(
            Table(caption, ["noise", "noised", system.baseline, system.label, "difference", "recovered"], rows)
        )
    return tables
