"""Random numbers that are the same in every process and every Python release. `random` does not promise that."""

import hashlib
import struct
from bisect import bisect_right
from collections.abc import Sequence
from functools import lru_cache
from itertools import accumulate
from typing import TypeVar

T = TypeVar("T")

_MASK = 2**64 - 1
_STEP = 0x9E3779B97F4A7C15
_TO_UNIT = 2.0**-53


def _mix(value: int, mask: int) -> int:
    value = (((value ^ (value >> 30)) & mask) * 0xBF58476D1CE4E5B9) & mask
    value = (((value ^ (value >> 27)) & mask) * 0x94D049BB133111EB) & mask
    return value ^ (value >> 31)


@lru_cache(maxsize=256)
def _lanes(count: int) -> tuple[int, int, int, struct.Struct]:
    """Constants for computing `count` numbers at once, side by side in one long integer.

    Each number has a lane of 128 bits, so that a product of two 64-bit numbers cannot reach the next lane.
    """
    layout = struct.Struct("<" + "Q8x" * count)
    ones = int.from_bytes(layout.pack(*[1] * count), "little")
    steps = int.from_bytes(layout.pack(*range(1, count + 1)), "little") * _STEP
    return ones, steps, ones * _MASK, layout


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
        self._state = (self._state + _STEP) & _MASK
        return _mix(self._state, _MASK)

    def many_bits(self, count: int) -> tuple[int, ...]:
        """Returns the same as `count` calls of `bits`, several times faster."""
        ones, steps, mask, layout = _lanes(count)
        states = (self._state * ones + steps) & mask
        self._state = (self._state + count * _STEP) & _MASK
        return layout.unpack(_mix(states, mask).to_bytes(layout.size, "little"))

    def uniforms_and_bits(self, count: int) -> list[tuple[float, int]]:
        """Returns `count` pairs, each the result of `uniform` and then of `bits`."""
        bits = self.many_bits(2 * count)
        return [((first >> 11) * _TO_UNIT, second) for first, second in zip(bits[::2], bits[1::2], strict=True)]

    def uniform(self) -> float:
        """Returns a number in [0, 1). It is always below p = 1, and never below p = 0."""
        return (self.bits() >> 11) * _TO_UNIT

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
        keys = self.many_bits(len(items))
        return [items[index] for index in sorted(range(len(items)), key=keys.__getitem__)]
