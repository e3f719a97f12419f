"""How much a plan still has to translate, and how long that will take."""

import logging
import math
import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from robustbench.config.progress import no_progress
from robustbench.sweep.cache import Cache
from robustbench.sweep.plan import Plan
from robustbench.sweep.workers import cores
from robustbench.sweep.workers.translating import translate_lines, untranslated
from robustbench.systems.loaded import LoadedSystem

log = logging.getLogger(__name__)

LONG_RUN_SECONDS = 600
_PROBE_SIZES = (1, 8, 32, 128, 512)  # lines. The first call only warms the system up
_PROBE_SECONDS = 2.0  # no larger call follows one that took this long
_PROBE_SHARE = 8  # a probe's call has at most one in this many of the lines
_TRUSTED_SECONDS = 10  # of timed work, before a running sweep's speed is believed


@dataclass
class Workload:
    """What one system still has to translate."""

    lines: int = 0
    characters: int = 0
    calls: int = 0  # of the system's `translate`
    requests: int | None = None  # to a server
    tokens: tuple[int, int] | None = None  # about how many the server will count, in prompts and in completions
    typical_lines: list[str] = field(default_factory=list)

    def add(self, system: LoadedSystem, pending: Sequence[str]) -> None:
        if (requests := system.requests(pending)) is not None:
            self.requests = (self.requests or 0) + requests
        if not pending:
            return
        self.lines += len(pending)
        self.characters += sum(map(len, pending))
        self.calls += math.ceil(len(pending) / (system.chunk or len(pending)))
        if tokens := system.estimate_tokens(pending):
            prompt, completion = self.tokens or (0, 0)
            self.tokens = (prompt + tokens[0], completion + tokens[1])
        self.typical_lines = self.typical_lines or _typical(pending)


def _typical(lines: Sequence[str]) -> list[str]:
    """Lines of the length at which half of the text is in longer lines. Like a real batch, they need little padding."""
    remaining, middle = sum(map(len, lines)) / 2, 0
    while remaining > len(lines[middle]):
        remaining -= len(lines[middle])
        middle += 1
    nearest = sorted(range(len(lines)), key=lambda index: abs(index - middle))
    return [lines[index] for index in nearest[: sum(_PROBE_SIZES)]]


def count_work(plan: Plan) -> dict[str, Workload]:
    """For each system, the lines that its cache lacks. It calls no system."""
    work = {label: Workload() for label in plan.systems}
    for block in plan.sources.blocks():
        for label, system in plan.systems.items():
            work[label].add(system.loaded, untranslated(plan.cache(label), system.loaded, block.lines))
    return work


def can_probe(plan: Plan, label: str) -> bool:
    """A system is not timed if calling it may cost money, or if it will run on hardware that this process lacks."""
    system, executor = plan.systems[label], plan.executor
    elsewhere = system.on_workers and executor and (executor.on_other_machines or executor.device != "cpu")
    return system.loaded.may_probe and not elsewhere


def _timed_calls(label: str, system: LoadedSystem, work: Workload, cache: Cache | None) -> Iterator[tuple[int, float]]:
    """The characters and the seconds of ever larger calls."""
    start = 0
    for size in _PROBE_SIZES:
        lines = work.typical_lines[start : start + size]
        if not lines or (size > _PROBE_SIZES[1] and size * _PROBE_SHARE > work.lines):
            return
        began = time.perf_counter()
        translate_lines(label, system, lines, cache, no_progress)
        yield sum(map(len, lines)), time.perf_counter() - began
        start += size


def _probe(label: str, system: LoadedSystem, work: Workload, cache: Cache | None, negligible: float) -> float:
    """Times the system on a few lines, and returns the seconds that all its work is expected to take.

    Larger calls are more efficient, so the estimate falls as they grow. The probe ends once it is under `negligible`.
    """
    calls = _timed_calls(label, system, work, cache)
    last_characters, last_seconds = next(calls, (0, 0.0))
    expected = last_seconds
    for characters, seconds in calls:
        # A model is already loaded, but a command may take much longer to start than to translate a few lines.
        start_up = 0.0
        if not system.capabilities.uses_device and characters > last_characters:
            rate = max(0, seconds - last_seconds) / (characters - last_characters)
            start_up = max(0, seconds - rate * characters)
        expected = start_up * work.calls + (seconds - start_up) / max(1, characters) * work.characters
        if seconds - start_up > _PROBE_SECONDS or expected < negligible:
            break
        last_characters, last_seconds = characters, seconds
    return expected


def expected_seconds(
    plan: Plan, label: str, work: Mapping[str, Workload], cache: Cache | None = None, negligible: float = 0
) -> float:
    """The time that one system will add to the run, from a probe whose translations go into `cache`."""
    system = plan.systems[label]
    if plan.spare_cores and system.loaded.uses_spare_cores:
        lines = sum(each.lines for name, each in work.items() if plan.systems[name].loaded.uses_spare_cores)
        if (workers := cores.workers_for(lines, plan.spare_cores.count)) > 1:
            with cores.one_thread():
                return _probe(label, system.loaded, work[label], cache, negligible * workers) / workers
    return _probe(label, system.loaded, work[label], cache, negligible)


def duration_in_words(seconds: float) -> str:
    if seconds < 90:
        count = max(1, round(seconds))
        return "1 second" if count == 1 else f"{count} seconds"
    return f"{seconds / 60:.0f} minutes" if seconds < 7200 else f"{seconds / 3600:,.1f} hours"


def long_run_advice(seconds: float) -> str:
    return (
        f"Translating will take about {duration_in_words(seconds)}. For a quicker first result, use fewer segments, "
        "as in --sample 200. You can stop a run at any time, and the same command resumes it."
    )


class LongRunNotice:
    """Says once, as early as it can be known, that a run will take over ten minutes."""

    def __init__(self, work: Mapping[str, Workload]) -> None:
        self._work = work
        self._expected: dict[str, float] = {}  # seconds, by system
        self._timed = dict.fromkeys(work, (0, 0.0))  # characters and seconds, by system
        self._given = False

    def expect(self, label: str, seconds: float) -> None:
        self._expected[label] = seconds

    def observe(self, label: str, characters: int, seconds: float) -> None:
        """Takes the speed of a system that is at work."""
        characters, seconds = self._timed[label][0] + characters, self._timed[label][1] + seconds
        self._timed[label] = (characters, seconds)
        if seconds > _TRUSTED_SECONDS and characters:
            self.expect(label, seconds / characters * self._work[label].characters)
            self.give_if_due()

    def give_if_due(self) -> None:
        total = sum(self._expected.values())
        if total > LONG_RUN_SECONDS and not self._given:
            self._given = True
            log.info("%s", long_run_advice(total))
