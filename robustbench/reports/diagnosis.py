"""The tables that say why a system lost: what it was given, and on which lengths it lost."""

import math
from collections.abc import Collection
from typing import Any

from robustbench.formats.run_directory import CLEAN, FLAGS, MetricRecord, RunDirectory
from robustbench.formats.wording import condition_name, metric_name, number, per_cent
from robustbench.reports.scores import Scores, near_zero
from robustbench.reports.tables import Table, texts
from robustbench.reports.terms import defined

_FLAGS_NOTE = (
    "The other columns are shares of the outputs. A copied output equals its input. A looping one has a phrase four "
    "times in a row. One that is cut off met a length limit. One that is too long is over twice the expected length."
)


def _value(row: Any, column: str) -> str:
    value = getattr(row, column)
    if column == "growth":
        return "n/a" if math.isnan(value) else f"{value:.2f}"
    if value == 0:
        return "0"
    return "< 0.1%" if value < 0.001 else per_cent(value, 1)


def diagnosis_tables(directory: RunDirectory, scores: Scores, levels: Collection[float]) -> list[Table]:
    """A table for each system, with the clean text, the noisers at these levels, and the real noisy text."""
    table = directory.read_table("diagnosis")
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
                *(_value(row, name) for name in ("noised_share", *inputs, *flags)),
            )
            for row in own.itertuples()
        ]
        caption = f"{system.label}: its input, and the share of its outputs with each fault"
        header = ["noise", "tokens changed", *inputs, *(name.replace("_", " ") for name in flags)]
        note = f"{defined('changed', *inputs)} {_FLAGS_NOTE}"
        tables.append(Table(caption, header, rows, name=f"diagnosis.{system.slug}{suffix}", note=note))
    return tables


def length_table(directory: RunDirectory, scores: Scores, metric: MetricRecord) -> Table:
    noise = next(iter(scores.configuration.summarised), CLEAN)
    table = directory.read_table("lengths")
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
            too_low = near_zero(row.clean, metric) or scores.near_zero(metric, row.system)
            retention = row.area / row.clean if metric.ratios and not too_low else math.nan
            cells += [number(row.area, metric), per_cent(retention)]
        rows.append(texts(*cells))
    caption = f"{metric_name(metric)} by the length of the source"
    return Table(caption, header, rows, name=f"lengths.{metric.slug}", note=note, labels=2)
