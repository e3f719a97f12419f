"""Divides the lines of a sweep among workers. A worker's part is a shard, and its results go into the cache."""

import math
import uuid
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from robustbench.config.specs import Spec
from robustbench.errors import RobustbenchError
from robustbench.formats import files
from robustbench.formats.files import digest
from robustbench.progress import Progress
from robustbench.sweep.cache import Cache
from robustbench.sweep.evaluator import Evaluator
from robustbench.sweep.plan import Plan
from robustbench.sweep.workers.executors import run_tasks
from robustbench.systems.base import SystemContext
from robustbench.systems.lookup import open_system
from robustbench.text.segments import Translation


@dataclass(frozen=True)
class Shard:
    label: str
    number: int
    spec: Spec
    context: SystemContext
    fingerprint: Mapping[str, Any]
    cache: Cache
    lines: Sequence[str]
    end_mark: Path  # a file that the worker writes last. The cache cannot show that, since it lacks unanswered lines

    @property
    def name(self) -> str:
        return f"shard {self.number + 1} of {self.label}"

    def done(self) -> bool:
        return self.end_mark.exists()

    def __call__(self, device: str) -> None:
        system = open_system(self.spec, replace(self.context, device=device))
        found, planned = system.fingerprint or {}, self.fingerprint
        if changed := [key for key in {**found, **planned} if digest(found.get(key)) != digest(planned.get(key))]:
            raise RobustbenchError(
                f"On this worker, {self.label} is not the system that was planned. It differs in {', '.join(changed)}."
            )
        evaluator = Evaluator(self.label, system, self.context.pair)
        evaluator.cache = self.cache
        evaluator.translate(self.lines)
        files.write_bytes(self.end_mark, b"")


def split_into_shards(lines: Sequence[str], chunk: int | None, workers: int) -> list[list[str]]:
    """Each chunk goes to the shard with the least text. It stays whole, so the batches are those of one process."""
    size = chunk or max(1, math.ceil(len(lines) / workers))
    shards: list[list[str]] = [[] for _ in range(workers)]
    characters = [0] * workers
    for start in range(0, len(lines), size):
        smallest, part = characters.index(min(characters)), lines[start : start + size]
        shards[smallest] += part
        characters[smallest] += sum(len(line) + 1 for line in part)
    return [shard for shard in shards if shard]


def _shards(plan: Plan, label: str, lines: Sequence[str], workers: int) -> list[Shard]:
    system, evaluator = plan.systems[label], plan.evaluators[label]
    spec, fingerprint, cache = system.choice.spec, system.loaded.fingerprint, evaluator.cache
    assert spec is not None and fingerprint is not None and cache is not None  # only such systems run on workers
    parts = split_into_shards(evaluator.pending(lines), system.loaded.chunk, workers)
    return [
        Shard(label, number, spec, system.context, fingerprint, cache, part, cache.folder / f"{uuid.uuid4().hex}.done")
        for number, part in enumerate(parts)
    ]


def _run_workers(
    plan: Plan, labels: Sequence[str], lines: Sequence[str], progress: Progress
) -> dict[str, RobustbenchError]:
    """Fills the cache for those of the named systems that run on workers. Returns the error of each that failed."""
    if (executor := plan.executor) is None:
        return {}
    chosen = [label for label in labels if plan.systems[label].on_workers]
    shards = [shard for label in chosen for shard in _shards(plan, label, lines, executor.count)]
    sizes = [(len(shard.lines), plan.systems[shard.label].loaded.chunk) for shard in shards]
    chunks = sum(math.ceil(count / (chunk or count)) for count, chunk in sizes)

    def stored_chunks() -> int:
        return sum(len(cache.files()) for cache in {shard.cache for shard in shards})

    workers = min(executor.count, len(shards))
    title = "Translating on 1 worker" if workers == 1 else f"Translating on {workers} workers"
    before, reported = stored_chunks(), -1

    def tick() -> None:
        nonlocal reported
        done = min(chunks, stored_chunks() - before)
        if done != reported:
            progress(title, done, chunks, f"{done:,} of {chunks:,} chunks")
        reported = done

    errors = {task.name: error for task, error in run_tasks(executor, shards, tick)}
    for shard in shards:
        shard.end_mark.unlink(missing_ok=True)
    return {shard.label: errors[shard.name] for shard in shards if shard.name in errors}


def translate_each(
    plan: Plan, labels: Sequence[str], lines: Sequence[str], progress: Progress
) -> Iterator[tuple[str, dict[str, Translation] | Exception]]:
    """For each of the named systems, on workers or in this process: the translations, or the error that stopped it."""
    errors = _run_workers(plan, labels, lines, progress)
    for label in labels:
        evaluator = plan.evaluators[label]
        if plan.systems[label].on_workers:
            yield (
                label,
                errors.get(label) or dict.fromkeys(lines, Translation("", failed=True)) | evaluator.stored(lines),
            )
            continue
        try:
            yield label, evaluator.translate(lines, progress)
        except Exception as error:  # a function or a plug-in may raise anything
            yield label, error
