"""Noisers that replace letters with characters that look like them."""

from robustbench.errors import UnavailableError
from robustbench.noisers.draws import Draws
from robustbench.text.languages import Language
from robustbench.text.tokens import clusters

_LEET = {"a": "4", "b": "8", "e": "3", "f": "ƒ", "i": "1", "o": "0", "s": "5", "t": "7", "v": "\\/", "z": "2"}
_LOOKALIKES = {
    # Cyrillic to Latin, from Salesky et al. 2021.
    "Cyrl": dict(zip("аеосьмнВМНОСЯ", "aeocbMHBMHOCR", strict=True)),
    # Latin to Cyrillic, which is not in the paper.
    "Latn": dict(zip("aceopxyABCEHKMOPTX", "асеорхуАВСЕНКМОРТХ", strict=True)),
}


class _Replacement:
    per_character = True
    table: dict[str, str]

    def corrupt(self, token: str, draws: Draws) -> str:
        return "".join(self.table.get(character, character) for character in clusters(token))


class Leet(_Replacement):
    """Writes letters as digits and signs that resemble them, as in l33t for leet. For the Latin script."""

    version = 1

    def __init__(self, language: Language) -> None:
        if language.script != "Latn":
            raise UnavailableError(f"it replaces Latin letters, but {language} uses another script")
        self.table = _LEET | {letter.upper(): sign for letter, sign in _LEET.items()}


class Homoglyphs(_Replacement):
    """Exchanges Latin and Cyrillic letters that look the same. For the Latin and Cyrillic scripts."""

    version = 1

    def __init__(self, language: Language) -> None:
        if language.script not in _LOOKALIKES:
            raise UnavailableError(f"it replaces Latin or Cyrillic letters, but {language} uses neither script")
        self.table = _LOOKALIKES[language.script]
