"""The tables that say why a system lost: what it was given, what it gave, and on which lengths."""

import math
from collections.abc import Collection

from robustbench.formats.run_directory import CLEAN, FLAGS, MetricRecord, RunDirectory
from robustbench.reports.scores import Scores
from robustbench.reports.tables import Table, texts
from robustbench.reports.wording import condition_name, metric_name, number, per_cent


def _share(value: float) -> str:
    return "0" if value == 0 else "< 0.1%" if value < 0.001 else per_cent(value, 1)


def diagnosis_tables(directory: RunDirectory, scores: Scores, levels: Collection[float]) -> list[Table]:
    """A table for each system, with the clean text, the noises at these levels, and a real twin."""
    table = directory.read_table("diagnosis")
    table = table[table.p.isin([0, *levels]) | table.p.isna()]
    flags = [name for name in FLAGS if name != "refused" or table.refused.any()]
    return [
        Table(
            f"{system}: its input, and the share of its outputs with each fault",
            ["noise", "noised", "growth", "unknown", *(name.replace("_", " ") for name in flags)],
            [
                texts(
                    condition_name(row.noise, None if math.isnan(row.p) else row.p),
                    _share(row.noised_share),
                    "n/a" if math.isnan(row.growth) else f"{row.growth:.2f}",
                    *(_share(getattr(row, name)) for name in ("unknown", *flags)),
                )
                for row in table[table.system == system].itertuples()
            ],
        )
        for system in scores.systems
    ]


def length_table(directory: RunDirectory, scores: Scores, metric: MetricRecord) -> Table:
    noise = next(iter(scores.configuration.summarised), CLEAN)
    table = directory.read_table("lengths")
    table = table[(table.metric == metric.label) & (table.noise == noise)].sort_values("shortest", kind="stable")
    rows = [
        texts(
            f"{row.shortest:.0f} or more" if math.isinf(row.longest) else f"{row.shortest:.0f} to {row.longest:.0f}",
            f"{row.segments:,.0f}",
            row.system,
            number(row.clean, metric),
            *[number(row.area, metric), per_cent(row.area / row.clean if metric.ratios and row.clean > 0 else math.nan)]
            * (noise != CLEAN),
        )
        for row in table.itertuples()
    ]
    header = ["tokens", "segments", "system", "clean", *[f"area, {noise}", "retention"] * (noise != CLEAN)]
    return Table(f"{metric_name(metric)} by the length of the source", header, rows)
