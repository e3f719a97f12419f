"""Turns a request to train into jobs, and checks them before any starts."""

import json
import logging
from collections.abc import Callable
from pathlib import Path

from robustbench.config import folders, registry
from robustbench.errors import InputError
from robustbench.formats import files
from robustbench.nmt.folder import CONFIG
from robustbench.noisers.noise import Noise
from robustbench.text.languages import Pair
from robustbench.training.card import RECORD
from robustbench.training.data import load_data
from robustbench.training.job import Job
from robustbench.training.recipe import Recipe, load_recipe

log = logging.getLogger(__name__)

Place = Callable[[Recipe], Path]  # where a missing teacher goes, if not under its own name


def _teacher_recipe(student: Recipe, pair: Pair, place: Place | None) -> tuple[Path, Recipe | None]:
    """The teacher's folder and, if it has yet to be trained, a recipe with the student's data and size."""
    name = student.teacher.model
    folder = folders.models(pair.codes).get(name) or Path(name).expanduser()
    if (folder / CONFIG).is_file():
        return folder, None
    if name not in registry.names("embedder"):
        raise InputError(f"The teacher '{name}' is neither a {pair} model nor a model folder.")
    shared = student.model_dump(
        include={
            "preset": True,
            "target": True,
            "transformer": True,
            "data": True,
            "training": {"minutes", "steps", "seed"},
        }
    )
    recipe = load_recipe(name, shared)
    folder = place(recipe) if place else folders.models_folder() / pair.codes / name
    return folder, None if (folder / CONFIG).is_file() else recipe


def training_order(
    recipe: Recipe, pair: Pair, folder: Path, place: Place | None
) -> list[tuple[Recipe, Path | None, Path]]:
    """What must be trained, in order, as (recipe, teacher, folder): missing teachers, then the recipe itself."""
    if not recipe.teacher.model:
        return [(recipe, None, folder)]
    teacher, missing = _teacher_recipe(recipe, pair, place)
    if teacher.resolve() == folder.resolve():
        raise InputError(f"{folder} is the teacher of this recipe. Choose another --out.")
    return [*(training_order(missing, pair, teacher, place) if missing else []), (recipe, teacher, folder)]


def plan_jobs(
    recipe: Recipe, pair: Pair, folder: Path, encoding: str = "utf-8", place: Place | None = None
) -> list[Job]:
    steps = training_order(recipe, pair, folder.resolve(), place)
    noises = [Noise.parse(each.noise.spec, pair.source) if each.noise.spec else None for each, _, _ in steps]
    corpora, validation = load_data(recipe.data, pair, encoding)
    for _, _, teacher in steps[:-1]:
        log.info("The teacher %s is missing, so it is trained first.", teacher.name)
    return [
        Job(each, pair, corpora, validation, noise, teacher, target)
        for (each, teacher, target), noise in zip(steps, noises, strict=True)
    ]


def is_done(job: Job, overwrite: bool) -> bool:
    """Whether the job's folder holds this very model. Anything else there is an error."""
    if files.is_free(job.folder):
        return False
    try:
        record = json.loads((job.folder / RECORD).read_bytes())
        identity, settings = record["job"], record["recipe"]["training"]
    except (OSError, ValueError, KeyError, TypeError):
        raise InputError(
            f"{job.folder} exists and is not a model that robustbench trained. Choose another --out."
        ) from None
    if overwrite:
        return False
    if (
        settings != job.recipe.training.model_dump()
        or (job.teacher and not job.teacher.exists())
        or identity != job.identity()
    ):
        raise InputError(
            f"{job.folder} holds a model from another recipe or other data. Add --overwrite, or choose another --out."
        )
    return True
