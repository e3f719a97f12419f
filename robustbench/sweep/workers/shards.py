"""Divides the lines of a sweep among workers. A worker's part is a shard, and its results go into the cache."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from robustbench.config.progress import Progress, no_progress
from robustbench.config.specs import Spec
from robustbench.errors import RobustbenchError
from robustbench.sweep.cache import Cache, digest
from robustbench.sweep.plan import Plan
from robustbench.sweep.workers.executors import Executor, run_tasks
from robustbench.sweep.workers.translating import translate_lines, untranslated
from robustbench.systems.base import SystemContext
from robustbench.systems.lookup import open_system


@dataclass(frozen=True)
class Shard:
    label: str
    number: int
    spec: Spec
    context: SystemContext
    fingerprint: Mapping[str, Any]
    cache: Cache
    lines: Sequence[str]

    @property
    def name(self) -> str:
        return f"shard {self.number + 1} of {self.label}"

    def done(self) -> bool:
        return len(self.cache.read(self.lines)) == len(self.lines)

    def __call__(self, device: str) -> None:
        system = open_system(self.spec, replace(self.context, device=device))
        found, planned = system.fingerprint or {}, self.fingerprint
        if changed := [key for key in {**found, **planned} if digest(found.get(key)) != digest(planned.get(key))]:
            raise RobustbenchError(
                f"On this worker, {self.label} is not the system that was planned. It differs in {', '.join(changed)}."
            )
        translate_lines(self.label, system, self.lines, self.cache, no_progress)


def split_into_shards(lines: Sequence[str], chunk: int | None, workers: int) -> list[list[str]]:
    """Gives each chunk to the shard with the least text. Chunks stay whole, so the batches are those of one process."""
    size = chunk or max(1, math.ceil(len(lines) / workers))
    shards: list[list[str]] = [[] for _ in range(workers)]
    characters = [0] * workers
    for start in range(0, len(lines), size):
        part, smallest = lines[start : start + size], characters.index(min(characters))
        shards[smallest] += part
        characters[smallest] += sum(len(line) + 1 for line in part)
    return [shard for shard in shards if shard]


def translate_on_workers(
    plan: Plan, executor: Executor, labels: Iterable[str], lines: Sequence[str], progress: Progress
) -> dict[str, RobustbenchError]:
    """Fills the cache for those of the named systems that run on workers. Returns the error of each that failed."""
    shards, chunks = [], 0
    for label in labels:
        system, cache = plan.systems[label], plan.cache(label)
        spec, loaded = system.choice.spec, system.loaded
        if not system.on_workers or spec is None:
            continue
        pending = untranslated(cache, loaded, lines)
        for number, part in enumerate(split_into_shards(pending, loaded.chunk, executor.count)):
            shards.append(Shard(label, number, spec, system.context, loaded.fingerprint or {}, cache, part))
            chunks += math.ceil(len(part) / (loaded.chunk or len(part)))

    def stored_chunks() -> int:
        return sum(len(cache.files()) for cache in {shard.cache for shard in shards})

    before = stored_chunks()

    def tick() -> None:
        done = min(chunks, stored_chunks() - before)
        progress(f"Translating on {executor.count} workers", done, chunks, f"{done:,} of {chunks:,} chunks")

    failed = {task.name: error for task, error in run_tasks(executor, shards, tick)}
    return {shard.label: failed[shard.name] for shard in shards if shard.name in failed}
