"""One system's scores in one metric under all conditions of a run, and their summaries."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np

from robustbench.config import registry
from robustbench.formats.run_directory import CLEAN, OVERALL, REAL, Condition, Configuration, MetricRecord, RunDirectory
from robustbench.stats.arrays import Floats
from robustbench.stats.bootstrap import Bootstrap, Estimate, mean

Statistics = Mapping[Condition, Floats]  # [segments, the metric's columns] each
_NEAR_ZERO = 0.01  # as a share of the highest possible score


def scorer(metric: MetricRecord) -> Callable[[Floats], Floats]:
    return registry.load("metric", metric.kind).score


def near_zero(clean: float, metric: MetricRecord) -> bool:
    """Whether a clean score is too low to have a retention.

    Such a system matches a few words by chance, and noise hardly changes that. It would look robust.
    """
    least = _NEAR_ZERO * metric.bounds[1] if metric.bounds else 0.5 * 10**-metric.decimals
    return metric.ratios and clean < least


@dataclass(frozen=True)
class Curves:
    configuration: Configuration
    metric: MetricRecord
    conditions: Mapping[Condition, Estimate]

    @classmethod
    def estimate(
        cls, configuration: Configuration, metric: MetricRecord, statistics: Statistics, bootstrap: Bootstrap
    ) -> "Curves":
        estimates = bootstrap.estimates(scorer(metric), list(statistics.values()))
        return cls(configuration, metric, dict(zip(statistics, estimates, strict=True)))

    @classmethod
    def read(cls, directory: RunDirectory, system: str, metric: MetricRecord, bootstrap: Bootstrap) -> "Curves":
        configuration = directory.read_run().configuration
        statistics = {
            condition: directory.read_statistics(system, condition, metric, configuration.dataset.segments)
            for level in configuration.grid
            for condition in configuration.conditions(*level)
        }
        return cls.estimate(configuration, metric, statistics, bootstrap)

    @property
    def clean(self) -> Estimate:
        return self.conditions[Condition()]

    def seeds(self, noise: str, p: float | None) -> list[Estimate]:
        return [self.conditions[condition] for condition in self.configuration.conditions(noise, p)]

    def at(self, noise: str, p: float | None) -> Estimate:
        """The mean over the seeds. The overall curve is also the mean over the noisers that change enough tokens."""
        if noise == OVERALL:
            return mean([self.at(each.label, p) for each in self.configuration.effective])
        return mean(self.seeds(noise, p))

    def area(self, noise: str) -> Estimate:
        """The mean score over the levels of p. Clean text and real noise have only one score each."""
        if noise in (CLEAN, REAL):
            return self.at(noise, None)
        return mean([self.at(noise, p) for p in self.configuration.levels])

    def segments(self, noise: str) -> int:
        """The number of segments from which the scores under a noise are computed."""
        return self.configuration.dataset.segments

    def retention(self, score: Estimate) -> Estimate:
        """The score as a share of the clean score. It is NaN if ratios have no meaning or that is near 0."""
        if not self.metric.ratios or near_zero(self.clean.value, self.metric):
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
