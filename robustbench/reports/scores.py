"""A run's tables, looked up by system, noise and level."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from robustbench.errors import InputError
from robustbench.formats.run_directory import CLEAN, Comparison, Configuration, Run, RunDirectory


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
        rows = {
            (row.metric, row.system, row.noise, _level(row.p)): row
            for row in directory.read_table("scores").itertuples()
        }
        summaries = {(row.metric, row.system, row.noise): row for row in directory.read_table("summary").itertuples()}
        pairs = [(metric.label, system.label) for metric in configuration.metrics for system in configuration.systems]
        for table, found, keys in (
            ("scores", rows, [(*pair, *level) for pair in pairs for level in configuration.grid]),
            ("summary", summaries, [(*pair, noise) for pair in pairs for noise in configuration.summarised]),
        ):
            for key in (key for key in keys if key not in found):
                raise InputError(f"{directory.table(table)} lacks the row for {', '.join(map(str, key))}.")
        tests = [Comparison(**row) for row in directory.read_table("tests").to_dict("records")]
        return cls(run, rows, summaries, tests, [system.label for system in configuration.systems])

    @property
    def configuration(self) -> Configuration:
        return self.run.configuration

    @property
    def systems(self) -> list[str]:
        return [system.label for system in self.configuration.systems]

    def marked(self, system: str) -> str:
        return system + " (not ranked)" * (system in self.run.unranked)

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
