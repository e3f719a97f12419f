"""Has all the systems of a plan translate all its lines, a block at a time."""

import logging
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from functools import partial

from robustbench.config.progress import Progress
from robustbench.errors import WaitingError
from robustbench.sweep.plan import Plan
from robustbench.sweep.sources import Block, batching_order
from robustbench.sweep.spool import Spool
from robustbench.sweep.workers import forecast
from robustbench.sweep.workers.shards import translate_on_workers
from robustbench.sweep.workers.translating import translate_lines
from robustbench.text.segments import Translation

log = logging.getLogger(__name__)

_USAGE = ("prompt_tokens", "completion_tokens", "refused", "cut_off", "failed")


class Outputs:
    """One system's translations. They are kept in a temporary file, in the same blocks as the sources."""

    def __init__(self, remote: bool) -> None:
        self.clean: list[str] = []  # the text of each clean segment's translation
        # The requests and tokens that a server needed for the lines, in this run or in the one that cached them.
        self.usage = Counter(dict.fromkeys(["requests", *_USAGE], 0)) if remote else None
        self.retried = 0  # lines of this run whose first reply was empty or an error
        self._blocks: Spool[list[Translation]] = Spool()

    def add(self, block: Block, translated: Mapping[str, Translation]) -> None:
        translations = [translated[line] for line in block.lines]
        self._blocks.append(translations)
        self.clean += [translations[place].text for place in block.places[0]]
        if self.usage is not None:
            sent = [translation for line, translation in translated.items() if line.strip()]
            self.usage["requests"] += len(sent)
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


def _probe_large_work(
    plan: Plan, work: Mapping[str, forecast.Workload], notice: forecast.LongRunNotice
) -> dict[str, Exception]:
    """Times the systems that have more than a chunk to do. Returns the error of each that failed at this."""
    failures: dict[str, Exception] = {}
    for label, system in plan.systems.items():
        is_model = system.loaded.capabilities.uses_device
        # A command would have to be started again, and workers may run a function because this process must not.
        if system.loaded.chunk is None or (system.on_workers and not is_model):
            continue
        if work[label].lines > system.loaded.chunk and forecast.can_probe(plan, label):
            # A model's few lines are not kept, because its outputs can depend on how the lines are batched.
            cache = None if is_model else plan.cache(label)
            negligible = forecast.LONG_RUN_SECONDS / len(plan.systems)
            try:
                notice.expect(label, forecast.expected_seconds(plan, label, work, cache, negligible))
            except Exception as error:
                _note_failure(plan, failures, label, error)
    notice.give_if_due()
    return failures


def _note_failure(plan: Plan, failures: dict[str, Exception], label: str, error: Exception) -> None:
    failures[label] = error
    if len(plan.systems) > 1:
        log.warning("%s failed. The other systems continue.", label)


def translate_all(
    plan: Plan, work: Mapping[str, forecast.Workload], progress: Progress
) -> tuple[dict[str, Outputs], dict[str, Exception]]:
    """Returns the outputs of the systems that finished, and the error of each that did not."""
    notice = forecast.LongRunNotice(work)
    failures = _probe_large_work(plan, work, notice)
    outputs = {label: Outputs(system.loaded.capabilities.remote) for label, system in plan.systems.items()}

    def working() -> Sequence[str]:
        return [label for label in plan.systems if label not in failures]

    for block in plan.sources.blocks():
        block_progress = block.within(len(plan.corpus.sources), progress)
        failures |= translate_on_workers(plan, working(), block.lines, block_progress)
        for label in working():
            system, timing = plan.systems[label].loaded, partial(notice.observe, label)
            try:
                translated = translate_lines(label, system, block.lines, plan.cache(label), block_progress, timing)
            except Exception as error:  # a function or a plug-in may raise anything
                _note_failure(plan, failures, label, error)
            else:
                outputs[label].add(block, translated)
    for label in working():
        if count := outputs[label].retried:
            lines = "1 line" if count == 1 else f"{count:,} lines"
            log.warning("%s had to be asked again for %s, after an empty reply or an error.", label, lines)
    return {label: outputs[label] for label in working()}, failures
