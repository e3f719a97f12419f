"""Defences that look at single characters, and need only Unicode's tables."""

import unicodedata
from importlib import metadata

import regex

from robustbench.errors import UnavailableError
from robustbench.text.languages import Language
from robustbench.text.tokens import alphabet, skeleton
from robustbench.text.words import WORD

# In other scripts, such as Devanagari and Thai, combining marks are vowels that a word cannot do without.
_SCRIPTS_WITH_OPTIONAL_MARKS = {"Latn", "Cyrl", "Grek", "Armn", "Geor", "Arab", "Hebr", "Hans", "Hant", "Jpan", "Kore"}
_INVISIBLE = regex.compile(
    # The soft hyphen, the zero-width space, the word joiner and its relatives, and the marks for writing direction.
    r"[\u00ad\u200b\u2060-\u2064\ufeff\u061c\u200e\u200f\u202a-\u202e\u2066-\u2069]"
    # The two joiners are part of the spelling in Persian and in Indic scripts, and they join emoji.
    r"|(?<=^|[\p{Cased}\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}\p{ASCII}\p{Punctuation}])[\u200c\u200d]+"
)


class _ByUnicode:
    version = 1
    basis = f"Unicode {unicodedata.unidata_version}"

    def __init__(self, language: Language) -> None:
        pass


class Nfkc(_ByUnicode):
    """Applies Unicode's normalisation form NFKC, which turns full-width letters and ligatures into plain ones."""

    def __call__(self, text: str) -> str:
        return unicodedata.normalize("NFKC", text)


class StripMarks(_ByUnicode):
    """Removes the combining marks that are not part of a composed letter, such as Arabic vowel marks."""

    def __init__(self, language: Language) -> None:
        self.suits_language = language.script in _SCRIPTS_WITH_OPTIONAL_MARKS

    def __call__(self, text: str) -> str:
        return regex.sub(r"\p{Nonspacing_Mark}", "", unicodedata.normalize("NFC", text))


class StripInvisible(_ByUnicode):
    """Removes invisible characters, such as zero-width spaces and soft hyphens."""

    def __call__(self, text: str) -> str:
        return _INVISIBLE.sub("", text)


class Confusables:
    """Puts the language's own letters in place of foreign ones that Unicode lists as confusable (UTS #39)."""

    version = 1

    def __init__(self, language: Language) -> None:
        self.basis = f"PyICU {metadata.version('pyicu-wheels')}"
        try:
            letters = [*alphabet(language), *(letter.upper() for letter in alphabet(language))]
        except UnavailableError as error:
            raise UnavailableError(f"pre=confusables cannot be used: {error}.") from None
        self._own = set(letters)
        self._lookalikes: dict[str, list[str]] = {}
        for letter in letters:
            self._lookalikes.setdefault(skeleton(letter), []).append(letter)

    def _own_letter(self, letter: str) -> str:
        if letter in self._own or not letter.isalpha():
            return letter
        candidates = self._lookalikes.get(skeleton(letter), [letter])
        return min(candidates, key=lambda each: each.isupper() != letter.isupper())  # I and l share a skeleton

    def _restore(self, word: str) -> str:
        restored = "".join(map(self._own_letter, word))
        # A word with none of the language's letters is a real foreign word, unless all its letters are look-alikes.
        native = self._own.intersection(word) or all(each in self._own for each in restored if each.isalpha())
        return restored if native else word

    def __call__(self, text: str) -> str:
        return WORD.sub(lambda word: self._restore(word[0]), text)
