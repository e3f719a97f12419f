"""The run directory: what `run.json` holds, and where each file lies. See docs/formats.md."""

import hashlib
import json
import re
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pydantic import Field

from robustbench.config.settings import Settings
from robustbench.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

FORMAT_VERSION = 1
CLEAN, REAL, OVERALL = "clean", "real", "overall"  # names that no noiser may have


def with_bounds(*names: str) -> list[str]:
    return [f"{name}{bound}" for name in names for bound in ("", "_low", "_high")]


FLAGS = ("empty", "copied", "looping", "cut_off", "too_long", "refused")
# The columns of each table: those that hold text, and then those that hold numbers.
TABLES = {
    "scores": (
        ["dataset", "lang", "system", "noise", "metric", "versus"],
        [
            "p",
            "score",
            "low",
            "high",
            *with_bounds("delta"),
            "noised_share",
            *with_bounds("retention"),
            "growth",
            *with_bounds("difference", "recovered"),
            "seed_min",
            "seed_max",
            "seed_sd",
        ],
    ),
    "summary": (["system", "noise", "metric"], ["clean", *with_bounds("area", "delta", "retention", "half_p")]),
    "tests": (
        ["metric", "noise", "test", "figure", "system", "versus"],
        ["difference", "low", "high", "p_value", "p_holm"],
    ),
    "diagnosis": (["system", "noise"], ["p", "noised_share", "growth", "unknown", *FLAGS]),
    "lengths": (["system", "noise", "metric"], ["shortest", "longest", "segments", "clean", "area"]),
}
_SCORES_KEY = ["dataset", "lang", "system", "noise", "p", "metric"]


def columns_of(table: str) -> list[str]:
    texts, numbers = TABLES[table]
    return [*_SCORES_KEY, *numbers[1:], "versus"] if table == "scores" else [*texts, *numbers]


# A noiser that changes fewer tokens than this at p = 1 says nothing about robustness.
LEAST_SHARE = 0.05


def slug(label: str) -> str:
    """A file name for a label. Labels that differ only in case or signs still get different names."""
    plain = re.sub(r"[^a-z0-9]+", "-", label.lower()).strip("-")[:40]
    if plain == label and not re.fullmatch(r"con|prn|aux|nul|com\d|lpt\d", plain):
        return plain
    return f"{plain}-{hashlib.sha256(label.encode()).hexdigest()[:6]}".lstrip("-")


def level_text(p: float) -> str:
    return repr(float(p))


@dataclass(frozen=True)
class Condition:
    """One version of the source: clean, its real noisy twin, or a noise at one level with one seed."""

    noise: str = CLEAN
    p: float | None = 0.0
    seed: int | None = None

    @property
    def stem(self) -> str:
        return self.noise if not self.p else f"{slug(self.noise)}.p{level_text(self.p)}.seed{self.seed}"


class DatasetRecord(Settings):
    name: str
    description: str
    terms: str
    segments: int
    references: int
    selection: str  # all, or how the segments were chosen
    sha256: str
    noisy_twin: bool


class SystemRecord(Settings):
    label: str
    slug: str
    spec: str | None
    description: str
    fingerprint: dict[str, Any] | None
    settings: dict[str, Any]  # what else is known to decide its outputs
    baseline: str | None  # the label that it names


class NoiseRecord(Settings):
    label: str
    slug: str
    spec: str
    parts: list[dict[str, Any]]
    full_share: float  # of tokens changed at p = 1
    inert: bool


class MetricRecord(Settings):
    label: str
    slug: str
    title: str
    signature: str
    higher_is_better: bool
    bounds: tuple[float, float] | None
    true_zero: bool
    decimals: int
    kind: str  # its name in the registry
    columns: list[str]  # of its statistics
    consistency: bool  # whether the reference is the system's own clean output

    @property
    def ratios(self) -> bool:
        """Whether a share of a score means something."""
        return self.true_zero and self.higher_is_better

    @property
    def sign(self) -> int:
        return 1 if self.higher_is_better else -1


class Configuration(Settings):
    lang: str
    dataset: DatasetRecord
    systems: list[SystemRecord]
    noises: list[NoiseRecord]
    levels: list[float]
    seeds: list[int]
    metrics: list[MetricRecord]

    @property
    def effective(self) -> list[NoiseRecord]:
        return [noise for noise in self.noises if not noise.inert]

    @property
    def summarised(self) -> list[str]:
        """The noises that are summed up and tested. With one noiser, the overall figure is that noiser's."""
        labels = [noise.label for noise in self.effective]
        return [*[OVERALL] * (len(labels) > 1), *labels, *[REAL] * self.dataset.noisy_twin]

    @property
    def grid(self) -> list[tuple[str, float | None]]:
        """Each noise with its p."""
        noisy = [(noise.label, p) for noise in self.noises for p in self.levels]
        return [(CLEAN, 0.0), *noisy, *[(REAL, None)] * self.dataset.noisy_twin]

    def conditions(self, noise: str, p: float | None) -> list[Condition]:
        """One for each seed that it has."""
        if noise == REAL:
            return [Condition(REAL, None)]
        return [Condition(noise, p, seed) for seed in self.seeds] if p else [Condition()]

    def versus(self, system: SystemRecord) -> str | None:
        """What a system's `difference` is from: its baseline, or else the first system."""
        return system.baseline or (None if system == self.systems[0] else self.systems[0].label)


class Signature(Settings):
    id: str  # a hash of all that decides the scores; it names the default folder
    versions: dict[str, str]
    resamples: int  # for an interval
    test_resamples: int
    resample_seed: int


class Run(Settings):
    format_version: int = FORMAT_VERSION
    complete: bool
    configuration: Configuration
    signature: Signature
    warnings: list[str]
    unranked: dict[str, str] = Field(default_factory=dict)  # systems that take no place in a ranking, with the reason
    usage: dict[str, dict[str, int]] = Field(default_factory=dict)  # for each system that a service counts tokens for
    failed: dict[str, str] = Field(default_factory=dict)  # systems that were asked for and are missing, with the cause
    files_sha256: str | None = None  # of a complete run's text and tables


@dataclass(frozen=True)
class Comparison:
    """A row of tests.csv: a figure of `system` minus that of `versus`."""

    metric: str
    noise: str
    test: str  # scores or loses
    figure: str  # area; retention or delta
    system: str
    versus: str
    difference: float
    low: float
    high: float
    p_value: float
    p_holm: float


class ExampleOutput(Settings):
    system: str
    clean: str
    noisy: str
    pieces: list[str]
    picture: str | None  # a file name in views/
    window: int | None
    stride: int | None


class ExampleRecord(Settings):
    """One noisy segment and what each system made of it."""

    noise: str
    p: float | None
    seed: int | None
    line: int  # counted from 1
    source: str
    edits: list[tuple[int, int, str]]
    reference: str | None
    systems: list[ExampleOutput]
    note: str = ""


@dataclass(frozen=True)
class RunDirectory:
    path: Path

    @property
    def manifest(self) -> Path:
        return self.path / "run.json"

    def table(self, name: str) -> Path:
        return self.path / f"{name}.csv"

    @property
    def figures(self) -> Path:
        return self.path / "figures"

    @property
    def views(self) -> Path:
        return self.path / "views"

    @property
    def explorer(self) -> Path:
        return self.views / "explorer.json"

    def examples(self, kind: str) -> Path:
        """`examples` are drawn at random, and `fragile` ones lost most for the least noise."""
        return self.views / f"{kind}.json"

    def reference(self, number: int) -> Path:
        return self.path / "references" / f"{number}.txt"

    def source(self, condition: Condition) -> Path:
        return self.path / "sources" / f"{condition.stem}.txt"

    def edits(self, condition: Condition) -> Path:
        return self.path / "segments" / f"{condition.stem}.edits.jsonl"

    def output(self, system: str, condition: Condition) -> Path:
        return self.path / "outputs" / slug(system) / f"{condition.stem}.txt"

    def segments(self, system: str, condition: Condition) -> Path:
        return self.path / "segments" / slug(system) / f"{condition.stem}.csv"

    def digest(self) -> str:
        """A hash of all that reports are made from."""
        folders = (self.path / name for name in ("references", "sources", "outputs", "segments", "views"))
        digest = hashlib.sha256()
        for path in sorted([*map(self.table, TABLES), *(each for folder in folders for each in folder.rglob("[!.]*"))]):
            if path.is_file():
                digest.update(
                    path.relative_to(self.path).as_posix().encode() + hashlib.sha256(path.read_bytes()).digest()
                )
        return digest.hexdigest()

    def read_run(self) -> Run:
        return Run.read(self.manifest, "run directory", FORMAT_VERSION)

    def read_finished(self) -> Run:
        run = self.read_run()
        if not run.complete:
            raise InputError(f"The run in {self.path} did not finish. Repeat its command to resume it.")
        return run

    def read_table(self, name: str) -> "pd.DataFrame":
        texts, numbers = TABLES[name]
        return _read_csv(self.table(name), dict.fromkeys(texts, str) | dict.fromkeys(numbers, float))[columns_of(name)]

    def read_statistics(self, system: str, condition: Condition, metric: MetricRecord, segments: int) -> Any:
        """An array [segments, the metric's columns]."""
        path, columns = self.segments(system, condition), [f"{metric.label}.{name}" for name in metric.columns]
        rows = _read_csv(path, dict.fromkeys(columns, float))[columns]
        if len(rows) != segments or rows.isna().any(axis=None):
            raise InputError(f"{path} is cut short: it must have the figures of {segments:,} segments.")
        return rows.to_numpy()

    def read_examples(self, kind: str) -> list[ExampleRecord]:
        return [
            ExampleRecord.parse(values, str(self.examples(kind)))
            for values in self.read_view(self.examples(kind)) or []
        ]

    def read_view(self, path: Path) -> Any:
        """None if the directory was passed on without its text."""
        try:
            return json.loads(path.read_bytes()) if path.exists() else None
        except ValueError as error:
            raise InputError(f"{path} is damaged: {error}") from None


def _read_csv(path: Path, types: dict[str, type]) -> "pd.DataFrame":
    import pandas as pd

    # A label such as "NA" or "1" stays text.
    blanks = {name: [""] for name, kind in types.items() if kind is float}
    try:
        cells = pd.read_csv(path, usecols=list(types), dtype=str, keep_default_na=False, na_values=blanks)
        return cells.astype(types)  # which, unlike pandas' own parser, gives back the very floats that were written
    except (OSError, ValueError) as error:
        raise InputError(f"{path} is missing or not as robustbench wrote it: {error}") from None
