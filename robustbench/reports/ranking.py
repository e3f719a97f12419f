"""Which system is ahead, whether that is more than chance, and whether the lead holds under every noiser.

A method that returns a sentence returns an empty one if there is nothing to say.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean

from robustbench.reports.scores import Scores
from robustbench.stats.significance import ALPHA
from robustbench.store.run_manifest import CLEAN, OVERALL, REAL, MetricRecord, level_text
from robustbench.store.wording import counted, listed, metric_name, number, p_text, per_cent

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
    def beaten(self) -> list[str]:
        return [system for system in self.p_values if system not in self.not_beaten]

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
    decisive: bool  # whether this noiser gives more of the advantage over the rival than all the others together


def _levels(chosen: Sequence[float], levels: Sequence[float]) -> str:
    if len(chosen) == 1:
        return f"the noise level p = {level_text(chosen[0])}"
    if len(chosen) > 2 and list(chosen) == [p for p in levels if chosen[0] <= p <= chosen[-1]]:
        return f"the noise levels p = {level_text(chosen[0])} to {level_text(chosen[-1])}"
    return f"the noise levels p = {listed([level_text(p) for p in chosen])}"


@dataclass(frozen=True)
class Ranking:
    """The ranked systems in one test: `scores` (who scores best) or `loses` (who loses least)."""

    scores: Scores
    metric: MetricRecord
    test: str

    @property
    def systems(self) -> list[str]:
        """A system that scores near 0 has nothing to lose, so it takes no part in the test of losses."""
        return self.scores.ranked if self.test == "scores" else self.scores.can_lose(self.metric)

    @property
    def applies(self) -> bool:
        """Consistency on clean text is always perfect, so a test of its losses would repeat that of its scores."""
        return len(self.systems) > 1 and not (self.test == "loses" and self.metric.consistency)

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

    def _dependences(self, first: str) -> list[Dependence]:
        """The noisers without which the overall lead of `first` is gone, or nearly gone."""
        noises, found = self.scores.noisers_in(OVERALL), []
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
                gains = {
                    noise: max(0.0, self.metric.sign * (self.value(first, noise) - self.value(rival, noise)))
                    for noise in noises
                }
                decisive = gains.pop(left_out) > sum(gains.values())
                found.append(Dependence(left_out, rival, own, means[rival], margin < 0, decisive))
        return found

    def _reversals(self, first: str) -> dict[str, list[str]]:
        """For each other system, the noisers under which it is significantly ahead of `first`."""
        found: dict[str, list[str]] = {}
        for other in self.systems:
            for noise in self.scores.noisers_in(OVERALL):
                margin = self.metric.sign * (self.value(other, noise) - self.value(first, noise))
                if margin > 0 and self._p_value(noise, first, other) <= ALPHA:
                    found.setdefault(other, []).append(noise)
        return found

    def _levels_led_by_others(self, first: str, noise: str) -> dict[str, list[float]]:
        """For each other system, the noise levels at which it has the best score. No test is made at a single level."""
        noises = self.scores.noisers_in(noise)
        found: dict[str, list[float]] = {}
        for p in self.scores.configuration.levels:
            means = {
                system: fmean(self.scores.row(self.metric.label, system, each, p).score for each in noises)
                for system in self.systems
            }
            if means[best := self._best(means)] != means[first]:
                found.setdefault(best, []).append(p)
        return found

    def _show(self, value: float) -> str:
        if self.column == "retention":
            return per_cent(value)
        return number(value, self.metric, "+" if self.column == "delta" else "")

    def headline(self, noise: str) -> str:
        """Names the best system in plain words, with what a reader must know about a lead in the mean score."""
        best = f"the {'most consistent' if self.metric.consistency else 'best'} {self.scores.where(noise)}"
        if (leader := self.lead(noise).leader) is None:
            return f"No system is clearly {best}."
        limits = []
        if noise == OVERALL:
            match self._dependences(leader):
                case [only] if only.decisive and only.reverses:
                    return (
                        f"No system is clearly {best}. {leader} is ahead on average only because of one noiser, "
                        f"{only.noise}. Without that noiser, {only.rival} is ahead."
                    )
                case [only] if only.decisive:
                    limits.append(f"its lead rests mostly on one noiser, {only.noise}")
                case [_, *_]:
                    limits.append("its lead is narrow")
            if beaten := dict.fromkeys(each for noises in self._reversals(leader).values() for each in noises):
                limits.append(f"another system beats it under {listed(list(beaten))}")
        if not limits and noise not in (CLEAN, REAL) and self._levels_led_by_others(leader, noise):
            limits.append("not at every noise level")
        return f"{leader} is {best} on average, but {', and '.join(limits)}." if limits else f"{leader} is {best}."

    def _dependence(self, first: str) -> str:
        found = self._dependences(first)
        if not found:
            return ""
        if len(found) > 1 or not found[0].decisive:
            noises = ("any one of " if len(found) > 1 else "") + listed([each.noise for each in found])
            return f"But this lead is narrow: little or nothing is left of it without {noises}."
        (only,) = found
        own, theirs = self._show(only.own), self._show(only.theirs)
        if own == theirs:
            basis, rest = f"on {only.noise} alone", f"{first} and {only.rival} both have {own}"
        elif only.reverses:
            basis, rest = f"on {only.noise} alone", f"{only.rival} is ahead, with {theirs} against {own}"
        else:
            basis, rest = f"mostly on {only.noise}", f"{first} has {own} and {only.rival} has {theirs}"
        return f"But this lead rests {basis}. Without that noiser, {rest}."

    def _chance(self, lead: Lead) -> str:
        if not lead.not_beaten:
            return f"That is more than chance (p-value ≤ {p_text(max(lead.p_values.values()))})."
        others = [
            system if math.isnan(p_value) else f"{system} (p-value {p_text(p_value)})"
            for system, p_value in lead.not_beaten.items()
        ]
        segments = counted(self.scores.configuration.dataset.segments, "segment")
        return f"The lead over {listed(others)} may be chance: this set of {segments} is too small to tell them apart."

    def _compared(self, noise: str, claim: str, tie: str) -> str:
        lead = self.lead(noise)
        first, *level = lead.tied
        best = self._show(lead.values[first])
        if not lead.p_values:
            return f"{listed(lead.tied)} {tie}: {best}."
        against = listed([f"{self._show(lead.values[system])} for {system}" for system in lead.p_values])
        if level:
            claim += f", level with {listed(level)}"
        dependence = self._dependence(first) if noise == OVERALL and not level else ""
        # A lead that rests on one noiser is not to be called certain.
        chance = "" if dependence and not lead.not_beaten else self._chance(lead)
        return " ".join(filter(None, [f"{first} {claim}: {best}, against {against}.", dependence, chance]))

    def scores_best(self, noise: str) -> str:
        name, where = metric_name(self.metric), self.scores.where(noise)
        extreme = "highest" if self.metric.higher_is_better and not self.metric.consistency else "best"
        sentence = self._compared(noise, f"has the {extreme} {name} {where}", f"have the same {name} {where}")
        if noise == OVERALL and all(map(self._reversals, self.systems)):
            return f"No system is best under every noiser. On average, {sentence}"
        return sentence

    def exceptions(self, noise: str) -> str:
        """Says where the system with the best mean score is not the best."""
        first, *level = self.lead(noise).tied
        if level or noise == REAL:
            return ""
        sentences = []
        if noise == OVERALL and (reversals := self._reversals(first)):
            parts = [f"than {other} under {listed(noises)}" for other, noises in reversals.items()]
            sentences.append(f"The order reverses: {first} is significantly worse {', and '.join(parts)}.")
        for other, levels in self._levels_led_by_others(first, noise).items():
            at = _levels(levels, self.scores.configuration.levels)
            sentences.append(f"At {at}, {other} has the best score {self.scores.where(noise)}.")
        return " ".join(sentences)

    def loses_least(self, noise: str) -> str:
        scores, metric, where = self.scores, self.metric, self.scores.where(noise)
        if not self.applies:
            return ""
        if all(metric.sign * scores.summary(metric.label, system, noise).delta >= 0 for system in self.systems):
            return f"No ranked system loses any {metric_name(metric)} {where}."
        if metric.ratios:
            claim, tie = f"keeps the most of its clean score {where}", f"keep the same share {where}"
        else:
            claim, tie = f"loses least {where}", f"change by the same amount {where}"
        sentence = self._compared(noise, claim, tie)
        lead, best = self.lead(noise), Ranking(scores, metric, "scores").lead(noise).tied
        if lead.p_values and (first := lead.tied[0]) not in best:
            own, theirs = (number(scores.mean(metric.label, system, noise), metric) for system in (first, best[0]))
            sentence += (
                f" Losing less does not mean a better score: {first} has {own} {where}, and {best[0]} has {theirs}."
            )
        return sentence

    def leaders_by_noiser(self) -> str:
        if not self.applies:
            return ""
        leaders: dict[str | None, list[str]] = {}
        for noise in self.scores.noisers_in(OVERALL):
            leaders.setdefault(self.lead(noise).leader, []).append(noise)
        unclear = leaders.pop(None, [])
        best = "is most consistent" if self.metric.consistency else "scores best"
        claim = "loses least" if self.test == "loses" else best
        sentences = [f"{each} {claim} under {listed(noises)}, by more than chance." for each, noises in leaders.items()]
        if unclear:
            sentences.append(f"Under {listed(unclear)}, no system {claim} by more than chance.")
        return " ".join(sentences)
