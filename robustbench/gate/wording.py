"""The gate's verdict as sentences and tables."""

from collections.abc import Iterator, Sequence
from functools import partial

from robustbench.formats.run_directory import MetricRecord
from robustbench.formats.wording import condition_name, counted, interval, metric_name, number, p_text
from robustbench.gate.results import LOSS, FailureRateTest, LimitTest, PairedTest, Verdict
from robustbench.reports.tables import Cell, Table, texts

_MOST_SENTENCES = 10  # in the summary. The tables have all the tests


def _value(verdict: Verdict, label: str, value: float, sign: str = "") -> str:
    """A score has one more decimal than in reports, since a small difference can decide."""
    record = verdict.records[label]
    if record in verdict.new.configuration.checks:
        return number(value, record, sign) + ("" if sign else "%")
    return number(value, record.model_copy(update={"decimals": record.decimals + 1}), sign)


def _quantity(verdict: Verdict, label: str) -> str:
    record: MetricRecord = verdict.records[label]
    return (
        f"the failure rate of the check {label}" if record in verdict.new.configuration.checks else metric_name(record)
    )


def describe(verdict: Verdict, test: PairedTest | LimitTest) -> str:
    """One sentence with the test's numbers."""
    show, quantity = partial(_value, verdict, test.metric), _quantity(verdict, test.metric)
    if isinstance(test, LimitTest):
        bound = "at least" if test.kind == "min" else "at most"
        subject = f"{test.system}, {condition_name(test.noise, test.p)}"
        return f"{subject}: {quantity} is {show(test.value)}, and it must be {bound} {show(test.limit)}."
    subject = f"{test.new_system}, {test.noise}"
    if test.test == LOSS:
        return f"{subject}: the loss of {quantity} from clean text changed by {show(test.worse_by, '+')}."
    return f"{subject}: {quantity} went from {show(test.old_score)} to {show(test.new_score)}."


def summary(verdict: Verdict) -> list[str]:
    """The headline, and then a sentence for each regression and for each reason why the gate cannot decide."""
    total = counted(len(verdict.tests), "test")
    regressions = [describe(verdict, test) for test in verdict.tests if test.regression]
    if verdict.passed:
        return [f"No regression in {total}."]
    if not regressions:
        return ["The gate cannot tell whether this release is good enough, so it does not pass.", *verdict.undecided]
    lines = [f"Regression in {len(regressions)} of {total}.", *regressions[:_MOST_SENTENCES]]
    if len(regressions) > _MOST_SENTENCES:
        lines.append(f"The tables show {len(regressions) - _MOST_SENTENCES} more.")
    return [*lines, *verdict.undecided]


def _outcome(test: PairedTest, alpha: float) -> str:
    if test.regression:
        return "REGRESSION"
    if test.segments_needed:
        return "CANNOT TELL"
    if test.p_holm > alpha:
        return "may be chance" if test.worse_by else "same"
    if test.worse_by > 0:
        return "within the threshold" if test.worse_by <= test.threshold else "may be chance"
    return "loses less" if test.test == LOSS else "better"


def _cells(verdict: Verdict, test: PairedTest) -> list[Cell]:
    show = partial(_value, verdict, test.metric)
    return [
        *texts(test.noise, show(test.old_score), show(test.new_score)),
        (show(test.worse_by, "+"), interval(test.low, test.high, partial(show, sign="+"))),
        *texts(p_text(test.p_holm), _outcome(test, verdict.alpha)),
    ]


def _score_table(verdict: Verdict, tests: Sequence[PairedTest]) -> Table:
    first = tests[0]
    name, note = metric_name(verdict.records[first.metric]), ""
    if first.test == LOSS:
        name = f"The loss of {name}"
        note = (
            "The loss is the clean score minus the noisy score. It therefore grows when only the clean score improves."
        )
    caption = f"{name} of {first.new_system} (new) against {first.old_system} (old); threshold {first.threshold:g}"
    header = ["noise", "old", "new", "loses more by" if first.test == LOSS else "worse by", "p-value", "outcome"]
    return Table(caption, header, [_cells(verdict, test) for test in tests], note=note)


def _failure_table(verdict: Verdict, tests: Sequence[FailureRateTest]) -> Table:
    rows = [
        [
            *texts(test.metric),
            *cells[:4],
            (f"{test.worse_segments} / {test.better_segments}", f"of {test.segments}"),
            *cells[4:],
        ]
        for test in tests
        for cells in [_cells(verdict, test)]
    ]
    return Table(
        f"Failure rates of {tests[0].new_system} (new) against {tests[0].old_system} (old), where they differ",
        ["check", "noise", "old", "new", "worse by", "segments worse / better", "p-value", "outcome"],
        rows,
        note="A failure rate is the share of failures among the outputs that the check applies to.",
    )


def _limit_table(verdict: Verdict) -> Table:
    rows = [
        texts(
            test.system,
            test.metric,
            condition_name(test.noise, test.p),
            _value(verdict, test.metric, test.value),
            f"{'at least' if test.kind == 'min' else 'at most'} {_value(verdict, test.metric, test.limit)}",
            "REGRESSION" if test.regression else "met",
        )
        for test in verdict.limits
    ]
    return Table("Floors and ceilings", ["system", "metric or check", "noise", "value", "limit", "outcome"], rows)


def tables(verdict: Verdict) -> Iterator[Table]:
    by_metric: dict[tuple[str, str, str], list[PairedTest]] = {}
    for test in verdict.scores:
        by_metric.setdefault((test.new_system, test.metric, test.test), []).append(test)
    yield from (_score_table(verdict, tests) for tests in by_metric.values())
    by_system: dict[str, list[FailureRateTest]] = {}
    for rate in verdict.failure_rates:
        if rate.worse_segments or rate.better_segments:
            by_system.setdefault(rate.new_system, []).append(rate)
    yield from (_failure_table(verdict, tests) for tests in by_system.values())
    if verdict.limits:
        yield _limit_table(verdict)
