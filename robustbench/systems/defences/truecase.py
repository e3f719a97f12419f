"""`pre=truecase`: restores the usual capital letters."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Iterable
from pathlib import Path

import regex

from robustbench.errors import InputError, UnavailableError
from robustbench.systems.defences.words import EditableLine, WordFrequencies, with_capital
from robustbench.text.languages import Language
from robustbench.text.lines import iterate_lines

ENGLISH_I = regex.compile(r"i(?:['’](?:m|ve|ll|d))?")
# The usual mixtures of small letters and capitals: Paris, YouTube, iPhone, PCs, and words with an apostrophe.
_USUAL_MIXTURE = regex.compile(r"\p{Ll}?(?:\p{Lu}\p{Ll}+)+|\p{Lu}+s?|.*[\d'’].*")
# In occurrences per million words. A rarer word in capitals may be an acronym.
_ORDINARY_WORD = 30
_ORDINARY_SHORT_WORD = 200  # of up to three letters, as most acronyms are


def _usual_forms(lines: Iterable[str], language: Language) -> dict[str, str]:
    """The most frequent form of each word, by its lower case. The first word of a sentence says nothing about it."""
    forms: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for text in lines:
        line = EditableLine(text, language)
        for index in line.free_words():
            if not line.starts_sentence(index) and not text.isupper():
                forms[language.lower(line.parts[index])][line.parts[index]] += 1
    return {lower: counts.most_common(1)[0][0] for lower, counts in forms.items()}


class Truecase:
    """Starts each sentence with a capital, and puts shouted words in lower case. For scripts that have capitals.

    As truecase:FILE, it also learns the usual form of each word, such as a name or a German noun, from a clean text.
    """

    version = 1

    def __init__(self, language: Language, text: str | None = None) -> None:
        if not language.cased:
            raise UnavailableError(f"pre=truecase cannot be used for {language}, whose script has no capitals.")
        self._language, self._frequencies = language, WordFrequencies(language)
        self.basis = self._frequencies.basis
        self._usual: dict[str, str] = {}
        if text is not None:
            self._usual = _usual_forms(iterate_lines(Path(text).expanduser(), option=None), language)
            if not self._usual:
                raise InputError(f"truecase can learn nothing from {text}. Give it whole sentences of clean text.")
            self.basis += f", text {hashlib.sha256(repr(sorted(self._usual.items())).encode()).hexdigest()[:12]}"

    def _is_ordinary(self, word: str) -> bool:
        return self._frequencies.per_million(word) >= (_ORDINARY_WORD if len(word) > 3 else _ORDINARY_SHORT_WORD)

    def _is_shouted(self, line: EditableLine, index: int) -> bool:
        """Whether the word is in capitals for emphasis. One of two letters, such as US, must stand beside another."""
        word = line.parts[index]
        if not word.isupper() or any(map(str.isdigit, word)):
            return False
        neighbours = line.parts[max(1, index - 2) : index : 2] + line.parts[index + 2 : index + 3]
        if any(len(other) > 1 and other.isupper() and self._is_ordinary(other) for other in neighbours):
            return self._is_ordinary(word) or (len(word) > 4 and self._frequencies.per_million(word) > 0)
        return len(word) > 2 and self._is_ordinary(word)

    def _recased(self, line: EditableLine, index: int, in_capitals: bool) -> str:
        word = line.parts[index]
        lower = self._language.lower(word)
        has_stray_capitals = not _USUAL_MIXTURE.fullmatch(word) and self._is_ordinary(word)
        in_shouted_line = in_capitals and not any(map(str.isdigit, word))
        if word == lower or in_shouted_line or has_stray_capitals or self._is_shouted(line, index):
            word = self._usual.get(lower, lower)
        is_pronoun = self._language.base == "en" and ENGLISH_I.fullmatch(word)
        if is_pronoun or (line.starts_sentence(index) and word == lower):
            return with_capital(word, self._language)
        return word

    def __call__(self, text: str) -> str:
        line = EditableLine(text, self._language)
        words = [line.parts[index] for index in line.free_words()]
        in_capitals = len(words) >= 3 and "".join(words).isupper()
        recased = {index: self._recased(line, index, in_capitals) for index in line.free_words()}
        return "".join(recased.get(index, part) for index, part in enumerate(line.parts))
