"""Finds defences by name, and puts a chain of them in front of a system."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

from robustbench.config import registry
from robustbench.config.specs import Spec, build, parse_groups
from robustbench.errors import InputError
from robustbench.systems.defences.base import Defence
from robustbench.systems.defences.own import OwnFunction
from robustbench.systems.loaded import LoadedSystem
from robustbench.text.languages import Language


def open_defence(spec: Spec, language: Language) -> Defence:
    defence: Defence = build(registry.load("defence", spec.name), spec, language)
    return defence


def apply_chain(chain: Sequence[Callable[[str], str]], text: str) -> str:
    for defence in chain:
        text = defence(text)
    return text


def chain_of(system: Spec) -> list[Spec]:
    """The defences that a system's option `pre=` names, in order. Its option `dictionary=` goes to `spellcheck`."""
    value, dictionary = system.options.get("pre"), system.options.get("dictionary")
    chain, *others = [[]] if value is None else parse_groups(value, composable=True)
    if others:
        raise InputError(f"{system.name}: join the defences in pre= with +, as in pre=nfkc+spellcheck.")
    if dictionary is None:
        return chain
    if "spellcheck" not in [spec.name for spec in chain]:
        raise InputError(f"{system.name}: dictionary= goes with pre=spellcheck.")
    return [
        replace(spec, options={**spec.options, "dictionary": dictionary}) if spec.name == "spellcheck" else spec
        for spec in chain
    ]


def defend(undefended: LoadedSystem, system: Spec, language: Language) -> LoadedSystem:
    """The system with the defences that its spec names. The text of the fingerprint is part of stored cache keys."""
    specs = chain_of(system)
    if not specs:
        return undefended
    chain = [open_defence(spec, language) for spec in specs]
    keys, descriptions = [], []
    identity: dict[str, str] = {}
    for spec, defence in zip(specs, chain, strict=True):
        # The dictionary counts by its content, which is in `identity`, and not by its path.
        name = replace(spec, options={key: value for key, value in spec.options.items() if key != "dictionary"})
        keys.append(f"{name} {defence.version}, {defence.basis}")
        descriptions.append(f"{name} ({defence.basis})")
        identity |= getattr(defence, "identity", {})
    # Nothing tells whether the user's function has changed. With version= the user promises that it has not.
    may_change = any(isinstance(defence, OwnFunction) for defence in chain) and "version" not in system.options
    fingerprint = None
    if undefended.fingerprint is not None and not may_change:
        fingerprint = {**undefended.fingerprint, "pre": " + ".join(keys), **identity}
    description = f"{undefended.description}, after {', then '.join(descriptions)}"
    return LoadedSystem(undefended.adapter, description, fingerprint, partial(apply_chain, chain))
