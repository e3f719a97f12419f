"""Text as it is typed on a keyboard that lacks the language's letters."""

import unicodedata
from typing import Literal

import regex

from robustbench.errors import UnavailableError
from robustbench.noisers.draws import Draws
from robustbench.text.languages import Language
from robustbench.text.tokens import clusters

# Letters that Unicode does not decompose, and ё, which is the only Cyrillic letter that writers type without its mark.
_BARE = {"ß": "ss", "æ": "ae", "œ": "oe", "ø": "o", "ł": "l", "đ": "d", "ı": "i", "ё": "е"}
_NORDIC = {"å": "aa", "ø": "oe", "ä": "ae", "ö": "oe"}
_SPELLED = {
    "de": {"ä": "ae", "ö": "oe", "ü": "ue"},
    "it": {"à": "a'", "è": "e'", "é": "e'", "ì": "i'", "ò": "o'", "ù": "u'"},
    **dict.fromkeys(["da", "nb", "nn", "no", "sv"], _NORDIC),
}


class Accents:
    """Leaves out a word's accents, or spells them out, as in ue for ü. For the Latin, Greek and Cyrillic scripts."""

    version = 1

    def __init__(self, language: Language, *, mode: Literal["either", "drop", "spell"] = "either") -> None:
        if language.script not in ("Latn", "Grek", "Cyrl"):
            raise UnavailableError(f"it is for the Latin, Greek and Cyrillic scripts, but {language} uses another")
        if mode == "spell" and language.base not in _SPELLED:
            raise UnavailableError(f"mode=spell works for {', '.join(_SPELLED)}, but not for {language}")
        spelled = _BARE | _SPELLED.get(language.base, {})
        self._tables = {"either": [_BARE, spelled], "drop": [_BARE], "spell": [spelled]}[mode]

    def corrupt(self, token: str, draws: Draws) -> str:
        table = draws.choice(self._tables)

        def plain(character: str) -> str:
            if typed := table.get(unicodedata.normalize("NFC", character).lower()):
                return typed if character.islower() else typed.upper() if token.isupper() else typed.capitalize()
            if regex.match(r"[\p{Latin}\p{Greek}]", character):
                return regex.sub(r"\p{Mark}", "", unicodedata.normalize("NFD", character))
            return character

        return "".join(map(plain, clusters(token)))
