"""Finds and opens the metrics of a run.

A metric compares an output with the references. A consistency metric compares it with the same system's clean output.
"""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, replace

from robustbench.config import registry
from robustbench.config.registry import is_dry_run
from robustbench.config.specs import Function, Spec, check_labels, parse_specs
from robustbench.errors import InputError
from robustbench.formats.files import digest
from robustbench.formats.run_directory import MetricRecord, slug
from robustbench.metrics.base import Output, TestSet, compute_statistics, reads_noisy_source
from robustbench.metrics.function import ScoringFunction, open_metric
from robustbench.stats.bootstrap import Floats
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


class MetricScorer:
    def __init__(self, choice: MetricChoice, test_set: TestSet, clean_outputs: Sequence[str] | None = None) -> None:
        """For consistency, the sources stand in for the references until there are clean outputs."""
        if choice.consistency:
            test_set = replace(test_set, references=[clean_outputs or test_set.sources])
        self._choice, self._test_set = choice, test_set
        self.metric = metric = open_metric(choice.spec, test_set, choice.function)
        if metric.needs_references and not test_set.references:
            raise InputError(
                f"The metric {choice.label} needs references, and this set has none. Give --ref, or use a "
                "reference-free metric such as comet:Unbabel/wmt22-cometkiwi-da."
            )
        is_stand_in = is_dry_run() and choice.spec.name == FUNCTION_METRIC
        if choice.consistency and not metric.needs_references and not is_stand_in:
            raise InputError(f"The metric {choice.spec} reads no reference, so it cannot measure consistency.")
        self.cache = ("scores", [choice.spec.name, metric.signature]) if metric.costly else None
        self.record = MetricRecord(
            label=choice.label,
            slug=slug(choice.label),
            title=f"{metric.title} {CONSISTENCY}" if choice.consistency else metric.title,
            signature=f"{metric.signature}|ref:clean output" if choice.consistency else metric.signature,
            kind=choice.spec.name,
            columns=list(metric.columns),
            consistency=choice.consistency,
            **asdict(metric.scale),
        )

    def for_system(self, clean_outputs: Sequence[str]) -> "MetricScorer":
        return MetricScorer(self._choice, self._test_set, clean_outputs) if self._choice.consistency else self

    def _inputs(self, outputs: Sequence[Output]) -> list[tuple[int, str, str]]:
        """What the metric reads of each output: its segment, its text, and perhaps its noisy source."""
        with_noisy = reads_noisy_source(self.metric)
        return [(each.segment, each.text, each.noisy_source if with_noisy else "") for each in outputs]

    def cache_keys(self, outputs: Sequence[Output]) -> list[str]:
        inputs, columns = self._inputs(outputs), [self._test_set.sources, *self._test_set.references]
        contexts = {
            (segment, noisy): digest([*(lines[segment] for lines in columns), *filter(None, [noisy])])[:32]
            for segment, noisy in {(segment, noisy) for segment, _, noisy in inputs}
        }
        return [f"{contexts[segment, noisy]} {text}" for segment, text, noisy in inputs]

    def statistics(self, outputs: Sequence[Output]) -> Floats:
        """Different noisy sources often give the same hypothesis, which is scored once."""
        distinct: dict[tuple[int, str, str], int] = {}
        places = [distinct.setdefault(each, len(distinct)) for each in self._inputs(outputs)]
        hypotheses = [(segment, text) for segment, text, _ in distinct]
        return compute_statistics(self.metric, hypotheses, [noisy for *_, noisy in distinct])[places]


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
