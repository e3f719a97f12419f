"""Finds the noiser that a spec names, and builds it for a language."""

import inspect
from dataclasses import dataclass, replace
from typing import Any

from robustbench.config import registry
from robustbench.config.imports import import_object
from robustbench.config.specs import Spec, build
from robustbench.errors import InputError, NotInstalledError, UnavailableError, unknown
from robustbench.noisers.own import OwnNoiser, is_noiser
from robustbench.text.languages import Language

_ALIASES = {"cam": "cambridge", "homoglyph": "unicode"}


@dataclass(frozen=True)
class NoisePart:
    """One of the noisers in a noise such as `swap+l33t`."""

    spec: Spec
    name: str  # seeds its random numbers
    noiser: Any  # a `SegmentNoiser` if the unit is "segment", and otherwise a `Noiser`
    unit: str  # what one random draw decides: "token", "char", "sentence", or "segment" if the noiser draws itself
    explanation: str


def units_of(factory: Any) -> list[str]:
    """The values that a noiser's option `unit=` can have. The first is the default."""
    if hasattr(factory, "propose"):
        return ["segment"]
    return ["token", "char", "sentence"] if getattr(factory, "per_character", False) else ["token", "sentence"]


def _explanation(factory: Any) -> str:
    """The first line of a noiser's docstring, without the sentence that says which languages it is for."""
    what, separator, _ = inspect.cleandoc(factory.__doc__ or "").partition("\n")[0].partition(". For ")
    return f"{what}." if separator else what


def explain(name: str) -> str:
    """One plain sentence that says what the named noiser does."""
    return _explanation(registry.load("noiser", _ALIASES.get(name, name)))


def _unit(spec: Spec, factory: Any) -> str:
    units = units_of(factory)
    unit = spec.options.get("unit", units[0])
    if unit not in units:
        raise unknown(f"{spec.name} unit", unit, units)
    return unit


def _build(factory: Any, spec: Spec, language: Language) -> Any:
    try:
        return build(factory, spec, language, handled=["unit"])
    except NotInstalledError as error:  # its message ends with a command, so no full stop is added
        raise NotInstalledError(f"The noiser {spec.name} cannot be used: {error}") from None
    except UnavailableError as error:
        raise UnavailableError(f"The noiser {spec.name} cannot be used: {error}.") from None


def _build_own(factory: Any, spec: Spec, language: Language) -> Any:
    """An instance of the user's class. A function, or an object that is already built, is returned as it is."""
    if not (inspect.isclass(factory) and is_noiser(factory)):
        for key in spec.options.keys() - {"unit"}:
            raise InputError(f"{spec.name} has no option '{key}'. Only a class can have options of its own.")
        return factory
    try:
        inspect.signature(factory).bind_partial(language)
    except TypeError:
        raise InputError(f"The class {spec.name} needs the method __init__(self, language).") from None
    return _build(factory, spec, language)


def open_part(spec: Spec, language: Language, own: Any = None) -> NoisePart:
    """Builds the noiser. For a `py:` spec, `own` is the user's function or class if the caller already has it."""
    if spec.name != "py":
        spec = replace(spec, name=_ALIASES.get(spec.name, spec.name))
        factory = registry.load("noiser", spec.name)
        unit = _unit(spec, factory)
        return NoisePart(spec, spec.name, _build(factory, spec, language), unit, _explanation(factory))
    if not spec.argument:
        raise InputError("py needs the name of your noiser, as in py:MODULE:NAME.")
    factory = import_object(spec.argument) if own is None else own
    named = Spec(f"py:{spec.argument}", None, spec.options)
    noiser = OwnNoiser(_build_own(factory, named, language), named.name)
    return NoisePart(spec, named.name, noiser, _unit(named, factory), _explanation(factory))
