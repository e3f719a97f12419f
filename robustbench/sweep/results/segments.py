"""Scores one system a block at a time, and writes its outputs and its tables of segments."""

import csv
import io
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from robustbench.checks.base import with_any
from robustbench.formats import files
from robustbench.formats.run_directory import FLAGS, Configuration
from robustbench.progress import Progress, no_progress
from robustbench.stats.bootstrap import Floats
from robustbench.sweep.plan import Plan
from robustbench.sweep.results.alignment import looks_shifted
from robustbench.sweep.results.scoring import Verdicts, distinct_outputs, score_outputs
from robustbench.sweep.sources import Block
from robustbench.sweep.workers.outputs import Outputs

_SMALL = 2**16  # whole numbers below this take two bytes in memory, and their text is looked up in a table
_MISSING = -1  # in a column of counts, the value of an empty cell


@dataclass
class SegmentResults:
    """The numbers for one system's outputs. The array of a metric or a check is [conditions, segments, ...]."""

    statistics: dict[str, NDArray[Any]] = field(default_factory=dict)  # by metric
    verdicts: dict[str, Verdicts] = field(default_factory=dict)  # by check
    # Sums for each condition: of `characters` in the sources, the `input_length`, `unknown` characters, the outputs
    # that say how many were unknown (`counted`), and the outputs that are `missing` because the system gave no answer.
    totals: dict[str, NDArray[np.int64]] = field(default_factory=dict)
    shifted: bool = False


def _is_small(values: NDArray[Any]) -> bool:
    return bool(((values >= 0) & (values < _SMALL) & (values == np.floor(values))).all())


def _compact(statistics: Floats) -> NDArray[Any]:
    return statistics.astype(np.uint16) if _is_small(statistics) else statistics


@cache
def _small_numbers() -> NDArray[np.object_]:
    """The text of each small number. The last entry, at index `_MISSING`, is the empty cell."""
    return np.array([*map(str, range(_SMALL)), ""], object)


def _cells(values: NDArray[Any]) -> NDArray[np.object_]:
    """The text of each value. In an array of integers, `_MISSING` is an empty cell."""
    if values.dtype.kind != "f" and values.max() < _SMALL:
        return _small_numbers()[values]
    if values.dtype.kind != "f":
        texts = ["" if value == _MISSING else str(value) for value in values.ravel().tolist()]
    else:
        texts = [str(int(value) if value.is_integer() else value) for value in values.ravel().tolist()]
    return np.array(texts, object).reshape(values.shape)


def _header(configuration: Configuration) -> str:
    columns = ["line", "tokens", "noised_tokens", "input_length", "unknown", *FLAGS]
    columns += [f"{metric.label}.{name}" for metric in configuration.metrics for name in metric.columns]
    columns += [f"check.{check.label}" for check in configuration.checks]
    text = io.StringIO()
    csv.writer(text, lineterminator="").writerow(columns)
    return text.getvalue()


def _counts(values: Iterable[int | None]) -> NDArray[np.int64]:
    return np.array([_MISSING if value is None else value for value in values], np.int64)


@dataclass(frozen=True)
class _ScoredBlock:
    """The arrays are [conditions, segments, ...]."""

    input_lengths: NDArray[np.int64]
    unknown: NDArray[np.int64]
    statistics: Mapping[str, NDArray[Any]]
    verdicts: Mapping[str, Verdicts]


def _table_rows(plan: Plan, block: Block, scored: _ScoredBlock, condition: int) -> Iterable[str]:
    segments = slice(block.segments.start, block.segments.stop)
    counts = [np.array(block.segments) + 1, plan.sources.tokens[segments], plan.sources.changed[condition, segments]]
    counts += [scored.input_lengths[condition], scored.unknown[condition]]
    counts += [scored.verdicts[flag][condition, :, 0] for flag in FLAGS]
    verdicts = np.stack([each[condition] for each in scored.verdicts.values()], axis=1)  # [segments, checks, 2]
    columns = [
        *(_cells(column.astype(np.int64))[:, None] for column in counts),
        *(_cells(statistics[condition]) for statistics in scored.statistics.values()),
        _cells(np.where(verdicts[..., 1], verdicts[..., 0], _MISSING)),
    ]
    return map(",".join, np.hstack(columns).tolist())


def _write_block(
    plan: Plan,
    system: str,
    block: Block,
    texts: Sequence[str],
    scored: _ScoredBlock,
    append: Callable[[Path, Iterable[str]], None],
) -> None:
    header = _header(plan.run.configuration)
    for number, condition in enumerate(plan.sources.conditions):
        append(plan.directory.output(system, condition), [texts[place] for place in block.places[number].tolist()])
        table = plan.directory.segments(system, condition)
        if block.segments.start == 0:
            append(table, [header])
        append(table, _table_rows(plan, block, scored, number))


def _place(whole: dict[str, NDArray[Any]], parts: Mapping[str, NDArray[Any]], block: Block, size: int) -> None:
    """Copies a block's arrays into those for all `size` segments, which are widened if the new values need it."""
    for label, part in parts.items():
        if label not in whole:
            whole[label] = np.zeros((len(part), size, *part.shape[2:]), part.dtype)
        whole[label] = whole[label].astype(np.result_type(whole[label], part), copy=False)
        whole[label][:, block.segments.start : block.segments.stop] = part


def score_system(plan: Plan, system: str, outputs: Outputs, progress: Progress) -> SegmentResults:
    size, results = len(plan.corpus.sources), SegmentResults()
    metrics = {label: metric.for_system(outputs.clean) for label, metric in plan.metrics.items()}
    with files.growing_files() as append:
        for block, translations in zip(plan.sources.blocks(), outputs.blocks(), strict=True):
            distinct, positions = distinct_outputs(block, translations, plan.corpus.sources)
            within = block.within(size, progress)
            statistics = {
                label: _compact(score_outputs(metric, distinct, f"Scoring {system} with {label}", within))[positions]
                for label, metric in metrics.items()
            }
            verdicts = {
                label: score_outputs(
                    check, distinct, f"Checking {system} with {label}", within if check.cache else no_progress
                )
                for label, check in plan.checks.items()
            }
            scored = _ScoredBlock(
                input_lengths=_counts(each.input_length for each in translations)[block.places],
                unknown=_counts(each.unknown for each in translations)[block.places],
                statistics=statistics,
                verdicts={label: each[positions] for label, each in with_any(verdicts).items()},
            )
            texts = [translation.text for translation in translations]
            _write_block(plan, system, block, texts, scored, append)
            _place(results.statistics, scored.statistics, block, size)
            _place(results.verdicts, scored.verdicts, block, size)
            sums = {
                "characters": _counts(map(len, block.lines))[block.places],
                "input_length": scored.input_lengths.clip(min=0),
                "unknown": scored.unknown.clip(min=0),
                "counted": scored.unknown != _MISSING,
                "missing": _counts(each.failed for each in translations)[block.places],
            }
            for name, values in sums.items():
                results.totals[name] = results.totals.get(name, 0) + values.sum(axis=1)
            results.shifted = results.shifted or looks_shifted(block, texts, plan.corpus)
    return results
