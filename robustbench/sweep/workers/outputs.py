"""Has all the systems of a plan translate all its lines, a block at a time."""

import logging
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from robustbench.errors import WaitingError
from robustbench.progress import Progress
from robustbench.sweep.evaluator import Evaluator
from robustbench.sweep.plan import Plan
from robustbench.sweep.sources import Block, batching_order
from robustbench.sweep.spool import Spool
from robustbench.sweep.workers.shards import translate_each
from robustbench.text.segments import Translation

log = logging.getLogger(__name__)

_FAULTS = ("refused", "cut_off", "failed", "retried")


class Outputs:
    """One system's translations. They are kept in a temporary file, in the same blocks as the sources."""

    def __init__(self, evaluator: Evaluator) -> None:
        self._evaluator = evaluator
        self.clean: list[str] = []  # the text of each clean segment's translation
        self.faults: Counter[str] = Counter()  # how many lines have each of these flags of a translation
        self._blocks: Spool[list[Translation]] = Spool()

    def add(self, block: Block, translated: Mapping[str, Translation]) -> None:
        translations = [translated[line] for line in block.lines]
        self._blocks.append(translations)
        self.clean += [translations[place].text for place in block.places[0]]
        self.faults.update({name: sum(getattr(each, name) for each in translations) for name in _FAULTS})

    @property
    def usage(self) -> dict[str, int]:
        """What `run.json` records: the requests to a server, and for any system the lines that got no answer."""
        if self._evaluator.system.capabilities.remote:
            return {**self._evaluator.usage, **{name: self.faults[name] for name in ("refused", "cut_off", "failed")}}
        return {"failed": self.faults["failed"]} if self.faults["failed"] else {}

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
        for label, result in translate_each(plan, working(), block.lines, block_progress):
            if isinstance(result, Exception):
                failures[label] = result
                if len(plan.systems) > 1:
                    log.warning("%s failed. The other systems continue.", label)
            else:
                outputs[label].add(block, result)
    for label in working():
        if count := outputs[label].faults["retried"]:
            lines = "1 line" if count == 1 else f"{count:,} lines"
            log.warning("%s had to be asked again for %s, after an empty reply or an error.", label, lines)
    return {label: outputs[label] for label in working()}, failures
