"""The release gate. It runs the chosen tests, and corrects their p-values for the number of tests."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from robustbench.errors import InputError
from robustbench.formats.run_directory import MetricRecord, Run, RunDirectory
from robustbench.formats.wording import counted, listed
from robustbench.gate import evidence
from robustbench.gate.baseline import write_baseline
from robustbench.gate.limits import limit_tests, parse_limit
from robustbench.gate.results import FAILURES, LimitTest, PairedTest, Verdict
from robustbench.gate.scores import changed_checks, choose_checks, failing_checks, paired_tests, planned_tests
from robustbench.gate.selection import (
    GateRequest,
    choose_metrics,
    choose_systems,
    choose_tests,
    pair_systems,
    parse_thresholds,
)
from robustbench.stats.bootstrap import Bootstrap
from robustbench.stats.curves import Curves
from robustbench.stats.significance import holm, least_p_value, resamples_for


def _limits(directory: RunDirectory, run: Run, systems: Sequence[str], request: GateRequest) -> list[LimitTest]:
    limits = [parse_limit("min", text, run.configuration) for text in request.floors]
    limits += [parse_limit("max", text, run.configuration) for text in request.ceilings]
    return [test for system in systems for limit in limits for test in limit_tests(directory, limit, system)]


def _decided(tests: Sequence[PairedTest], alpha: float, segments: int) -> list[PairedTest]:
    """The tests with their outcomes, after Holm's correction over all of them.

    A test that cannot be significant cannot raise a false alarm either, so it is not counted.
    """
    counted_tests = [test for test in tests if test.can_be_significant(alpha)]
    corrected = dict(zip(counted_tests, holm([test.p_value for test in counted_tests]), strict=True))
    strictest = alpha / max(1, len(counted_tests))
    nothing_can_fail = least_p_value(segments) > strictest
    decided = []
    for test in (replace(test, p_holm=corrected.get(test, 1.0)) for test in tests):
        regression = test.is_regression(alpha)
        # Without a threshold, half of all equally good releases are a little worse by chance, and those may pass.
        undecided = not regression and test.worse_by > test.threshold and (test.threshold > 0 or nothing_can_fail)
        needed = evidence.segments_needed(test, segments, strictest) if undecided else None
        decided.append(replace(test, regression=regression, segments_needed=needed))
    return decided


def _too_few_segments(tests: Sequence[PairedTest], segments: int) -> list[str]:
    needed = [test.segments_needed for test in tests if test.segments_needed]
    if not needed:
        return []
    return [
        f"In {counted(len(needed), 'test')} the new system is worse by more than the threshold, but a test set of "
        f"{counted(segments, 'segment')} cannot tell that from chance. "
        f"If the difference is real, about {min(needed):,} such segments would show it."
    ]


def _run_tests(
    directories: tuple[RunDirectory, RunDirectory],
    pairs: Sequence[tuple[str, str]],
    metrics: Sequence[MetricRecord],
    thresholds: Mapping[str, float],
    request: GateRequest,
) -> list[PairedTest]:
    """`metrics` includes the checks. A check that no output of either system fails needs no test."""
    configuration, kinds = directories[1].read_run().configuration, choose_tests(request.tests)
    failing = {pair: set().union(*map(failing_checks, directories, pair)) for pair in pairs}
    subjects = [(pair, each) for pair in pairs for each in metrics if not each.is_check or each.label in failing[pair]]
    count = sum(len(planned_tests(configuration, metric, kinds)) for _, metric in subjects)
    bootstrap = Bootstrap(configuration.dataset.segments, resamples_for(count, request.alpha))
    tests: list[PairedTest] = []
    for pair, metric in subjects:
        old, new = (
            Curves.estimate(configuration, metric, directory.read_statistics(system, metric), bootstrap)
            for directory, system in zip(directories, pair, strict=True)
        )
        tests += paired_tests(pair, old, new, kinds, thresholds[metric.label])
    return _decided(tests, request.alpha, configuration.dataset.segments)


def _method_notes(run: Run, tests: Sequence[PairedTest], checks: Sequence[MetricRecord], alpha: float) -> list[str]:
    configuration = run.configuration
    notes = [
        f"The test set has {counted(configuration.dataset.segments, 'segment')}. A value under noise is the mean over "
        f"the noise levels. Tests are paired by segment, with Holm's correction, at a significance level of {alpha:g}."
    ]
    notes += [f"{noise.label} changes too few tokens to be tested." for noise in configuration.noises if noise.inert]
    tested = {test.metric for test in tests if test.test == FAILURES}
    if never_failed := [check.label for check in checks if check.label not in tested]:
        notes.append(f"No output of either system fails these checks: {listed(never_failed)}.")
    passed = [test for test in tests if not test.regression and not test.segments_needed]
    if doubtful := sum(test.worse_by > test.threshold for test in passed):
        notes.append(
            f"In {counted(doubtful, 'test')} with no threshold the new system is worse, but that may be chance."
        )
    return notes


def check_limits(directory: RunDirectory, request: GateRequest) -> Verdict:
    """Tests one run against floors and ceilings alone."""
    if not (request.floors or request.ceilings):
        raise InputError("Give two run directories, OLD and NEW, or give one with limits such as --min chrf@clean=50.")
    if request.old_system or request.tests or request.metrics or request.checks or request.thresholds:
        raise InputError("--old-system, --test, --metric, --check and --threshold need two runs, OLD and NEW.")
    run = evidence.read_whole(directory)
    systems = choose_systems(run, request.new_system, "given")
    limits = _limits(directory, run, systems, request)
    return Verdict(None, run, request.alpha, [], limits, [], evidence.unusable(directory, run, systems))


def save_baseline(directory: RunDirectory, folder: Path) -> None:
    run = evidence.read_whole(directory)
    evidence.check_baseline(directory, run, [system.label for system in run.configuration.systems])
    write_baseline(directory, run, folder)


def compare_runs(old_directory: RunDirectory, new_directory: RunDirectory, request: GateRequest) -> Verdict:
    alpha, kinds = request.alpha, choose_tests(request.tests)
    if not 0.001 <= alpha <= 0.5:
        raise InputError(f"--alpha {alpha:g} is out of range. Give a level from 0.001 to 0.5, such as 0.05.")
    if request.checks and FAILURES not in kinds:
        raise InputError("--check chooses failure rates to compare, so --test must include failures.")
    old, new = evidence.read_whole(old_directory), evidence.read_whole(new_directory)
    evidence.check_same_input((old_directory, new_directory), old, new)
    pairs, metrics = pair_systems(old, new, request), choose_metrics(old, new, request.metrics)
    if old_directory.path.samefile(new_directory.path) and any(before == after for before, after in pairs):
        raise InputError("OLD and NEW are one run. To compare two of its systems, give --old-system and --new-system.")
    evidence.check_baseline(old_directory, old, [before for before, _ in pairs])
    new_systems, segments = [after for _, after in pairs], new.configuration.dataset.segments
    checks, notes = choose_checks(old, new, request.checks) if FAILURES in kinds else ([], [])
    check_labels = [check.label for check in new.configuration.checks]
    thresholds = parse_thresholds(request.thresholds, [metric.label for metric in metrics], check_labels)
    planned = len(pairs) * sum(len(planned_tests(new.configuration, metric, kinds)) for metric in metrics)
    if not planned and not checks:
        raise InputError(" ".join(["These runs have no score and no failure rate that the chosen tests need.", *notes]))
    if planned and all(metric.consistency for metric in metrics):
        notes.append("Only consistency was measured, so a lower quality on clean text may go unnoticed.")
    limits = _limits(new_directory, new, new_systems, request)

    tests = _run_tests(
        (old_directory, new_directory), pairs, [*(metrics if planned else []), *checks], thresholds, request
    )
    notes = [*_method_notes(new, tests, checks, alpha), *notes]
    notes += [note for pair in pairs for note in evidence.hardware_notes(old, new, pair)]
    undecided = [*evidence.unusable(new_directory, new, new_systems), *_too_few_segments(tests, segments)]
    if FAILURES in kinds and not request.checks:
        undecided += changed_checks(old, new, new_directory, new_systems)
    return Verdict(old, new, alpha, tests, limits, notes, undecided)
