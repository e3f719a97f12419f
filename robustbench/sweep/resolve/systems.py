"""Finds and opens the systems that a request names."""

import logging
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from robustbench.config.specs import Spec, check_labels, parse_specs
from robustbench.errors import InputError, unknown
from robustbench.formats.files import digest
from robustbench.formats.run_directory import SystemRecord, slug
from robustbench.sweep.request import Request
from robustbench.systems.base import SystemContext
from robustbench.systems.function import Translator
from robustbench.systems.loaded import LoadedSystem
from robustbench.systems.lookup import default_label, locate, open_function, open_system, public_spec, uses_device
from robustbench.text.languages import Pair

log = logging.getLogger(__name__)

DEFAULT_SYSTEMS = "bpe,char,visual"


@dataclass(frozen=True)
class SystemChoice:
    """A system that was asked for, and is not loaded yet."""

    label: str
    system: Spec | Translator

    @property
    def spec(self) -> Spec | None:
        """None for a function that was passed to the Python API."""
        return self.system if isinstance(self.system, Spec) else None

    @property
    def baseline(self) -> str | None:
        return self.spec.options.get("baseline") if self.spec else None

    def uses_device(self, pair: Pair) -> bool:
        return self.spec is not None and uses_device(self.spec, pair)


@dataclass(frozen=True)
class PlannedSystem:
    choice: SystemChoice
    loaded: LoadedSystem
    context: SystemContext
    on_workers: bool

    def _model(self) -> str | None:
        """The hub name or folder that the user gave. For a name such as `bpe`, the one it means, such as de-en/bpe."""
        spec = self.choice.spec
        if spec is None or not self.choice.uses_device(self.context.pair):
            return None
        return spec.argument or "/".join(Path(locate(spec, self.context.pair)[1].argument or spec.name).parts[-2:])

    def record(self) -> SystemRecord:
        choice, loaded = self.choice, self.loaded
        spec = public_spec(choice.spec) if choice.spec else None
        fingerprint = None if loaded.fingerprint is None else dict(loaded.fingerprint)
        if fingerprint and "spec" in fingerprint:  # with version=, the whole spec is the key of the cache
            fingerprint["spec"] = spec
        return SystemRecord(
            label=choice.label,
            slug=slug(choice.label),
            spec=spec,
            description=loaded.description,
            fingerprint=fingerprint,
            settings=dict(loaded.settings),
            baseline=choice.baseline,
            model=self._model(),
            language_codes=dict(loaded.language_codes),
            trained_on=list(loaded.training_data),
        )


def choose_systems(request: Request, pair: Pair) -> list[SystemChoice]:
    """It loads nothing, so that a wrong name fails at once."""
    choices = []
    for label, system in request.systems or [(None, DEFAULT_SYSTEMS)]:
        if isinstance(system, str):
            for spec in parse_specs(system):
                locate(spec, pair)
                own_label = default_label(spec) if spec.label is None else spec.label
                choices.append(SystemChoice(own_label if label is None else label, spec))
        elif callable(system):
            own_label = getattr(system, "__name__", type(system).__name__)
            choices.append(SystemChoice(own_label if label is None else label, system))
        else:
            raise InputError(f"A system is a spec or a function from list[str] to list[str], not {system!r}.")
    # Two commands can differ only in their arguments, which no label shows.
    shared = {label for label, count in Counter(choice.label for choice in choices).items() if count > 1}
    choices = [
        replace(each, label=public_spec(each.spec))
        if each.spec and each.label in shared and each.label == default_label(each.spec)
        else each
        for each in choices
    ]
    check_labels("system", [choice.label for choice in choices])
    for choice in choices:
        others = [other.label for other in choices if other is not choice]
        if choice.baseline is not None and choice.baseline not in others:
            raise unknown(f"baseline among this run's other systems, for {choice.label}:", choice.baseline, others)
    return choices


def _open_for_workers(spec: Spec, context: SystemContext, worker_device: str) -> tuple[LoadedSystem, SystemContext]:
    """Opens a system on the CPU, because a cluster's login node has no GPU. Also returns the context for its workers.

    The workers are told the precision, because `auto` could mean another one on their hardware.
    """
    planning = replace(context, device="cpu", worker_device=worker_device)
    loaded = open_system(spec, planning)
    if not loaded.runs_in_workers or not loaded.capabilities.uses_device or loaded.precision not in ("int8", "float32"):
        return loaded, context
    if loaded.precision == "int8" and worker_device != "cpu":  # only a CPU decodes in int8
        loaded = open_system(spec, replace(planning, precision="float32"))
    return loaded, replace(context, precision=loaded.precision or context.precision)


def _open(choice: SystemChoice, context: SystemContext, worker_device: str | None) -> PlannedSystem:
    if not isinstance(choice.system, Spec):
        return PlannedSystem(choice, open_function(choice.system), context, on_workers=False)
    if worker_device is not None:
        loaded, worker_context = _open_for_workers(choice.system, context, worker_device)
        if loaded.runs_in_workers:
            return PlannedSystem(choice, loaded.on_device(worker_device), worker_context, on_workers=True)
    return PlannedSystem(choice, open_system(choice.system, context), context, on_workers=False)


def _with_stored_precision(system: PlannedSystem, stored: SystemRecord, worker_device: str | None) -> PlannedSystem:
    """The system as a stored run had it, if the two differ only because `auto` now chooses another precision."""
    precision = (stored.fingerprint or {}).get("precision")
    if precision is None or precision == system.loaded.precision:
        return system
    try:
        reopened = _open(system.choice, replace(system.context, precision=precision), worker_device)
    except InputError:  # the name is not one that --precision takes, or this machine lacks that precision
        return system
    if digest(reopened.record().fingerprint) != digest(stored.fingerprint):
        return system
    log.info("%s stays in %s, as in the stored run.", stored.label, precision)
    return reopened


def open_systems(
    choices: Sequence[SystemChoice], context: SystemContext, worker_device: str | None, stored: Sequence[SystemRecord]
) -> dict[str, PlannedSystem]:
    """Returns the systems by label.

    `worker_device` is the type of device that workers use, or None if there are no workers. `stored` holds the systems
    of the run that this one resumes.
    """
    systems = {choice.label: _open(choice, context, worker_device) for choice in choices}
    for record in stored:
        if record.label in systems:
            systems[record.label] = _with_stored_precision(systems[record.label], record, worker_device)
    for label, system in systems.items():
        if worker_device is not None and not system.on_workers:
            log.info("%s runs in this process. Workers take models, and commands or functions with version=.", label)
    return systems
