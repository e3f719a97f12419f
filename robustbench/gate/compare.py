"""The release gate. It runs the chosen tests, and corrects their p-values for the number of tests."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TypeVar

from robustbench.errors import InputError
from robustbench.formats.run_directory import MetricRecord, Run, RunDirectory
from robustbench.gate.failures import choose_checks, failing_checks, failure_rate_tests
from robustbench.gate.limits import limit_tests, parse_limit
from robustbench.gate.results import FAILURES, FailureRateTest, LimitTest, PairedTest, Verdict
from robustbench.gate.scores import planned_tests, score_tests
from robustbench.gate.selection import (
    GateRequest,
    choose_metrics,
    choose_systems,
    choose_tests,
    pair_systems,
    parse_thresholds,
)
from robustbench.reports.comparability import differences
from robustbench.reports.wording import counted, listed
from robustbench.stats.bootstrap import Bootstrap
from robustbench.stats.curves import Curves
from robustbench.stats.significance import holm, resamples_for

AnyPairedTest = TypeVar("AnyPairedTest", bound=PairedTest)


def _read_whole(directory: RunDirectory) -> Run:
    run = directory.read_finished()
    if run.failed:
        raise InputError(f"The run in {directory.path} lacks {', '.join(run.failed)}, which failed. Run it again.")
    return run


def _refuse_meaningless_consistency(run: Run, system: str) -> None:
    """A system that always gives the same output, for example, is perfectly consistent."""
    if system in run.unranked:
        raise InputError(
            f"{system} {run.unranked[system]}, so its consistency says nothing. Use a run with references."
        )


def _limits(directory: RunDirectory, run: Run, systems: Sequence[str], request: GateRequest) -> list[LimitTest]:
    limits = [parse_limit("min", text, run.configuration) for text in request.floors]
    limits += [parse_limit("max", text, run.configuration) for text in request.ceilings]
    if any(limit.record.consistency for limit in limits):
        for system in systems:
            _refuse_meaningless_consistency(run, system)
    return [test for system in systems for limit in limits for test in limit_tests(directory, limit, system)]


def _decided(tests: Sequence[AnyPairedTest], family: Sequence[PairedTest], alpha: float) -> list[AnyPairedTest]:
    """The tests with their outcomes, after Holm's correction over the whole family.

    A test that cannot be significant cannot raise a false alarm either, so it is not counted.
    """
    counted_tests = [test for test in family if test.can_be_significant(alpha)]
    corrected = dict(zip(counted_tests, holm([test.p_value for test in counted_tests]), strict=True))
    tests = [replace(test, p_holm=corrected.get(test, 1.0)) for test in tests]
    return [replace(test, regression=test.is_regression(alpha)) for test in tests]


def _failure_rates(
    directories: tuple[RunDirectory, RunDirectory],
    pairs: Sequence[tuple[str, str]],
    checks: Sequence[MetricRecord],
    thresholds: dict[str, float],
) -> list[FailureRateTest]:
    """A check that no output of either system fails needs no test."""
    if not checks:
        return []
    bootstrap, tests = Bootstrap(directories[1].read_run().configuration.dataset.segments), list[FailureRateTest]()
    for pair in pairs:
        failing = failing_checks(directories[0], pair[0]) | failing_checks(directories[1], pair[1])
        for check in checks:
            if check.label in failing:
                tests += failure_rate_tests(directories, pair, check, thresholds[check.label], bootstrap)
    return tests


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
    if doubtful := sum(test.worse_by > test.threshold and not test.regression for test in tests):
        notes.append(
            f"In {counted(doubtful, 'test')} the new system is worse by more than the threshold, "
            "but this set is too small to tell it from chance."
        )
    return notes


def check_limits(directory: RunDirectory, request: GateRequest) -> Verdict:
    """Tests one run against floors and ceilings alone."""
    if not (request.floors or request.ceilings):
        raise InputError("Give two run directories, OLD and NEW, or give one with limits such as --min chrf@clean=50.")
    if request.old_system or request.tests or request.metrics or request.checks or request.thresholds:
        raise InputError("--old-system, --test, --metric, --check and --threshold need two runs, OLD and NEW.")
    run = _read_whole(directory)
    limits = _limits(directory, run, choose_systems(run, request.new_system, "given"), request)
    return Verdict(None, run, request.alpha, [], [], limits, [])


def compare_runs(old_directory: RunDirectory, new_directory: RunDirectory, request: GateRequest) -> Verdict:
    alpha, kinds = request.alpha, choose_tests(request.tests)
    if not 0.001 <= alpha <= 0.5:
        raise InputError(f"--alpha {alpha:g} is out of range. Give a level from 0.001 to 0.5, such as 0.05.")
    if request.checks and FAILURES not in kinds:
        raise InputError("--check chooses failure rates to compare, so --test must include failures.")
    old, new = _read_whole(old_directory), _read_whole(new_directory)
    if found := differences(old.configuration, new.configuration):
        raise InputError(f"The runs cannot be compared. They differ in {'; in '.join(found)}.")
    pairs, metrics = pair_systems(old, new, request), choose_metrics(old, new, request.metrics)
    if old_directory.path.samefile(new_directory.path) and any(before == after for before, after in pairs):
        raise InputError("OLD and NEW are one run. To compare two of its systems, give --old-system and --new-system.")
    checks, notes = choose_checks(old, new, request.checks) if FAILURES in kinds else ([], [])
    check_labels = [check.label for check in new.configuration.checks]
    thresholds = parse_thresholds(request.thresholds, [metric.label for metric in metrics], check_labels)
    planned = len(pairs) * sum(len(planned_tests(new.configuration, metric, kinds)) for metric in metrics)
    if not planned and not checks:
        raise InputError(" ".join(["These runs have no score and no failure rate that the chosen tests need.", *notes]))
    if planned and all(metric.consistency for metric in metrics):
        for before, after in pairs:
            _refuse_meaningless_consistency(old, before)
            _refuse_meaningless_consistency(new, after)
        notes.append("Only consistency was measured, so a lower quality on clean text may go unnoticed.")
    limits = _limits(new_directory, new, [after for _, after in pairs], request)

    rates = _failure_rates((old_directory, new_directory), pairs, checks, thresholds)
    family_size = planned + sum(test.can_be_significant(alpha) for test in rates)
    bootstrap = Bootstrap(new.configuration.dataset.segments, resamples_for(family_size, alpha))
    scores: list[PairedTest] = []
    for pair in pairs if planned else []:
        for metric in metrics:
            before_curves = Curves.read(old_directory, pair[0], metric, bootstrap)
            after_curves = Curves.read(new_directory, pair[1], metric, bootstrap)
            scores += score_tests(pair, before_curves, after_curves, kinds, thresholds[metric.label])
    family = [*scores, *rates]
    scores, rates = _decided(scores, family, alpha), _decided(rates, family, alpha)
    notes = [*_method_notes(new, [*scores, *rates], checks, alpha), *notes]
    return Verdict(old, new, alpha, scores, rates, limits, notes)
