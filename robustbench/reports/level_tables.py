"""Tables with a row for each noise level and a column for each system."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from robustbench.formats.run_directory import REAL, MetricRecord, level_text, slug
from robustbench.formats.wording import condition_name, metric_name, number, per_cent
from robustbench.reports.scores import Scores
from robustbench.reports.tables import Cell, Table, bounded, system_groups, texts
from robustbench.reports.terms import defined


def _level_tables(
    scores: Scores, metric: MetricRecord, noises: Sequence[str], cell: Callable[[Any], Cell], empty: Table
) -> list[Table]:
    """`empty` gives the caption, the name and the note."""
    one_noiser = len(noises) == 1 and noises[0] != REAL
    tables = []
    for suffix, systems in system_groups(scores):
        rows = []
        for noise, p in scores.configuration.grid:
            if noise in noises:
                found = [scores.row(metric.label, system, noise, p) for system in systems]
                name = level_text(p) if one_noiser and p else condition_name(noise, p)
                rows.append([*texts(name, per_cent(found[0].noised_share, 1)), *map(cell, found)])
        header = ["noise level p" if one_noiser else "noise", "tokens changed", *systems]
        tables.append(replace(empty, header=header, rows=rows, name=empty.name + suffix))
    return tables


def delta_tables(scores: Scores, metric: MetricRecord, noise: str) -> list[Table]:
    """One noise at every level."""
    caption = f"{noise}: change in {metric_name(metric)} from the same system's clean score [95% interval]"
    empty = Table(caption, [], [], name=f"deltas.{slug(noise)}.{metric.slug}", note=defined("changed"))
    cell = partial(bounded, name="delta", show=partial(number, metric=metric, sign="+"))
    return _level_tables(scores, metric, [noise], cell, empty)


def seed_tables(scores: Scores, metric: MetricRecord) -> list[Table]:
    configuration, show = scores.configuration, partial(number, metric=metric)
    if len(configuration.seeds) < 2 or not configuration.effective:
        return []

    def cell(row: Any) -> Cell:
        return show(row.score), f"({show(row.seed_min)} to {show(row.seed_max)})"

    caption = f"{metric_name(metric)} as the mean of {len(configuration.seeds)} seeds (lowest to highest seed)"
    empty = Table(caption, [], [], name=f"seeds.{metric.slug}", note=defined("seed", "changed"))
    return _level_tables(scores, metric, [noise.label for noise in configuration.effective], cell, empty)
