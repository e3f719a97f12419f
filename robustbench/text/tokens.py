"""Tokens, words, grapheme clusters and alphabets."""

from functools import cache
from typing import Any

import regex

from robustbench.errors import UnavailableError
from robustbench.text.languages import Language

_TOKEN = regex.compile(r"\S+")
_CLUSTER = regex.compile(r"\X")


def clusters(token: str) -> list[str]:
    """What a reader takes for single characters: a letter with its marks, a flag, a family emoji."""
    return list(token) if token.isascii() else _CLUSTER.findall(token)


@cache
def _word_breaker() -> Any:
    import icu

    return icu.BreakIterator.createWordInstance(icu.Locale.getRoot())


def word_spans(segment: str) -> list[tuple[int, int]]:
    """Words and punctuation marks, by ICU's rules, and by its dictionaries where a script has no spaces."""
    import icu

    breaker, words = _word_breaker(), []
    for token in _TOKEN.finditer(segment):
        if token[0].isascii() and token[0].isalpha():
            words.append(token.span())
            continue
        text = icu.UnicodeString(token[0])  # ICU counts in UTF-16 units
        breaker.setText(text)
        cuts = [token.start() + text.countChar32(0, offset) for offset in breaker]
        words += zip([token.start(), *cuts], cuts, strict=False)
    return words


def token_spans(segment: str, language: Language) -> list[tuple[int, int]]:
    """What noisers choose from: runs of non-space characters, or words where a script has no spaces."""
    return [match.span() for match in _TOKEN.finditer(segment)] if language.spaced else word_spans(segment)


@cache
def alphabet(language: Language) -> tuple[str, ...]:
    """The single lower-case letters among the language's main exemplar characters in CLDR."""
    import icu

    # For a language that it lacks, ICU would answer with the alphabet of this machine's locale.
    if language.code not in icu.Locale.getAvailableLocales():
        raise UnavailableError(f"it needs an alphabet, and CLDR has no alphabet for {language}")
    exemplars = icu.LocaleData(language.tag.replace("-", "_")).getExemplarSet(0, 0)
    return tuple(sorted(letter for letter in exemplars if len(letter) == 1 and letter.isalpha()))
