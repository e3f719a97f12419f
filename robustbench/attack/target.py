"""The system that is attacked, with the metric and the checks that judge its translations."""

from collections.abc import Sequence
from pathlib import Path

from robustbench.attack.cases import Criteria
from robustbench.attack.judge import Judge, Threshold, Trial
from robustbench.checks.base import Output
from robustbench.checks.selection import choose_checks, open_checks
from robustbench.config.progress import Progress, no_progress
from robustbench.corpora.corpus import Corpus
from robustbench.errors import InputError
from robustbench.metrics.base import TestSet
from robustbench.sweep.cache import Cache
from robustbench.sweep.request import Request
from robustbench.sweep.resolve.metrics import choose_metrics, plan_metric
from robustbench.sweep.resolve.systems import choose_systems, open_systems
from robustbench.sweep.sources import batching_order
from robustbench.sweep.workers.translating import translate_lines, translation_cache
from robustbench.systems.base import SystemContext
from robustbench.text.languages import stored_pair
from robustbench.text.segments import Translation


class TestedSystem:
    """Building it checks the call and loads the models. Nothing is translated before `start`."""

    def __init__(self, request: Request, corpus: Corpus, criteria: Criteria) -> None:
        self.corpus, self.pair = corpus, stored_pair(criteria.lang)
        self._threshold = Threshold.parse(criteria.drop)
        check_specs = choose_checks(criteria.checks)
        metric, *more_metrics = choose_metrics([criteria.metric], bool(corpus.references))
        system, *more_systems = choose_systems(request, self.pair)
        if more_metrics or more_systems:
            raise InputError("break takes one system and one metric. Run it once for each.")
        test_set = TestSet(self.pair, corpus.sources, corpus.references, request.device, request.precision)
        self._metric = plan_metric(metric, test_set)
        self.metric = self._metric.record()
        self._threshold.check_suits(self._metric.metric.scale, self.metric.title)
        self.checks = open_checks(check_specs, test_set)
        self.label, context = system.label, SystemContext(self.pair, request.device, request.precision)
        self.system = open_systems([system], context, None, ())[self.label].loaded
        if self.system.capabilities.needs_all_lines:
            raise InputError(
                f"break chooses each query from the last answers, and {self.label} must be given all its lines at "
                "once. Use a system that robustbench can call, such as cmd: or py:."
            )
        self._cache = translation_cache(self.system, self.pair)
        self.queries = self.unanswered = 0

    @property
    def rule(self) -> str:
        """What counts as broken, as part of a sentence."""
        size = str(self._threshold)
        fall = f"{self.metric.title} falls by {size}{'' if self._threshold.relative else ' points'} or more"
        return "a check fails that its clean translation passed" + ("" if size == "none" else f", or {fall}")

    def start(self, scratch: Path | None = None, progress: Progress = no_progress) -> None:
        """Translates the clean sources. `scratch` holds the cache of a system that has no fingerprint."""
        if self._cache is None and scratch is not None:
            self._cache = Cache.under(scratch, "translations", self.label)
        translated = self._translate(self.corpus.sources, progress)
        clean = [Output(index, text, text, translated[text]) for index, text in enumerate(self.corpus.sources)]
        metric = self._metric.for_system([each.text for each in clean]).metric
        self.judge = Judge(metric, self.checks, self._threshold, clean)

    def _translate(self, lines: Sequence[str], progress: Progress) -> dict[str, Translation]:
        translated = translate_lines(self.label, self.system, batching_order(lines), self._cache, progress)
        self.queries += len(translated)
        self.unanswered += sum(each.failed for each in translated.values())
        return translated

    def trials(self, queries: Sequence[tuple[int, str]], progress: Progress = no_progress) -> list[Trial]:
        """A query is a segment's index and a noisy form of its source."""
        return self.judge.trials(queries, self._translate([text for _, text in queries], progress))
