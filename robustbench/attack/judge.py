"""Decides whether a noisy source broke a translation: a check newly fails, or the score falls far enough."""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

from robustbench.attack.cases import Criteria
from robustbench.checks.base import choose_checks, open_checks
from robustbench.corpora.corpus import Corpus
from robustbench.errors import InputError
from robustbench.metrics.base import Output, ScoreScale, TestSet
from robustbench.metrics.scorers import MetricScorer, choose_metrics
from robustbench.progress import Progress, no_progress
from robustbench.sweep.evaluator import Evaluator, ResumeFolder
from robustbench.sweep.request import Request
from robustbench.sweep.resolve.systems import choose_systems, open_systems
from robustbench.sweep.results.scoring import score_outputs
from robustbench.systems.base import SystemContext
from robustbench.text.languages import stored_pair

Query = tuple[int, str]  # a segment's index, and a form of its source


@dataclass(frozen=True)
class Threshold:
    """The fall in score that breaks a segment: a number of points, or a percentage of its clean score."""

    size: float
    relative: bool

    @classmethod
    def parse(cls, value: str | float) -> "Threshold":
        text = str(value).strip()
        if text.lower() == "none":
            return cls(math.inf, relative=False)
        relative = text.endswith("%")
        try:
            size = float(text.removesuffix("%"))
        except ValueError:
            size = math.nan
        if not 0 < size <= (100 if relative else math.inf):
            raise InputError(
                f"--drop {text} is not a fall in score. Give a share of the clean score (50%), a number of points "
                "above 0 (20 or 0.15), or none to count failed checks only."
            )
        return cls(size, relative)

    def __str__(self) -> str:
        return "none" if self.size == math.inf else f"{self.size:g}{'%' if self.relative else ''}"

    def check_suits(self, scale: ScoreScale, title: str) -> None:
        if self.relative and not (scale.true_zero and scale.higher_is_better):
            raise InputError(f"A share of a {title} score has no meaning. Give --drop in points, without the % sign.")

    def is_reached(self, drop: float, clean_score: float) -> bool:
        return drop > 0 and drop >= (self.size / 100 * clean_score if self.relative else self.size)


@dataclass(frozen=True)
class Trial:
    """The result of translating one noisy source."""

    noisy_source: str
    output: str
    score: float
    drop: float  # how much worse the score is than the clean one
    checks: tuple[str, ...]  # those that fail, and that the clean output did not fail
    broken: bool


class Judge:
    """A system, with the metric and the checks that judge it. Nothing is translated before `start`."""

    def __init__(self, request: Request, corpus: Corpus, criteria: Criteria) -> None:
        self._sources, self._pair = corpus.sources, stored_pair(criteria.lang)
        self._threshold = Threshold.parse(criteria.drop)
        check_specs = choose_checks(criteria.checks)
        metric, *more_metrics = choose_metrics([criteria.metric], bool(corpus.references))
        system, *more_systems = choose_systems(request, self._pair)
        if more_metrics or more_systems:
            raise InputError("break takes one system and one metric. Run it once for each.")
        test_set = TestSet(self._pair, corpus.sources, corpus.references, request.device, request.precision)
        self._metric = MetricScorer(metric, test_set)
        self.metric = self._metric.record
        self._threshold.check_suits(self._metric.metric.scale, self.metric.title)
        self.checks = open_checks(check_specs, test_set)
        self.label, context = system.label, SystemContext(self._pair, request.device, request.precision)
        self.system = open_systems([system], context, None, ())[self.label].loaded
        if self.system.capabilities.needs_all_lines:
            raise InputError(
                f"break chooses each query from the last answers, and {self.label} must be given all its lines at "
                "once. Use a system that robustbench can call, such as cmd: or py:."
            )
        self.queries = self.unanswered = 0

    @property
    def rule(self) -> str:
        """What counts as broken, as part of a sentence."""
        size = str(self._threshold)
        fall = f"{self.metric.title} falls by {size}{'' if self._threshold.relative else ' points'} or more"
        return "a check fails that its clean translation passed" + ("" if size == "none" else f", or {fall}")

    def start(self, resume: ResumeFolder | None, progress: Progress) -> None:
        """Translates and measures the clean sources."""
        self._evaluator = Evaluator(self.label, self.system, self._pair, resume)
        self.clean = self._translate(list(enumerate(self._sources)), progress)
        self._metric = self._metric.for_system([each.text for each in self.clean])
        self.clean_scores, self.clean_failures = self._measure(self.clean)

    def _translate(self, queries: Sequence[Query], progress: Progress) -> list[Output]:
        translated = self._evaluator.translate([text for _, text in queries], progress)
        self.queries += len(translated)
        self.unanswered += sum(each.failed for each in translated.values())
        return [Output(index, self._sources[index], text, translated[text]) for index, text in queries]

    def _measure(self, outputs: Sequence[Output]) -> tuple[list[float], list[list[str]]]:
        """Each output's score, and the checks that it fails."""
        statistics = score_outputs(self._metric, outputs, "Scoring", no_progress)
        verdicts = {label: check.statistics(outputs) for label, check in self.checks.items()}
        failed = [[label for label in verdicts if verdicts[label][place, 0]] for place in range(len(outputs))]
        return self._metric.metric.score(statistics).tolist(), failed

    def expect_at_least(self, segment: int, clean_score: float | None, clean_failures: Collection[str]) -> None:
        """Takes an earlier clean result as the baseline of a segment, wherever it is better than the present one."""
        self.clean_failures[segment] = [label for label in self.clean_failures[segment] if label in clean_failures]
        if clean_score is not None:
            best = max if self.metric.higher_is_better else min
            self.clean_scores[segment] = best(self.clean_scores[segment], clean_score)

    def trials(self, queries: Sequence[Query], progress: Progress) -> list[Trial]:
        outputs, trials = self._translate(queries, progress), []
        for output, score, failed in zip(outputs, *self._measure(outputs), strict=True):
            clean_score = self.clean_scores[output.segment]
            drop = self.metric.sign * (clean_score - score)
            checks = tuple(label for label in failed if label not in self.clean_failures[output.segment])
            # A server that gave no answer says nothing about the edits.
            broken = not output.translation.failed and (bool(checks) or self._threshold.is_reached(drop, clean_score))
            trials.append(Trial(output.noisy_source, output.text, score, drop, checks, broken))
        return trials

    def outcome(self, segment: int, trial: Trial) -> dict[str, Any]:
        """The fields of a case that depend on the system."""
        return {
            "checks": list(trial.checks),
            "clean_checks": self.clean_failures[segment],
            "clean_score": round(self.clean_scores[segment], 4),
            "score": round(trial.score, 4),
            "clean_output": self.clean[segment].text,
            "output": trial.output,
        }
