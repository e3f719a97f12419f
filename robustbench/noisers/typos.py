"""The synthetic typing errors and the real misspellings of Karpukhin et al. 2019, after Belinkov and Bisk 2018."""

import hashlib
import json
from pathlib import Path
from typing import Literal
from unicodedata import normalize

from robustbench.corpora.lexicon import read_lexicon
from robustbench.errors import NotInstalledError
from robustbench.noisers.base import AnyLanguage, Noiser
from robustbench.noisers.draws import Draws
from robustbench.noisers.permutations import Swap
from robustbench.store import folders
from robustbench.text.languages import Language
from robustbench.text.tokens import alphabet, alphabet_locale, clusters


def _version_for(language: Language) -> int:
    """In version 1, a language that CLDR lacks in the given script got the letters of the machine's locale."""
    locale = alphabet_locale(language)
    return 1 if locale is not None and Language(locale).script == language.script else 2


class Delete(AnyLanguage):
    """Leaves out one character of a word. For any language."""

    version = 1

    def corrupt(self, token: str, draws: Draws) -> str:
        characters = clusters(token)
        if len(characters) > 1:
            del characters[draws.below(len(characters))]
        return "".join(characters)


class _WithAlphabet:
    def __init__(self, language: Language) -> None:
        self.version = _version_for(language)
        self.alphabet = alphabet(language)


class Insert(_WithAlphabet):
    """Adds one random letter to a word. For any language with a known alphabet."""

    def corrupt(self, token: str, draws: Draws) -> str:
        characters = clusters(token)
        characters.insert(draws.below(len(characters) + 1), draws.choice(self.alphabet))
        return "".join(characters)


class Substitute(_WithAlphabet):
    """Replaces one character of a word with a random letter. For any language with a known alphabet."""

    def corrupt(self, token: str, draws: Draws) -> str:
        characters = clusters(token)
        place = draws.below(len(characters))
        while (letter := draws.choice(self.alphabet)) == characters[place]:
            pass
        characters[place] = letter
        return "".join(characters)


class Mix:
    """Deletes, adds, replaces or swaps one character of a word. For any language with a known alphabet."""

    def __init__(
        self, language: Language, *, without: Literal["delete", "insert", "substitute", "swap"] | None = None
    ) -> None:
        self.version = _version_for(language)
        kinds: list[type[Noiser]] = [Delete, Insert, Substitute, *([Swap] if language.spaced else [])]
        self.kinds = [kind(language) for kind in kinds if kind.__name__.lower() != without]

    def corrupt(self, token: str, draws: Draws) -> str:
        return draws.choice(self.kinds).corrupt(token, draws)


class Natural:
    """Replaces a word with a misspelling that people really made. For cs, de, en and fr, or any with natural:FILE."""

    version = 1

    def __init__(self, language: Language, lexicon: str | None = None, *, encoding: str = "utf-8") -> None:
        path = folders.lexicon(language.code) if lexicon is None else Path(lexicon).expanduser()
        if lexicon is None and not path.is_file():
            raise NotInstalledError(
                f"there is no lexicon at {path}. Name your own as natural:FILE. "
                f"For cs, de, en and fr, you can download one with: robustbench data get natural --lang {language.code}"
            )
        self.lexicon = read_lexicon(path, encoding)
        has_counts = any(count != 1 for counts in self.lexicon.values() for count in counts.values())
        # Stored runs identify a lexicon without counts by its lists of misspellings.
        content = self.lexicon if has_counts else {word: list(counts) for word, counts in self.lexicon.items()}
        self.identity = {"lexicon": hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()}

    def corrupt(self, token: str, draws: Draws) -> str:
        counts = self.lexicon.get(normalize("NFC", token))
        return draws.weighted(list(counts), list(counts.values())) if counts else token
