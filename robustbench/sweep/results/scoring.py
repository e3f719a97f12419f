"""Runs the metrics and the checks on one block of a system's outputs."""

from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from robustbench.checks.base import Check, Output
from robustbench.checks.selection import run_checks
from robustbench.formats import folders
from robustbench.metrics.base import compute_statistics, reads_noisy_source
from robustbench.progress import Progress
from robustbench.stats.arrays import Floats
from robustbench.sweep.cache import Cache, digest, fill
from robustbench.sweep.plan import Plan
from robustbench.sweep.resolve.metrics import PlannedMetric
from robustbench.sweep.sources import Block
from robustbench.text.segments import Translation

Verdicts = NDArray[np.bool_]  # [..., 2]: whether an output failed a check, and whether the check applied to it
_Hypothesis = tuple[int, str, str]  # the segment, the output, and the noisy source if the metric reads it

_CHUNK = 1024  # hypotheses in one call of a metric, or outputs in one call of a costly check


def distinct_outputs(
    block: Block, translations: Sequence[Translation], clean_sources: Sequence[str]
) -> tuple[list[Output], NDArray[np.intp]]:
    """Each segment's distinct outputs, segment by segment, and an array [conditions, segments] of their positions.

    A line often stays the same from one level to the next, and is then scored only once.
    """
    count = len(block.lines)
    pairs, positions = np.unique(np.array(block.segments) * count + block.places, return_inverse=True)
    outputs = [
        Output(segment, clean_sources[segment], block.lines[place], translations[place])
        for segment, place in zip((pairs // count).tolist(), (pairs % count).tolist(), strict=True)
    ]
    return outputs, positions.reshape(block.places.shape)


def _metric_cache(metric: PlannedMetric) -> Cache:
    return Cache.under(folders.cache_folder(), "scores", [metric.choice.spec.name, metric.metric.signature])


def _check_cache(plan: Plan, check: Check) -> Cache:
    return Cache.under(folders.cache_folder(), "checks", [check.title, check.signature, plan.pair.stored_name])


def scoring_caches(plan: Plan) -> list[Cache]:
    caches = [_metric_cache(metric) for metric in plan.metrics.values() if metric.metric.costly]
    return caches + [_check_cache(plan, check) for check in plan.checks.values() if check.costly]


def _compute(metric: PlannedMetric, hypotheses: Sequence[_Hypothesis]) -> Floats:
    texts = [(segment, text) for segment, text, _ in hypotheses]
    return compute_statistics(metric.metric, texts, [noisy for _, _, noisy in hypotheses])


def _cached_statistics(
    metric: PlannedMetric, hypotheses: Sequence[_Hypothesis], task: str, progress: Progress
) -> Floats:
    sources, references = metric.test_set.sources, metric.test_set.references
    contexts = {
        (segment, noisy): digest([sources[segment], *(lines[segment] for lines in references), *filter(None, [noisy])])
        for segment, noisy in {(segment, noisy) for segment, _, noisy in hypotheses}
    }
    keys = [f"{contexts[segment, noisy][:32]} {text}" for segment, text, noisy in hypotheses]
    by_key = dict(zip(keys, hypotheses, strict=True))
    found = fill(
        _metric_cache(metric),
        list(by_key),
        lambda part: _compute(metric, [by_key[key] for key in part]).tolist(),
        _CHUNK // 2,
        lambda done, _: progress(task, done, len(by_key), ""),
    )
    return np.array([found[key] for key in keys], float)


def score_outputs(metric: PlannedMetric, outputs: Sequence[Output], task: str, progress: Progress) -> Floats:
    """The metric's statistics [outputs, columns]. Each distinct hypothesis for a segment is scored once."""
    with_noisy = reads_noisy_source(metric.metric)
    numbers: dict[_Hypothesis, int] = {}
    positions = [
        numbers.setdefault((each.segment, each.text, each.noisy_source if with_noisy else ""), len(numbers))
        for each in outputs
    ]
    hypotheses = list(numbers)
    if metric.metric.costly:
        return _cached_statistics(metric, hypotheses, task, progress)[positions]
    parts = []
    for start in range(0, len(hypotheses), _CHUNK):
        progress(task, start, len(hypotheses), "")
        parts.append(_compute(metric, hypotheses[start : start + _CHUNK]))
    progress(task, len(hypotheses), len(hypotheses), "")
    return np.concatenate(parts)[positions]


def _cached_verdicts(plan: Plan, label: str, outputs: Sequence[Output], task: str, progress: Progress) -> Verdicts:
    check = plan.checks[label]
    keys = [digest([each.source, each.noisy_source, each.text])[:32] for each in outputs]
    by_key = dict(zip(keys, outputs, strict=True))
    found = fill(
        _check_cache(plan, check),
        list(by_key),
        lambda part: run_checks({label: check}, [by_key[key] for key in part])[label].tolist(),
        _CHUNK,
        lambda done, _: progress(task, done, len(by_key), ""),
    )
    return np.array([found[key] for key in keys], bool)


def check_outputs(plan: Plan, system: str, outputs: Sequence[Output], progress: Progress) -> Mapping[str, Verdicts]:
    """Each check's verdicts [outputs, 2], by its label."""
    verdicts = run_checks({label: check for label, check in plan.checks.items() if not check.costly}, outputs)
    for label in [label for label, check in plan.checks.items() if check.costly]:
        verdicts[label] = _cached_verdicts(plan, label, outputs, f"Checking {system} with {label}", progress)
    return {label: verdicts[label] for label in plan.checks}
