"""The two paired tests between systems: which scores higher under a noise, and which loses less to it."""

import itertools
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

import numpy as np

from robustbench.formats.run_directory import CLEAN, Comparison, Configuration, MetricRecord
from robustbench.stats.bootstrap import Estimate
from robustbench.stats.curves import Curves
from robustbench.stats.significance import holm, p_value


@dataclass(frozen=True)
class SystemSummary:
    """For each noise, a system's mean score over the levels (its area), and the delta and retention of that mean."""

    area: Mapping[str, Estimate]
    delta: Mapping[str, Estimate]
    retention: Mapping[str, Estimate]
    segments: Mapping[str, int]  # a check may apply to only a few segments

    @classmethod
    def of(cls, curves: Curves) -> "SystemSummary":
        areas = {noise: curves.area(noise) for noise in (CLEAN, *curves.configuration.summarised)}
        return cls(
            areas,
            {noise: area - curves.clean for noise, area in areas.items()},
            {noise: curves.retention(area) for noise, area in areas.items()},
            {noise: curves.segments(noise) for noise in areas},
        )


def count_tests(configuration: Configuration, systems: int) -> int:
    return systems * (systems - 1) // 2 * (1 + 2 * len(configuration.summarised))


def _differences(
    first: SystemSummary, second: SystemSummary, metric: MetricRecord
) -> Iterator[tuple[str, str, Estimate]]:
    """Losses are compared by retention where possible, because a weak system has fewer points to lose."""
    for noise in first.area:
        if noise != CLEAN or not metric.consistency:
            yield noise, "area", first.area[noise] - second.area[noise]
        # With consistency every system starts from the same score, so the two tests would be the same.
        if noise != CLEAN and not metric.consistency:
            shares = first.retention[noise] - second.retention[noise]
            if np.isfinite([shares.value, *shares.resampled]).all():
                yield noise, "retention", shares
            else:
                yield noise, "delta", first.delta[noise] - second.delta[noise]


def compare_systems(summaries: Mapping[str, SystemSummary], metric: MetricRecord, segments: int) -> list[Comparison]:
    """Tests every pair of systems under every noise. Holm's correction covers all these tests together."""
    found = []
    for system, versus in itertools.combinations(summaries, 2):
        for noise, quantity, difference in _differences(summaries[system], summaries[versus], metric):
            low, high = difference.interval()
            tested = min(segments, summaries[system].segments[noise], summaries[versus].segments[noise])
            found.append(
                Comparison(
                    metric=metric.label,
                    noise=noise,
                    test="scores" if quantity == "area" else "loses",
                    figure=quantity,
                    system=system,
                    versus=versus,
                    difference=difference.value,
                    low=low,
                    high=high,
                    p_value=p_value(difference, tested),
                    p_holm=1,
                )
            )
    return [replace(each, p_holm=p) for each, p in zip(found, holm([each.p_value for each in found]), strict=True)]
