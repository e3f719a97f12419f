"""Arabic vowel marks from CAMeL Tools' maximum-likelihood disambiguator."""

import hashlib
import os
import sys
from functools import cache
from importlib import metadata, util
from pathlib import Path
from typing import Any

import regex

from robustbench.errors import InputError, UnavailableError
from robustbench.noisers.draws import Draws
from robustbench.text.languages import Language
from robustbench.text.tokens import clusters

_MODEL = "calima-msa-r13"
_INSTALL = f"camel_data -i disambig-mle-{_MODEL}"
_WORD = regex.compile(r"(?:[\p{Arabic}&&\p{Letter}]\p{Mark}*)+", regex.V1)


def _catalogue() -> Path:
    """Where CAMeL Tools looks for its catalogue. It downloads one on import if there is none."""
    default = "~/AppData/Roaming/camel_tools" if sys.platform == "win32" else "~/.camel_tools"
    return Path(os.environ.get("CAMELTOOLS_DATA", default)).expanduser() / "catalogue.json"


def _disambiguator(database: Path | None) -> Any:
    if util.find_spec("camel_tools") is None:
        raise UnavailableError(
            f"CAMeL Tools is not installed. In the robustbench checkout, run: pip install '.[arabic]' && {_INSTALL}"
        )
    if not _catalogue().is_file():
        raise UnavailableError(f"CAMeL Tools has no data yet. Install it with: {_INSTALL}")
    from camel_tools.disambig.mle import MLEDisambiguator
    from camel_tools.morphology.analyzer import Analyzer
    from camel_tools.morphology.database import MorphologyDB
    from camel_tools.morphology.errors import DatabaseError

    if database is not None:
        try:
            return MLEDisambiguator(Analyzer(MorphologyDB(str(database))))
        except (OSError, UnicodeError, DatabaseError) as error:
            raise InputError(f"diacritics: {database} is not a CAMeL morphology database: {error}") from None
    try:
        return MLEDisambiguator.pretrained(_MODEL)
    except (KeyError, OSError):
        raise UnavailableError(f"CAMeL's database is not installed. Install it with: {_INSTALL}") from None


class Diacritics:
    """Adds a word's correct vowel marks, which most Arabic text leaves out. For Arabic."""

    version = 1

    def __init__(self, language: Language, *, database: Path | None = None) -> None:
        if language.base != "ar":
            raise UnavailableError(f"it adds Arabic vowel marks, but the source language is {language}")
        self._disambiguator = _disambiguator(database)
        self._vowelled = cache(self._vowel)
        self.identity = {
            "camel_tools": metadata.version("camel-tools"),
            "morphology": hashlib.sha256(database.read_bytes()).hexdigest() if database else _MODEL,
        }

    def corrupt(self, token: str, draws: Draws) -> str:
        # This disambiguator ignores the context, so a single word gets the same marks as it would in its sentence.
        return _WORD.sub(lambda word: self._vowelled(word[0]), token)

    def _vowel(self, word: str) -> str:
        """Takes only the marks from the analysis, because the analysis also respells letters such as alef."""
        analyses = self._disambiguator.disambiguate([word])[0].analyses
        letters, analysed = clusters(word), clusters(analyses[0].analysis["diac"] if analyses else "")
        if len(letters) != len(analysed):
            return word
        return "".join(own if own[1:] else own + theirs[1:] for own, theirs in zip(letters, analysed, strict=True))
