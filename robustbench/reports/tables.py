"""A run's tables, as plain text that the terminal, the pages and the exports all show."""

import math
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from robustbench.reports.notes import defined, kind_name, levels_definition
from robustbench.reports.ranking import Ranking
from robustbench.reports.scores import Scores
from robustbench.stats.significance import ALPHA
from robustbench.store.run_manifest import CLEAN, OVERALL, REAL, MetricRecord, level_text, slug
from robustbench.store.run_tables import FLAGS, Comparison
from robustbench.store.wording import (
    Cell,
    Table,
    condition_name,
    half_point,
    interval,
    metric_name,
    number,
    p_text,
    per_cent,
    texts,
    wide_gap,
)

_SYSTEMS_PER_TABLE = 4  # more do not fit a page
_FLAGS_NOTE = (
    "The other columns are shares of the outputs. A copied output equals its input. A looping one has a phrase four "
    "times in a row. One that is cut off met a length limit. One that is too long is over twice the expected length."
)


def bounded(row: Any, name: str, show: Callable[[float], str]) -> Cell:
    low, high = ("low", "high") if name == "score" else (f"{name}_low", f"{name}_high")
    return show(getattr(row, name)), interval(getattr(row, low), getattr(row, high), show)


def _system_groups(scores: Scores) -> list[tuple[str, list[str]]]:
    """The systems in groups that fit a page, each with what its table adds to the name."""
    labels = scores.systems
    return [
        (f".from-system-{start + 1}" if start else "", labels[start : start + _SYSTEMS_PER_TABLE])
        for start in range(0, len(labels), _SYSTEMS_PER_TABLE)
    ]


def by_system(
    scores: Scores, empty: Table, rows: Sequence[tuple[list[Cell], Sequence[Any]]], cell: Callable[[Any], Cell]
) -> list[Table]:
    """Adds a column for each system to a table that has no rows yet.

    Each row is given as its first cells, and a value for each system that `cell` turns into its text.
    """
    tables = []
    for suffix, systems in _system_groups(scores) if rows else []:
        places = list(map(scores.systems.index, systems))
        body = [[*first, *(cell(values[place]) for place in places)] for first, values in rows]
        tables.append(replace(empty, header=[*empty.header, *systems], rows=body, name=empty.name + suffix))
    return tables


def overview_table(scores: Scores, metric: MetricRecord) -> Table:
    """The terminal's table: the mean scores that the findings speak of, with all the systems side by side."""
    configuration, has_noise, rows, best = scores.configuration, len(scores.inputs) > 1, [], []

    def cell(row: Any) -> Cell:
        if row.noise == CLEAN:
            score, bounds = bounded(row, "score", partial(number, metric=metric))
            return score, "" if has_noise else bounds  # with more rows, the table must stay narrow
        detail = per_cent(row.retention) if metric.ratios else number(row.delta, metric, "+")
        return number(row.score, metric), f"({detail})"

    for place, noise in enumerate(scores.inputs):
        changed = "" if noise == CLEAN else per_cent(scores.changed_share(noise, configuration.levels))
        if noise not in (CLEAN, *configuration.summarised):
            rows.append(texts(noise, changed, *["n/a"] * len(scores.systems)))
            continue
        rows.append([*texts(noise, changed), *map(cell, scores.of_systems(metric, noise))])
        if len(scores.ranked) > 1:
            leaders = Ranking(scores, metric, "scores").lead(noise).tied
            best += [(place, 2 + scores.systems.index(system)) for system in leaders]
    detail = "the share that is kept" if metric.ratios else "the change"
    caption = f"{metric_name(metric)} {scores.where(CLEAN)} "
    caption += f"and under noise ({detail})" if has_noise else "[95% interval]"
    header = ["noise", "tokens changed", *map(scores.marked, scores.systems)]
    return Table(caption, header, rows, best=best, note=levels_definition(scores))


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

    caption = f"{metric_name(metric)} {scores.where(CLEAN)} [95% interval]"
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
    for suffix, systems in _system_groups(scores):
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
        "mean score": partial(bounded, name="score", show=partial(number, metric=metric)),
        "change": _change(metric),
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
        for noise in noises if ranking.applies else []:
            lead, column = ranking.lead(noise), header.index(name)
            best += [(keys.index((noise, system)), column) for system in lead.tied]
            significant += [(keys.index((noise, system)), column) for system in lead.beaten]
    note = defined(*terms) + (" The best system is bold. † Significantly worse than the best." if best else "")
    caption = f"{metric_name(metric)} as the mean over the noise levels [95% interval]"
    return Table(caption, header, rows, f"summary.{metric.slug}", best, significant, note, labels=2)


def _oriented(scores: Scores, test: Comparison) -> Comparison:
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
    test = _oriented(scores, test)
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


def recovery_tables(scores: Scores, metric: MetricRecord) -> list[Table]:
    """Table 2 of Karpukhin et al. 2019, for each system that names its baseline."""
    configuration, tables = scores.configuration, []
    shown = [(noise, p) for noise, p in configuration.grid if noise in (CLEAN, *configuration.summarised)]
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


def _level_tables(
    scores: Scores, metric: MetricRecord, noises: Sequence[str], empty: Table, cell: Callable[[Any], Cell]
) -> list[Table]:
    """A row for each level of these noises. `empty` gives the caption, the name and the note."""
    one_noiser, rows = len(noises) == 1 and noises[0] != REAL, []
    for noise, p in scores.configuration.grid:
        if noise in noises:
            name = level_text(p) if one_noiser and p else condition_name(noise, p)
            rows.append((texts(name, per_cent(scores.changed_share(noise, [p]), 1)), scores.at_level(metric, noise, p)))
    header = ["noise level p" if one_noiser else "noise", "tokens changed"]
    return by_system(scores, replace(empty, header=header), rows, cell)


def _change(metric: MetricRecord) -> Callable[[Any], Cell]:
    return partial(bounded, name="delta", show=partial(number, metric=metric, sign="+"))


def delta_tables(scores: Scores, metric: MetricRecord) -> list[Table]:
    """Each noise at every level."""
    tables = []
    for noise in [*scores.noisers_in(OVERALL), REAL]:
        caption = f"{noise}: change in {metric_name(metric)} from the same system's clean score [95% interval]"
        empty = Table(caption, [], [], name=f"deltas.{slug(noise)}.{metric.slug}", note=defined("changed"))
        tables += _level_tables(scores, metric, [noise], empty, _change(metric))
    return tables


def seed_tables(scores: Scores, metric: MetricRecord) -> list[Table]:
    configuration, show = scores.configuration, partial(number, metric=metric)
    if len(configuration.seeds) < 2:
        return []

    def cell(row: Any) -> Cell:
        return show(row.score), f"({show(row.seed_min)} to {show(row.seed_max)})"

    caption = f"{metric_name(metric)} as the mean of {len(configuration.seeds)} seeds (lowest to highest seed)"
    empty = Table(caption, [], [], name=f"seeds.{metric.slug}", note=defined("seed", "changed"))
    return _level_tables(scores, metric, scores.noisers_in(OVERALL), empty, cell)


def kind_tables(scores: Scores, metric: MetricRecord) -> list[Table]:
    kinds = scores.configuration.real_kinds
    entries = [(kind.label, kind_name(kind), kind.edits, kind.share) for kind in kinds]
    if kinds:
        entries.append((REAL, "all together", sum(kind.edits for kind in kinds), 1.0))
    rows = [
        ([(name, ""), (per_cent(share), f"({edits:,})")], scores.at_level(metric, noise, None))
        for noise, name, edits, share in entries
    ]
    caption = f"Change in {metric_name(metric)} from each kind of real edit"
    note = "Each kind is applied to the clean text on its own, so the changes need not add up. "
    header, name = ["kind of edit", "share of the edits"], f"kinds.{metric.slug}"
    return by_system(
        scores, Table(caption, header, [], name, note=note + defined("change", "interval")), rows, _change(metric)
    )


def _diagnosed(row: Any, column: str) -> str:
    value = getattr(row, column)
    if column == "growth":
        return "n/a" if math.isnan(value) else f"{value:.2f}"
    if value == 0:
        return "0"
    return "< 0.1%" if value < 0.001 else per_cent(value, 1)


def diagnosis_tables(scores: Scores, levels: Collection[float]) -> list[Table]:
    """A table for each system, with the clean text, the noisers at these levels, and the real noisy text."""
    table = scores.directory.read_table("diagnosis")
    table = table[table.p.isin([0, *levels]) | table.p.isna()]
    flags = [name for name in FLAGS if name != "refused" or table.refused.any()]
    suffix = ".every-level" if len(levels) > 1 else ""
    tables = []
    for system in scores.configuration.systems:
        own = table[table.system == system.label]
        # Only a system that reports its pieces has these two.
        inputs = [name for name in ("growth", "unknown") if own[name].notna().any()]
        rows = [
            texts(
                condition_name(row.noise, None if math.isnan(row.p) else row.p),
                *(_diagnosed(row, name) for name in ("noised_share", *inputs, *flags)),
            )
            for row in own.itertuples()
        ]
        caption = f"{system.label}: its input, and the share of its outputs with each fault"
        header = ["noise", "tokens changed", *inputs, *(name.replace("_", " ") for name in flags)]
        note = f"{defined('changed', *inputs)} {_FLAGS_NOTE}"
        tables.append(Table(caption, header, rows, name=f"diagnosis.{system.slug}{suffix}", note=note))
    return tables


def length_table(scores: Scores, metric: MetricRecord) -> Table:
    noise = next(iter(scores.configuration.summarised), CLEAN)
    table = scores.directory.read_table("lengths")
    table = table[(table.metric == metric.label) & (table.noise == noise)].sort_values("shortest", kind="stable")
    header, note, rows = ["tokens", "system", "segments", "clean"], "", []
    if noise != CLEAN:
        header += [f"mean score, {noise}", "retention"]
        note = defined("mean", "retention")
    for row in table.itertuples():
        length = (
            f"{row.shortest:.0f} or more" if math.isinf(row.longest) else f"{row.shortest:.0f} to {row.longest:.0f}"
        )
        cells = [length, row.system, f"{row.segments:,.0f}", number(row.clean, metric)]
        if noise != CLEAN:
            too_low = metric.near_zero(row.clean) or scores.near_zero(metric, row.system)
            retention = row.area / row.clean if metric.ratios and not too_low else math.nan
            cells += [number(row.area, metric), per_cent(retention)]
        rows.append(texts(*cells))
    caption = f"{metric_name(metric)} by the length of the source"
    return Table(caption, header, rows, name=f"lengths.{metric.slug}", note=note, labels=2)
