"""Finds the noiser that a spec names, and builds it for a language."""

import inspect
from dataclasses import dataclass, replace
from typing import Any

from robustbench.config import registry
from robustbench.config.specs import Spec, build
from robustbench.errors import UnavailableError, unknown
from robustbench.text.languages import Language

_ALIASES = {"cam": "cambridge", "homoglyph": "unicode"}


@dataclass(frozen=True)
class Part:
    """One of the noisers in a noise such as `swap+l33t`."""

    spec: Spec
    noiser: Any  # a `SegmentNoiser` if the unit is "segment", and otherwise a `Noiser`
    unit: str  # what one random draw decides: "token", "char", "sentence", or "segment" if the noiser draws itself


def units_of(factory: Any) -> list[str]:
    """The values that a noiser's option `unit=` can have. The first is the default."""
    if hasattr(factory, "propose"):
        return ["segment"]
    return ["token", "char", "sentence"] if getattr(factory, "per_character", False) else ["token", "sentence"]


def explanation_of(factory: Any) -> str:
    """The first line of a noiser's docstring, without the sentence that says which languages it is for."""
    what, separator, _ = inspect.cleandoc(factory.__doc__ or "").partition("\n")[0].partition(". For ")
    return f"{what}." if separator else what


def explain(name: str) -> str:
    """One plain sentence that says what the named noiser does."""
    return explanation_of(registry.load("noiser", _ALIASES.get(name, name)))


def open_part(spec: Spec, language: Language) -> Part:
    spec = replace(spec, name=_ALIASES.get(spec.name, spec.name))
    factory = registry.load("noiser", spec.name)
    units = units_of(factory)
    unit = spec.options.get("unit", units[0])
    if unit not in units:
        raise unknown(f"{spec.name} unit", unit, units)
    try:
        return Part(spec, build(factory, spec, language, handled=["unit"]), unit)
    except UnavailableError as error:
        raise UnavailableError(f"The noiser {spec.name} cannot be used: {error}.") from None
