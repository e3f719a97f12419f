"""Finds the segments of one system that are worth a look: the most fragile ones, and some that fail each check."""

from dataclasses import dataclass

import numpy as np

from robustbench.formats.run_directory import ANY_CHECK
from robustbench.stats.bootstrap import Floats
from robustbench.sweep.plan import Plan
from robustbench.sweep.results.segments import SegmentResults

_FRAGILE, _FAILING_FOR_EACH_CHECK = 3, 3  # segments
_FEWEST_TOKENS = 5  # any edit ruins a shorter segment


@dataclass(frozen=True)
class FragileSegment:
    condition: int  # the position of the condition in which it lost the most for each changed token
    segment: int
    note: str


class Highlights:
    """It keeps what the examples need of a system's results, in a few bytes for each output."""

    def __init__(self, plan: Plan, results: SegmentResults) -> None:
        configuration = plan.run.configuration
        metric = configuration.segment_metric
        shown = {configuration.conditions(noise, p)[0] for noise, p in configuration.grid}
        numbers = [number for number, condition in enumerate(plan.sources.conditions) if condition in shown]
        self._rows = {number: row for row, number in enumerate(numbers)}
        self._decimals = metric.decimals
        self._checks = [label for label in results.verdicts if label != ANY_CHECK]
        scores = np.array([metric.score(results.statistics[metric.label][number].astype(float)) for number in numbers])
        failed = np.array([results.verdicts[label][numbers, :, 0] for label in self._checks])
        self._scores = scores.astype(np.float32)  # [conditions, segments]
        self._failed = np.packbits(failed, axis=0)  # [checks as bits, conditions, segments]
        self.fragile = _fragile_segments(plan, numbers, scores)
        # The segments that fail a check under the most conditions come first, and the checks take turns.
        counts = failed.sum(axis=1)  # [checks, segments]
        ranked = np.argsort(-counts, axis=1, kind="stable")[:, :_FAILING_FOR_EACH_CHECK].tolist()
        self.failing = [
            index
            for indices in zip(*ranked, strict=True)
            for check, index in enumerate(indices)
            if counts[check, index]
        ]

    def score(self, condition: int, segment: int) -> float | None:
        score = float(self._scores[self._rows[condition], segment])
        return round(score, self._decimals) if np.isfinite(score) else None

    def failed(self, condition: int, segment: int) -> list[str]:
        """The labels of the checks that an output failed."""
        bits = np.unpackbits(self._failed[:, self._rows[condition], segment]).tolist()
        return [label for label, bit in zip(self._checks, bits, strict=False) if bit]


def _fragile_segments(plan: Plan, numbers: list[int], scores: Floats) -> list[FragileSegment]:
    """`scores` is [conditions, segments], for the conditions at the positions `numbers`."""
    metric, changed = plan.run.configuration.segment_metric, plan.sources.changed[numbers]
    eligible = (changed > 0) & (plan.sources.tokens >= _FEWEST_TOKENS)
    losses = np.where(eligible, metric.sign * (scores[0] - scores) / np.maximum(changed, 1), 0)
    found = []
    for index in np.argsort(-losses.max(axis=0), kind="stable")[:_FRAGILE].tolist():
        worst = int(losses[:, index].argmax())
        if losses[worst, index] > 0:
            before, after = (f"{scores[row, index]:.{metric.decimals}f}" for row in (0, worst))
            tokens = "1 token" if changed[worst, index] == 1 else f"{changed[worst, index]} tokens"
            found.append(
                FragileSegment(numbers[worst], index, f"{tokens} changed: {metric.title} from {before} to {after}")
            )
    return found
