"""The paired bootstrap: every condition is scored on the same resamples of segments."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from robustbench.stats.arrays import Floats

RESAMPLES = 1000  # for an interval. Tests draw more, and these come first
SEED = 12345
_BLOCK = 250  # resamples widened to floats at a time


@dataclass(frozen=True)
class Estimate:
    value: float
    resampled: Floats  # the same figure on each resample

    def __sub__(self, other: "Estimate") -> "Estimate":
        return Estimate(self.value - other.value, self.resampled - other.resampled)

    def over(self, other: "Estimate") -> "Estimate":
        """The ratio, which is NaN wherever `other` is not above 0."""
        with np.errstate(all="ignore"):
            ratios = np.where(other.resampled > 0, self.resampled / other.resampled, np.nan)
        return Estimate(self.value / other.value if other.value > 0 else np.nan, ratios)

    def interval(self) -> tuple[float, float]:
        """The 95% percentile interval, or NaN if the figure does not exist in some resample."""
        resampled = self.resampled[:RESAMPLES]
        # Nothing lies between a number and infinity.
        low, high = np.percentile(resampled, [2.5, 97.5], method="nearest" if np.isinf(resampled).any() else "linear")
        return float(low), float(high)


def mean(estimates: Sequence[Estimate]) -> Estimate:
    """Taken from the first, so that the mean of equal figures is that figure, to the last bit."""
    first, rest = estimates[0], [each - estimates[0] for each in estimates]
    return Estimate(
        first.value + float(np.mean([each.value for each in rest])),
        first.resampled + np.mean([each.resampled for each in rest], axis=0),
    )


class Bootstrap:
    def __init__(self, segments: int, resamples: int = RESAMPLES, seed: int = SEED) -> None:
        random = np.random.RandomState(seed)  # the generator whose stream NumPy keeps fixed
        draws = (random.randint(segments, size=segments) for _ in range(resamples))
        # How often each resample holds each segment: [resamples, segments].
        self._counts = np.stack([np.bincount(draw, minlength=segments).astype(np.uint8) for draw in draws])

    def estimates(self, score: Callable[[Floats], Floats], conditions: Sequence[Floats]) -> list[Estimate]:
        """The corpus score of each condition's statistics [segments, columns]."""
        # Equal conditions are scored once, so no rounding in a matrix product can tell them apart.
        distinct = {rows.tobytes(): rows for rows in conditions}
        stacked = np.stack(list(distinct.values()), axis=1)  # [segments, conditions, columns]
        flat = stacked.reshape(len(stacked), -1)
        blocks = (self._counts[start : start + _BLOCK].astype(float) for start in range(0, len(self._counts), _BLOCK))
        resampled = np.concatenate([score((block @ flat).reshape(-1, *stacked.shape[1:])) for block in blocks]).T
        found = {
            key: Estimate(float(score(rows.sum(0))), scores)
            for (key, rows), scores in zip(distinct.items(), resampled, strict=True)
        }
        return [found[rows.tobytes()] for rows in conditions]
