"""What a run found, in sentences made from its numbers."""

import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass

from robustbench.formats.run_directory import CLEAN, OVERALL, REAL, MetricRecord
from robustbench.reports.scores import Scores
from robustbench.reports.wording import counted, half_point, interval, listed, metric_name, number, p_text, per_cent
from robustbench.stats.significance import ALPHA

_DESCRIBED = 4  # with more systems, each one's worst noiser is left to the heat map
_FEW = 20  # segments


@dataclass(frozen=True)
class _Lead:
    """Who is ahead in one test, and of whom that cannot be told from chance."""

    values: Mapping[str, float]  # the best first
    tied: list[str]  # the first, and those with just its value
    doubts: dict[str, float]  # the others that it does not beat, with the corrected p
    p: float  # the highest corrected p among those that it beats

    @property
    def leader(self) -> str | None:
        return None if self.tied[1:] or self.doubts else self.tied[0]


@dataclass(frozen=True)
class _Reading:
    scores: Scores
    metric: MetricRecord

    @property
    def ranked(self) -> list[str]:
        return [system for system in self.scores.systems if system not in self.scores.run.unranked]

    def _number(self, value: float) -> str:
        return number(value, self.metric)

    def _score(self, system: str, noise: str) -> float:
        if noise == CLEAN:
            return float(self.scores.row(self.metric.label, system, CLEAN, 0).score)
        return float(self.scores.summary(self.metric.label, system, noise).area)

    def _where(self, noise: str) -> str:
        names = {CLEAN: "on clean text", REAL: "on the text as it was really written", OVERALL: "under noise"}
        return names.get(noise, f"under {noise}")

    def _at_zero(self, system: str) -> bool:
        return self.metric.ratios and self._score(system, CLEAN) == 0

    @property
    def _losing(self) -> list[str]:
        """The ranked systems that have a score to lose."""
        return [system for system in self.ranked if not self._at_zero(system)]

    def _lead(self, test: str, noise: str) -> _Lead:
        label, sign = self.metric.label, self.metric.sign
        if test == "scores":
            figure, values = "area", {system: self._score(system, noise) for system in self.ranked}
        else:
            figure = "retention" if self.metric.ratios else "delta"
            values = {system: getattr(self.scores.summary(label, system, noise), figure) for system in self._losing}
        values = dict(sorted(values.items(), key=lambda item: -sign * item[1]))
        best = next(iter(values))
        tied = [system for system in values if values[system] == values[best]]
        ps = {}
        for other in (system for system in values if system not in tied):
            found = self.scores.test(label, noise, test, {best, other})
            # Where some resample has a clean score of 0, only the deltas were tested.
            ps[other] = found.p_holm if found and found.figure == figure else math.nan
        doubts = {other: p for other, p in ps.items() if not p <= ALPHA}
        return _Lead(values, tied, doubts, max((p for p in ps.values() if p <= ALPHA), default=1.0))

    def _verdict(self, lead: _Lead, claim: str, same: str, show: Callable[[float], str]) -> str:
        best = show(lead.values[lead.tied[0]])
        if len(lead.tied) == len(lead.values):
            return f"{listed(lead.tied)} {same}: {best}."
        against = listed(
            [f"{show(value)} for {system}" for system, value in lead.values.items() if system not in lead.tied]
        )
        who = f"{lead.tied[0]} {claim}" + (f", level with {listed(lead.tied[1:])}" if lead.tied[1:] else "")
        if not lead.doubts:
            return f"{who}: {best}, against {against}. That is more than chance (corrected p ≤ {p_text(lead.p)})."
        doubts = listed(
            [system if math.isnan(p) else f"{system} (corrected p = {p_text(p)})" for system, p in lead.doubts.items()]
        )
        segments = counted(self.scores.configuration.dataset.segments, "segment")
        return (
            f"As measured, {who}: {best}, against {against}. But the lead over {doubts} may be chance: "
            f"this set of {segments} is too small to tell them apart."
        )

    def _scores_best(self, noise: str) -> str:
        name, where = metric_name(self.metric), self._where(noise)
        extreme = "highest" if self.metric.higher_is_better and not self.metric.consistency else "best"
        return self._verdict(
            self._lead("scores", noise),
            f"has the {extreme} {name} {where}",
            f"have the same {name} {where}",
            self._number,
        )

    def _loses_least(self, noise: str) -> str:
        where = self._where(noise)
        if all(
            self.metric.sign * self.scores.summary(self.metric.label, system, noise).delta >= 0
            for system in self._losing
        ):
            return f"No ranked system loses any {metric_name(self.metric)} {where}."
        lead = self._lead("loses", noise)
        if self.metric.ratios:
            sentence = self._verdict(
                lead, f"keeps the most of its clean score {where}", f"keep the same share {where}", per_cent
            )
        else:
            sentence = self._verdict(
                lead,
                f"loses least {where}",
                f"change by the same {where}",
                lambda value: number(value, self.metric, "+"),
            )
        first, best = lead.tied[0], self._lead("scores", noise).tied
        if len(lead.tied) < len(lead.values) and first not in best:
            own, other = (self._number(self._score(system, noise)) for system in (first, best[0]))
            sentence += f" Losing less is not scoring better: {first} has {own} {where}, and {best[0]} has {other}."
        return sentence

    def _by_noiser(self, test: str, claim: str) -> str:
        leaders: dict[str | None, list[str]] = {}
        for noise in self.scores.configuration.effective:
            leaders.setdefault(self._lead(test, noise.label).leader, []).append(noise.label)
        unclear = leaders.pop(None, [])
        parts = [f"{system} under {listed(noises)}" for system, noises in leaders.items()]
        return f"{claim}, beyond chance: {'; '.join([*parts, *[f'none under {listed(unclear)}'] * bool(unclear)])}."

    def _own_loss(self, system: str, noise: str, opening: str) -> str:
        row, levels = self.scores.summary(self.metric.label, system, noise), self.scores.configuration.levels
        start = f"{opening} from {self._number(row.clean)} to {self._number(row.area)}"
        if self._at_zero(system):
            return f"The {metric_name(self.metric)} of {system} {self._where(noise)} is {self._number(row.area)}."
        if row.delta == 0:
            stays = f"its {metric_name(self.metric)} stays {self._number(row.clean)}"
            return f"{system} loses nothing {self._where(noise)}: {stays}."
        if row.delta_low <= 0 <= row.delta_high:
            return f"{start}. That change may be chance."
        if math.isnan(row.retention):
            bounds = interval(row.delta_low, row.delta_high, lambda value: number(value, self.metric, "+"))
            return f"{start}, a change of {number(row.delta, self.metric, '+')} {bounds}."
        half = f", and half is gone at p = {half_point(row.half_p, levels)}" if math.isfinite(row.half_p) else ""
        kept = f"{per_cent(row.retention)} {interval(row.retention_low, row.retention_high, per_cent)}".strip()
        return f"{start}. It keeps {kept}{half}."

    def _worst(self, system: str) -> Iterator[str]:
        changes = {
            noise.label: self.metric.sign * self.scores.summary(self.metric.label, system, noise.label).delta
            for noise in self.scores.configuration.effective
        }
        if len(changes) > 1 and changes[worst := min(changes, key=changes.__getitem__)] < 0:
            yield self._own_loss(system, worst, f"{system} loses most under {worst}, where its mean goes")

    def headlines(self) -> Iterator[str]:
        configuration, name = self.scores.configuration, metric_name(self.metric)
        noises = [*configuration.summarised[:1], *[REAL] * (REAL in configuration.summarised[1:])]
        if self.metric.consistency:
            yield f"{name} compares a system's noisy output with its own clean output. It does not measure quality."
        if len(self.ranked) > 1:
            for noise in noises:
                yield self._scores_best(noise)
                if not self.metric.consistency and self._losing[1:]:
                    yield self._loses_least(noise)
            if not self.metric.consistency:
                yield self._scores_best(CLEAN)
        else:
            for system in self.ranked:
                yield from (
                    self._own_loss(system, noise, f"The {name} of {system} {self._where(noise)} goes")
                    for noise in noises
                )
                if not noises:
                    score = self._number(self._score(system, CLEAN))
                    yield f"The {name} of {system} is {score} on the text as it stands."
        if noises and (at_zero := list(filter(self._at_zero, self.ranked))):
            yield f"The {name} of {listed(at_zero)} is 0 on clean text, so no loss can be measured."
        if configuration.dataset.segments < _FEW:
            yield f"With only {counted(configuration.dataset.segments, 'segment')}, the intervals are too narrow."
        for system, reason in self.scores.run.unranked.items():
            yield f"{system} is not ranked: it {reason}."

    def details(self) -> Iterator[str]:
        configuration = self.scores.configuration
        if len(self.ranked) > 1 and configuration.effective[1:]:
            yield self._by_noiser("scores", "Most consistent" if self.metric.consistency else "Scores best")
            if not self.metric.consistency and self._losing[1:]:
                yield self._by_noiser("loses", "Loses least")
        for system in self.ranked if len(self.ranked) <= _DESCRIBED else []:
            yield from self._worst(system)
        for noise in configuration.noises:
            if noise.inert:
                yield (
                    f"{noise.label} changes only {per_cent(noise.full_share, 1)} of the tokens at p = 1. "
                    "It says nothing about robustness, and is kept out of every overall figure."
                )


def findings(scores: Scores, metric: MetricRecord) -> tuple[list[str], list[str]]:
    """The headlines, and then the details."""
    reading = _Reading(scores, metric)
    return list(reading.headlines()), list(reading.details())
