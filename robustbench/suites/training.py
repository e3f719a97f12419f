"""Trains the models that a suite lacks, in this process or on workers. Teachers are trained first."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from robustbench.config import folders
from robustbench.config.devices import resolve_hardware
from robustbench.config.progress import Progress, no_progress
from robustbench.errors import UnavailableError
from robustbench.sweep.cache import digest
from robustbench.sweep.workers.executors import Executor, run_tasks
from robustbench.text.languages import Pair
from robustbench.training.data import default_training_set, source_pairs
from robustbench.training.job import train
from robustbench.training.plan import plan_jobs, training_order
from robustbench.training.recipe import Recipe

log = logging.getLogger(__name__)


def model_folder(pair: Pair, recipe: Recipe) -> Path:
    """The folder's name is a hash of the recipe, so that parts and suites share the models that they have in common."""
    try:
        found = recipe.data.train or list(map(default_training_set, source_pairs(recipe.data, pair)))
    except UnavailableError:
        found = []
    data = [str(Path(item).resolve()) if Path(item).exists() else item for item in found]
    name = f"{recipe.embedder}-{digest([recipe.non_default_settings(), data])[:10]}"
    return folders.models_folder() / pair.codes / name


@dataclass(frozen=True)
class PlannedModel:
    """A model that a suite needs, whether or not it exists yet."""

    label: str
    recipe: Recipe
    pair: Pair
    folder: Path
    encoding: str
    precision: str

    @property
    def trained(self) -> bool:
        return self.folder.exists()  # a model folder appears only when it is complete

    def missing_teachers(self) -> list["PlannedModel"]:
        """The teachers that must be trained before this model, in that order."""
        if self.trained:
            return []
        order = training_order(self.recipe, self.pair, self.folder, partial(model_folder, self.pair))
        return [replace(self, label=recipe.embedder, recipe=recipe, folder=folder) for recipe, _, folder in order[:-1]]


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
        for job in plan_jobs(model.recipe, model.pair, model.folder, model.encoding, partial(model_folder, model.pair)):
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
