"""From the scored systems to the rows of a run's tables."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from statistics import stdev
from typing import Any

import numpy as np
from numpy.typing import NDArray

from robustbench.formats import run_tables
from robustbench.formats.run_directory import (
    CLEAN,
    OVERALL,
    REAL,
    TABLES,
    Condition,
    Configuration,
    MetricRecord,
    RunDirectory,
    with_bounds,
)
from robustbench.stats.bootstrap import Estimate
from robustbench.stats.comparisons import SystemSummary, compare_systems
from robustbench.stats.curves import Curves, Statistics, scorer
from robustbench.stats.rates import FailureRates
from robustbench.stats.significance import holm

Row = dict[str, Any]
_LENGTHS = ((0, 5), (6, 10), (11, 20), (21, 40), (41, math.inf))  # in tokens of the clean source


@dataclass(frozen=True)
class SystemResults:
    """What the tables need of one system."""

    curves: Mapping[str, Curves]  # by metric
    failure_rates: Mapping[str, FailureRates]  # by check
    diagnosis: Sequence[Row]  # one for each entry of the full grid
    lengths: Sequence[Row]


def _with_interval(name: str, estimate: Estimate) -> Row:
    return dict(zip(with_bounds(name), (estimate.value, *estimate.interval()), strict=True))


def recovered(system: Estimate, baseline: Estimate, clean_baseline: Estimate, higher_is_better: bool) -> Row:
    """The share of its baseline's loss that a system wins back (Karpukhin et al. 2019, Table 2).

    There is no share if the baseline lost nothing, and no interval if it lost nothing in some resample.
    """
    if higher_is_better:
        share = (system - baseline).over(clean_baseline - baseline)
    else:
        share = (baseline - system).over(baseline - clean_baseline)
    return {name: value for name, value in _with_interval("recovered", share).items() if not math.isnan(value)}


def _score_rows(own: Curves, other: Curves | None, is_baseline: bool) -> Iterator[Row]:
    """`other` is the system that the differences are from."""
    for noise, p in own.configuration.full_grid:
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


def _summary_rows(curves: Curves) -> Iterator[Row]:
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
    configuration: Configuration, metric: MetricRecord, statistics: Statistics, tokens: NDArray[np.int32]
) -> Iterator[Row]:
    """The scores of short, medium and long segments."""
    score = scorer(metric)
    for shortest, longest in _LENGTHS:
        chosen = (shortest <= tokens) & (tokens <= longest)
        if not chosen.any():
            continue
        scores: Mapping[Condition, float] = {
            condition: float(score(rows[chosen].sum(0, dtype=float))) for condition, rows in statistics.items()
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


def _check_score_rows(own: FailureRates, other: FailureRates | None) -> Iterator[Row]:
    for noise, p in own.configuration.full_grid:
        rate = own.at(noise, p)
        failed, checked = own.counts(noise, p)
        row: Row = {"noise": noise, "p": p, "metric": own.metric.label, "failed": failed, "checked": checked}
        if checked:
            row |= dict(zip(("score", "low", "high"), (rate.value, *rate.interval()), strict=True))
            row |= _with_interval("delta", rate - own.clean)
            if other is not None:
                row |= _with_interval("difference", rate - other.at(noise, p))
        yield row


def _check_summary_rows(rates: FailureRates) -> Iterator[Row]:
    for noise in rates.configuration.summarised:
        area = rates.area(noise)
        failed, checked = rates.counts(noise)
        yield (
            {"noise": noise, "metric": rates.metric.label, "clean": rates.clean.value}
            | _with_interval("area", area)
            | _with_interval("delta", area - rates.clean)
            | {"failed": failed, "checked": checked}
        )


def _check_test_rows(rates: Mapping[str, FailureRates], check: MetricRecord, segments: int) -> list[Row]:
    """Which of two systems fails more often. Only these tests form the family that Holm's method corrects for."""
    summaries = {system: SystemSummary.of(each) for system, each in rates.items()}
    tests = [
        test
        for test in compare_systems(summaries, check, segments)
        if test.test == "scores" and not math.isnan(test.difference)
    ]
    corrected = holm([test.p_value for test in tests])
    return [asdict(replace(test, p_holm=p)) for test, p in zip(tests, corrected, strict=True)]


def _system_rows(configuration: Configuration, results: Mapping[str, SystemResults]) -> Iterator[tuple[str, Row]]:
    """Each row that belongs to one system, with the name of its table."""
    edit_shares = {kind.label: {"edit_share": kind.share} for kind in configuration.real_kinds}
    for system in configuration.systems:
        own, versus = results[system.label], configuration.versus(system)
        other = None if versus is None else results[versus]
        key = {"dataset": configuration.dataset.name, "lang": configuration.lang, "system": system.label}
        key_with_versus = key | {"versus": versus}
        yield from (("diagnosis", key | row) for row in own.diagnosis if row["noise"] not in edit_shares)
        yield from (("lengths", key | row) for row in own.lengths)
        for metric, curves in own.curves.items():
            rows = _score_rows(curves, other.curves[metric] if other else None, system.baseline is not None)
            for diagnosis, row in zip(own.diagnosis, rows, strict=True):
                yield "scores", key_with_versus | diagnosis | row | edit_shares.get(row["noise"], {})
            yield from (("summary", key | row) for row in _summary_rows(curves))
        for check, rates in own.failure_rates.items():
            rows = _check_score_rows(rates, other.failure_rates[check] if other else None)
            yield from (("check_scores", key_with_versus | row) for row in rows)
            yield from (("check_summary", key | row) for row in _check_summary_rows(rates))


def write_tables(directory: RunDirectory, configuration: Configuration, results: Mapping[str, SystemResults]) -> None:
    tables: dict[str, list[Row]] = {name: [] for name in TABLES}
    for name, row in _system_rows(configuration, results):
        tables[name].append(row)
    segments = configuration.dataset.segments
    for metric in configuration.metrics:
        summaries = {system: SystemSummary.of(each.curves[metric.label]) for system, each in results.items()}
        tables["tests"] += map(asdict, compare_systems(summaries, metric, segments))
    for check in configuration.checks if len(results) > 1 else []:
        rates = {system: each.failure_rates[check.label] for system, each in results.items()}
        tables["check_tests"] += _check_test_rows(rates, check, segments)
    for name, rows in tables.items():
        run_tables.write_rows(directory.table(name), name, rows)
