"""Sentences that say which system does best under noise, and how far that holds."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from robustbench.formats.run_directory import CLEAN, OVERALL, REAL, MetricRecord, level_text
from robustbench.formats.wording import counted, listed, metric_name, number, p_text, per_cent
from robustbench.reports.ranking import Lead, Ranking
from robustbench.reports.scores import Scores


def _levels(chosen: Sequence[float], levels: Sequence[float]) -> str:
    if len(chosen) == 1:
        return f"the noise level p = {level_text(chosen[0])}"
    if len(chosen) > 2 and list(chosen) == [p for p in levels if chosen[0] <= p <= chosen[-1]]:
        return f"the noise levels p = {level_text(chosen[0])} to {level_text(chosen[-1])}"
    return f"the noise levels p = {listed([level_text(p) for p in chosen])}"


@dataclass(frozen=True)
class SystemComparison:
    """Compares two or more ranked systems in one metric."""

    scores: Scores
    metric: MetricRecord

    def _show(self, ranking: Ranking, value: float) -> str:
        if ranking.column == "retention":
            return per_cent(value)
        return number(value, self.metric, "+" if ranking.column == "delta" else "")

    def _dependence(self, ranking: Ranking, first: str) -> str:
        found = ranking.dependences(first)
        if len(found) > 1:
            noises = listed([each.noise for each in found])
            return f"But this lead is narrow: little or nothing is left of it without any one of {noises}."
        if not found:
            return ""
        (only,) = found
        own, theirs = self._show(ranking, only.own), self._show(ranking, only.theirs)
        if only.reverses:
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

    def _compared(self, ranking: Ranking, noise: str, claim: str, tie: str) -> str:
        lead = ranking.lead(noise)
        first, *level = lead.tied
        best = self._show(ranking, lead.values[first])
        if not lead.p_values:
            return f"{listed(lead.tied)} {tie}: {best}."
        against = listed([f"{self._show(ranking, lead.values[system])} for {system}" for system in lead.p_values])
        if level:
            claim += f", level with {listed(level)}"
        dependence = self._dependence(ranking, first) if noise == OVERALL and not level else ""
        # A lead that rests on one noiser is not to be called certain.
        chance = "" if dependence and not lead.not_beaten else self._chance(lead)
        return " ".join(filter(None, [f"{first} {claim}: {best}, against {against}.", dependence, chance]))

    def scores_best(self, noise: str) -> str:
        name, where = metric_name(self.metric), self.scores.where(noise)
        extreme = "highest" if self.metric.higher_is_better and not self.metric.consistency else "best"
        ranking = Ranking(self.scores, self.metric, "scores")
        sentence = self._compared(ranking, noise, f"has the {extreme} {name} {where}", f"have the same {name} {where}")
        if noise == OVERALL and all(ranking.reversals(system) for system in ranking.systems):
            return f"No system is best under every noiser. On average, {sentence}"
        return sentence

    def reversals(self, noise: str) -> Iterator[str]:
        """Where the system with the best mean score is not the best."""
        ranking = Ranking(self.scores, self.metric, "scores")
        first, *level = ranking.lead(noise).tied
        if level or noise == REAL:
            return
        sentences = []
        if noise == OVERALL and (reversals := ranking.reversals(first)):
            parts = [f"than {other} under {listed(noises)}" for other, noises in reversals.items()]
            sentences.append(f"The order reverses: {first} is significantly worse {', and '.join(parts)}.")
        for other, levels in ranking.levels_led_by_others(first, noise).items():
            at = _levels(levels, self.scores.configuration.levels)
            sentences.append(f"At {at}, {other} has the best score {self.scores.where(noise)}.")
        if sentences:
            yield " ".join(sentences)

    def loses_least(self, noise: str) -> Iterator[str]:
        ranking, where, label = Ranking(self.scores, self.metric, "loses"), self.scores.where(noise), self.metric.label
        if self.metric.consistency or len(ranking.systems) < 2:
            return
        if all(self.metric.sign * self.scores.summary(label, system, noise).delta >= 0 for system in ranking.systems):
            yield f"No ranked system loses any {metric_name(self.metric)} {where}."
            return
        if self.metric.ratios:
            claim, tie = f"keeps the most of its clean score {where}", f"keep the same share {where}"
        else:
            claim, tie = f"loses least {where}", f"change by the same amount {where}"
        sentence = self._compared(ranking, noise, claim, tie)
        lead, best = ranking.lead(noise), Ranking(self.scores, self.metric, "scores").lead(noise).tied
        if lead.p_values and (first := lead.tied[0]) not in best:
            own, theirs = (number(self.scores.mean(label, system, noise), self.metric) for system in (first, best[0]))
            sentence += (
                f" Losing less does not mean a better score: {first} has {own} {where}, and {best[0]} has {theirs}."
            )
        yield sentence

    def on_clean_text(self) -> Iterator[str]:
        if not self.metric.consistency:
            yield self.scores_best(CLEAN)

    def by_noiser(self, test: str) -> Iterator[str]:
        ranking = Ranking(self.scores, self.metric, test)
        if len(ranking.systems) < 2 or (test == "loses" and self.metric.consistency):
            return
        leaders: dict[str | None, list[str]] = {}
        for noise in self.scores.configuration.effective:
            leaders.setdefault(ranking.lead(noise.label).leader, []).append(noise.label)
        unclear = leaders.pop(None, [])
        claim = "loses least" if test == "loses" else "is most consistent" if self.metric.consistency else "scores best"
        sentences = [
            f"{system} {claim} under {listed(noises)}, by more than chance." for system, noises in leaders.items()
        ]
        if unclear:
            sentences.append(f"Under {listed(unclear)}, no system {claim} by more than chance.")
        yield " ".join(sentences)
