"""Finds a defence by name, and puts it in front of a system."""

import hashlib
import unicodedata
from collections.abc import Callable
from importlib import metadata
from pathlib import Path

from robustbench.errors import unknown
from robustbench.systems.defences.confusables import Confusables
from robustbench.systems.defences.nfkc import nfkc
from robustbench.systems.defences.spellcheck import Spellcheck
from robustbench.systems.defences.strip_marks import strip_marks
from robustbench.systems.loaded import LoadedSystem
from robustbench.text.languages import Language

_VERSION = 1


def defend(engine: LoadedSystem, name: str, language: Language, dictionary: Path | None) -> LoadedSystem:
    defences: dict[str, tuple[Callable[[], Callable[[str], str]], str]] = {
        "spellcheck": (
            lambda: Spellcheck(language, dictionary),
            f"pyspellchecker {metadata.version('pyspellchecker')}",
        ),
        "confusables": (lambda: Confusables(language), f"PyICU {metadata.version('pyicu-wheels')}"),
        "nfkc": (lambda: nfkc, f"Unicode {unicodedata.unidata_version}"),
        "strip-marks": (lambda: strip_marks, f"Unicode {unicodedata.unidata_version}"),
    }
    if name not in defences:
        raise unknown("defence", name, defences)
    make, basis = defences[name]
    clean, identity = make(), {"pre": f"{name} {_VERSION}, {basis}"}
    if dictionary is not None:
        identity["dictionary"] = hashlib.sha256(dictionary.read_bytes()).hexdigest()
    fingerprint = None if engine.fingerprint is None else {**engine.fingerprint, **identity}
    return LoadedSystem(engine.adapter, f"{engine.description}, after {name} ({basis})", fingerprint, clean)
