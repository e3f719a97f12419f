"""Trains the models that a suite lacks, teachers first, here or on workers."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from robustbench.config.devices import resolve_hardware
from robustbench.config.progress import Progress, no_progress
from robustbench.suites.plan import UnitPlan, model_folder
from robustbench.sweep.executors import Executor, run_tasks
from robustbench.text.languages import Pair
from robustbench.training.job import train
from robustbench.training.plan import plan_jobs, training_order
from robustbench.training.recipe import Recipe

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class _Lesson:
    recipe: Recipe
    pair: Pair
    teacher: Path | None
    folder: Path
    encoding: str
    precision: str

    @property
    def name(self) -> str:
        return f"the model {self.folder.name}"

    def done(self) -> bool:
        return self.folder.exists()  # a model folder appears whole

    def __call__(self, device: str, progress: Progress = no_progress) -> None:
        if not self.done():  # Slurm may start a job again by itself
            hardware = resolve_hardware(device, self.precision, training=True)
            for job in plan_jobs(self.recipe, self.pair, self.folder, self.encoding, partial(model_folder, self.pair)):
                train(job, hardware, progress)


def _lacking(units: Sequence[UnitPlan]) -> list[_Lesson]:
    found: dict[Path, _Lesson] = {}
    for unit in units:
        pair, request = unit.unit.pair, unit.request
        for training in (each for each in unit.trainings if not each.done):
            log.info("The model for %s is %s.", training.label, training.folder)
            for recipe, teacher, folder in training_order(
                training.recipe, pair, training.folder, partial(model_folder, pair)
            ):
                found.setdefault(folder, _Lesson(recipe, pair, teacher, folder, request.encoding, request.precision))
    return list(found.values())


def train_here(unit: UnitPlan, progress: Progress) -> None:
    for lesson in _lacking([unit]):
        lesson(unit.request.device, progress)


def train_on_workers(units: Sequence[UnitPlan], executor: Executor, progress: Progress) -> None:
    everything = _lacking(units)

    def tick() -> None:
        done, total = sum(each.done() for each in everything), len(everything)
        progress(f"Training on {executor.count} workers", done, total, f"{done} of {total} models")

    while ready := [each for each in everything if not each.done() and (not each.teacher or each.teacher.exists())]:
        for _, error in run_tasks(executor, ready, tick):
            raise error
