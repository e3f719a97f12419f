"""Trains the models that a suite lacks, in this process or on workers. Teachers are trained first."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from robustbench.config.devices import resolve_hardware
from robustbench.progress import Progress, no_progress
from robustbench.suites.models import PlannedModel
from robustbench.sweep.workers.executors import Executor, run_tasks
from robustbench.training.job import train
from robustbench.training.plan import plan_jobs

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class _TrainingTask:
    """The training of one model, in the form that an executor runs."""

    model: PlannedModel

    @property
    def name(self) -> str:
        return f"the model {self.model.folder.name}"

    def done(self) -> bool:
        return self.model.trained

    def __call__(self, device: str, progress: Progress = no_progress) -> None:
        if self.done():  # Slurm can start a finished job again by itself
            return
        model = self.model
        hardware = resolve_hardware(device, model.precision, training=True)
        for job in plan_jobs(model.recipe, model.pair, model.folder, model.encoding, lambda _: model.parent or Path()):
            train(job, hardware, progress)


def untrained_models(models: Sequence[PlannedModel]) -> list[PlannedModel]:
    """All that must be trained for these models to exist. Each comes once, and after its teacher."""
    found: dict[Path, PlannedModel] = {}
    for model in models:
        if not model.trained:
            for each in [*model.missing_teachers(), model]:
                found.setdefault(each.folder, each)
    return list(found.values())


def _tasks(models: Sequence[PlannedModel]) -> list[_TrainingTask]:
    untrained = untrained_models(models)
    for model in untrained:
        log.info("The model for %s will be stored in %s.", model.label, model.folder)
    return [_TrainingTask(model) for model in untrained]


def train_here(models: Sequence[PlannedModel], device: str, progress: Progress) -> None:
    for task in _tasks(models):
        task(device, progress)


def train_on_workers(models: Sequence[PlannedModel], executor: Executor, progress: Progress) -> None:
    tasks = _tasks(models)

    def show_progress() -> None:
        done, total = sum(task.done() for task in tasks), len(tasks)
        progress(f"Training on {executor.count} workers", done, total, f"{done} of {total} models")

    while ready := [task for task in tasks if not task.done() and not task.model.missing_teachers()]:
        for _, error in run_tasks(executor, ready, show_progress):
            raise error
