"""A set of runs: the directory of a suite, of a run in several languages, or of a merged report. See docs/formats.md.

A suite also has a file for each experiment, which is one of its parts for one language pair and one test set.
"""

import os
from collections.abc import Iterable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from pydantic import Field

from robustbench.errors import InputError
from robustbench.store import files
from robustbench.store.run_directory import RunDirectory
from robustbench.store.run_manifest import Record, slug

if TYPE_CHECKING:
    import pandas as pd

FORMAT_VERSION = 1
# The record has the same keys under each name. The name keeps one command from writing over the results of another.
SUITE, SEVERAL_RUNS, MERGED = "suite.json", "runs.json", "merged.json"
# What a release that kept no ledger wrote in the directory, apart from the runs.
_OWN_FILES = (SUITE, MERGED, "report.*", "comparison.csv", "scores.csv", "parts/*", "tables/*", "figures/*")

# These measures are stored as shares from 0 to 1. Papers and reports give them in per cent.
PER_CENT = {"noised_share", "undrawable", "retention", "recovered", "delete", "insert", "substitute", "swap", "other"}


class Measurement(Record):
    system: str = ""  # empty if the measurement is of the noise alone
    noise: str
    p: float  # 0 for clean text and for real noise, which have no level
    metric: str = ""
    measure: str
    value: float | None
    low: float | None = None
    high: float | None = None
    paper: float | None = None  # the number that the paper gives, in the same unit as `value`


def experiment_name(lang: str, dataset: str) -> str:
    """Tells the experiments of one part apart."""
    return f"{lang} {dataset}" if dataset else lang


class ExperimentRecord(Record):
    part: str
    title: str
    lang: str
    dataset: str = ""  # given only if the part has several test sets
    position: int  # its place in the suite, which orders the report
    run: str | None  # its run directory, relative to the suite's. An analysis has none
    notes: list[str]  # how it was measured, and how that differs from the paper
    measurements: list[Measurement]

    @property
    def name(self) -> str:
        return experiment_name(self.lang, self.dataset)

    @property
    def slug(self) -> str:
        """Its name, for use in the names of files."""
        return f"{slug(self.lang)}.{slug(self.dataset)}" if self.dataset else slug(self.lang)


class RunSetRecord(Record):
    format_version: int = FORMAT_VERSION
    id: str = ""  # a hash of what was asked for. Only the same request may resume the set
    name: str = ""
    title: str
    paper: str = ""
    file_hash: str = ""  # of the settings in a suite's file. The first release did not store it
    notes: list[str]
    parts: dict[str, list[str]] = Field(default_factory=dict)  # the names of a suite's experiments, run or not
    runs: list[str] = Field(default_factory=list)  # relative to the set. A suite names its runs in its experiments


@dataclass(frozen=True)
class RunSet:
    manifest: Path

    @classmethod
    def find(cls, path: Path) -> "RunSet | None":
        """The set in this directory, if it holds one."""
        return next((cls(path / name) for name in (SUITE, SEVERAL_RUNS, MERGED) if (path / name).exists()), None)

    @property
    def path(self) -> Path:
        return self.manifest.parent

    @property
    def runs(self) -> Path:
        """The folder of the runs that were made for this set."""
        return self.path / "runs"

    def owning(self) -> AbstractContextManager[files.Ledger]:
        """Every write to the set's own files happens inside this, so that none replaces a file of the user's."""
        return files.owning(self.manifest, (path for pattern in _OWN_FILES for path in self.path.glob(pattern)))

    def holds(self, run: RunDirectory) -> bool:
        """Whether the run was made for this set. A merged set leaves its runs alone."""
        return run.path.is_relative_to(self.runs)

    def relative(self, run: RunDirectory) -> str:
        """The way from the set to a run. It still holds when both are moved together."""
        if self.holds(run):
            return run.path.relative_to(self.path).as_posix()
        return os.path.relpath(run.path.resolve(), self.path.resolve())

    def write_record(self, record: RunSetRecord, runs: Iterable[RunDirectory] = ()) -> None:
        with self.owning() as ledger:
            files.write_json(self.manifest, record.model_dump() | {"runs": list(map(self.relative, runs))})
            if not record.parts:  # an earlier release stored several languages as a suite, whose files are now outdated
                for pattern in ("parts/all.*.json", "comparison.csv", "tables/measured.*"):
                    for path in list(self.path.glob(pattern)):
                        ledger.remove(path)

    def write_experiment(self, record: ExperimentRecord) -> None:
        with self.owning():
            record.write(self.path / "parts" / f"{slug(record.part)}.{record.slug}.json")

    def read_record(self) -> RunSetRecord:
        return RunSetRecord.read(self.manifest, "set of runs", FORMAT_VERSION)

    def read_experiments(self) -> list[ExperimentRecord]:
        """Those of a suite that have been run. Any other set has none."""
        paths = self.path.glob("parts/[!.]*.json") if self.read_record().parts else ()
        return sorted(
            (ExperimentRecord.read(path, "suite directory") for path in paths), key=lambda each: each.position
        )

    def run_directories(self) -> list[RunDirectory]:
        """Each run comes once, although two parts can share one. A suite may have been passed on without its runs."""
        record = self.read_record()
        if not record.parts and not record.runs:
            raise InputError(f"The runs in {self.path} did not finish. Repeat their command to resume them.")
        names = [each.run for each in self.read_experiments() if each.run and (self.path / each.run).is_dir()]
        return [RunDirectory(self.path / name) for name in dict.fromkeys([*record.runs, *names])]

    def read_scores(self) -> "pd.DataFrame":
        """The rows of every run's scores.csv. The column `run` holds the name of the run's directory."""
        import pandas as pd

        tables = [run.read_table("scores").assign(run=run.path.name) for run in self.run_directories()]
        return pd.concat(tables, ignore_index=True)

    def read_warnings(self) -> list[str]:
        """Every run's warnings, each with its test set and language pair in front."""
        runs = [directory.read_run() for directory in self.run_directories()]
        return [
            f"{run.configuration.dataset.name} {run.configuration.lang}: {warning}"
            for run in runs
            for warning in run.warnings
        ]


def runs_in(path: Path) -> list[RunDirectory]:
    """The runs of a set, or else the one run in this directory."""
    run_set = RunSet.find(path)
    return run_set.run_directories() if run_set else [RunDirectory(path)]
