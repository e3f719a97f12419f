"""What a check is: a rule that passes or fails each output of a system."""

from collections.abc import Sequence
from typing import Protocol

from robustbench.metrics.base import Output, TestSet


class Check(Protocol):
    """Keyword-only parameters of `__init__` are its options."""

    title: str  # what a failure means, such as "Numbers lost or changed"
    signature: str  # covers all that can change a verdict
    costly: bool  # whether its verdicts are worth caching

    def __init__(self, test_set: TestSet) -> None:
        """Raises `UnavailableError` if it does not suit the languages."""

    def failed(self, outputs: Sequence[Output]) -> Sequence[bool | None]:
        """For each output, whether it fails. None if there is nothing to check, such as no number in the source."""


class LightCheck:
    """A base for the checks that judge one output at a time and need no model."""

    signature = "version:1"
    costly = False

    def __init__(self, test_set: TestSet) -> None:
        self.pair = test_set.pair

    def fails(self, output: Output) -> bool | None:
        raise NotImplementedError

    def failed(self, outputs: Sequence[Output]) -> list[bool | None]:
        return [self.fails(output) for output in outputs]
