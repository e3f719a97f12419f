"""Resolves a suite and the flags beside it into models to train and sweeps to run, and finds what is missing."""

import logging
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from robustbench.analysis.embedders import needs_training_text
from robustbench.config import folders, registry
from robustbench.config.settings import overlay
from robustbench.config.specs import Spec, parse_specs
from robustbench.errors import InputError, UnavailableError, unknown
from robustbench.formats import files
from robustbench.formats.run_directory import slug
from robustbench.formats.suite_index import SuiteDirectory, SuiteRecord
from robustbench.noisers.levels import parse_levels
from robustbench.suites.definition import Member, Scale, Suite, Unit, expand, read_suite
from robustbench.sweep.cache import digest
from robustbench.sweep.plan import DEFAULT_LEVELS
from robustbench.sweep.request import Request
from robustbench.sweep.selection import choose_noises, read_corpus
from robustbench.systems.lookup import locate
from robustbench.text.languages import Pair, parse_pair
from robustbench.training.data import default_training_set, locate_data
from robustbench.training.recipe import Data, Recipe, budget, resolve_recipe

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class SuiteRequest:
    name: str
    flags: Request  # those of a plain run, which override every part's own settings
    parts: Sequence[str] = ()
    scale: str | None = None
    data: Sequence[str] = ()
    minutes: float | None = None
    steps: int | None = None
    seed: int | None = None
    seeds: int | None = None


@dataclass(frozen=True)
class Training:
    label: str
    recipe: Recipe
    folder: Path

    @property
    def done(self) -> bool:
        return self.folder.exists()  # a model folder appears whole


@dataclass(frozen=True)
class UnitPlan:
    unit: Unit
    request: Request
    data: Sequence[str]  # for the vocabularies of an analysis
    trainings: list[Training]
    missing: list[str]  # each with the command that gets it


@dataclass(frozen=True)
class SuitePlan:
    record: SuiteRecord
    directory: SuiteDirectory
    units: list[UnitPlan]


def model_folder(pair: Pair, recipe: Recipe) -> Path:
    """It is named by the recipe, so that parts and suites share what they have in common."""
    try:
        found = recipe.data.train or [default_training_set(pair)]
    except UnavailableError:
        found = []
    data = [str(Path(item).resolve()) if Path(item).exists() else item for item in found]
    return (
        folders.models_folder() / pair.codes / f"{recipe.embedder}-{digest([recipe.non_default_settings(), data])[:10]}"
    )


def _training(member: Member, unit: Unit, request: SuiteRequest) -> Training:
    tables = overlay(member.recipe or {}, {"training": budget(request.minutes, request.steps)})
    if request.data:
        tables = overlay(tables, {"data": {"train": list(request.data), "validation": []}})
    recipe = resolve_recipe(tables, f"The recipe {member.entry.recipe}")
    return Training(member.entry.label, recipe, model_folder(unit.pair, recipe))


def _spec(member: Member, training: Training | None) -> str:
    entry = member.entry
    head = str(Spec("model", str(training.folder))) if training else entry.spec
    spec, *others = parse_specs(f"{head},{entry.options}")
    if others:
        raise InputError(f"The system '{entry.label}' names several. Give each its own entry.")
    return str(replace(spec, options={**spec.options, **({"baseline": entry.baseline} if entry.baseline else {})}))


def _checks(
    unit: Unit, request: Request, data: Sequence[str], trainings: Sequence[Training]
) -> Iterator[Callable[[], object]]:
    yield partial(read_corpus, request, unit.pair)
    for value in request.noises:
        yield partial(choose_noises, [value], unit.pair.source)
    for spec in (spec for value in request.metrics for spec in parse_specs(value)):
        yield partial(registry.load, "metric", spec.name)
    for training in trainings:
        if not training.done:
            yield partial(locate_data, training.recipe.data, unit.pair)
    for spec in (parse_specs(member.entry.spec)[0] for member in unit.members if member.entry.spec):
        if not unit.part.analyse:
            yield partial(locate, spec, unit.pair)
        elif needs_training_text(spec):
            yield partial(locate_data, Data(train=list(data)), unit.pair)


def _plan_unit(unit: Unit, scale: Scale, request: SuiteRequest, directory: SuiteDirectory) -> UnitPlan:
    part, flags = unit.part, request.flags
    labels = [member.entry.label for member in unit.members]
    for member in unit.members:
        if member.entry.baseline and member.entry.baseline not in labels:
            raise unknown(f"baseline in the part {unit.name}:", member.entry.baseline, labels)
        if part.analyse and member.recipe is not None:
            raise InputError(
                f"The part {unit.name} is an analysis, whose systems are specs of embedders and not recipes."
            )
    trainings = {
        member.entry.label: _training(member, unit, request) for member in unit.members if member.recipe is not None
    }
    levels = parse_levels(flags.levels or part.p or ([1.0] if part.analyse else DEFAULT_LEVELS))
    own_files = part.src is not None and flags.dataset is None
    resolved = replace(
        flags,
        systems=[(member.entry.label, _spec(member, trainings.get(member.entry.label))) for member in unit.members],
        noises=part.noise or (["none"] if part.analyse else []),
        metrics=flags.metrics or part.metrics,
        levels=levels[-1:] if scale.corners else levels,
        lang=str(unit.pair),
        dataset=flags.dataset or part.dataset,
        source=Path(part.src or "") if own_files else None,
        references=[Path(each) for each in part.ref] if own_files else [],
        seed=part.seed if request.seed is None else request.seed,
        seeds=part.seeds if request.seeds is None else request.seeds,
        limit=flags.limit if flags.limit is not None or flags.sample is not None else scale.limit or part.limit,
        out=None,
        results=directory.path / "runs",
    )
    data, missing = request.data or part.data, []
    for check in _checks(unit, resolved, data, list(trainings.values())):
        try:
            check()
        except UnavailableError as error:
            missing.append(str(error))
    return UnitPlan(unit, resolved, data, list(trainings.values()), list(dict.fromkeys(missing)))


def _overrides(request: SuiteRequest) -> list[str]:
    flags = request.flags
    given = {
        "data": " ".join(Path(item).name for item in request.data),
        "minutes": request.minutes,
        "steps": request.steps,
        "dataset": flags.dataset,
        "p": ",".join(map(str, flags.levels)),
        "metric": ",".join(flags.metrics),
        "limit": flags.limit,
        "sample": flags.sample,
        "seed": request.seed,
        "seeds": request.seeds,
        "precision": flags.precision if flags.precision != "auto" else None,
    }
    return [f"--{name} {value}" for name, value in given.items() if value not in (None, "")]


def _choose_scale(suite: Suite, name: str | None) -> tuple[str, Scale]:
    if name is not None and name not in suite.scales:
        raise unknown("scale", name, suite.scales)
    name = name or next(iter(suite.scales), "")
    return name, suite.scales.get(name, Scale())


def _choose_units(units: list[Unit], request: SuiteRequest) -> list[Unit]:
    names = [name.strip() for value in request.parts for name in value.split(",")]
    for name in set(names) - {unit.name for unit in units}:
        raise unknown("part", name, {unit.name for unit in units})
    units = [unit for unit in units if not names or unit.name in names]
    pairs = [parse_pair(lang) for lang in request.flags.lang.split(",")] if request.flags.lang else []
    for pair in set(pairs) - {unit.pair for unit in units}:
        raise unknown("pair for these parts:", str(pair), {str(unit.pair) for unit in units})
    return [unit for unit in units if not pairs or unit.pair in pairs]


def plan_suite(request: SuiteRequest) -> SuitePlan:
    flags = request.flags
    if flags.systems or flags.noises or flags.source or flags.references:
        raise InputError(
            "A suite names its own systems, noise and files, so it takes no --system, --noise, --src or --ref."
        )
    suite, path = read_suite(request.name)
    scale_name, scale = _choose_scale(suite, request.scale)
    everything, overrides = expand(suite, path, scale), _overrides(request)
    record = SuiteRecord(
        id=digest([suite.model_dump(exclude_defaults=True), scale_name, overrides, list(request.data)])[:12],
        name=path.stem,
        title=suite.title or path.stem,
        paper=suite.paper.name,
        notes=[
            *([f"Scale {scale_name}: {scale.note}"] if scale.note else []),
            *([f"These flags overrode the suite: {' '.join(overrides)}."] if overrides else []),
            *suite.paper.differences,
        ],
        parts={name: [str(unit.pair) for unit in everything if unit.name == name] for name in suite.parts},
    )
    name = "-".join(filter(None, [slug(path.stem), scale_name and slug(scale_name), record.id[:8]]))
    directory = SuiteDirectory(flags.out or flags.results / name)
    if directory.manifest.exists():
        if directory.read_suite().id != record.id:
            raise InputError(
                f"{directory.path} holds another suite, or this one with other settings. Choose another --out."
            )
    elif not files.is_free(directory.path):
        raise InputError(
            f"{directory.path} exists and is not a suite directory. Choose a new or empty folder for --out."
        )
    units = _choose_units(everything, request)
    systems = [
        spec for unit in units for each in unit.members if each.entry.spec for spec in parse_specs(each.entry.spec)
    ]
    for spec in dict.fromkeys(str(spec) for spec in systems if spec.name in ("cmd", "py")):
        log.warning("This suite runs code on this machine: %s", spec)
    return SuitePlan(record, directory, [_plan_unit(unit, scale, request, directory) for unit in units])
