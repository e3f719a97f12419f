"""Real misspellings from a lexicon (Karpukhin et al. 2019, after Belinkov and Bisk 2018)."""

import hashlib
import json
from pathlib import Path
from unicodedata import normalize

from robustbench.config import folders
from robustbench.errors import NotInstalledError
from robustbench.formats.lexicon import read_lexicon
from robustbench.noisers.draws import Draws
from robustbench.text.languages import Language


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
