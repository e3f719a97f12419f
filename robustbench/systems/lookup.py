"""Finds the system that a spec names."""

from dataclasses import replace
from importlib import import_module

from robustbench.config import folders, registry
from robustbench.config.specs import Spec, build
from robustbench.errors import UnavailableError, unknown
from robustbench.systems.base import SystemContext
from robustbench.systems.defences.lookup import defend
from robustbench.systems.function import FunctionSystem, Translator
from robustbench.systems.loaded import LoadedSystem
from robustbench.text.languages import Pair

# Every system has these options. The sweep reads `baseline`, and this module reads the others.
SHARED_OPTIONS = ["pre", "dictionary", "baseline", "version"]
FORMS = {
    "model": "model:FOLDER",
    "visrep": "visrep:FOLDER",
    "hf": "hf:MODEL",
    "ct2": "ct2:FOLDER",
    "openai": "openai:MODEL",
    "cmd": "cmd:COMMAND",
    "files": "files:FOLDER",
    "py": "py:MODULE:FUNCTION",
}
# These options cannot change a translation.
_WITHOUT_EFFECT_ON_OUTPUTS = {"baseline", "timeout", "retries", "concurrency", "key_env"}


def locate(spec: Spec, pair: Pair) -> tuple[str, Spec]:
    """Returns the adapter's name and the spec for it. This loads nothing, so a wrong name fails at once."""
    adapters, models = registry.names("system"), folders.models(pair.base_codes) | folders.models(pair.codes)
    if spec.argument is None and spec.name in models:
        return "model", replace(spec, argument=str(models[spec.name]))
    if spec.name in adapters:
        return spec.name, spec
    if spec.argument is None and spec.name in registry.names("embedder"):
        raise UnavailableError(
            f"There is no {spec.name} model for {pair}, either shipped or in {folders.models_folder()}. "
            f"Train one with: robustbench train {spec.name} --lang {pair}. "
            f"Models for {pair}: {', '.join(models) or 'none'}."
        )
    raise unknown(f"{pair} system", spec.name, [*models, *(FORMS.get(name, name) for name in adapters)])


def uses_device(spec: Spec, pair: Pair) -> bool:
    """Whether the spec names a built-in kind of model that runs on `--device`. This loads nothing."""
    return locate(spec, pair)[0] in ("model", "visrep", "hf", "ct2")


def open_function(function: Translator) -> LoadedSystem:
    return LoadedSystem.plain(FunctionSystem(function))


def default_label(spec: Spec) -> str:
    """The spec without the options that cannot change an output, so that a run can resume with a longer timeout."""
    options = {key: value for key, value in spec.options.items() if key not in _WITHOUT_EFFECT_ON_OUTPUTS}
    return str(replace(spec, options=options))


def open_system(spec: Spec, context: SystemContext) -> LoadedSystem:
    name, spec = locate(spec, context.pair)
    if name == "hf" and spec.options.get("engine") == "ct2":
        adapter = import_module("robustbench.systems.converted").ConvertedSystem
    else:
        adapter = registry.load("system", name)
    system = LoadedSystem.plain(build(adapter, spec, context, handled=SHARED_OPTIONS))
    if (version := spec.options.get("version")) is not None:
        known = system.fingerprint or {"spec": default_label(spec), **system.settings}
        system = replace(system, fingerprint={**known, "version": version})
    return defend(system, spec, context.pair.source)
