"""Paired tests, and Holm's correction for making several."""

import math
from collections.abc import Sequence

import numpy as np

from robustbench.stats.bootstrap import RESAMPLES, Estimate

ALPHA = 0.05
_ROUNDING = 1e-9


def resamples_for(tests: int, alpha: float = ALPHA) -> int:
    """Enough resamples that the smallest possible p-value is a quarter of Holm's strictest threshold."""
    return RESAMPLES * max(2, math.ceil(4 * tests / alpha / RESAMPLES))


def _student(t: float, freedom: int) -> float:
    """Both tails of Student's distribution, by Wallace's (1959) transformation to a normal deviate."""
    deviate = math.sqrt(freedom * math.log1p(t * t / freedom)) * (8 * freedom + 1) / (8 * freedom + 3)
    return math.erfc(deviate / math.sqrt(2))


def least_p_value(differing: int) -> float:
    """How often, by chance alone, this many segments all favour the same system."""
    return min(1.0, 0.5 ** (differing - 1))


def p_value(difference: Estimate, segments: int) -> float:
    """The two-sided p-value: how often a resampled difference is as far from the observed one as that is from 0.

    On few segments the bootstrap gives p-values that are too small. So the result is never below that of a t test.
    """
    size, spread = abs(difference.value), float(difference.resampled.std())
    if size < _ROUNDING or segments < 2:
        return 1.0
    far = int((np.abs(difference.resampled - difference.value) >= size - _ROUNDING).sum())
    error = max(spread * math.sqrt(segments / (segments - 1)), _ROUNDING)
    return max(
        (far + 1) / (len(difference.resampled) + 1), _student(size / error, segments - 1), least_p_value(segments)
    )


def holm(p_values: Sequence[float]) -> list[float]:
    """The adjusted p-values. Rejecting those below 0.05 gives a chance of at most 5% that any rejection is false."""
    adjusted, highest = [1.0] * len(p_values), 0.0
    for rank, place in enumerate(sorted(range(len(p_values)), key=p_values.__getitem__)):
        adjusted[place] = highest = min(1.0, max(highest, (len(p_values) - rank) * p_values[place]))
    return adjusted
