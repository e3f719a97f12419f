"""Tests whether the new system scores worse, fails a check more often, or loses more to noise than the old one."""

import math
from collections.abc import Collection, Iterator, Sequence

from robustbench.errors import unknown
from robustbench.formats.run_directory import ANY_CHECK, CLEAN, Configuration, MetricRecord, Run, RunDirectory
from robustbench.formats.wording import listed
from robustbench.gate.results import FAILURES, LOSS, SCORES, FailureRateTest, PairedTest
from robustbench.gate.selection import tested_noises
from robustbench.stats.curves import Curves, paired_test

# A test set may have too few numbers or placeholders for any difference to be significant. A check counts as broken
# all the same if the new system is worse on at least this many segments and this share of them, and better on none.
BROKEN_SEGMENTS, BROKEN_SHARE = 3, 0.5


def planned_tests(configuration: Configuration, metric: MetricRecord, kinds: Collection[str]) -> list[tuple[str, str]]:
    """The kind and the noise of each test in this metric. The test of the loss comes with that of the clean score."""
    if metric.is_check:
        return [(FAILURES, noise) for noise in (CLEAN, *tested_noises(configuration))]
    chosen = [kind for kind in (SCORES, LOSS) if kind in kinds]
    tests = [(kind, noise) for kind in chosen for noise in tested_noises(configuration)]
    if chosen and not metric.consistency:  # consistency on clean text is perfect by definition
        tests.insert(0, (SCORES, CLEAN))
    return tests


def paired_tests(
    systems: tuple[str, str], old: Curves, new: Curves, kinds: Collection[str], threshold: float
) -> Iterator[PairedTest]:
    metric = new.metric
    for kind, noise in planned_tests(new.configuration, metric, kinds):
        before, after = old.area(noise), new.area(noise)
        subject = (*systems, metric.label, noise, before.value, after.value)
        if kind == LOSS:
            before, after = before - old.clean, after - new.clean
        worse = before - after if metric.higher_is_better else after - before
        test = (*subject, worse.value, *worse.interval(), threshold, paired_test(old, new, noise, worse), kind)
        if not metric.is_check:
            yield PairedTest(*test)
        elif not math.isnan(worse.value):  # or else the check applies to none of these outputs
            (more, fewer), segments = new.worse_and_better(old, noise), new.segments(noise)
            broken = noise == CLEAN and not fewer and more >= max(BROKEN_SEGMENTS, BROKEN_SHARE * segments)
            yield FailureRateTest(*test, segments=segments, worse_segments=more, better_segments=fewer, broken=broken)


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
