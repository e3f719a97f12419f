"""One defence as the ranking tries it, and the two halves of a test set."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass


@dataclass(frozen=True, eq=False)
class Step:
    name: str  # as the ranking shows it
    spec: str | None  # as `pre=` takes it. None for a function that was passed to the Python API
    clean: Callable[[str, int], str]  # takes a line, and the index of its segment

    @classmethod
    def of(cls, name: str, spec: str | None, defence: Callable[[str], str]) -> "Step":
        """A step that treats all segments alike."""
        return cls(name, spec, lambda text, segment: defence(text))


Chain = tuple[Step, ...]


def chain_name(chain: Sequence[Step]) -> str:
    return "+".join(step.name for step in chain)


def halves(segments: int) -> tuple[range, range]:
    """The segments to choose on, and those to report on.

    They are not drawn at random, because neighbours often share a writer and a topic. A choice would then be tested
    on the very writers that it was made for.
    """
    return range(segments // 2), range(segments // 2, segments)
