"""A run's tables, looked up by system, noise and level."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from robustbench.errors import InputError
from robustbench.formats.run_directory import (
    CLEAN,
    Comparison,
    Configuration,
    MetricRecord,
    Run,
    RunDirectory,
    with_bounds,
)
from robustbench.reports.charts import Style, style

# The columns that divide by the clean score.
_RATIOS = {"scores": with_bounds("retention"), "summary": with_bounds("retention", "half_p")}


def near_zero(clean: float, metric: MetricRecord) -> bool:
    """Whether a clean score is so low that a share of it means nothing: under 1% of the metric's range."""
    least = 0.01 * metric.bounds[1] if metric.bounds else 0.5 * 10**-metric.decimals
    return metric.ratios and clean < least


def _level(p: float) -> float | None:
    return None if math.isnan(p) else p


@dataclass(frozen=True)
class Scores:
    run: Run
    rows: dict[tuple[str, str, str, float | None], Any]  # of scores.csv, by metric, system, noise and p
    summaries: dict[tuple[str, str, str], Any]  # of summary.csv, by metric, system and noise
    tests: list[Comparison]
    styles: Sequence[str]  # labels in the order that gives them their colours and markers

    @classmethod
    def read(cls, directory: RunDirectory) -> "Scores":
        run = directory.read_finished()
        configuration = run.configuration
        tables = {name: directory.read_table(name) for name in _RATIOS}
        metrics = {metric.label: metric for metric in configuration.metrics}
        # Runs of earlier releases hold a retention for such systems too.
        too_low = {
            (row.metric, row.system)
            for row in tables["scores"].itertuples()
            if row.noise == CLEAN and row.metric in metrics and near_zero(row.score, metrics[row.metric])
        }
        for name, table in tables.items():
            table.loc[[key in too_low for key in zip(table.metric, table.system, strict=True)], _RATIOS[name]] = (
                math.nan
            )
        rows = {(row.metric, row.system, row.noise, _level(row.p)): row for row in tables["scores"].itertuples()}
        summaries = {(row.metric, row.system, row.noise): row for row in tables["summary"].itertuples()}
        pairs = [(metric.label, system.label) for metric in configuration.metrics for system in configuration.systems]
        for table, found, keys in (
            ("scores", rows, [(*pair, *level) for pair in pairs for level in configuration.grid]),
            ("summary", summaries, [(*pair, noise) for pair in pairs for noise in configuration.summarised]),
        ):
            for key in (key for key in keys if key not in found):
                raise InputError(f"{directory.table(table)} lacks the row for {', '.join(map(str, key))}.")
        tests = [Comparison(**row) for row in directory.read_table("tests").to_dict("records")]
        tests = [
            test
            for test in tests
            if test.figure != "retention"
            or too_low.isdisjoint({(test.metric, test.system), (test.metric, test.versus)})
        ]
        return cls(run, rows, summaries, tests, [system.label for system in configuration.systems])

    @property
    def configuration(self) -> Configuration:
        return self.run.configuration

    @property
    def systems(self) -> list[str]:
        return [system.label for system in self.configuration.systems]

    def marked(self, system: str) -> str:
        return f"{system} (not ranked)" if system in self.run.unranked else system

    def style(self, system: str) -> Style:
        """A system has the same colour, marker and dashes in every figure."""
        return style(self.styles.index(system))

    def near_zero(self, metric: MetricRecord, system: str) -> bool:
        return near_zero(self.row(metric.label, system, CLEAN, 0).score, metric)

    def row(self, metric: str, system: str, noise: str, p: float | None) -> Any:
        """At p = 0 every noise is the clean text."""
        return self.rows[metric, system, CLEAN if p == 0 else noise, p]

    def summary(self, metric: str, system: str, noise: str) -> Any:
        return self.summaries[metric, system, noise]

    def test(self, metric: str, noise: str, test: str, pair: set[str]) -> Comparison | None:
        wanted = (metric, noise, test, pair)
        return next(
            (each for each in self.tests if (each.metric, each.noise, each.test, {each.system, each.versus}) == wanted),
            None,
        )
