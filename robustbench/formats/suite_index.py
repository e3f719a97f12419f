"""The directory that a suite writes: `suite.json`, and one file for each experiment. See docs/formats.md.

An experiment is one part of a suite, for one language pair and one test set.
"""

from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from robustbench.formats import files
from robustbench.formats.run_directory import Record, RunDirectory, slug

if TYPE_CHECKING:
    import pandas as pd

FORMAT_VERSION = 1
# What a release that kept no ledger wrote in the directory, apart from the runs.
_OWN_FILES = ("suite.json", "report.*", "comparison.csv", "scores.csv", "parts/*", "tables/*", "figures/*")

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


class SuiteRecord(Record):
    format_version: int = FORMAT_VERSION
    id: str
    name: str
    title: str
    paper: str
    file_hash: str = ""  # of the settings in the suite's file. The first release did not store it
    notes: list[str]
    parts: dict[str, list[str]]  # the names of each part's experiments, whether or not they have been run


@dataclass(frozen=True)
class SuiteDirectory:
    path: Path

    @property
    def manifest(self) -> Path:
        return self.path / "suite.json"

    @property
    def runs(self) -> Path:
        return self.path / "runs"

    def owning(self) -> AbstractContextManager[files.Ledger]:
        """Every write to the suite's own files happens inside this, so that none replaces a file of the user's."""
        return files.owning(self.manifest, (path for pattern in _OWN_FILES for path in self.path.glob(pattern)))

    def write_suite(self, record: SuiteRecord) -> None:
        with self.owning():
            files.write_json(self.manifest, record.model_dump())

    def write_experiment(self, record: ExperimentRecord) -> None:
        with self.owning():
            files.write_json(self.path / "parts" / f"{slug(record.part)}.{record.slug}.json", record.model_dump())

    def read_suite(self) -> SuiteRecord:
        return SuiteRecord.read(self.manifest, "suite directory", FORMAT_VERSION)

    def read_experiments(self) -> list[ExperimentRecord]:
        records = [ExperimentRecord.read(path, "suite directory") for path in self.path.glob("parts/[!.]*.json")]
        return sorted(records, key=lambda record: record.position)

    def run_directories(self) -> list[RunDirectory]:
        """The runs that are there. Each comes once, although two parts can share a run."""
        names = dict.fromkeys(record.run for record in self.read_experiments())
        return [RunDirectory(self.path / name) for name in names if name and (self.path / name).is_dir()]

    def read_scores(self) -> "pd.DataFrame":
        """The rows of every run's scores.csv."""
        import pandas as pd

        return pd.concat([run.read_table("scores") for run in self.run_directories()], ignore_index=True)

    def read_warnings(self) -> list[str]:
        """Every run's warnings, each with its test set and language pair in front."""
        runs = [directory.read_run() for directory in self.run_directories()]
        return [
            f"{run.configuration.dataset.name} {run.configuration.lang}: {warning}"
            for run in runs
            for warning in run.warnings
        ]
