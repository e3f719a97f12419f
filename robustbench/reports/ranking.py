"""Which system is ahead, whether that is more than chance, and whether the lead holds under every noiser."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from statistics import fmean

from robustbench.formats.run_directory import OVERALL, MetricRecord
from robustbench.reports.scores import Scores
from robustbench.stats.significance import ALPHA

# A lead rests on one noiser if less than this share of it is left without that noiser.
_LEAST_SHARE_LEFT = 0.25


@dataclass(frozen=True)
class Lead:
    """The order of the systems under one noise."""

    values: Mapping[str, float]  # the best first
    tied: list[str]  # the first system, and those with exactly its value
    p_values: Mapping[str, float]  # against each of the others, corrected. NaN if the pair was not tested

    @property
    def not_beaten(self) -> dict[str, float]:
        """The systems whose distance from the first may be chance."""
        return {system: p_value for system, p_value in self.p_values.items() if not p_value <= ALPHA}

    @property
    def leader(self) -> str | None:
        """The system that is significantly ahead of all the others, if there is one."""
        return None if len(self.tied) > 1 or self.not_beaten else self.tied[0]


@dataclass(frozen=True)
class Dependence:
    """What is left of an overall lead when one noiser is left out."""

    noise: str
    rival: str  # the best of the other systems without that noiser
    own: float
    theirs: float
    reverses: bool


@dataclass(frozen=True)
class Ranking:
    """The ranked systems in one test: `scores` (who scores best) or `loses` (who loses least)."""

    scores: Scores
    metric: MetricRecord
    test: str

    @property
    def systems(self) -> list[str]:
        """A system that scores near 0 has nothing to lose, so it takes no part in the test of losses."""
        if self.test == "scores":
            return self.scores.ranked
        return [system for system in self.scores.ranked if not self.scores.near_zero(self.metric, system)]

    @property
    def column(self) -> str:
        if self.test == "scores":
            return "area"
        return "retention" if self.metric.ratios else "delta"

    def value(self, system: str, noise: str) -> float:
        if self.test == "scores":
            return self.scores.mean(self.metric.label, system, noise)
        return float(getattr(self.scores.summary(self.metric.label, system, noise), self.column))

    def _p_value(self, noise: str, one: str, other: str) -> float:
        found = self.scores.test(self.metric.label, noise, self.test, {one, other})
        # If some resample has a clean score of 0, the deltas were tested in place of the retention.
        return found.p_holm if found and found.figure == self.column else math.nan

    def _best(self, values: Mapping[str, float]) -> str:
        return max(values, key=lambda system: self.metric.sign * values[system])

    def lead(self, noise: str) -> Lead:
        values = {system: self.value(system, noise) for system in self.systems}
        values = dict(sorted(values.items(), key=lambda item: -self.metric.sign * item[1]))
        best = next(iter(values))
        tied = [system for system in values if values[system] == values[best]]
        return Lead(values, tied, {other: self._p_value(noise, best, other) for other in values if other not in tied})

    def dependences(self, first: str) -> list[Dependence]:
        """The noisers without which the overall lead of `first` is gone, or nearly gone."""
        noises = [noise.label for noise in self.scores.configuration.effective]
        found = []
        for left_out in noises:
            means = {
                system: fmean(self.value(system, noise) for noise in noises if noise != left_out)
                for system in self.systems
            }
            own = means.pop(first)
            rival = self._best(means)
            margin = self.metric.sign * (own - means[rival])
            whole_margin = self.metric.sign * (self.value(first, OVERALL) - self.value(rival, OVERALL))
            if margin < _LEAST_SHARE_LEFT * whole_margin:
                found.append(Dependence(left_out, rival, own, means[rival], reverses=margin < 0))
        return found

    def reversals(self, first: str) -> dict[str, list[str]]:
        """For each other system, the noisers under which it is significantly ahead of `first`."""
        found: dict[str, list[str]] = {}
        for other in self.systems:
            for noise in self.scores.configuration.effective:
                margin = self.metric.sign * (self.value(other, noise.label) - self.value(first, noise.label))
                if margin > 0 and self._p_value(noise.label, first, other) <= ALPHA:
                    found.setdefault(other, []).append(noise.label)
        return found

    def levels_led_by_others(self, first: str, noise: str) -> dict[str, list[float]]:
        """For each other system, the noise levels at which it has the best score. No test is made at a single level."""
        configuration = self.scores.configuration
        noises = [each.label for each in configuration.effective] if noise == OVERALL else [noise]
        found: dict[str, list[float]] = {}
        for p in configuration.levels:
            means = {
                system: fmean(self.scores.row(self.metric.label, system, each, p).score for each in noises)
                for system in self.systems
            }
            if means[best := self._best(means)] != means[first]:
                found.setdefault(best, []).append(p)
        return found
