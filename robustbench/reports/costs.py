"""What each noise, and each kind of real edit, costs a system."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial

from robustbench.formats.run_directory import CLEAN, REAL, MetricRecord, RealKind
from robustbench.formats.wording import condition_name, interval, listed, metric_name, number, per_cent, wide_gap
from robustbench.reports.charts import Bar, BarChart, axis
from robustbench.reports.scores import MEASURED_LEVEL, Scores
from robustbench.reports.tables import Table, bounded, system_groups, texts
from robustbench.reports.terms import defined

_KINDS_NAMED = 3
_MOST_BARS = 36  # more do not fit the summary's page
_KIND_NAMES = {
    "abbreviation": "abbreviations and slang",
    "misspelling": "misspellings",
    "case": "upper and lower case",
    "repetition": "repeated characters",
    "lookalike": "look-alike letters",
    "invisible": "invisible characters",
    "dropped": "dropped words",
    "added": "added words",
    "other": "other edits",
}


def kind_name(kind: RealKind) -> str:
    return _KIND_NAMES.get(kind.kind, kind.kind)


@dataclass(frozen=True)
class Outcome:
    """How a system does under one noise. Each tuple holds a value and the two ends of its confidence interval."""

    score: tuple[float, float, float]
    delta: tuple[float, float, float]
    retention: tuple[float, float, float]
    half_p: float


def at_measured_level(scores: Scores, noise: str) -> bool:
    return noise in scores.replayed and MEASURED_LEVEL in scores.configuration.levels


def where_measured(scores: Scores, noise: str) -> str:
    """The end of a sentence about an `outcome`."""
    return f"{scores.where(noise)} at its measured rate" if at_measured_level(scores, noise) else scores.where(noise)


def outcome(scores: Scores, metric: MetricRecord, system: str, noise: str) -> Outcome:
    """The mean over the levels. Replayed noise is taken at its measured rate, where it stands for the user's text."""
    if noise in scores.configuration.summarised and not at_measured_level(scores, noise):
        row = scores.summary(metric.label, system, noise)
        score, half_p = (row.area, row.area_low, row.area_high), row.half_p
    else:
        p = 0 if noise == CLEAN else MEASURED_LEVEL if noise in scores.replayed else None
        row = scores.row(metric.label, system, noise, p)
        score, half_p = (row.score, row.low, row.high), math.nan
    delta = (row.delta, row.delta_low, row.delta_high)
    return Outcome(score, delta, (row.retention, row.retention_low, row.retention_high), half_p)


@dataclass(frozen=True)
class Costs:
    scores: Scores
    metric: MetricRecord

    @property
    def systems(self) -> list[str]:
        """The ranked systems that have a score to lose."""
        return [system for system in self.scores.ranked if not self.scores.near_zero(self.metric, system)]

    def loss(self, system: str, noise: str) -> float:
        return -self.metric.sign * outcome(self.scores, self.metric, system, noise).delta[0]

    def clearly_loses(self, system: str, noise: str) -> bool:
        """Whether the whole confidence interval of the change is a loss."""
        _, *bounds = outcome(self.scores, self.metric, system, noise).delta
        return all(self.metric.sign * bound < 0 for bound in bounds)

    def of_system(self, system: str, noise: str) -> str:
        """A system's clean and noisy score in a sentence."""
        scores, name, show = self.scores, metric_name(self.metric), partial(number, metric=self.metric)
        found, where = outcome(scores, self.metric, system, noise), where_measured(scores, noise)
        clean, (delta, *delta_bounds) = show(scores.mean(self.metric.label, system, CLEAN)), found.delta
        if scores.near_zero(self.metric, system):
            return f"The {name} of {system} {where} is {show(found.score[0])}."
        if delta == 0:
            return f"{system} loses nothing {where}: its {name} stays {clean}."
        start = f"The {name} of {system} {where} goes from {clean} to {show(found.score[0])}"
        if delta_bounds[0] <= 0 <= delta_bounds[1]:
            return f"{start}. That change may be chance."
        if math.isnan(found.retention[0]):
            signed = partial(show, sign="+")
            return f"{start}, a change of {signed(delta)} {interval(delta_bounds[0], delta_bounds[1], signed)}."
        kept = f"{per_cent(found.retention[0])} {interval(*found.retention[1:], per_cent)}".strip()
        sentence = f"{start}. It keeps {kept} of its score."
        if not math.isfinite(found.half_p):
            return sentence
        if gap := wide_gap(found.half_p, scores.configuration.levels):
            return f"{sentence} The score halves between the noise levels p = {gap.replace(' to ', ' and ')}."
        return f"{sentence} The score halves at the noise level p = {found.half_p:.2f}."

    def worst_noiser(self, system: str) -> str | None:
        """The noiser that costs the system most, if there are several and that cost is more than chance."""
        noises = [noise.label for noise in self.scores.configuration.effective]
        if system not in self.systems or len(noises) < 2:
            return None
        worst = max(noises, key=partial(self.loss, system))
        return worst if self.clearly_loses(system, worst) else None

    def of_noisers(self) -> Iterator[str]:
        """Which noiser costs each system most."""
        systems: dict[str, list[str]] = {}
        for system in self.systems:
            if worst := self.worst_noiser(system):
                systems.setdefault(worst, []).append(system)
        sentences = []
        for noise, group in systems.items():
            losses = listed([number(self.loss(system, noise), self.metric) for system in group])
            verb = "It loses" if len(group) == 1 else "They lose"
            sentences.append(f"The worst noiser for {listed(group)} is {noise}.")
            sentences.append(f"{verb} {losses} points of {metric_name(self.metric)}.")
        if sentences:
            yield " ".join(sentences)

    def of_replayed(self) -> Iterator[str]:
        for noise in self.scores.replayed:
            costs = [f"{number(self.loss(system, noise), self.metric)} for {system}" for system in self.systems]
            if len(costs) > 1:  # the verdict on a single system already gives its loss
                where = where_measured(self.scores, noise)
                yield f"The loss in points of {metric_name(self.metric)} {where} is {listed(costs)}."

    def of_kinds(self) -> Iterator[str]:
        """The kinds of real edit that cost most, for the system that does best on the real text."""
        kinds, scores, metric = self.scores.configuration.real_kinds, self.scores, self.metric
        if not kinds or not self.systems:
            return
        system = max(self.systems, key=lambda each: metric.sign * scores.mean(metric.label, each, REAL))
        parts = []
        for kind in sorted(kinds, key=lambda kind: -self.loss(system, kind.label))[:_KINDS_NAMED]:
            _, low, high = outcome(scores, metric, system, kind.label).delta
            if (loss := self.loss(system, kind.label)) > 0:
                chance = ", which may be chance" if low <= 0 <= high else ""
                cost = f"{number(loss, metric)} points{chance}"
                parts.append(f"{kind_name(kind)} ({per_cent(kind.share)} of the edits, {cost})")
        if parts:
            yield f"In the real noisy text, {system} loses most {metric_name(metric)} to {listed(parts)}."

    def _bar(self, system: str, noise: str, show_loss: bool) -> Bar:
        found = outcome(self.scores, self.metric, system, noise)
        value, *bounds = (-self.metric.sign * each for each in found.delta) if show_loss else found.score
        label, text = self.scores.marked(system), number(value, self.metric)
        return Bar(label, self.scores.style(system), value, min(bounds), max(bounds), text)

    def _by_cost(self, noises: Sequence[str]) -> list[str]:
        systems = self.systems or self.scores.systems
        return sorted(noises, key=lambda noise: -sum(self.loss(system, noise) for system in systems))

    def chart(self) -> BarChart:
        """The summary's figure: the cost of each kind of real edit if there are any, and else each noiser's score."""
        scores, configuration, name = self.scores, self.scores.configuration, metric_name(self.metric)
        kinds = {kind.label: f"{kind_name(kind)} ({per_cent(kind.share)})" for kind in configuration.real_kinds}
        if kinds:
            names, noises = {REAL: "all real edits"} | kinds, [REAL, *self._by_cost(list(kinds))]
            caption = f"{name} lost to each kind of real edit on its own. The percentage is its share of the edits."
        else:
            replayed = [noise for noise in scores.replayed if at_measured_level(scores, noise)]
            names = {noise: condition_name(noise, MEASURED_LEVEL) for noise in replayed}
            first = [CLEAN, *(noise for noise in (REAL, *scores.replayed) if noise in scores.main_noises)]
            noises = [
                *first,
                *self._by_cost([each.label for each in configuration.effective if each.label not in first]),
            ]
            caption = f"{name} on clean text and under each noise, with the noisers that cost most first."
            if len(noises) > len(first):
                caption += " A noiser's bar is the mean over the noise levels."
        shown = noises[: max(2, _MOST_BARS // len(scores.systems))]
        if len(shown) < len(noises):
            caption += f" The full report has {len(noises) - len(shown)} more."
        groups = [
            (names.get(noise, noise), [self._bar(system, noise, bool(kinds)) for system in scores.systems])
            for noise in shown
        ]
        ends = [value for _, bars in groups for bar in bars for value in (bar.value, bar.low, bar.high)]
        x = axis(f"{self.metric.title} lost" if kinds else self.metric.title, [0, *ends])
        return BarChart(groups, x, f"{caption} Thin lines are 95% confidence intervals.")

    def kind_tables(self) -> list[Table]:
        scores, metric, kinds = self.scores, self.metric, self.scores.configuration.real_kinds
        if not kinds:
            return []
        entries = [(kind.label, kind_name(kind), kind.edits, kind.share) for kind in kinds]
        entries.append((REAL, "all together", sum(kind.edits for kind in kinds), 1.0))
        signed = partial(number, metric=metric, sign="+")
        return [
            Table(
                f"Change in {metric_name(metric)} from each kind of real edit",
                ["kind of edit", "share of the edits", *systems],
                [
                    [
                        *texts(name),
                        (per_cent(share), f"({edits:,})"),
                        *(bounded(scores.row(metric.label, each, noise, None), "delta", signed) for each in systems),
                    ]
                    for noise, name, edits, share in entries
                ],
                name=f"kinds.{metric.slug}{suffix}",
                note="Each kind is applied to the clean text on its own, so the changes need not add up. "
                + defined("change", "interval"),
            )
            for suffix, systems in system_groups(scores)
        ]
