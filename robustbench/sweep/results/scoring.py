"""Runs the metrics and the checks on one block of a system's outputs."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from robustbench.formats import folders
from robustbench.metrics.base import Output, Scorer
from robustbench.progress import Progress
from robustbench.sweep.cache import Cache, fill
from robustbench.sweep.plan import Plan
from robustbench.sweep.sources import Block
from robustbench.text.segments import Translation

Verdicts = NDArray[np.bool_]  # [..., 2]: whether an output failed a check, and whether the check applied to it

_CHUNK = 1024  # outputs in one call of a metric or a check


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


def _cache(scorer: Scorer) -> Cache | None:
    return Cache.under(folders.cache_folder(), *scorer.cache) if scorer.cache else None


def scoring_caches(plan: Plan) -> list[Cache]:
    scorers: list[Scorer] = [*plan.metrics.values(), *plan.checks.values()]
    return [cache for scorer in scorers if (cache := _cache(scorer))]


def score_outputs(scorer: Scorer, outputs: Sequence[Output], task: str, progress: Progress) -> NDArray[Any]:
    """The statistics [outputs, columns] of a metric or a check."""
    if cache := _cache(scorer):
        keys = scorer.cache_keys(outputs)
        by_key = dict(zip(keys, outputs, strict=True))
        found = fill(
            cache,
            list(by_key),
            lambda part: scorer.statistics([by_key[key] for key in part]).tolist(),
            _CHUNK // 2,
            lambda done, _: progress(task, done, len(by_key), ""),
        )
        return np.array([found[key] for key in keys])
    parts = []
    for start in range(0, len(outputs), _CHUNK):
        progress(task, start, len(outputs), "")
        parts.append(scorer.statistics(outputs[start : start + _CHUNK]))
    progress(task, len(outputs), len(outputs), "")
    return np.concatenate(parts)
