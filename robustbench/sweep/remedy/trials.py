"""Translates and scores the clean and the noisy text behind any chain of defences."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from robustbench.formats.run_directory import Condition
from robustbench.metrics.base import Output
from robustbench.noisers.draws import Draws
from robustbench.progress import Progress, no_progress
from robustbench.stats.bootstrap import Floats
from robustbench.sweep.plan import Plan
from robustbench.sweep.remedy.steps import Chain, halves
from robustbench.sweep.results.scoring import score_outputs
from robustbench.sweep.sources import batching_order
from robustbench.sweep.workers.shards import translate_each
from robustbench.text.lines import read_lines
from robustbench.text.segments import Translation


@dataclass(frozen=True)
class Texts:
    """The clean and the noisy source of some consecutive segments."""

    segments: range
    clean: Sequence[str]
    noisy: Sequence[str]

    def behind(self, chain: Chain) -> "Texts":
        clean, noisy = self.clean, self.noisy
        for step in chain:
            clean, noisy = (list(map(step.clean, lines, self.segments)) for lines in (clean, noisy))
        return replace(self, clean=clean, noisy=noisy)


def spread_conditions(conditions: Sequence[Condition], segments: int) -> list[Condition]:
    """One condition for each segment. Both halves get the same mixture, which is fair even if they are short."""
    order = Draws(0).shuffled(conditions)
    return [order[place % len(order)] for half in halves(segments) for place in range(len(half))]


def undefended_halves(plan: Plan, conditions: Sequence[Condition]) -> tuple[Texts, Texts]:
    """The choosing and the reporting segments. `conditions` has one entry for each segment."""
    row_of = {condition: row for row, condition in enumerate(plan.sources.conditions)}
    noisy = [
        block.lines[block.places[row_of[conditions[segment]], column]]
        for block in plan.sources.blocks()
        for column, segment in enumerate(block.segments)
    ]
    choosing, reporting = (
        Texts(half, plan.corpus.sources[half.start : half.stop], noisy[half.start : half.stop])
        for half in halves(len(noisy))
    )
    return choosing, reporting


class Trials:
    """One system's translations of defended text.

    The text is cleaned here, and the system's own cache is used. A line that no defence changes is therefore not
    translated again, and neither is one that two defences change in the same way.
    """

    def __init__(
        self, plan: Plan, system: str, undefended: Sequence[Texts], conditions: Sequence[Condition], progress: Progress
    ) -> None:
        self._plan, self._system, self._progress = plan, system, progress
        noisy = [line for texts in undefended for line in texts.noisy]
        self._translations: dict[str, Translation] = {}
        for condition in set(conditions):
            stored = read_lines(plan.directory.output(system, condition))
            for segment in [segment for segment, each in enumerate(conditions) if each == condition]:
                self._translations[noisy[segment]] = Translation(stored[segment])
        clean_outputs = read_lines(plan.directory.output(system, Condition()))
        self._translations |= zip(plan.corpus.sources, map(Translation, clean_outputs), strict=True)
        self._metrics = {label: metric.for_system(clean_outputs) for label, metric in plan.metrics.items()}

    @property
    def unanswered(self) -> int:
        """How many defended lines the system gave no answer for."""
        return sum(translation.failed for translation in self._translations.values())

    def translate(self, versions: Iterable[Texts], what: str) -> None:
        """Translates all these texts together, so that a command is started only once for them."""
        plan, system = self._plan, self._system
        wanted = (line for texts in versions for line in (*texts.clean, *texts.noisy))
        lines = batching_order(line for line in wanted if line not in self._translations)
        if not lines:
            return

        def report(task: str, done: float, total: float | None, status: str) -> None:
            self._progress(f"Trying {what} with {system}", done, total, status)

        for _, result in translate_each(plan, [system], lines, report):
            if isinstance(result, Exception):
                raise result
            self._translations |= result

    def statistics(self, metric: str, texts: Texts) -> tuple[Floats, Floats]:
        """The statistics [segments, columns] of the clean and of the noisy text, which must be translated already."""
        outputs = [
            Output(segment, self._plan.corpus.sources[segment], line, self._translations[line])
            for lines in (texts.clean, texts.noisy)
            for segment, line in zip(texts.segments, lines, strict=True)
        ]
        rows = score_outputs(self._metrics[metric], outputs, "", no_progress)
        return rows[: len(texts.segments)], rows[len(texts.segments) :]
