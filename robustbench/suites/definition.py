"""Reads a suite: a TOML file of recipes and parts, which range over languages and settings. See docs/suites.md."""

import itertools
import math
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from pydantic import AllowInfNan, BeforeValidator, Field, PositiveInt

from robustbench.config import folders
from robustbench.config.settings import Settings, overlay, read_toml
from robustbench.config.specs import check_labels
from robustbench.errors import InputError, unknown
from robustbench.formats.run_directory import CLEAN
from robustbench.formats.suite_index import FORMAT_VERSION, PER_CENT, Measurement
from robustbench.text.languages import Pair, parse_pair

_SUITES = Path(__file__).parent / "built_in"
_PLACEHOLDER = re.compile(r"\{(\w+)\}")

Tables = dict[str, Any]
_one_or_more = BeforeValidator(lambda value: value if isinstance(value, list) else [value])
Texts = Annotated[list[str], _one_or_more]


class Paper(Settings):
    name: str = ""
    differences: Texts = Field(default_factory=list)


class Scale(Settings):
    """One size at which the suite can run."""

    note: str = ""
    limit: PositiveInt | None = None
    corners: bool = False  # only the first value of each grid, and the highest level of p
    recipes: dict[str, Tables] = Field(default_factory=dict)  # laid over the recipe of that name, or over `all`


class Entry(Settings):
    """A system: a spec, or a model to train from a recipe. In an analysis, `spec` names an embedder."""

    label: str = ""
    spec: str = ""
    recipe: str = ""
    set: Tables = Field(default_factory=dict)  # laid over the recipe
    options: str = ""  # as in a spec, such as pre=spellcheck
    baseline: str = ""
    lang: Texts = Field(default_factory=list)  # only for these
    grid: dict[str, Annotated[list[Any], Field(min_length=1)]] = Field(default_factory=dict)


class Figures(Settings):
    """The paper's figures for one condition: for each language, a value for each system, or nan for none."""

    measure: str = "score"
    metric: str = "bleu"
    noise: str = CLEAN
    p: float = 0
    systems: Texts | None = None  # all the part's, if not named
    values: dict[str, Annotated[list[Annotated[float, AllowInfNan(True)]], _one_or_more]]


class Part(Settings):
    title: str = ""
    lang: Texts = Field(default_factory=lambda: ["de"])
    analyse: bool = False
    dataset: str | None = None
    src: str | None = None
    ref: Texts = Field(default_factory=list)
    data: Texts = Field(default_factory=list)  # for the vocabularies of an analysis
    noise: Texts = Field(default_factory=list)
    p: Annotated[list[float], _one_or_more] = Field(default_factory=list)
    metrics: Texts = Field(default_factory=list)
    seed: int = 0
    seeds: PositiveInt = 1
    limit: PositiveInt | None = None
    differences: Texts = Field(default_factory=list)
    systems: list[Entry] = Field(default_factory=list)  # here only for errors to list: `Unit` has them expanded
    figures: list[Figures] = Field(default_factory=list)


class Suite(Settings):
    format_version: int = FORMAT_VERSION
    title: str = ""
    paper: Paper = Paper()
    languages: dict[str, Tables] = Field(default_factory=dict)  # values for placeholders
    recipes: dict[str, Tables] = Field(default_factory=dict)
    scales: dict[str, Scale] = Field(default_factory=dict)
    parts: dict[str, Tables] = Field(min_length=1)


@dataclass(frozen=True)
class Member:
    """An entry at one point of its grid."""

    entry: Entry
    recipe: Tables | None
    corner: bool


@dataclass(frozen=True)
class Unit:
    """One part for one pair, with every placeholder filled in."""

    name: str
    position: int
    pair: Pair
    part: Part
    members: list[Member]
    figures: list[Measurement]


def built_in_suites() -> dict[str, Path]:
    return {path.stem: path for path in sorted(_SUITES.glob("*.toml"))}


def read_suite(name: str) -> tuple[Suite, Path]:
    path = built_in_suites().get(name, Path(name))
    if not path.is_file():
        raise unknown("suite", name, [*built_in_suites(), "the path of a TOML file"])
    tables = read_toml(path)
    if tables.get("format_version", FORMAT_VERSION) != FORMAT_VERSION:
        raise InputError(f"{path} has a suite format that this release does not read. Upgrade robustbench.")
    return Suite.parse(tables, path.name), path


def _fill(value: Any, variables: Mapping[str, Any], where: str) -> Any:
    """A string that is one placeholder takes the variable's own type."""
    if isinstance(value, dict):
        return {key: _fill(each, variables, where) for key, each in value.items()}
    if isinstance(value, list):
        return [_fill(each, variables, where) for each in value]
    if not isinstance(value, str):
        return value
    for name in set(_PLACEHOLDER.findall(value)) - variables.keys():
        raise unknown(f"placeholder in {where}:", name, variables)
    whole = _PLACEHOLDER.fullmatch(value)
    return variables[whole[1]] if whole else _PLACEHOLDER.sub(lambda match: str(variables[match[1]]), value)


def _members(suite: Suite, scale: Scale, raw: Any, variables: Tables, where: str) -> Iterator[Member]:
    template = Entry.parse({"spec": raw} if isinstance(raw, str) else raw, where)
    if bool(template.spec) == bool(template.recipe):
        raise InputError(f"{where}: a system has either a `spec` or a `recipe`.")
    if template.lang and variables["pair"] not in map(str, map(parse_pair, template.lang)):
        return
    for number, values in enumerate(itertools.product(*template.grid.values())):
        point = dict(zip(template.grid, values, strict=True))
        filled = _fill(template.model_dump(exclude={"grid"}), variables | point, where)
        entry, recipe = Entry.parse(filled | {"label": str(filled["label"])}, where), None
        if entry.recipe:
            if entry.recipe not in suite.recipes:
                raise unknown(f"recipe in {where}:", entry.recipe, suite.recipes)
            sized = (scale.recipes.get(name, {}) for name in ("all", entry.recipe))
            recipe = _fill(overlay(suite.recipes[entry.recipe], entry.set, *sized), variables | point, where)
        label = entry.label or " ".join(
            filter(
                None,
                [
                    entry.recipe or entry.spec,
                    entry.options,
                    *(f"{key}={value}" for key, value in point.items() if entry.recipe),
                ],
            )
        )
        yield Member(entry.model_copy(update={"label": label}), recipe, corner=number == 0)


def _figures(part: Part, pair: Pair, labels: list[str], where: str) -> Iterator[Measurement]:
    for figures in part.figures:
        values = {parse_pair(lang): each for lang, each in figures.values.items()}.get(pair)
        if values is None:
            continue
        systems = (labels if figures.systems is None else figures.systems) or [""]
        for label in set(systems) - {"", *labels}:
            raise unknown(f"system in the figures of {where}:", label, labels)
        if len(values) != len(systems):
            raise InputError(f"{where}: {len(values)} figures for {len(systems)} systems.")
        for system, value in zip(systems, values, strict=True):
            if not math.isnan(value):
                yield Measurement(
                    **figures.model_dump(include={"measure", "noise", "p"}),
                    system=system,
                    metric="" if part.analyse else figures.metric,
                    value=None,
                    paper=value / 100 if figures.measure in PER_CENT else value,
                )


def expand(suite: Suite, path: Path, scale: Scale) -> list[Unit]:
    """Every part for each of its pairs. So a fault anywhere in the file shows before any work."""
    languages = {parse_pair(lang): variables for lang, variables in suite.languages.items()}
    units: list[Unit] = []
    for name, raw in suite.parts.items():
        for pair in map(parse_pair, Part.parse({"lang": raw.get("lang", "de")}, f"{path.name}, part {name}").lang):
            where = f"{path.name}, part {name}, {pair}"
            variables = {
                "pair": str(pair),
                "source": pair.source.code,
                "target": pair.target.code,
                "data": str(folders.data_folder()),
                "here": str(path.parent.resolve()),
            }
            variables |= _fill(languages.get(pair, {}), variables, where)
            systems = raw.get("systems", [])
            part = Part.parse(_fill({**raw, "systems": []}, variables, where), where)
            members = [
                member
                for each in (systems if isinstance(systems, list) else [systems])
                for member in _members(suite, scale, each, variables, where)
            ]
            labels = [member.entry.label for member in members]
            check_labels("system", labels)
            figures = list(_figures(part, pair, labels, where))
            kept = [member for member in members if member.corner or not scale.corners]
            units.append(Unit(name, len(units), pair, part, kept, figures))
    return units
