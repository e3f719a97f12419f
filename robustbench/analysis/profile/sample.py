"""A random sample of lines that has a fixed size in memory, however many lines there are."""

import heapq
from collections.abc import Sequence
from dataclasses import dataclass

from robustbench.analysis.profile.edits import RealEdit
from robustbench.noisers.draws import Draws

SAMPLE_CHARACTERS = 3_000_000  # of the written lines: about 40,000 lines of chat
_LEAST_LENGTH = 30  # a shorter line takes about as much memory as one of this length


@dataclass(frozen=True, slots=True)
class SampledLine:
    clean: str
    noisy: str
    edits: Sequence[RealEdit]


def _size(line: SampledLine) -> int:
    return max(len(line.noisy), len(line.clean), _LEAST_LENGTH)


class Sample:
    """Gives each line a random number, and keeps the lines with the highest numbers that fit."""

    def __init__(self) -> None:
        self._kept: list[tuple[int, int, SampledLine]] = []
        self._draws = Draws(0)
        self._seen = self._size = 0
        self._highest_dropped = -1

    def add(self, line: SampledLine) -> None:
        number = self._draws.bits()
        self._seen += 1
        if number <= self._highest_dropped:
            return
        heapq.heappush(self._kept, (number, self._seen, line))
        self._size += _size(line)
        while self._size > SAMPLE_CHARACTERS and len(self._kept) > 1:
            self._highest_dropped, _, dropped = heapq.heappop(self._kept)
            self._size -= _size(dropped)

    def lines(self) -> list[SampledLine]:
        """The sampled lines, in the order in which they came."""
        return [line for _, _, line in sorted(self._kept, key=lambda kept: kept[1])]
