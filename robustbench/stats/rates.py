"""How often one system's outputs fail one check, in each condition of a run."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from robustbench.formats.run_directory import CLEAN, OVERALL, REAL, Condition, Configuration, MetricRecord, RunDirectory
from robustbench.stats.arrays import Floats
from robustbench.stats.bootstrap import Bootstrap, Estimate, mean
from robustbench.stats.curves import Curves, Statistics


def _percentage(totals: Floats) -> Floats:
    """From sums [..., 2] of failed and checked outputs. It is NaN where none was checked."""
    with np.errstate(invalid="ignore"):
        return 100 * totals[..., 0] / totals[..., 1]


def _mean_of_known(rates: Sequence[Estimate]) -> Estimate:
    """Heavy noise can change every number in the source, and leave nothing to check. Such a rate is left out."""
    return mean([rate for rate in rates if not np.isnan(rate.value)] or rates)


@dataclass(frozen=True)
class FailureRates(Curves):
    """Curves whose score is the percentage of failures among the outputs that the check applies to."""

    totals: Mapping[Condition, tuple[int, int]]  # the failed and the checked outputs
    checked_segments: Mapping[str, int]  # for each noise, the segments with at least one checked output

    @classmethod
    def estimate(
        cls, configuration: Configuration, metric: MetricRecord, statistics: Statistics, bootstrap: Bootstrap
    ) -> "FailureRates":
        # A resample may miss all of the few segments that a check applies to. It then keeps the observed rate.
        estimates = [
            Estimate(each.value, np.where(np.isnan(each.resampled), each.value, each.resampled))
            for each in bootstrap.estimates(_percentage, list(statistics.values()))
        ]
        totals = {condition: (int(rows[:, 0].sum()), int(rows[:, 1].sum())) for condition, rows in statistics.items()}
        checked: dict[str, NDArray[np.bool_]] = {}
        for condition, rows in statistics.items():
            checked[condition.noise] = (rows[:, 1] > 0) | checked.get(condition.noise, False)
        if configuration.effective:
            checked[OVERALL] = np.any([checked[each.label] for each in configuration.effective], axis=0)
        segments = {noise: int(applies.sum()) for noise, applies in checked.items()}
        return cls(configuration, metric, dict(zip(statistics, estimates, strict=True)), totals, segments)

    @classmethod
    def read(cls, directory: RunDirectory, system: str, metric: MetricRecord, bootstrap: Bootstrap) -> "FailureRates":
        configuration = directory.read_run().configuration
        statistics = {
            condition: directory.read_check(system, condition, metric.label, configuration.dataset.segments)
            for level in configuration.grid
            for condition in configuration.conditions(*level)
        }
        return cls.estimate(configuration, metric, statistics, bootstrap)

    def at(self, noise: str, p: float | None) -> Estimate:
        if noise == OVERALL:
            return _mean_of_known([self.at(each.label, p) for each in self.configuration.effective])
        return _mean_of_known(self.seeds(noise, p))

    def area(self, noise: str) -> Estimate:
        if noise in (CLEAN, REAL):
            return self.at(noise, None)
        return _mean_of_known([self.at(noise, p) for p in self.configuration.levels])

    def segments(self, noise: str) -> int:
        return self.checked_segments[noise]

    def counts(self, noise: str, p: float | None = None) -> tuple[int, int]:
        """The failed and the checked outputs under a noise, at one level or else at all, summed over the seeds."""
        noises = [each.label for each in self.configuration.effective] if noise == OVERALL else [noise]
        if p == 0:
            noises = [CLEAN]
        chosen = [
            total for condition, total in self.totals.items() if condition.noise in noises and p in (None, condition.p)
        ]
        return sum(failed for failed, _ in chosen), sum(checked for _, checked in chosen)
