"""One system's scores in a metric or a check under all conditions of a run, and the tests between systems."""

import itertools
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from robustbench.stats.bootstrap import Bootstrap, Estimate, mean
from robustbench.stats.significance import holm, least_p_value, p_value
from robustbench.store.run_manifest import CLEAN, OVERALL, REAL, Condition, Configuration, MetricRecord
from robustbench.store.run_tables import Comparison

Statistics = Mapping[Condition, NDArray[Any]]  # [segments, the metric's columns] each


def is_under(condition: Condition, noise: str, configuration: Configuration) -> bool:
    """The overall results cover the noisers that change enough tokens."""
    return condition.noise in ([each.label for each in configuration.effective] if noise == OVERALL else [noise])


@dataclass(frozen=True)
class Curves:
    configuration: Configuration
    metric: MetricRecord
    conditions: Mapping[Condition, Estimate]
    size: int  # the segments of the test set
    # Only for a check: its failed and its checked outputs, in each condition [2] and under each noise [segments, 2].
    totals: Mapping[Condition, NDArray[Any]]
    by_segment: Mapping[str, NDArray[Any]]

    @classmethod
    def estimate(
        cls, configuration: Configuration, metric: MetricRecord, statistics: Statistics, bootstrap: Bootstrap
    ) -> "Curves":
        estimates, totals, by_segment = bootstrap.estimates(metric.score, list(statistics.values())), {}, {}
        if metric.is_check:
            # A resample may miss all of the few segments that a check applies to. It then keeps the observed rate.
            estimates = [Estimate(each.value, np.nan_to_num(each.resampled, nan=each.value)) for each in estimates]
            totals = {condition: rows.sum(axis=0, dtype=int) for condition, rows in statistics.items()}
            for noise in (CLEAN, *configuration.summarised):
                parts = [rows for condition, rows in statistics.items() if is_under(condition, noise, configuration)]
                by_segment[noise] = np.sum(parts, axis=0, dtype=np.min_scalar_type(len(parts)))
        conditions = dict(zip(statistics, estimates, strict=True))
        return cls(configuration, metric, conditions, len(statistics[Condition()]), totals, by_segment)

    @property
    def clean(self) -> Estimate:
        return self.conditions[Condition()]

    def seeds(self, noise: str, p: float | None) -> list[Estimate]:
        return [self.conditions[condition] for condition in self.configuration.conditions(noise, p)]

    def _mean(self, scores: Sequence[Estimate]) -> Estimate:
        """Heavy noise can change every number in the source, and leave nothing to check. Such a rate is left out."""
        known = [score for score in scores if not math.isnan(score.value)]
        return mean(known if known and self.metric.is_check else scores)

    def at(self, noise: str, p: float | None) -> Estimate:
        """The mean over the seeds. The overall curve is also the mean over the noisers that change enough tokens."""
        if noise == OVERALL:
            return self._mean([self.at(each.label, p) for each in self.configuration.effective])
        return self._mean(self.seeds(noise, p))

    def area(self, noise: str) -> Estimate:
        """The mean score over the levels of p. Clean text and real noise have only one score each."""
        if noise in (CLEAN, REAL):
            return self.at(noise, None)
        return self._mean([self.at(noise, p) for p in self.configuration.levels])

    def segments(self, noise: str) -> int:
        """The number of segments from which the scores under a noise are computed. A check may apply to only a few."""
        return int(np.count_nonzero(self.by_segment[noise][:, 1])) if self.metric.is_check else self.size

    def counts(self, noise: str, p: float | None = None) -> list[int]:
        """A check's failed and checked outputs under a noise, at one level or else at all, summed over the seeds."""
        chosen = [each for each in self.totals if is_under(each, noise, self.configuration) and p in (None, each.p)]
        return np.sum([self.totals[condition] for condition in chosen], axis=0).tolist()

    def worse_and_better(self, other: "Curves", noise: str) -> tuple[int, int]:
        """On how many segments a check fails more often than it does for the other system, and on how many less."""
        own, others = self.by_segment[noise][:, 0], other.by_segment[noise][:, 0]
        return int((own > others).sum()), int((own < others).sum())

    def retention(self, score: Estimate) -> Estimate:
        """The score as a share of the clean score. It is NaN if ratios have no meaning or that is near 0."""
        if not self.metric.ratios or self.metric.near_zero(self.clean.value):
            return Estimate(math.nan, score.resampled * math.nan)
        return score.over(self.clean)

    def half_point(self, noise: str) -> Estimate:
        """The first p at which half the clean score is lost, by linear interpolation. Infinite if there is none."""
        levels = [0.0, *self.configuration.levels]
        kept = [self.retention(each) for each in (self.clean, *(self.at(noise, p) for p in levels[1:]))]
        shares = np.array([[each.value, *each.resampled] for each in kept])  # [levels, 1 + resamples]
        points = np.where(np.isnan(shares[0]), np.nan, np.inf)
        for step in reversed(range(1, len(levels))):
            before, after = shares[step - 1], shares[step]
            crossing = (before > 0.5) & (after <= 0.5)
            along = (before[crossing] - 0.5) / (before[crossing] - after[crossing])
            points[crossing] = levels[step - 1] + along * (levels[step] - levels[step - 1])
        return Estimate(float(points[0]), points[1:])


def paired_test(first: Curves, second: Curves, noise: str, difference: Estimate) -> float:
    """The p-value of a difference between two systems. Reports and the gate both take theirs from here.

    Failures can be so rare that only a few segments differ. The p-value is then no smaller than those few allow.
    """
    p = p_value(difference, min(first.segments(noise), second.segments(noise)))
    return max(p, least_p_value(sum(first.worse_and_better(second, noise)))) if first.metric.is_check else p


def count_tests(configuration: Configuration, systems: int) -> int:
    return systems * (systems - 1) // 2 * (1 + 2 * len(configuration.summarised))


def _differences(
    first: Curves, second: Curves, noise: str, areas: tuple[Estimate, Estimate]
) -> Iterator[tuple[str, Estimate]]:
    """Losses are compared by retention where possible, because a weak system has fewer points to lose."""
    metric, difference = first.metric, areas[0] - areas[1]
    if not (noise == CLEAN and metric.consistency) and not math.isnan(difference.value):
        yield "area", difference
    # With consistency every system starts from the same score, so the two tests would be the same.
    if noise != CLEAN and not metric.consistency and not metric.is_check:
        shares = first.retention(areas[0]) - second.retention(areas[1])
        if np.isfinite([shares.value, *shares.resampled]).all():
            yield "retention", shares
        else:
            yield "delta", (areas[0] - first.clean) - (areas[1] - second.clean)


def compare_systems(curves: Mapping[str, Curves]) -> list[Comparison]:
    """Tests every pair of systems under every noise. Holm's correction covers all these tests together."""
    areas = {
        system: {noise: each.area(noise) for noise in (CLEAN, *each.configuration.summarised)}
        for system, each in curves.items()
    }
    found = []
    for (system, first), (versus, second) in itertools.combinations(curves.items(), 2):
        for noise in areas[system]:
            for figure, difference in _differences(first, second, noise, (areas[system][noise], areas[versus][noise])):
                test = (first.metric.label, noise, "scores" if figure == "area" else "loses", figure, system, versus)
                p = paired_test(first, second, noise, difference)
                found.append(Comparison(*test, difference.value, *difference.interval(), p_value=p, p_holm=1))
    return [replace(each, p_holm=p) for each, p in zip(found, holm([each.p_value for each in found]), strict=True)]
