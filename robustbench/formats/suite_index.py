"""The directory that a suite writes: `suite.json`, and a file for each part and pair. See docs/formats.md."""

from dataclasses import dataclass
from pathlib import Path

from robustbench.config.settings import Settings
from robustbench.formats.run_directory import slug

FORMAT_VERSION = 1

# Measures that are shares from 0 to 1, and that the papers and the reports give in per cent.
PER_CENT = {"noised_share", "retention", "recovered", "delete", "insert", "substitute", "swap", "other"}


class Measurement(Settings):
    system: str = ""  # empty for what is measured on the noise alone
    noise: str
    p: float
    metric: str = ""
    measure: str
    value: float | None
    low: float | None = None
    high: float | None = None
    paper: float | None = None  # the paper's figure, in the unit of `value`


class UnitRecord(Settings):
    """What one part measured for one pair."""

    part: str
    title: str
    lang: str
    position: int  # in the suite, which orders the report
    run: str | None  # its run directory, relative to the suite's
    notes: list[str]  # how it was measured, and how that differs from the paper
    measurements: list[Measurement]


class SuiteRecord(Settings):
    format_version: int = FORMAT_VERSION
    id: str
    name: str
    title: str
    paper: str
    notes: list[str]
    parts: dict[str, list[str]]  # the pairs of every part, measured or not


@dataclass(frozen=True)
class SuiteDirectory:
    path: Path

    @property
    def manifest(self) -> Path:
        return self.path / "suite.json"

    def unit(self, part: str, lang: str) -> Path:
        return self.path / "parts" / f"{slug(part)}.{slug(lang)}.json"

    def read_suite(self) -> SuiteRecord:
        return SuiteRecord.read(self.manifest, "suite directory", FORMAT_VERSION)

    def read_units(self) -> list[UnitRecord]:
        units = [UnitRecord.read(path, "suite directory") for path in self.path.glob("parts/*.json")]
        return sorted(units, key=lambda unit: unit.position)
