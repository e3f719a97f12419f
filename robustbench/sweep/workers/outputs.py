"""Has all the systems of a plan translate all its lines, a block at a time."""

import logging
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from robustbench.config.progress import Progress
from robustbench.errors import WaitingError
from robustbench.sweep.evaluator import Evaluator
from robustbench.sweep.plan import Plan
from robustbench.sweep.sources import Block, batching_order
from robustbench.sweep.spool import Spool
from robustbench.sweep.workers.shards import translate_on_workers
from robustbench.text.segments import Translation

log = logging.getLogger(__name__)

_USAGE = ("prompt_tokens", "completion_tokens", "refused", "cut_off", "failed")


class Outputs:
    """One system's translations. They are kept in a temporary file, in the same blocks as the sources."""

    def __init__(self, evaluator: Evaluator) -> None:
        self._evaluator = evaluator
        self.clean: list[str] = []  # the text of each clean segment's translation
        # A server's requests are those of this run. Its tokens also count for the lines that came from the cache.
        self.usage: Counter[str] | None = Counter() if evaluator.system.capabilities.remote else None
        self.retried = 0  # lines of this run whose first reply was empty or an error
        self._blocks: Spool[list[Translation]] = Spool()

    def add(self, block: Block, translated: Mapping[str, Translation]) -> None:
        translations = [translated[line] for line in block.lines]
        self._blocks.append(translations)
        self.clean += [translations[place].text for place in block.places[0]]
        if self.usage is not None:
            sent = [translation for line, translation in translated.items() if line.strip()]
            self.usage["requests"], self.usage["cached"] = self._evaluator.asked, self._evaluator.reused
            self.retried += sum(each.retried for each in sent)
            self.usage.update({name: sum(getattr(each, name) or 0 for each in sent) for name in _USAGE})

    def blocks(self) -> Iterator[list[Translation]]:
        """For each block of the sources, the translation of each of its `lines`."""
        return iter(self._blocks)


def hand_over_lines(plan: Plan) -> None:
    """Gives all the lines to the systems that need them beforehand. All that they want of the user is asked at once."""
    systems = [system.loaded for system in plan.systems.values() if system.loaded.capabilities.needs_all_lines]
    lines = batching_order(line for block in plan.sources.blocks() for line in block.lines) if systems else []
    wanted = []
    for system in systems:
        try:
            system.prepare(lines)
        except WaitingError as error:
            wanted.append(str(error))
    if wanted:
        raise WaitingError("\n".join(dict.fromkeys(wanted)))


def translate_all(plan: Plan, progress: Progress) -> tuple[dict[str, Outputs], dict[str, Exception]]:
    """Returns the outputs of the systems that finished, and the error of each that did not."""
    failures: dict[str, Exception] = {}
    outputs = {label: Outputs(evaluator) for label, evaluator in plan.evaluators.items()}

    def working() -> Sequence[str]:
        return [label for label in plan.systems if label not in failures]

    for block in plan.sources.blocks():
        block_progress = block.within(len(plan.corpus.sources), progress)
        failures |= translate_on_workers(plan, working(), block.lines, block_progress)
        for label in working():
            try:
                translated = plan.evaluators[label].translate(block.lines, block_progress)
            except Exception as error:  # a function or a plug-in may raise anything
                failures[label] = error
                if len(plan.systems) > 1:
                    log.warning("%s failed. The other systems continue.", label)
            else:
                outputs[label].add(block, translated)
    for label in working():
        if count := outputs[label].retried:
            lines = "1 line" if count == 1 else f"{count:,} lines"
            log.warning("%s had to be asked again for %s, after an empty reply or an error.", label, lines)
    return {label: outputs[label] for label in working()}, failures
