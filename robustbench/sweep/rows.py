"""From curves to the rows of a run's tables."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from statistics import stdev
from typing import Any

import numpy as np

from robustbench.formats import run_tables
from robustbench.formats.run_directory import (
    CLEAN,
    OVERALL,
    REAL,
    Condition,
    Configuration,
    MetricRecord,
    RunDirectory,
    with_bounds,
)
from robustbench.stats.bootstrap import Estimate
from robustbench.stats.curves import Curves, Statistics, scorer

Row = dict[str, Any]
_LENGTHS = ((0, 5), (6, 10), (11, 20), (21, 40), (41, math.inf))  # in tokens of the clean source


def write_rows(directory: RunDirectory, table: str, rows: Iterable[Row]) -> None:
    run_tables.write_rows(directory.table(table), table, list(rows))


def _with_interval(name: str, estimate: Estimate) -> Row:
    return dict(zip(with_bounds(name), (estimate.value, *estimate.interval()), strict=True))


def recovered(system: Estimate, baseline: Estimate, clean_baseline: Estimate, higher_is_better: bool) -> Row:
    """The share of its baseline's loss that a system wins back (Karpukhin et al. 2019, Table 2).

    There is none if the baseline lost nothing, and no interval if it lost nothing in some resample.
    """
    if higher_is_better:
        share = (system - baseline).over(clean_baseline - baseline)
    else:
        share = (baseline - system).over(baseline - clean_baseline)
    return {name: value for name, value in _with_interval("recovered", share).items() if not math.isnan(value)}


def score_rows(own: Curves, other: Curves | None, is_baseline: bool) -> Iterator[Row]:
    """`other` is the system that the differences are from."""
    for noise, p in own.configuration.grid:
        score = own.at(noise, p)
        row: Row = {"noise": noise, "p": p, "metric": own.metric.label}
        row |= dict(zip(("score", "low", "high"), (score.value, *score.interval()), strict=True))
        row |= _with_interval("delta", score - own.clean) | _with_interval("retention", own.retention(score))
        if len(seeds := [each.value for each in own.seeds(noise, p)]) > 1:
            row |= {"seed_min": min(seeds), "seed_max": max(seeds), "seed_sd": stdev(seeds)}
        if other is not None:
            row |= _with_interval("difference", score - other.at(noise, p))
            if is_baseline:
                row |= recovered(score, other.at(noise, p), other.clean, own.metric.higher_is_better)
        yield row


def summary_rows(curves: Curves) -> Iterator[Row]:
    for noise in curves.configuration.summarised:
        area = curves.area(noise)
        yield (
            {"noise": noise, "metric": curves.metric.label, "clean": curves.clean.value}
            | _with_interval("area", area)
            | _with_interval("delta", area - curves.clean)
            | _with_interval("retention", curves.retention(area))
            | ({} if noise == REAL else _with_interval("half_p", curves.half_point(noise)))
        )


def length_rows(
    configuration: Configuration, metric: MetricRecord, statistics: Statistics, tokens: Sequence[int]
) -> Iterator[Row]:
    score, lengths = scorer(metric), np.array(tokens)
    for shortest, longest in _LENGTHS:
        chosen = (shortest <= lengths) & (lengths <= longest)
        if not chosen.any():
            continue
        scores: Mapping[Condition, float] = {
            condition: float(score(rows[chosen].sum(0))) for condition, rows in statistics.items()
        }
        for noise in configuration.summarised or [CLEAN]:
            names = [each.label for each in configuration.effective] if noise == OVERALL else [noise]
            yield {
                "noise": noise,
                "metric": metric.label,
                "shortest": shortest,
                "longest": longest,
                "segments": int(chosen.sum()),
                "clean": scores[Condition()],
                "area": float(np.mean([value for condition, value in scores.items() if condition.noise in names])),
            }
