"""`pre=spellcheck`: corrects unknown words from a word list."""

import hashlib
from functools import cache
from importlib import metadata
from pathlib import Path

import regex

from robustbench.errors import InputError, UnavailableError
from robustbench.systems.defences.words import VERBATIM, WORD
from robustbench.text.languages import Language
from robustbench.text.lines import read_lines
from robustbench.text.spans import touching


class Spellcheck:
    """Replaces an unknown word with the most frequent known word one edit away. For languages with a word list."""

    version = 2

    def __init__(self, language: Language, *, dictionary: str | None = None) -> None:
        from spellchecker import SpellChecker

        if dictionary is None and language.code not in SpellChecker.languages():
            raise UnavailableError(
                f"pre=spellcheck has word lists for {', '.join(sorted(SpellChecker.languages()))}. For {language}, "
                "add dictionary=FILE, with any text or word list in that language."
            )
        self.basis = f"pyspellchecker {metadata.version('pyspellchecker')}"
        self._checker = SpellChecker(language=language.code if dictionary is None else None, distance=1)
        if dictionary is not None:
            path = Path(dictionary).expanduser()
            self._checker.word_frequency.load_words(
                word for line in read_lines(path, option=None) for word in WORD.findall(line)
            )
            if not self._checker.word_frequency.unique_words:
                raise InputError(f"The dictionary {dictionary} has no words.")
            self.identity = {"dictionary": hashlib.sha256(path.read_bytes()).hexdigest()}
        self._corrected = cache(self._correct)

    def _correct(self, word: str) -> str:
        if len(word) < 2 or word.isdigit() or regex.search("['’]", word):
            return word
        # They are sorted, because the library breaks ties in the order of a set, which differs between processes.
        candidates = sorted(self._checker.candidates(word.lower()) or [word.lower()])
        best = max(candidates, key=self._checker.__getitem__)
        if best == word.lower():
            return word
        if word.isupper():
            return best.upper()
        return best if word == word.lower() else best.capitalize()

    def __call__(self, text: str) -> str:
        spans = VERBATIM.spans(text)

        def corrected(word: regex.Match[str]) -> str:
            return word[0] if touching(spans, word.start() + 1, word.end() - 1) else self._corrected(word[0])

        return WORD.sub(corrected, text)
