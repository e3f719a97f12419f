"""The paired bootstrap: every condition is scored on the same resamples of the segments."""

import hashlib
import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]

RESAMPLES = 1000  # for a confidence interval; a significance test draws more, and these come first
SEED = 12345
_BLOCK = 2**22  # numbers that are widened to float64 at a time: 32 MB


def _percentile(ordered: Floats, share: float, interpolate: bool) -> float:
    """As `np.percentile` gives it, but many times faster for a single value."""
    place = share * (len(ordered) - 1)
    if not interpolate:
        return float(ordered[round(place)])
    below, above, along = float(ordered[math.floor(place)]), float(ordered[math.ceil(place)]), place % 1
    return below + (above - below) * along if along < 0.5 else above - (above - below) * (1 - along)


@dataclass(frozen=True)
class Estimate:
    value: float  # on the whole test set
    resampled: Floats  # on each resample

    def __sub__(self, other: "Estimate") -> "Estimate":
        return Estimate(self.value - other.value, self.resampled - other.resampled)

    def gain_on(self, other: "Estimate", higher_is_better: bool) -> "Estimate":
        """How much better this score is than the other."""
        return self - other if higher_is_better else other - self

    def over(self, other: "Estimate") -> "Estimate":
        """The ratio, which is NaN wherever `other` is not above 0."""
        with np.errstate(all="ignore"):
            ratios = np.where(other.resampled > 0, self.resampled / other.resampled, np.nan)
        return Estimate(self.value / other.value if other.value > 0 else np.nan, ratios)

    def interval(self) -> tuple[float, float]:
        """The 95% percentile interval. It is NaN if the value is undefined on some resample."""
        ordered = np.sort(self.resampled[:RESAMPLES])  # NaN comes last
        if math.isnan(ordered[-1]):
            return math.nan, math.nan
        finite = math.isfinite(ordered[0]) and math.isfinite(ordered[-1])  # nothing lies between a number and infinity
        return _percentile(ordered, 0.025, finite), _percentile(ordered, 0.975, finite)


def mean(estimates: Sequence[Estimate]) -> Estimate:
    """It averages the differences from the first, so that the mean of equal values is exactly that value."""
    first, differences = estimates[0], [each - estimates[0] for each in estimates]
    return Estimate(
        first.value + float(np.mean([each.value for each in differences])),
        first.resampled + np.mean([each.resampled for each in differences], axis=0),
    )


def _distinct(arrays: Iterable[NDArray[Any]]) -> tuple[list[NDArray[Any]], list[int]]:
    """The arrays without repeats, and for each array its place among those."""
    seen: dict[tuple[str, bytes], int] = {}
    distinct: list[NDArray[Any]] = []
    places = []
    for array in arrays:
        key = (array.dtype.str, hashlib.sha1(array.tobytes(), usedforsecurity=False).digest())
        if key not in seen:
            seen[key] = len(distinct)
            distinct.append(array)
        places.append(seen[key])
    return distinct, places


class Bootstrap:
    def __init__(self, segments: int, resamples: int = RESAMPLES, seed: int = SEED) -> None:
        random = np.random.RandomState(seed)  # NumPy promises that this generator's numbers never change
        self._counts = np.empty((resamples, segments), np.uint8)  # how often each resample holds each segment
        for counts in self._counts:
            counts[:] = np.bincount(random.randint(segments, size=segments), minlength=segments)

    def _totals(self, columns: Sequence[NDArray[Any]]) -> Floats:
        """The sum of each column on each resample: [resamples, columns]."""
        resamples, segments = self._counts.shape
        totals, step = np.zeros((resamples, len(columns))), max(1, _BLOCK // max(resamples, len(columns)))
        for start in range(0, segments, step):
            block = np.array([column[start : start + step] for column in columns], float)  # [columns, step]
            totals += self._counts[:, start : start + step].astype(float) @ block.T
        return totals

    def estimates(self, score: Callable[[Floats], Floats], conditions: Sequence[NDArray[Any]]) -> list[Estimate]:
        """The corpus score of each condition, from its statistics [segments, columns] of any numeric type."""
        # Equal conditions are scored once, so that rounding in a matrix product cannot make them differ.
        distinct, places = _distinct(conditions)
        found, width = [], conditions[0].shape[1]
        step = max(1, _BLOCK // (len(self._counts) * width))
        for start in range(0, len(distinct), step):
            group = distinct[start : start + step]
            # Many columns, such as the references' lengths, are the same in every condition.
            columns, column_places = _distinct(column for rows in group for column in rows.T)
            totals = self._totals(columns).take(column_places, axis=1).reshape(-1, len(group), width)
            for rows, scores in zip(group, np.ascontiguousarray(score(totals).T), strict=True):
                found.append(Estimate(float(score(rows.sum(0, dtype=float))), scores))
        return [found[place] for place in places]
