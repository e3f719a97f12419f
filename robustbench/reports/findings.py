"""What a run found in one metric, as sentences. The terminal, the pages and a notebook each show a part."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Literal

from robustbench.reports.failure_rates import FailureReport
from robustbench.reports.notes import consistency_definition, kind_name
from robustbench.reports.ranking import Ranking
from robustbench.reports.remedies import remedy_sentences
from robustbench.reports.scores import MEASURED_LEVEL, Scores
from robustbench.store.run_manifest import CLEAN, OVERALL, REAL, MetricRecord
from robustbench.store.wording import counted, interval, listed, metric_name, number, per_cent, wide_gap

Topic = Literal[
    "best",  # which system is best. With "effect" it makes the headline, for a reader who reads nothing else
    "effect",  # how much of the text the noise changes, and how much of the score that costs
    "warning",  # what changes how the scores must be read
    "verdict",  # the scores and the tests behind the headline
    "cost",  # the noiser, or the kinds of real edit, that cost most
    "failure",  # how often the outputs fail a check
    "remedy",  # the best defence
    "detail",  # what the summary leaves to the full report
    "note",  # a warning that does not affect the scores
]

_MOST_DESCRIBED = 4  # with more systems, each one's worst noiser is left to the heat map
_FEW_SEGMENTS = 20
_KINDS_NAMED = 3


def findings(scores: Scores, metric: MetricRecord) -> dict[Topic, list[str]]:
    """The sentences on each topic, in the order of the summary. Real or replayed noise comes first."""
    writer, main_noise = _Writer(scores, metric), next(iter(scores.main_noises), CLEAN)
    sentences: dict[Topic, Iterable[str]] = {
        "best": writer.best(main_noise),
        "effect": writer.effect(main_noise),
        "warning": writer.warnings(affect_results=True),
        "verdict": writer.verdict(),
        "cost": writer.costs(),
        "failure": FailureReport(scores.rates).sentences() if scores.rates else [],
        "remedy": remedy_sentences(scores.remedies, metric),
        "detail": writer.details(),
        "note": writer.warnings(affect_results=False),
    }
    return {topic: list(filter(None, texts)) for topic, texts in sentences.items()}


@dataclass(frozen=True)
class _Writer:
    scores: Scores
    metric: MetricRecord

    @property
    def name(self) -> str:
        return metric_name(self.metric)

    @property
    def systems(self) -> list[str]:
        return self.scores.can_lose(self.metric)

    def show(self, value: float, sign: str = "") -> str:
        return number(value, self.metric, sign)

    def loss(self, system: str, noise: str) -> float:
        return self.scores.loss(self.metric, system, noise)

    def clearly_loses(self, system: str, noise: str) -> bool:
        """Whether the whole confidence interval of the change is a loss."""
        row = self.scores.outcome(self.metric, system, noise)
        return all(self.metric.sign * bound < 0 for bound in (row.delta_low, row.delta_high))

    def best(self, noise: str) -> Iterator[str]:
        if not self.scores.ranked:
            yield "No system can be ranked."
        elif len(self.scores.ranked) > 1 and (noise != CLEAN or not self.metric.consistency):
            yield Ranking(self.scores, self.metric, "scores").headline(noise)

    def effect(self, noise: str) -> Iterator[str]:
        if noise == CLEAN or not self.systems:
            return
        whose = f"the {self.name} of {self.systems[0]}" if len(self.systems) == 1 else f"the systems' {self.name}"
        if self.metric.ratios:
            losses = [1 - self.scores.outcome(self.metric, system, noise).retention for system in self.systems]
            harm, show = "lowers {} by {}", partial(per_cent)
        else:
            losses = [self.loss(system, noise) for system in self.systems]
            harm, show = "makes {} worse by {} points", partial(self.show)
        least, span = show(min(losses)), show(max(losses))
        if least != span:
            span = f"up to {span}" if min(losses) <= 0 or least == show(0) else f"{least} to {span}"
        if not any(self.clearly_loses(system, noise) for system in self.systems):
            harm = "does no clear harm to {}"
        yield f"{self._strength(noise)}, and {harm.format(whose, span)}."

    def _strength(self, noise: str) -> str:
        """How much of the text the noise changes. A loss means little to a reader who does not know this."""
        scores, levels = self.scores, self.scores.configuration.levels
        if noise == REAL:
            subject = "The real noise"
        elif scores.at_measured_level(noise):
            subject, levels = "At its measured rate, the replayed noise", [MEASURED_LEVEL]
        else:
            subject = "On average, the added noise" if noise == OVERALL or len(levels) > 1 else "The added noise"
        return f"{subject} changes {per_cent(scores.changed_share(noise, levels))} of the words"

    def warnings(self, *, affect_results: bool) -> Iterator[str]:
        """Leaves out those on another metric, and those that the verdict gives in its own words."""
        run = self.scores.run
        in_verdict = tuple(f"{system} {reason}" for system, reason in run.unranked.items())
        others = {other.label for other in run.configuration.metrics if other != self.metric and affect_results}
        for notice in run.notices:
            if notice.affects_results == affect_results and notice.metric not in others:
                yield "" if notice.text.startswith(in_verdict) else notice.text

    def verdict(self) -> Iterator[str]:
        scores, name = self.scores, self.name
        if self.metric.consistency:
            yield consistency_definition(scores.run, name)
        if len(scores.ranked) > 1:
            yield from self._comparison()
        elif scores.ranked:
            (system,) = scores.ranked
            yield from (self._change(system, noise) for noise in scores.main_noises)
            if not scores.main_noises:
                score = self.show(scores.mean(self.metric.label, system, CLEAN))
                yield f"The {name} of {system} is {score} {scores.where(CLEAN)}."
        if scores.main_noises and (near_zero := [each for each in scores.ranked if each not in self.systems]):
            yield f"The {name} of {listed(near_zero)} is near 0 on clean text, so no loss can be measured."
        if (segments := scores.configuration.dataset.segments) < _FEW_SEGMENTS:
            yield f"With only {counted(segments, 'segment')}, the confidence intervals are too narrow to be trusted."
        for system, reason in scores.run.unranked.items():
            yield f"{system} is not ranked: it {reason}."

    def _comparison(self) -> Iterator[str]:
        scores, ranking = self.scores, Ranking(self.scores, self.metric, "scores")
        for noise in scores.main_noises:
            sentence = ranking.scores_best(noise)
            if scores.at_measured_level(noise) and len(scores.configuration.levels) > 1:
                rows = {system: scores.outcome(self.metric, system, noise) for system in scores.ranked}
                found = listed([f"{self.show(row.score)} for {system}" for system, row in rows.items()])
                sentence += f" At the measured rate (p = 1), the scores are {found}."
            yield sentence
            yield ranking.exceptions(noise)
            if noise == scores.main_noises[0]:
                yield Ranking(scores, self.metric, "loses").loses_least(noise)
        if not self.metric.consistency:
            yield ranking.scores_best(CLEAN)

    def _change(self, system: str, noise: str) -> str:
        """A system's clean and noisy score."""
        row, where = self.scores.outcome(self.metric, system, noise), self.scores.where_measured(noise)
        clean = self.show(self.scores.mean(self.metric.label, system, CLEAN))
        if system not in self.systems:
            return f"The {self.name} of {system} {where} is {self.show(row.score)}."
        if row.delta == 0:
            return f"{system} loses nothing {where}: its {self.name} stays {clean}."
        start = f"The {self.name} of {system} {where} goes from {clean} to {self.show(row.score)}"
        if row.delta_low <= 0 <= row.delta_high:
            return f"{start}. That change may be chance."
        if math.isnan(row.retention):
            signed = partial(self.show, sign="+")
            return f"{start}, a change of {signed(row.delta)} {interval(row.delta_low, row.delta_high, signed)}."
        kept = f"{per_cent(row.retention)} {interval(row.retention_low, row.retention_high, per_cent)}".strip()
        sentence = f"{start}. It keeps {kept} of its score."
        if not math.isfinite(half := getattr(row, "half_p", math.nan)):  # a single level has no half point
            return sentence
        if gap := wide_gap(half, self.scores.configuration.levels):
            return f"{sentence} The score halves between the noise levels p = {gap.replace(' to ', ' and ')}."
        return f"{sentence} The score halves at the noise level p = {half:.2f}."

    def _worst_noisers(self) -> dict[str, str]:
        """The noiser that costs each system most, if there are several and that cost is more than chance."""
        noises = self.scores.noisers_in(OVERALL)
        worst = {system: max(noises, key=partial(self.loss, system)) for system in self.systems if len(noises) > 1}
        return {system: noise for system, noise in worst.items() if self.clearly_loses(system, noise)}

    def costs(self) -> Iterator[str]:
        """If the user's own noise is known, the worst noiser is left to the details: the text may have none of it."""
        scores = self.scores
        if scores.configuration.real_kinds and self.systems:
            yield self._worst_kinds()
        for noise in scores.replayed:
            if len(self.systems) > 1:  # the verdict on a single system already gives its loss
                losses = listed([f"{self.show(self.loss(system, noise))} for {system}" for system in self.systems])
                yield f"The loss in points of {self.name} {scores.where_measured(noise)} is {losses}."
        if not scores.configuration.real_kinds and not scores.replayed:
            worst, sentences = self._worst_noisers(), []
            for noise in dict.fromkeys(worst.values()):
                group = [system for system in worst if worst[system] == noise]
                losses = listed([self.show(self.loss(system, noise)) for system in group])
                sentences.append(f"The worst noiser for {listed(group)} is {noise}.")
                sentences.append(f"{'It loses' if len(group) == 1 else 'They lose'} {losses} points of {self.name}.")
            yield " ".join(sentences)

    def _worst_kinds(self) -> str:
        """The kinds of real edit that cost most, for the system that does best on the real text."""
        scores, metric, parts = self.scores, self.metric, []
        system = max(self.systems, key=lambda each: metric.sign * scores.mean(metric.label, each, REAL))
        kinds = sorted(scores.configuration.real_kinds, key=lambda kind: -self.loss(system, kind.label))
        for kind in kinds[:_KINDS_NAMED]:
            if (loss := self.loss(system, kind.label)) > 0:
                chance = "" if self.clearly_loses(system, kind.label) else ", which may be chance"
                cost = f"{self.show(loss)} points{chance}"
                parts.append(f"{kind_name(kind)} ({per_cent(kind.share)} of the edits, {cost})")
        return f"In the real noisy text, {system} loses most {self.name} to {listed(parts)}." if parts else ""

    def details(self) -> Iterator[str]:
        scores, losses = self.scores, Ranking(self.scores, self.metric, "loses")
        yield from map(losses.loses_least, scores.main_noises[1:])
        if len(scores.configuration.effective) > 1:
            yield Ranking(scores, self.metric, "scores").leaders_by_noiser()
            yield losses.leaders_by_noiser()
        if len(scores.ranked) <= _MOST_DESCRIBED:
            for system, worst in self._worst_noisers().items():
                yield f"{system} loses most under {worst}. {self._change(system, worst)}"
        for record in scores.configuration.noises:
            if record.inert:
                yield (
                    f"{record.label} changes only {per_cent(record.full_share, 1)} of the tokens at p = 1. "
                    "It says nothing about robustness, and is left out of every overall result."
                )
