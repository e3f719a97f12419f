"""What the user asked for, before any of it is checked."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from robustbench.corpora.readers.columns import Columns
from robustbench.systems.function import Translator

__all__ = ["Columns", "Request"]


@dataclass(frozen=True)
class Request:
    """The flags of `robustbench run`. An empty sequence means the default."""

    systems: Sequence[tuple[str | None, str | Translator]] = ()  # each with its label, if it has one
    noises: Sequence[str] = ()
    metrics: Sequence[str] = ()
    levels: Sequence[str | float] = ()
    lang: str | None = None
    dataset: str | None = None
    source: Path | None = None
    references: Sequence[Path] = ()
    noisy: Path | None = None
    columns: Columns = field(default_factory=Columns)
    encoding: str = "utf-8"
    seed: int = 0
    seeds: int = 1
    limit: int | None = None
    sample: int | None = None
    device: str = "auto"
    precision: str = "auto"
    workers: int | None = None
    executor: str = "local"
    out: Path | None = None
    results: Path = Path("results")  # where a run goes that has no `out`
