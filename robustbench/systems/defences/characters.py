"""Defences that look at single characters, and need only Unicode's tables."""

import unicodedata

import regex

from robustbench.text.languages import Language

_UNICODE = f"Unicode {unicodedata.unidata_version}"
# In other scripts, such as Devanagari and Thai, combining marks are vowels that a word cannot do without.
_SCRIPTS_WITH_OPTIONAL_MARKS = {"Latn", "Cyrl", "Grek", "Armn", "Geor", "Arab", "Hebr", "Hans", "Hant", "Jpan", "Kore"}
_INVISIBLE = regex.compile(
    # The soft hyphen, the zero-width space, the word joiner and its relatives, and the marks for writing direction.
    r"[\u00ad\u200b\u2060-\u2064\ufeff\u061c\u200e\u200f\u202a-\u202e\u2066-\u2069]"
    # The two joiners are part of the spelling in Persian and in Indic scripts, and they join emoji.
    r"|(?<=^|[\p{Cased}\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}\p{ASCII}\p{Punctuation}])[\u200c\u200d]+"
)


class Nfkc:
    """Applies Unicode's normalisation form NFKC, which turns full-width letters and ligatures into plain ones."""

    version = 1
    basis = _UNICODE

    def __init__(self, language: Language) -> None:
        pass

    def __call__(self, text: str) -> str:
        return unicodedata.normalize("NFKC", text)


class StripMarks:
    """Removes the combining marks that are not part of a composed letter, such as Arabic vowel marks."""

    version = 1
    basis = _UNICODE

    def __init__(self, language: Language) -> None:
        self.suits_language = language.script in _SCRIPTS_WITH_OPTIONAL_MARKS

    def __call__(self, text: str) -> str:
        return regex.sub(r"\p{Nonspacing_Mark}", "", unicodedata.normalize("NFC", text))


class StripInvisible:
    """Removes invisible characters, such as zero-width spaces and soft hyphens."""

    version = 1
    basis = _UNICODE

    def __init__(self, language: Language) -> None:
        pass

    def __call__(self, text: str) -> str:
        return _INVISIBLE.sub("", text)
