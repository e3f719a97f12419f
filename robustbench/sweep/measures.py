"""The metrics of a run, against its references or, as consistency, against each system's own clean output."""

import logging
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace

from robustbench.config import registry
from robustbench.config.specs import Spec, build, check_labels, parse_specs
from robustbench.errors import InputError
from robustbench.formats.run_directory import MetricRecord, slug
from robustbench.metrics.base import Metric, TestSet

log = logging.getLogger(__name__)

DEFAULT_METRICS = "bleu,chrf"
# The first metric makes the headlines, and a line of under four words has a BLEU of 0 even against itself.
DEFAULT_WITHOUT_REFERENCES = "chrf,bleu"
CONSISTENCY = "consistency"


@dataclass(frozen=True)
class Choice:
    spec: Spec
    consistency: bool

    @property
    def label(self) -> str:
        """A label of the user's cannot hide that a figure is not one of quality."""
        name = str(self.spec) if self.spec.label is None else self.spec.label
        return f"{CONSISTENCY}:{name}" if self.consistency else name


@dataclass(frozen=True)
class Measure:
    choice: Choice
    test_set: TestSet
    metric: Metric  # for consistency, on stand-in references

    def against(self, clean_outputs: Sequence[str]) -> tuple[Metric, TestSet]:
        """What scores the system that has these clean outputs."""
        if not self.choice.consistency:
            return self.metric, self.test_set
        own = replace(self.test_set, references=[clean_outputs])
        return build(type(self.metric), self.choice.spec, own), own

    def record(self) -> MetricRecord:
        metric, consistency, label = self.metric, self.choice.consistency, self.choice.label
        return MetricRecord(
            label=label,
            slug=slug(label),
            title=f"{metric.title} {CONSISTENCY}" if consistency else metric.title,
            signature=metric.signature + "|ref:clean output" * consistency,
            kind=self.choice.spec.name,
            columns=list(metric.columns),
            consistency=consistency,
            **asdict(metric.scale),
        )


def choose_metrics(values: Sequence[str], has_references: bool) -> list[Choice]:
    """It loads no model, so that a wrong name fails at once."""
    choices, default = [], DEFAULT_METRICS if has_references else DEFAULT_WITHOUT_REFERENCES
    for spec in (spec for value in values or [default] for spec in parse_specs(value)):
        consistency = spec.name == CONSISTENCY
        if consistency:
            name, colon, argument = (spec.argument or "chrf").partition(":")
            spec = replace(spec, name=name, argument=argument if colon else None)
        # A learned metric knows only from its checkpoint whether it needs references.
        needs_references = getattr(registry.load("metric", spec.name), "needs_references", False)
        choices.append(Choice(spec, consistency or (needs_references and not has_references)))
    check_labels("metric", [choice.label for choice in choices])
    if not has_references and any(choice.consistency for choice in choices):
        log.info(
            "With no reference, a noisy output is scored against the same system's clean output. "
            "That is consistency, not quality."
        )
    return choices


def open_measure(choice: Choice, test_set: TestSet) -> Measure:
    given = replace(test_set, references=[test_set.sources]) if choice.consistency else test_set
    metric = build(registry.load("metric", choice.spec.name), choice.spec, given)
    if metric.needs_references and not given.references:
        raise InputError(
            f"The metric {choice.label} needs references, and this set has none. Give --ref, or a reference-free "
            "metric such as comet:Unbabel/wmt22-cometkiwi-da."
        )
    if choice.consistency and not metric.needs_references:
        raise InputError(f"The metric {choice.spec} reads no reference, so it cannot measure consistency.")
    return Measure(choice, test_set, metric)
