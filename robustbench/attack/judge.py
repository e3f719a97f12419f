"""Decides whether a noisy source broke a translation: a check newly fails, or the score falls far enough."""

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from robustbench.checks.base import Check, Output
from robustbench.checks.selection import run_checks
from robustbench.errors import InputError
from robustbench.metrics.base import Metric, ScoreScale, compute_statistics
from robustbench.text.segments import Translation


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
    def __init__(
        self, metric: Metric, checks: Mapping[str, Check], threshold: Threshold, clean: Sequence[Output]
    ) -> None:
        self._metric, self._checks, self._threshold = metric, checks, threshold
        self.clean = clean
        self.clean_scores, self.clean_failures = self._measure(clean)

    def _measure(self, outputs: Sequence[Output]) -> tuple[list[float], list[list[str]]]:
        hypotheses = [(each.segment, each.text) for each in outputs]
        statistics = compute_statistics(self._metric, hypotheses, [each.noisy_source for each in outputs])
        verdicts = run_checks(self._checks, outputs)
        failed = [[label for label in verdicts if verdicts[label][place, 0]] for place in range(len(outputs))]
        return self._metric.score(statistics).tolist(), failed

    def expect_at_least(self, segment: int, clean_score: float | None, clean_failures: Collection[str]) -> None:
        """Takes an earlier clean result as the baseline of a segment, wherever it is better than the present one."""
        self.clean_failures[segment] = [label for label in self.clean_failures[segment] if label in clean_failures]
        if clean_score is not None:
            best = max if self._metric.scale.higher_is_better else min
            self.clean_scores[segment] = best(self.clean_scores[segment], clean_score)

    def trials(self, queries: Sequence[tuple[int, str]], translations: Mapping[str, Translation]) -> list[Trial]:
        """A query is a segment's index and a noisy form of its source."""
        outputs = [Output(index, self.clean[index].source, text, translations[text]) for index, text in queries]
        sign = 1 if self._metric.scale.higher_is_better else -1
        trials = []
        for output, score, failed in zip(outputs, *self._measure(outputs), strict=True):
            clean_score = self.clean_scores[output.segment]
            drop = sign * (clean_score - score)
            checks = tuple(label for label in failed if label not in self.clean_failures[output.segment])
            # A server that gave no answer says nothing about the edits.
            if output.translation.failed or self.clean[output.segment].translation.failed:
                drop, checks = 0.0, ()
            broken = bool(checks) or self._threshold.is_reached(drop, clean_score)
            trials.append(Trial(output.noisy_source, output.text, score, drop, checks, broken))
        return trials
