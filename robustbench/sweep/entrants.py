"""The systems of a run, by their labels."""

import re
from dataclasses import dataclass, replace
from pathlib import Path

from robustbench.config import folders
from robustbench.config.specs import Spec, check_labels, parse_specs
from robustbench.errors import InputError, unknown
from robustbench.formats.run_directory import SystemRecord, slug
from robustbench.sweep.request import Request
from robustbench.systems.base import SystemContext
from robustbench.systems.function import FunctionSystem, Translator
from robustbench.systems.loaded import LoadedSystem
from robustbench.systems.lookup import default_label, locate, open_system
from robustbench.text.languages import Pair

DEFAULT_SYSTEMS = "bpe,char,visual"
# Named test sets that are part of the shipped models' training text.
_SHIPPED_TRAINING = r"(wmt(0[89]|1\d|2[23])|iwslt:(dev2010|tst201[1-5]))\b"


@dataclass(frozen=True)
class Entrant:
    label: str
    system: Spec | Translator

    @property
    def baseline(self) -> str | None:
        return self.system.options.get("baseline") if isinstance(self.system, Spec) else None

    def is_model(self, pair: Pair) -> bool:
        return isinstance(self.system, Spec) and locate(self.system, pair)[0] in ("model", "hf", "ct2")

    def has_seen(self, dataset: str, pair: Pair) -> bool:
        """Whether it is known to have been trained on the set."""
        if not isinstance(self.system, Spec) or not re.match(_SHIPPED_TRAINING, dataset):
            return False
        return Path(locate(self.system, pair)[1].argument or "").is_relative_to(folders.SHIPPED_MODELS)

    def open(self, setting: SystemContext) -> LoadedSystem:
        if isinstance(self.system, Spec):
            return open_system(self.system, setting)
        return LoadedSystem.plain(FunctionSystem(self.system))

    def open_for_workers(self, setting: SystemContext, device: str) -> LoadedSystem | None:
        """The system as workers on that kind of device will have it, or None if it must run in this process.

        Here it stays on the CPU, since a cluster's login node has no GPU. Each worker checks the fingerprint.
        """
        if not isinstance(self.system, Spec):
            return None
        engine = self.open(replace(setting, device="cpu"))
        # A service has its own concurrency, and files are handed over whole.
        if engine.fingerprint is None or any(hasattr(engine.adapter, name) for name in ("requests", "prepare")):
            return None
        moved = {"device": device} if "device" in engine.fingerprint else {}
        return replace(engine, fingerprint={**engine.fingerprint, **moved})

    def record(self, engine: LoadedSystem) -> SystemRecord:
        return SystemRecord(
            label=self.label,
            slug=slug(self.label),
            spec=default_label(self.system) if isinstance(self.system, Spec) else None,
            description=engine.description,
            fingerprint=None if engine.fingerprint is None else dict(engine.fingerprint),
            settings=dict(engine.settings),
            baseline=self.baseline,
        )


def choose_systems(request: Request, pair: Pair) -> list[Entrant]:
    """It loads nothing, so that a wrong name fails at once."""
    entrants = []
    for label, system in request.systems or [(None, DEFAULT_SYSTEMS)]:
        if isinstance(system, str):
            for spec in parse_specs(system):
                locate(spec, pair)
                entrants.append(
                    Entrant(next(each for each in (label, spec.label, default_label(spec)) if each is not None), spec)
                )
        elif callable(system):
            entrants.append(
                Entrant(getattr(system, "__name__", type(system).__name__) if label is None else label, system)
            )
        else:
            raise InputError(f"A system is a spec or a callable from list[str] to list[str], not {system!r}.")
    check_labels("system", [each.label for each in entrants])
    for each in entrants:
        others = [other.label for other in entrants if other is not each]
        if each.baseline is not None and each.baseline not in others:
            raise unknown(f"baseline among this run's other systems, for {each.label}:", each.baseline, others)
    return entrants
