"""What the gate finds. The fields of these records are the keys of compare.json."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from robustbench.formats.run_directory import MetricRecord, Run
from robustbench.stats.significance import least_p_value

SCORES, FAILURES, LOSS = "scores", "failures", "loss"  # the kinds of test that --test chooses from


@dataclass(frozen=True)
class PairedTest:
    """The new system against the old one, in one metric, on clean text or under one noise."""

    old_system: str
    new_system: str
    metric: str
    noise: str
    old_score: float
    new_score: float
    worse_by: float  # in the metric's points. It is negative if the new system is better
    low: float
    high: float
    threshold: float
    p_value: float
    test: str
    p_holm: float = 1.0
    regression: bool = False
    segments_needed: int | None = None  # if the test set is too small to decide this test

    def is_regression(self, alpha: float) -> bool:
        return self.worse_by > self.threshold and self.p_holm <= alpha

    def can_be_significant(self, alpha: float) -> bool:
        return True


@dataclass(frozen=True, kw_only=True)
class FailureRateTest(PairedTest):
    """Here `metric` is the label of a check, and the scores are its failure rates in per cent."""

    segments: int  # to which the check applies
    worse_segments: int  # on which the new system fails more often than the old one
    better_segments: int
    broken: bool  # whether there are so many new failures that no significance test is needed

    def is_regression(self, alpha: float) -> bool:
        return self.worse_by > self.threshold and (self.p_holm <= alpha or self.broken)

    def can_be_significant(self, alpha: float) -> bool:
        return least_p_value(self.worse_segments + self.better_segments) <= alpha


@dataclass(frozen=True)
class LimitTest:
    """A score or a failure rate against a floor or a ceiling."""

    system: str
    metric: str  # the label of a metric or of a check
    noise: str
    p: float | None  # None for the mean over the noise levels
    kind: str  # min or max
    limit: float
    value: float
    regression: bool


@dataclass(frozen=True)
class Verdict:
    old: Run | None  # None if only limits were tested
    new: Run
    alpha: float
    paired: Sequence[PairedTest]
    limits: Sequence[LimitTest]
    notes: Sequence[str]
    undecided: Sequence[str]  # the reasons why the release cannot pass, even if no test finds a regression

    @property
    def scores(self) -> list[PairedTest]:
        return [test for test in self.paired if not isinstance(test, FailureRateTest)]

    @property
    def failure_rates(self) -> list[FailureRateTest]:
        return [test for test in self.paired if isinstance(test, FailureRateTest)]

    @property
    def tests(self) -> list[PairedTest | LimitTest]:
        return [*self.scores, *self.failure_rates, *self.limits]

    @property
    def failed(self) -> bool:
        return any(test.regression for test in self.tests)

    @property
    def passed(self) -> bool:
        return not self.failed and not self.undecided

    @property
    def records(self) -> Mapping[str, MetricRecord]:
        """The new run's checks and metrics, by label."""
        return {each.label: each for each in [*self.new.configuration.checks, *self.new.configuration.metrics]}
