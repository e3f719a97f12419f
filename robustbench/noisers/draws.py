"""Random numbers that are the same in every process and every Python release. `random` does not promise that."""

import hashlib
from bisect import bisect_right
from collections.abc import Sequence
from itertools import accumulate
from typing import TypeVar

T = TypeVar("T")

_MASK = 2**64 - 1


class Draws:
    """A stream of random numbers, from the generator SplitMix64 (Steele et al. 2014)."""

    def __init__(self, state: int) -> None:
        self._state = state

    @classmethod
    def for_segment(cls, seed: int, name: str, segment: str) -> "Draws":
        key = f"{seed}\0{name}\0{segment}".encode(errors="surrogatepass")
        return cls(int.from_bytes(hashlib.blake2b(key, digest_size=8).digest()))

    def bits(self) -> int:
        """Returns 64 random bits."""
        value = self._state = (self._state + 0x9E3779B97F4A7C15) & _MASK
        value = ((value ^ (value >> 30)) * 0xBF58476D1CE4E5B9) & _MASK
        value = ((value ^ (value >> 27)) * 0x94D049BB133111EB) & _MASK
        return value ^ (value >> 31)

    def uniform(self) -> float:
        """Returns a number in [0, 1). It is always below p = 1, and never below p = 0."""
        return (self.bits() >> 11) * 2.0**-53

    def below(self, count: int) -> int:
        """Returns a whole number from 0 to `count - 1`."""
        return self.bits() * count >> 64

    def choice(self, items: Sequence[T]) -> T:
        return items[self.bits() * len(items) >> 64]

    def weighted(self, items: Sequence[T], counts: Sequence[int]) -> T:
        """Chooses an item in proportion to its count. If every count is 1, it chooses as `choice` does."""
        totals = list(accumulate(counts))
        return items[bisect_right(totals, self.below(totals[-1]))]

    def shuffled(self, items: Sequence[T]) -> list[T]:
        return sorted(items, key=lambda _: self.bits())
