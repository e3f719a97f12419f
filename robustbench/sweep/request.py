"""What the user asked for, before any of it is checked."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from robustbench.config.specs import Function
from robustbench.corpora.readers.base import Columns
from robustbench.systems.function import Translator

__all__ = ["Columns", "Request"]


@dataclass(frozen=True)
class Request:
    """The flags of `robustbench run`. An empty sequence means the default."""

    systems: Sequence[tuple[str | None, str | Translator]] = ()  # each with its label, if it has one
    noises: Sequence[str | Function] = ()
    metrics: Sequence[str | Function] = ()
    checks: Sequence[str] = ()
    protect: Sequence[str] = ()
    defences: Sequence[str | Function] = ()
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
    sample_seed: int = 0
    device: str = "auto"
    precision: str = "auto"
    workers: int | None = None
    executor: str = "local"
    show_examples: bool = True
    out: Path | None = None
    results: Path = Path("results")  # the folder in which a run without `out` gets its directory

    @property
    def has_several_parts(self) -> bool:
        """Whether it names several language pairs or test sets. It is then run as a suite."""
        return "," in f"{self.lang}{self.dataset}"
