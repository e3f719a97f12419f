"""Divides the lines of a sweep among workers. A worker's part is a shard, and its results go into the cache."""

import logging
import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeVar

from robustbench.config.progress import Progress, no_progress
from robustbench.config.specs import Spec
from robustbench.errors import RobustbenchError
from robustbench.sweep.cache import Cache, digest
from robustbench.sweep.plan import Plan
from robustbench.sweep.workers.cores import workers_for
from robustbench.sweep.workers.executors import Executor, Task, run_tasks
from robustbench.sweep.workers.translating import translate_lines, untranslated
from robustbench.systems.base import SystemContext
from robustbench.systems.lookup import open_system

log = logging.getLogger(__name__)

T = TypeVar("T")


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


@dataclass(frozen=True)
class ShardGroup:
    """Shards of several systems for a single worker, which then has to start only once."""

    shards: Sequence[Shard]

    @property
    def name(self) -> str:
        return " and ".join(shard.name for shard in self.shards)

    def done(self) -> bool:
        return all(shard.done() for shard in self.shards)

    def __call__(self, device: str) -> None:
        for shard in self.shards:
            shard(device)


def _characters(lines: Iterable[str]) -> int:
    return sum(len(line) + 1 for line in lines)


def _balance(items: Iterable[T], size: Callable[[T], int], count: int) -> list[list[T]]:
    """Divides the items into at most `count` groups. Each item goes to the group that is the smallest so far."""
    groups: list[list[T]] = [[] for _ in range(count)]
    sizes = [0] * count
    for item in items:
        smallest = sizes.index(min(sizes))
        groups[smallest].append(item)
        sizes[smallest] += size(item)
    return [group for group in groups if group]


def split_into_shards(lines: Sequence[str], chunk: int | None, workers: int) -> list[list[str]]:
    """Chunks stay whole, so that the batches are the same as in a single process."""
    size = chunk or max(1, math.ceil(len(lines) / workers))
    chunks = (lines[start : start + size] for start in range(0, len(lines), size))
    return [[line for each in group for line in each] for group in _balance(chunks, _characters, workers)]


def _shards(plan: Plan, pending: Mapping[str, Sequence[str]], workers: int) -> list[Shard]:
    """`pending` has the lines of each system, by its label."""
    shards = []
    for label, lines in pending.items():
        system = plan.systems[label]
        spec, fingerprint = system.choice.spec, system.loaded.fingerprint
        assert spec is not None and fingerprint is not None  # only such systems run on workers
        for number, part in enumerate(split_into_shards(lines, system.loaded.chunk, workers)):
            shards.append(Shard(label, number, spec, system.context, fingerprint, plan.cache(label), part))
    return shards


def _run(
    plan: Plan, executor: Executor, tasks: Sequence[Task], shards: Sequence[Shard], progress: Progress
) -> dict[str, RobustbenchError]:
    """Runs the tasks, which consist of these shards. Returns the error of each task that failed, by its name."""
    sizes = [(len(shard.lines), plan.systems[shard.label].loaded.chunk) for shard in shards]
    chunks = sum(math.ceil(lines / (chunk or lines)) for lines, chunk in sizes)

    def stored_chunks() -> int:
        return sum(len(cache.files()) for cache in {shard.cache for shard in shards})

    workers = min(executor.count, len(tasks))
    title = "Translating on 1 worker" if workers == 1 else f"Translating on {workers} workers"
    before, reported = stored_chunks(), -1

    def tick() -> None:
        nonlocal reported
        done = min(chunks, stored_chunks() - before)
        if done != reported:
            progress(title, done, chunks, f"{done:,} of {chunks:,} chunks")
        reported = done

    return {task.name: error for task, error in run_tasks(executor, tasks, tick)}


def _use_spare_cores(plan: Plan, executor: Executor, pending: Mapping[str, Sequence[str]], progress: Progress) -> None:
    workers = workers_for(sum(map(len, pending.values())), executor.count)
    if workers == 1:
        return
    shards = _shards(plan, pending, workers)
    groups = [ShardGroup(group) for group in _balance(shards, lambda shard: _characters(shard.lines), workers)]
    # Nobody asked for these workers, so the run must not fail with them, for example when memory runs out.
    if _run(plan, executor, groups, shards, progress):
        log.info("A worker did not finish, so this process translates its lines. --workers 1 starts no workers.")


def translate_on_workers(
    plan: Plan, labels: Sequence[str], lines: Sequence[str], progress: Progress
) -> dict[str, RobustbenchError]:
    """Fills the cache for those of the named systems that run on workers. Returns the error of each that failed."""

    def pending(chosen: Iterable[str]) -> dict[str, list[str]]:
        return {label: untranslated(plan.cache(label), plan.systems[label].loaded, lines) for label in chosen}

    if plan.spare_cores:
        chosen = [label for label in labels if plan.systems[label].loaded.uses_spare_cores]
        _use_spare_cores(plan, plan.spare_cores, pending(chosen), progress)
    if plan.executor is None:
        return {}
    shards = _shards(plan, pending(label for label in labels if plan.systems[label].on_workers), plan.executor.count)
    errors = _run(plan, plan.executor, shards, shards, progress)
    return {shard.label: errors[shard.name] for shard in shards if shard.name in errors}
