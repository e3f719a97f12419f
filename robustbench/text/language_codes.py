"""Finds a language among the codes that a model or a file uses."""

import re
from collections.abc import Iterable

import langcodes

from robustbench.text.languages import Language, is_language

_CODE = re.compile(r"(?ai)(?P<language>[a-z]{2,3})(?:[-_](?P<script>[a-z]{4}))?(?:[-_](?P<region>[a-z]{2}|\d{3}))?")
# Models use `no` (Norwegian) and `nb` (Norwegian Bokmål) for the same written language.
_SYNONYMS = {"no": "nb"}
_SCRIPT_SYNONYMS = {"Hang": "Kore", "Aran": "Arab"}


def _distance(wanted: Language, code: str, any_script: bool) -> tuple[bool, ...] | None:
    """Returns None if the code names another language or script. Otherwise a lower value means a closer match."""
    parts = _CODE.fullmatch(code)
    if parts is None or not is_language(code):
        return None
    offered = Language(langcodes.standardize_tag(code))
    if _SYNONYMS.get(offered.base, offered.base) != _SYNONYMS.get(wanted.base, wanted.base):
        return None
    scripts = [_SCRIPT_SYNONYMS.get(each.script, each.script) for each in (offered, wanted)]
    other_script = scripts[0] != scripts[1]
    covers_script = (any_script and not parts["script"] and not parts["region"]) or (
        offered.script == "Hani" and wanted.script in ("Hans", "Hant")
    )
    if other_script and not covers_script:
        return None
    region = None if offered.region == "XX" else offered.region  # mBART writes XX for no region
    return (
        other_script,
        region != wanted.region,
        region is not None,
        region != langcodes.Language.get(wanted.base).maximize().territory,
        offered.code != wanted.code,
        not parts["language"].islower(),  # MADLAD has both `ru`, a language, and `RU`, a region
    )


def find_code(language: Language, codes: Iterable[str], *, any_script: bool = False) -> str | None:
    """Returns the code that names the language in its script, spelled as it is in `codes`, or None.

    It never returns the code of another language or script. It prefers the same region, and then no region.
    With `any_script`, a bare code such as `zh` or `sr` stands for every script of its language.
    """
    matches = [(distance, code) for code in codes if (distance := _distance(language, code, any_script)) is not None]
    return min(matches)[1] if matches else None
