"""A user's Python function as a metric. The corpus score is the mean of the segment scores."""

import inspect
import sys
import traceback
from collections.abc import Callable, Sequence
from contextlib import redirect_stdout
from typing import Annotated, Any

from pydantic import Field

from robustbench.config import registry
from robustbench.config.registry import import_object
from robustbench.config.specs import Spec, build
from robustbench.errors import InputError, RobustbenchError
from robustbench.metrics.base import Hypotheses, Metric, ScoreScale, TestSet, mean_score, present_references
from robustbench.stats.bootstrap import Floats

ScoringFunction = Callable[..., Any]

# A parameter's name says which text it gets. One with any other name gets the hypothesis, or else the reference.
_SINGULAR = {"hypothesis": "hypothesis", "hyp": "hypothesis", "reference": "reference", "ref": "reference"}
_SINGULAR |= {"source": "source", "src": "source", "noisy_source": "noisy_source"}
_PLURAL = {"hypotheses": "hypothesis", "hyps": "hypothesis"}
_PLURAL |= {f"{name}s": text for name, text in _SINGULAR.items() if text != "hypothesis"}
_FORM = (
    "A metric function takes a hypothesis and any of reference, source and noisy_source, and returns a number, "
    "as in: def score(hypothesis, reference)."
)


def _texts_for(function: ScoringFunction, name: str) -> tuple[dict[inspect.Parameter, str], bool]:
    """The text that each parameter gets, and whether the function takes lists of texts."""
    try:
        parameters = inspect.signature(function).parameters.values()
    except (TypeError, ValueError):
        raise InputError(f"The parameters of the metric {name} cannot be read. {_FORM}") from None
    known = _SINGULAR | _PLURAL
    wanted = [
        each
        for each in parameters
        if each.name in known
        or (each.default is each.empty and each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD))
    ]
    unnamed = [text for text in ("hypothesis", "reference") if text not in {known.get(each.name) for each in wanted}]
    texts = {}
    for each in wanted:
        if each.name not in known and not unnamed:
            raise InputError(f"The metric {name} has a parameter '{each.name}' that gets no text. {_FORM}")
        texts[each] = known.get(each.name) or unnamed.pop(0)
    if "hypothesis" not in texts.values():
        raise InputError(f"The metric {name} has no parameter for the hypothesis. {_FORM}")
    plural = {each.name in _PLURAL for each in wanted if each.name in known}
    lists = any(each.name in _PLURAL and text == "hypothesis" for each, text in texts.items())
    if plural - {lists}:
        raise InputError(
            f"The metric {name} mixes singular and plural parameter names. Name them (hypothesis, reference) to score "
            "one segment at a time, or (hypotheses, references) to score lists."
        )
    return texts, lists


def _import(name: str) -> ScoringFunction:
    function = import_object(name)
    if not callable(function) or inspect.isclass(function):
        raise InputError(f"py:{name} is not a function. The form is py:MODULE:FUNCTION. {_FORM}")
    return function


class FunctionMetric:
    """Your own Python function that scores a segment, as py:MODULE:FUNCTION."""

    costly = False  # nothing tells when the user's code has changed, so its scores cannot be cached
    columns: Sequence[str] = ("score", "segments")

    def __init__(
        self,
        test_set: TestSet,
        function: str | ScoringFunction,
        *,
        higher_is_better: bool = True,
        true_zero: bool = True,
        decimals: Annotated[int, Field(ge=0, le=6)] = 3,
    ) -> None:
        self._test_set, self._imported = test_set, isinstance(function, str)
        self._function = _import(function) if isinstance(function, str) else function
        self.title = getattr(self._function, "__name__", type(self._function).__name__)
        self._texts, self._takes_lists = _texts_for(self._function, self.title)
        self.needs_references = "reference" in self._texts.values()
        self.needs_noisy_source = "noisy_source" in self._texts.values()
        self.scale = ScoreScale(higher_is_better, None, true_zero, decimals)
        references = len(test_set.references) if self.needs_references else 0
        self.signature = f"function:{function if isinstance(function, str) else self.title}|nrefs:{references}"

    def _call(self, value: Callable[[str], Any]) -> Any:
        positional = [value(text) for each, text in self._texts.items() if each.kind is each.POSITIONAL_ONLY]
        named = {each.name: value(text) for each, text in self._texts.items() if each.kind is not each.POSITIONAL_ONLY}
        if not self._imported:  # in the Python API, the caller gets the function's own exception
            return self._function(*positional, **named)
        try:
            with redirect_stdout(sys.stderr):  # what it prints is not part of the results
                return self._function(*positional, **named)
        except Exception as error:
            place = traceback.extract_tb(error.__traceback__)[-1]
            raise RobustbenchError(
                f"The metric {self.title} raised {error!r} in {place.filename}, line {place.lineno}."
            ) from error

    def _scores(self, samples: Sequence[dict[str, str]]) -> list[float]:
        if self._takes_lists:
            results = self._call(lambda text: [sample[text] for sample in samples])
        else:
            results = [self._call(sample.__getitem__) for sample in samples]
        try:
            return [result.__float__() for result, _ in zip(results, samples, strict=True)]
        except (AttributeError, TypeError, ValueError):
            raise RobustbenchError(
                f"The metric {self.title} must give one number for each hypothesis, but it gave {results!r:.80}."
            ) from None

    def statistics(self, hypotheses: Hypotheses, noisy_sources: Sequence[str] = ()) -> list[list[float]] | Floats:
        """With several references, a segment gets its best score."""
        groups = [
            [
                {"hypothesis": text, "reference": reference, "source": self._test_set.sources[index]}
                | ({"noisy_source": noisy_sources[place]} if self.needs_noisy_source else {})
                for reference in (present_references(self._test_set, index) if self.needs_references else [""])
            ]
            for place, (index, text) in enumerate(hypotheses)
        ]
        scores = iter(self._scores([sample for group in groups for sample in group]))
        best = max if self.scale.higher_is_better else min
        return [[best(next(scores) for _ in group), 1] for group in groups]

    @staticmethod
    def score(totals: Floats) -> Floats:
        return mean_score(totals)


def open_metric(spec: Spec, test_set: TestSet, function: ScoringFunction | None = None) -> Metric:
    """Builds the metric that a spec names, or a metric from a function that was passed to the Python API."""
    if function is not None:
        return FunctionMetric(test_set, function)
    return build(registry.load("metric", spec.name), spec, test_set)
