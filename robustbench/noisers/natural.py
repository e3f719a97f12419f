"""Real misspellings from a lexicon (Karpukhin et al. 2019, after Belinkov and Bisk 2018)."""

import hashlib
import json
from pathlib import Path
from unicodedata import normalize

from robustbench.config import folders
from robustbench.errors import InputError, UnavailableError
from robustbench.noisers.draws import Draws
from robustbench.text.languages import Language
from robustbench.text.lines import read_lines


def read_lexicon(path: Path, encoding: str = "utf-8") -> dict[str, list[str]]:
    """A row is a word and then its misspellings, between spaces or tabs."""
    found: dict[str, set[str]] = {}
    rows = (normalize("NFC", line).split() for line in read_lines(path, encoding, "encoding="))
    for word, *misspellings in filter(None, rows):
        found.setdefault(word, set()).update(misspellings)
    lexicon = {word: sorted(forms - {word}) for word, forms in found.items() if forms - {word}}
    if not lexicon:
        raise InputError(
            f"{path} has no misspellings. A row is a word and then its misspellings, between spaces or tabs."
        )
    return lexicon


class Natural:
    """A real misspelling from a lexicon. For cs, de, en and fr, or any language with natural:FILE."""

    version = 1

    def __init__(self, language: Language, lexicon: str | None = None, *, encoding: str = "utf-8") -> None:
        path = folders.lexicon(language.code) if lexicon is None else Path(lexicon).expanduser()
        if lexicon is None and not path.is_file():
            raise UnavailableError(
                f"there is no lexicon at {path}. Name your own as natural:FILE or, for cs, de, en and fr, "
                f"run: robustbench data get natural --lang {language.code}"
            )
        self.lexicon = read_lexicon(path, encoding)
        self.identity = {"lexicon": hashlib.sha256(json.dumps(self.lexicon, sort_keys=True).encode()).hexdigest()}

    def corrupt(self, token: str, draws: Draws) -> str:
        return draws.choice(self.lexicon.get(normalize("NFC", token), [token]))
