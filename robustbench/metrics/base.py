"""What a metric is: statistics for each segment, and a score from their sum."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from robustbench.stats.arrays import Floats
from robustbench.text.languages import Pair


@dataclass(frozen=True)
class TestSet:
    """What hypotheses are scored against. The sources are the clean ones."""

    __test__ = False  # not a test for pytest to collect

    pair: Pair
    sources: Sequence[str]
    references: Sequence[Sequence[str]]  # one sequence for each reference file
    device: str = "auto"
    precision: str = "auto"


@dataclass(frozen=True)
class Scale:
    higher_is_better: bool = True
    bounds: tuple[float, float] | None = (0, 100)
    true_zero: bool = True  # whether a ratio of two scores means something
    decimals: int = 1


class Metric(Protocol):
    """Keyword-only parameters of `__init__` are its options."""

    title: str
    signature: str
    scale: Scale
    needs_references: bool
    costly: bool  # worth caching; its signature must then cover all that can change a statistic
    columns: Sequence[str]  # the names of the statistics

    def __init__(self, test_set: TestSet) -> None: ...

    def statistics(self, hypotheses: Sequence[tuple[int, str]]) -> Sequence[Sequence[float]]:
        """One row for each (segment's index, hypothesis)."""

    @staticmethod
    def score(totals: Floats) -> Floats:
        """Corpus scores [...] from sums of rows [..., columns]. Static, so that stored rows need no model."""
