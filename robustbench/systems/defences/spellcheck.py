"""`pre=spellcheck`: corrects unknown words from a word list."""

from functools import cache
from pathlib import Path

import regex

from robustbench.errors import InputError
from robustbench.systems.defences.words import WORD
from robustbench.text.languages import Language
from robustbench.text.lines import read_lines


class Spellcheck:
    """pyspellchecker: an unknown word becomes the most frequent known word one edit away, if there is one."""

    def __init__(self, language: Language, dictionary: Path | None) -> None:
        from spellchecker import SpellChecker

        if dictionary is None and language.code not in SpellChecker.languages():
            raise InputError(
                f"pre=spellcheck has word lists for {', '.join(sorted(SpellChecker.languages()))}. For {language}, "
                "add dictionary=FILE, with any text or word list in that language."
            )
        self._checker = SpellChecker(language=None if dictionary else language.code, distance=1)
        if dictionary is not None:
            self._checker.word_frequency.load_words(
                word for line in read_lines(dictionary, option=None) for word in WORD.findall(line)
            )
            if not self._checker.word_frequency.unique_words:
                raise InputError(f"The dictionary {dictionary} has no words.")
        self._corrected = cache(self._correct)

    def _correct(self, word: str) -> str:
        if len(word) < 2 or word.isdigit() or regex.search("['’]", word):
            return word
        # Sorted, since the library breaks ties in the order of a set, which differs between processes.
        candidates = sorted(self._checker.candidates(word.lower()) or [word.lower()])
        best = max(candidates, key=self._checker.__getitem__)
        if best == word.lower():
            return word
        return best.upper() if word.isupper() else best if word == word.lower() else best.capitalize()

    def __call__(self, text: str) -> str:
        return WORD.sub(lambda word: self._corrected(word[0]), text)
