"""Tests whether the new system's outputs fail a check more often than the old system's."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from robustbench.errors import unknown
from robustbench.formats.run_directory import ANY_CHECK, CLEAN, MetricRecord, Run, RunDirectory
from robustbench.gate.results import FAILURES, FailureRateTest
from robustbench.gate.selection import tested_noises
from robustbench.reports.wording import listed
from robustbench.stats.arrays import Floats
from robustbench.stats.bootstrap import Bootstrap
from robustbench.stats.curves import Statistics
from robustbench.stats.rates import FailureRates
from robustbench.stats.signs import sign_test

# A test set may have too few numbers or placeholders for any difference to be significant. A check counts as broken
# all the same if the new system is worse on at least this many segments and this share of them, and better on none.
BROKEN_SEGMENTS, BROKEN_SHARE = 3, 0.5


def _checks(run: Run) -> dict[str, MetricRecord]:
    return {check.label: check for check in run.configuration.checks if check.label != ANY_CHECK}


def choose_checks(old: Run, new: Run, wanted: Sequence[str]) -> tuple[list[MetricRecord], list[str]]:
    """The checks that both runs made in the same way, and notes on those that cannot be compared."""
    before, after = _checks(old), _checks(new)
    shared = [label for label in after if label in before and before[label].signature == after[label].signature]
    for label in wanted:
        if label not in shared:
            raise unknown("check that both runs have:", label, shared)
    notes = []
    if not before or not after:
        side = "The new run was" if before else "The old run was" if after else "Both runs were"
        notes.append(f"{side} stored without checks, so failure rates are not compared. Run it again to add them.")
    elif not wanted and (others := [label for label in before | after if label not in shared]):
        notes.append(
            f"These checks are not compared, because one run lacks them or has other settings: {listed(others)}."
        )
    return [after[label] for label in shared if not wanted or label in wanted], notes


def failing_checks(directory: RunDirectory, system: str) -> set[str]:
    """The labels of the checks that at least one of the system's outputs fails."""
    rows = directory.read_table("check_scores")
    return set(rows[(rows.system == system) & (rows.failed > 0)].metric)


def changed_checks(old: Run, new: Run, directory: RunDirectory, systems: Sequence[str]) -> list[str]:
    """A sentence on the checks that new outputs fail, and that the baseline made in another way."""
    before, after = _checks(old), _checks(new)
    failing = {label for system in systems for label in failing_checks(directory, system)}
    changed = [label for label in before if label in failing and before[label].signature != after[label].signature]
    if not changed:
        return []
    return [
        f"New outputs fail checks that have changed since the old run, so their rates cannot be compared: "
        f"{listed(changed)}. Run the old system again, or choose other checks with --check."
    ]


def _read(directory: RunDirectory, system: str, check: MetricRecord) -> Statistics:
    configuration = directory.read_run().configuration
    return {
        condition: directory.read_check(system, condition, check.label, configuration.dataset.segments)
        for level in configuration.grid
        for condition in configuration.conditions(*level)
    }


def _by_segment(statistics: Statistics, noise: str) -> Floats:
    """[segments, 2]: how many of a segment's outputs failed and were checked, over the noise's levels and seeds."""
    return np.sum([rows for condition, rows in statistics.items() if condition.noise == noise], axis=0)


def failure_rate_tests(
    directories: tuple[RunDirectory, RunDirectory],
    systems: tuple[str, str],
    check: MetricRecord,
    threshold: float,
    bootstrap: Bootstrap,
) -> Iterator[FailureRateTest]:
    """One test on clean text and one under each noise. A segment counts once, however many outputs it has."""
    configuration = directories[1].read_run().configuration
    statistics = [_read(directory, system, check) for directory, system in zip(directories, systems, strict=True)]
    old, new = (FailureRates.estimate(configuration, check, each, bootstrap) for each in statistics)
    for noise in [CLEAN, *tested_noises(configuration)]:
        rise = new.area(noise) - old.area(noise)
        if math.isnan(rise.value):  # the check applies to none of these outputs
            continue
        before, after = (_by_segment(each, noise) for each in statistics)
        worse, better = int((after[:, 0] > before[:, 0]).sum()), int((after[:, 0] < before[:, 0]).sum())
        segments = int((after[:, 1] > 0).sum())
        yield FailureRateTest(
            *systems,
            check.label,
            noise,
            old.area(noise).value,
            new.area(noise).value,
            rise.value,
            *rise.interval(),
            threshold,
            sign_test(worse, better),
            FAILURES,
            segments=segments,
            worse_segments=worse,
            better_segments=better,
            broken=noise == CLEAN and not better and worse >= max(BROKEN_SEGMENTS, BROKEN_SHARE * segments),
        )
