"""Shares a sweep's translating among workers, which meet only in the cache."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from robustbench.config.progress import Progress, no_progress
from robustbench.config.specs import Spec
from robustbench.errors import RobustbenchError
from robustbench.sweep.cache import Cache, digest
from robustbench.sweep.executors import Executor, run_tasks
from robustbench.sweep.plan import Plan
from robustbench.sweep.translating import translate_lines
from robustbench.systems.base import SystemContext
from robustbench.systems.lookup import open_system


@dataclass(frozen=True)
class Shard:
    label: str
    number: int
    spec: Spec
    setting: SystemContext
    fingerprint: Mapping[str, Any]
    cache: Cache
    lines: Sequence[str]

    @property
    def name(self) -> str:
        return f"shard {self.number + 1} of {self.label}"

    def done(self) -> bool:
        return len(self.cache.read(self.lines)) == len(self.lines)

    def __call__(self, device: str) -> None:
        engine = open_system(self.spec, replace(self.setting, device=device))
        found = engine.fingerprint or {}
        if other := [
            key for key in {*found, *self.fingerprint} if digest(found.get(key)) != digest(self.fingerprint.get(key))
        ]:
            raise RobustbenchError(
                f"On this worker {self.label} is not the system that was planned: it differs in {', '.join(other)}."
            )
        translate_lines(self.label, engine, self.lines, self.cache, no_progress)


def deal(lines: Sequence[str], chunk: int | None, hands: int) -> list[list[str]]:
    """Whole chunks, so that the batches are those of one process, each to the hand with the least text."""
    size = chunk or max(1, -(-len(lines) // hands))
    dealt: list[list[str]] = [[] for _ in range(hands)]
    loads = [0] * hands
    for part in (lines[start : start + size] for start in range(0, len(lines), size)):
        hand = loads.index(min(loads))
        dealt[hand] += part
        loads[hand] += sum(len(line) + 1 for line in part)
    return [hand for hand in dealt if hand]


def translate_on_workers(
    plan: Plan, executor: Executor, lines: Sequence[str], progress: Progress
) -> dict[str, RobustbenchError]:
    """Fills the cache for the systems that workers can run. Returns the error of each that failed."""
    shards, chunks = [], 0
    for label, spec in plan.shared_out.items():
        engine, cache = plan.systems[label], plan.cache(label)
        cached = cache.read(lines)
        for number, hand in enumerate(
            deal([line for line in lines if line not in cached], engine.chunk, executor.count)
        ):
            shards.append(Shard(label, number, spec, plan.setting, engine.fingerprint or {}, cache, hand))
            chunks += -(-len(hand) // (engine.chunk or len(hand)))

    def stored() -> int:
        return sum(len(cache.files()) for cache in {shard.cache for shard in shards})

    before = stored()

    def tick() -> None:
        done = min(chunks, stored() - before)
        progress(f"Translating on {executor.count} workers", done, chunks, f"{done:,} of {chunks:,} chunks")

    failed = run_tasks(executor, shards, tick)
    return {task.label: error for task, error in failed if isinstance(task, Shard)}
