"""Arabic vowel marks from CAMeL Tools' maximum-likelihood disambiguator."""

import hashlib
from functools import cache
from pathlib import Path

import regex

from robustbench.errors import UnavailableError
from robustbench.noisers import camel
from robustbench.noisers.draws import Draws
from robustbench.text.languages import Language
from robustbench.text.tokens import clusters

_WORD = regex.compile(r"(?:[\p{Arabic}&&\p{Letter}]\p{Mark}*)+", regex.V1)


class Diacritics:
    """Adds a word's correct vowel marks, which most Arabic text leaves out. For Arabic."""

    version = 1

    def __init__(self, language: Language, *, database: Path | None = None) -> None:
        if language.base != "ar":
            raise UnavailableError(f"it adds Arabic vowel marks, but the source language is {language}")
        self._camel = camel.Camel(database)
        self._vowelled = cache(self._vowel)
        self.identity = {
            "camel_tools": self._camel.version,
            "morphology": hashlib.sha256(database.read_bytes()).hexdigest() if database else camel.MODEL,
        }

    def corrupt(self, token: str, draws: Draws) -> str:
        # This disambiguator ignores the context, so a single word gets the same marks as it would in its sentence.
        return _WORD.sub(lambda word: self._vowelled(word[0]), token)

    def _vowel(self, word: str) -> str:
        """Takes only the marks from the analysis, because the analysis also respells letters such as alef."""
        letters, analysed = clusters(word), clusters(self._camel.diacritise(word))
        if len(letters) != len(analysed):
            return word
        return "".join(own if own[1:] else own + theirs[1:] for own, theirs in zip(letters, analysed, strict=True))
