"""Expands a suite's parts over their language pairs, test sets and grids, and fills in the placeholders."""

import itertools
import math
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from robustbench.config.settings import overlay
from robustbench.config.specs import Spec, check_labels, parse_specs
from robustbench.errors import InputError, unknown
from robustbench.formats import folders
from robustbench.formats.suite_index import PER_CENT, Measurement, experiment_name
from robustbench.suites.definition import Part, Suite, SuiteScale, SystemEntry, TomlTable
from robustbench.systems.lookup import default_label, public_spec
from robustbench.text.languages import Pair, parse_pair

_PLACEHOLDER = re.compile(r"\{(\w+)\}")


@dataclass(frozen=True)
class SuiteSystem:
    """One system of a part: an entry at one point of its grid."""

    entry: SystemEntry
    spec: Spec  # with all its options. For a recipe it is `model`, whose folder is not known yet
    recipe: TomlTable | None  # with all overrides applied, if the system must be trained
    first_of_grid: bool


@dataclass(frozen=True)
class Experiment:
    """One part, for one language pair and one test set."""

    part_name: str
    position: int
    pair: Pair
    dataset: str | None  # None means the part's own files, or else the default test set
    part: Part
    systems: Sequence[SuiteSystem] = ()
    published: Sequence[Measurement] = ()

    @property
    def dataset_among_several(self) -> str:
        """The test set, if it is needed to tell this experiment from others of the part."""
        return self.dataset if self.dataset and len(self.part.dataset) > 1 else ""

    @property
    def name(self) -> str:
        return experiment_name(str(self.pair), self.dataset_among_several)


def comma_separated(value: str | None) -> list[str]:
    """The different items of a flag such as `--lang de,fr`."""
    return list(dict.fromkeys(filter(None, map(str.strip, (value or "").split(",")))))


def _fill(value: Any, variables: Mapping[str, Any], where: str) -> Any:
    """Replaces placeholders. A string that is nothing but a placeholder takes the type of the variable."""
    if isinstance(value, dict):
        return {key: _fill(each, variables, where) for key, each in value.items()}
    if isinstance(value, list):
        return [_fill(each, variables, where) for each in value]
    if not isinstance(value, str):
        return value
    for name in _PLACEHOLDER.findall(value):
        if name not in variables:
            raise unknown(f"placeholder in {where}:", name, variables)
    whole = _PLACEHOLDER.fullmatch(value)
    return variables[whole[1]] if whole else _PLACEHOLDER.sub(lambda match: str(variables[match[1]]), value)


def _spec(entry: SystemEntry, where: str) -> Spec:
    spec, *others = parse_specs(f"{entry.spec or 'model'},{entry.options}")
    if others:
        raise InputError(f"{where}: an entry names several systems. Give each system its own entry.")
    return replace(spec, options={**spec.options, "baseline": entry.baseline}) if entry.baseline else spec


def _default_label(entry: SystemEntry, spec: Spec, point: Mapping[str, Any]) -> str:
    if public_spec(spec) != default_label(spec):  # some of it may be secret
        return public_spec(spec)
    settings = [f"{key}={value}" for key, value in point.items()] if entry.recipe else []
    return " ".join(filter(None, [entry.recipe or entry.spec, entry.options, *settings]))


def _systems(suite: Suite, scale: SuiteScale, written: Any, variables: TomlTable, where: str) -> Iterator[SuiteSystem]:
    """The systems that one entry stands for."""
    template = SystemEntry.parse({"spec": written} if isinstance(written, str) else written, where)
    if bool(template.spec) == bool(template.recipe):
        raise InputError(f"{where}: give each system either a `spec` or a `recipe`, but not both.")
    if template.lang and variables["pair"] not in map(str, map(parse_pair, template.lang)):
        return
    for number, values in enumerate(itertools.product(*template.grid.values())):
        point = dict(zip(template.grid, values, strict=True))
        filled = _fill(template.model_dump(exclude={"grid"}), variables | point, where)
        entry, recipe = SystemEntry.parse(filled | {"label": str(filled["label"])}, where), None
        if entry.recipe:
            if entry.recipe not in suite.recipes:
                raise unknown(f"recipe in {where}:", entry.recipe, suite.recipes)
            from_scale = (scale.recipes.get(name, {}) for name in ("all", entry.recipe))
            recipe = _fill(overlay(suite.recipes[entry.recipe], entry.set, *from_scale), variables | point, where)
        spec = _spec(entry, where)
        labelled = entry.model_copy(update={"label": entry.label or spec.label or _default_label(entry, spec, point)})
        yield SuiteSystem(labelled, spec, recipe, first_of_grid=number == 0)


def _published(part: Part, pair: Pair, labels: list[str], where: str) -> Iterator[Measurement]:
    for numbers in part.published:
        values = {parse_pair(lang): each for lang, each in numbers.values.items()}.get(pair)
        if values is None:
            continue
        systems = (labels if numbers.systems is None else numbers.systems) or [""]
        for label in systems:
            if label and label not in labels:
                raise unknown(f"system in `published` of {where}:", label, labels)
        if len(values) != len(systems):
            raise InputError(
                f"{where}: `published` has {len(values)} numbers for {len(systems)} systems. "
                "Write nan where the paper gives no number."
            )
        for system, value in zip(systems, values, strict=True):
            if not math.isnan(value):
                yield Measurement(
                    **numbers.model_dump(include={"measure", "noise", "p"}),
                    system=system,
                    metric="" if part.analyse else numbers.metric,
                    value=None,
                    paper=value / 100 if numbers.measure in PER_CENT else value,
                )


def _variables(suite: Suite, path: Path, pair: Pair, where: str) -> TomlTable:
    variables = {
        "pair": str(pair),
        "source": pair.source.code,
        "target": pair.target.code,
        "data": str(folders.data_folder()),
        "here": str(path.parent.resolve()),
    }
    of_language = {parse_pair(lang): each for lang, each in suite.languages.items()}.get(pair, {})
    return variables | _fill(of_language, variables, where)


def expand(suite: Suite, path: Path, scale: SuiteScale, datasets: Sequence[str] = ()) -> list[Experiment]:
    """Expands every part, so that a mistake anywhere in the file is found before any work starts.

    `datasets` replaces the test sets that the parts name.
    """
    experiments: list[Experiment] = []
    for name, written in suite.parts.items():
        langs = Part.parse({"lang": written.get("lang", "de")}, f"{path.name}, part {name}").lang
        for pair in map(parse_pair, langs):
            where = f"{path.name}, part {name}, {pair}"
            variables = _variables(suite, path, pair, where)
            part = Part.parse(_fill({**written, "systems": []}, variables, where), where)
            if datasets:
                part = part.model_copy(update={"dataset": list(datasets), "src": None, "ref": []})
            entries = written.get("systems", [])
            systems = [
                system
                for entry in (entries if isinstance(entries, list) else [entries])
                for system in _systems(suite, scale, entry, variables, where)
            ]
            labels = [system.entry.label for system in systems]
            check_labels("system", labels)
            published = list(_published(part, pair, labels, where))
            if scale.corners:
                systems = [system for system in systems if system.first_of_grid]
            for dataset in list(dict.fromkeys(part.dataset)) or [""]:
                experiments.append(Experiment(name, len(experiments), pair, dataset or None, part, systems, published))
    return experiments
