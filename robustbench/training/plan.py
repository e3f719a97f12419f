"""Turns a request to train into jobs, and checks them before any starts."""

import json
import logging
from collections.abc import Callable
from pathlib import Path

from robustbench.config import registry
from robustbench.corpora.readers.base import NO_COLUMNS, Columns
from robustbench.errors import InputError
from robustbench.formats import files, folders
from robustbench.nmt.folder import CONFIG
from robustbench.text.languages import Pair
from robustbench.training.card import RECORD
from robustbench.training.data import load_data, source_pairs
from robustbench.training.job import Job, owning_model
from robustbench.training.recipe import Recipe, Training, load_recipe

log = logging.getLogger(__name__)

FolderFor = Callable[[Recipe], Path]  # where to put a teacher that has to be trained first


def _find_model(name: str, pair: Pair, *, multilingual: bool) -> Path:
    return folders.models(pair.codes, multilingual=multilingual).get(name) or Path(name).expanduser()


def _teacher_recipe(student: Recipe, pair: Pair, folder_for: FolderFor | None) -> tuple[Path, Recipe | None]:
    """The teacher's folder and, if it has yet to be trained, a recipe with the student's data and size."""
    name = student.teacher.model
    folder = _find_model(name, pair, multilingual=False)  # a teacher must have the student's Transformer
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
    folder = folder_for(recipe) if folder_for else folders.models_folder() / pair.codes / name
    return folder, None if (folder / CONFIG).is_file() else recipe


def training_order(
    recipe: Recipe, pair: Pair, folder: Path, folder_for: FolderFor | None
) -> list[tuple[Recipe, Path | None, Path]]:
    """What must be trained, in order, as (recipe, parent, folder): missing teachers, then the recipe itself."""
    if name := recipe.training.start_from:
        parent = _find_model(name, pair, multilingual=True)
        if not (parent / CONFIG).is_file():
            raise InputError(f"training.start_from is '{name}', which is neither a {pair} model nor a model folder.")
        if parent.resolve() == folder.resolve():
            raise InputError(f"{folder} is the model that this recipe starts from. Choose another --out.")
        return [(recipe, parent, folder)]
    if not recipe.teacher.model:
        return [(recipe, None, folder)]
    teacher, missing = _teacher_recipe(recipe, pair, folder_for)
    if teacher.resolve() == folder.resolve():
        raise InputError(f"{folder} is the teacher of this recipe. Choose another --out.")
    return [*(training_order(missing, pair, teacher, folder_for) if missing else []), (recipe, teacher, folder)]


def plan_jobs(
    recipe: Recipe,
    pair: Pair,
    folder: Path,
    encoding: str = "utf-8",
    folder_for: FolderFor | None = None,
    columns: Columns = NO_COLUMNS,
) -> list[Job]:
    steps = training_order(recipe, pair, folder.resolve(), folder_for)
    languages = [each.source for each in source_pairs(recipe.data, pair)]
    noises = [each.noise.noises(languages) for each, _, _ in steps]
    corpora, validation = load_data(recipe.data, pair, encoding, columns)
    for _, _, teacher in steps[:-1]:
        log.info("The teacher %s is missing, so it is trained first.", teacher.name)
    return [
        Job(each, pair, corpora, validation, noise, parent, target)
        for (each, parent, target), noise in zip(steps, noises, strict=True)
    ]


def is_done(job: Job, overwrite: bool) -> bool:
    """Whether the job's folder holds this very model. It raises an error if the model cannot be stored there."""
    files.check_folder(job.folder / RECORD, "a model that robustbench trained")
    if not (job.folder / RECORD).exists():
        return False
    try:
        record = json.loads((job.folder / RECORD).read_bytes())
        identity, settings = record["job"], record["recipe"]["training"]
    except (OSError, ValueError, KeyError, TypeError):
        raise InputError(
            f"{job.folder} exists and is not a model that robustbench trained. Choose another --out."
        ) from None
    if overwrite:
        with owning_model(job.folder):  # so that a refusal comes before the training
            return False
    if (
        Training.parse(settings, str(job.folder / RECORD)) != job.recipe.training
        or (job.parent and not job.parent.exists())
        or identity != job.identity()
    ):
        raise InputError(
            f"{job.folder} holds a model from another recipe or other data. Add --overwrite, or choose another --out."
        )
    return True
