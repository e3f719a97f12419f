"""`pre=squeeze`: shortens runs of one letter."""

import itertools

import regex

from robustbench.systems.defences.words import EditableLine, WordFrequencies
from robustbench.text.languages import Language

_RUN = regex.compile(r"([\p{Letter}--\p{Han}])\1{2,}", regex.IGNORECASE | regex.V1)
_MEANT = regex.compile(r"[IVXLCDM]+|[ivx]+|(?i:(.)\1+)|.*\d.*")  # Roman numerals, words like www, and codes
_GERMAN_COMPOUND = regex.compile(r"\w{2,}([eflmnprst])(?<!\1\1)\1\1(?!\1)\w{2,}")  # as in Sauerstoffflasche
_VERY_COMMON = 1000  # occurrences per million words
_MOST_RUNS = 4  # in one word. Each run doubles the number of spellings to compare


class Squeeze:
    """Shortens a run of three or more equal letters, so that "sooo goood" becomes "so good"."""

    version = 1

    def __init__(self, language: Language) -> None:
        self._language, self._frequencies = language, WordFrequencies(language)
        self.basis = self._frequencies.basis

    def _squeezed(self, word: str) -> str:
        """The most frequent spelling with one or two letters for each run. An unknown word gets one letter."""
        runs = len(_RUN.findall(word))
        if runs > _MOST_RUNS or _MEANT.fullmatch(word):
            return word
        if self._language.base == "de" and _GERMAN_COMPOUND.fullmatch(word):
            return word
        spellings = []
        for lengths in itertools.product((1, 2), repeat=runs):
            spelling = word
            for run, length in zip(reversed(list(_RUN.finditer(word))), lengths, strict=True):
                spelling = spelling[: run.start() + length] + spelling[run.end() :]
            spellings.append(spelling)
        best = max([*spellings, word], key=self._frequencies.per_million)
        may_be_acronym = word.isupper() and len(word) <= 4  # IEEE is one, and NOOO is not
        return word if may_be_acronym and self._frequencies.per_million(best) < _VERY_COMMON else best

    def __call__(self, text: str) -> str:
        if not _RUN.search(text):
            return text
        if not self._language.spaced:  # a run would be cut into several words. Latin letters may belong to a URL
            return _RUN.sub(lambda run: run[0] if run[1].isascii() else run[1], text)
        line = EditableLine(text, self._language)
        for index in line.free_words():
            line.parts[index] = self._squeezed(line.parts[index])
        return str(line)
