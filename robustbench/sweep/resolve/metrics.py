"""Finds and opens the metrics of a run, and describes its checks.

A metric compares an output with the references. A consistency metric compares it with the same system's clean output.
"""

import inspect
import logging
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, replace

from robustbench.checks.base import Check
from robustbench.checks.selection import label_of
from robustbench.config import registry
from robustbench.config.registry import is_dry_run
from robustbench.config.specs import Spec, check_labels, parse_specs
from robustbench.errors import InputError
from robustbench.formats.run_directory import ANY_CHECK, MetricRecord, slug
from robustbench.metrics.base import Metric, TestSet
from robustbench.metrics.function import ScoringFunction, open_metric
from robustbench.sweep.request import Function
from robustbench.systems.lookup import default_label

log = logging.getLogger(__name__)

DEFAULT_METRICS = "bleu,chrf"
# Reports lead with the first metric, and BLEU is 0 for a line of under four words, even against itself.
DEFAULT_WITHOUT_REFERENCES = "chrf,bleu"
CONSISTENCY = "consistency"
FUNCTION_METRIC = "py"  # the registry's name for a metric that is the user's own function


@dataclass(frozen=True)
class MetricChoice:
    """A metric that was asked for, and is not loaded yet."""

    spec: Spec
    consistency: bool = False
    function: ScoringFunction | None = None

    @property
    def label(self) -> str:
        """Even with the user's own label, a consistency score cannot be mistaken for one of quality."""
        name = default_label(self.spec) if self.spec.label is None else self.spec.label
        return f"{CONSISTENCY}:{name}" if self.consistency else name


@dataclass(frozen=True)
class PlannedMetric:
    choice: MetricChoice
    test_set: TestSet
    metric: Metric  # for consistency, the sources stand in for its references until there are outputs

    def for_system(self, clean_outputs: Sequence[str]) -> "PlannedMetric":
        """The metric that scores the system with these clean outputs."""
        if not self.choice.consistency:
            return self
        test_set = replace(self.test_set, references=[clean_outputs])
        return PlannedMetric(self.choice, test_set, open_metric(self.choice.spec, test_set, self.choice.function))

    def record(self) -> MetricRecord:
        metric, consistency, label = self.metric, self.choice.consistency, self.choice.label
        return MetricRecord(
            label=label,
            slug=slug(label),
            title=f"{metric.title} {CONSISTENCY}" if consistency else metric.title,
            signature=f"{metric.signature}|ref:clean output" if consistency else metric.signature,
            kind=self.choice.spec.name,
            columns=list(metric.columns),
            consistency=consistency,
            **asdict(metric.scale),
        )


def _choices(value: str | Function, has_references: bool) -> Iterator[MetricChoice]:
    if isinstance(value, Function):
        yield MetricChoice(Spec(FUNCTION_METRIC, label=value.label), function=value.function)
        return
    for spec in parse_specs(value):
        consistency = spec.name == CONSISTENCY
        if consistency:
            name, colon, argument = (spec.argument or "chrf").partition(":")
            spec = replace(spec, name=name, argument=argument if colon else None)
        # The class of a learned metric has no such attribute: only its checkpoint tells whether it needs references.
        needs_references = getattr(registry.load("metric", spec.name), "needs_references", False)
        yield MetricChoice(spec, consistency or (needs_references and not has_references))


def choose_metrics(values: Sequence[str | Function], has_references: bool) -> list[MetricChoice]:
    """It loads no model, so that a wrong name fails at once."""
    default = DEFAULT_METRICS if has_references else DEFAULT_WITHOUT_REFERENCES
    choices = [choice for value in values or [default] for choice in _choices(value, has_references)]
    check_labels("metric", [choice.label for choice in choices])
    if not has_references and any(choice.consistency for choice in choices):
        log.info(
            "There is no reference, so each noisy output is scored against the same system's clean output. "
            "This measures consistency, not quality."
        )
    return choices


def plan_metric(choice: MetricChoice, test_set: TestSet) -> PlannedMetric:
    given = replace(test_set, references=[test_set.sources]) if choice.consistency else test_set
    metric = open_metric(choice.spec, given, choice.function)
    if metric.needs_references and not given.references:
        raise InputError(
            f"The metric {choice.label} needs references, and this set has none. Give --ref, or use a reference-free "
            "metric such as comet:Unbabel/wmt22-cometkiwi-da."
        )
    is_stand_in = is_dry_run() and choice.spec.name == FUNCTION_METRIC
    if choice.consistency and not metric.needs_references and not is_stand_in:
        raise InputError(f"The metric {choice.spec} reads no reference, so it cannot measure consistency.")
    return PlannedMetric(choice, test_set, metric)


def _check_record(label: str, kind: str, title: str, signature: str, explanation: str) -> MetricRecord:
    return MetricRecord(
        label=label,
        slug=slug(label),
        title=title,
        signature=signature,
        higher_is_better=False,
        bounds=(0, 100),
        true_zero=True,
        decimals=1,
        kind=kind,
        columns=["failed", "checked"],
        consistency=False,
        explanation=explanation,
    )


def check_records(specs: Sequence[Spec], checks: Mapping[str, Check]) -> list[MetricRecord]:
    """A record for each of the opened checks, after one for failing any of them."""
    kinds = {label_of(spec): spec.name for spec in specs}
    records = [
        _check_record(ANY_CHECK, ANY_CHECK, "Any check", ",".join(checks), "The output fails at least one check.")
    ]
    for label, check in checks.items():
        summary = inspect.cleandoc(type(check).__doc__ or "").partition("\n\n")[0]
        records.append(_check_record(label, kinds[label], check.title, check.signature, " ".join(summary.split())))
    return records
