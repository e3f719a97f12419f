"""How a language writes numbers, from Unicode's locale data (CLDR)."""

import unicodedata
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any

import regex

from robustbench.text.languages import Language

# Everyday words that CLDR does not list. The table is model-written.
_MORE_NUMBERS = {
    "ar": {"مئة": 100, "مئتي": 200, "مائتي": 200, "عشرين": 20, "ثلاثين": 30, "اربعين": 40, "خمسين": 50}
    | {"ستين": 60, "سبعين": 70, "ثمانين": 80, "تسعين": 90},
    "en": {"twice": 2, "both": 2, "double": 2, "decade": 10, "dozen": 12, "quarter": 25, "half": 50, "century": 100}
    | {"twenties": 20, "thirties": 30, "forties": 40, "fifties": 50, "sixties": 60, "seventies": 70}
    | {"eighties": 80, "nineties": 90},
    "de": {"beide": 2, "doppelt": 2, "dutzend": 12},
    "zh": {"两": 2, "兩": 2},
}
_MORE_SCALES = {
    "en": {"hundred": 10**2, "mn": 10**6, "bn": 10**9},
    "de": {"hundert": 10**2, "k": 10**3},
    "fr": {"cents": 10**2},
    "ja": {"百": 10**2, "千": 10**3},
    "ko": {"십": 10, "백": 10**2},
    "zh": {"百": 10**2, "千": 10**3},
}
_MARK = regex.compile(r"[\u00ad\u064b-\u0652]")
_ALEF = regex.compile("[أإآ]")


def fold(text: str) -> str:
    """Lower case, with plain digits, and without soft hyphens or Arabic vowel signs and marks on alef."""
    if text.isascii():
        return text.lower()
    return _MARK.sub("", _ALEF.sub("ا", unicodedata.normalize("NFKC", text).lower()))


@dataclass(frozen=True)
class Numerals:
    """All words are folded, and have a space in place of a hyphen."""

    decimal_mark: str
    numbers: Mapping[str, int]  # such as "twenty one", "third" and "may"
    scales: Mapping[str, int]  # such as "million", which multiplies the number before it
    prefixes: frozenset[str]  # of all those words


def _spelled_out(locale: Any) -> Iterator[tuple[str, int]]:
    """Cardinals and ordinals in every gender and case, up to 100 and then in hundreds."""
    import icu

    speller = icu.RuleBasedNumberFormat(icu.URBNFRuleSetTag.SPELLOUT, locale)
    for index in range(speller.getNumberOfRuleSetNames()):
        speller.setDefaultRuleSet(speller.getRuleSetName(index))
        yield from ((speller.format(value), value) for value in [*range(100), *range(100, 1000, 100)])


def _months(locale: Any) -> Iterator[tuple[str, int]]:
    import icu

    symbols = icu.DateFormatSymbols(locale)
    for names in (symbols.getShortMonths(), symbols.getMonths(symbols.STANDALONE, symbols.WIDE), symbols.getMonths()):
        yield from ((name.rstrip("."), month) for month, name in enumerate(names, start=1))


def _scales(locale: Any) -> Iterator[tuple[str, int]]:
    """The words and abbreviations in round numbers such as "2 Millionen", "2 Mio." and "2万"."""
    import icu

    for notation in (icu.Notation.compactShort(), icu.Notation.compactLong()):
        formatter = icu.NumberFormatter.withLocale(locale).notation(notation)
        for power in range(3, 13):
            for count in (1, 2, 5):
                if match := regex.fullmatch(r"\d\s*(\D+?)\.?", formatter.formatDouble(float(count * 10**power))):
                    yield match[1], 10**power


def _words(entries: Iterator[tuple[str, int]]) -> dict[str, int]:
    return {fold(word).replace("-", " "): value for word, value in entries if not regex.search(r"\d", word)}


@cache
def numerals(language: Language) -> Numerals:
    import icu

    # For a language that it lacks, ICU would answer with the words of this machine's locale.
    if language.base not in icu.Locale.getAvailableLocales():
        return Numerals(".", {}, {}, frozenset())
    locale = icu.Locale.forLanguageTag(f"{language.base}-{language.script}-{language.region or 'ZZ'}-u-nu-latn")
    scales = _words(_scales(locale)) | _MORE_SCALES.get(language.base, {})
    numbers = _words(_months(locale)) | _words(_spelled_out(locale)) | _MORE_NUMBERS.get(language.base, {})
    symbols = icu.DecimalFormatSymbols(locale)
    prefixes = frozenset(word[:end] for word in [*numbers, *scales] for end in range(1, len(word) + 1))
    return Numerals(symbols.getSymbol(symbols.kDecimalSeparatorSymbol), numbers, scales, prefixes)
