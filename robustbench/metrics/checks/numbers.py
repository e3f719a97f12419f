"""The check that the numbers of a source come through with their values.

It has three steps: the number words of a language, from Unicode's locale data (CLDR); the values in a text, whether
they are written as 1.250,50, as 1万5000 or in words; and the comparison of a source with its translation.
"""

import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from functools import cache, lru_cache
from typing import Any

import regex

from robustbench.metrics.base import Output
from robustbench.metrics.checks.base import LightCheck
from robustbench.text.languages import Language
from robustbench.text.spans import blank_out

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

_MARKS = str.maketrans({"’": "'", "٫": ".", "٬": "'"})
_HYPHEN = regex.compile(r"(?<!\d)-|-(?!\d)")
_BARE_FRACTION = regex.compile(r"\.(?<!\S\.)(?=\d)")
_DIGITS = regex.compile(r"(?:\d{1,3}(?: \d{3})+(?!\d)|\d+)(?:[.,']\d+)*")
_GROUPED = regex.compile(r"(?![0٠۰०০])\d{1,3}([.,' ])(?:\d{2,3}\1)*\d{3}")
_DECIMAL = regex.compile(r"(.+)([.,])(\d+)")
_TWO_NUMBERS = regex.compile(r"\d+ [1-9]\d+")
_TIME = regex.compile(r"\d\d?\.\d\d?")
_WORD_START = regex.compile(r"\d+|(?<!\p{L})\p{L}")
_ANY_START = regex.compile(r"\d+|\p{L}")
_JOINING = ("", "and", "und", "et", "و", "零", "多", "余", "여")

_DIGIT = regex.compile(r"\d")
_DIGITS_BEFORE = regex.compile(r"(?<=\d[.,']?)")
_DIGITS_AFTER = regex.compile(r"(?<=\d)[.,']?\d")
_HOUR = regex.compile(r"[:.]\d\d(?!\d)| ?(?:uhr|h|hod\w*|heures?|час\w*|[ap]\.?m)(?!\p{L})| ?[点點時时시]")
_FULL_HOUR = regex.compile(r"(?<=\d:)00")
# One digit in a name such as CO2 or 3D, and the century in 20世纪60年代, which means "the 1960s".
_NO_NUMBER = regex.compile(r"(?<=[a-z])\d(?!\d)|\d ?d(?![a-z])|\d\d ?世[纪紀] ?\d0 ?年代")
_RANGE_GAP = 7  # characters between the two numbers in "2 to 3 million"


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


@dataclass(frozen=True)
class Quantity:
    """One number of a text. "2.5 million" has the value 2,500,000 and the mantissa 2.5."""

    values: frozenset[Decimal]  # several if it is ambiguous, as 1.250 is
    mantissas: frozenset[Decimal]  # empty if it has no scale word
    parts: tuple[Decimal, ...]  # its groups of digits, if it may be a date, a time or a list
    scale: int
    start: int
    end: int


@dataclass(frozen=True)
class _Token:
    start: int
    end: int
    values: tuple[Decimal, ...]  # the likeliest first
    parts: tuple[Decimal, ...] = ()
    kind: str = "digits"  # or word, or scale


def _values(digits: str, decimal_mark: str) -> tuple[Decimal, ...]:
    """Texts often use another language's marks, so the language only decides what their shape leaves open."""
    if digits.isdigit():
        return (Decimal(digits),)
    grouped = (Decimal(regex.sub(r"\D", "", digits)),) if _GROUPED.fullmatch(digits) else ()
    decimal = _DECIMAL.fullmatch(digits)
    if not decimal or (grouped and decimal[2] != decimal_mark):
        return grouped
    whole, mark, fraction = decimal.groups()
    if mark in whole or not (whole.isdigit() or _GROUPED.fullmatch(whole)):
        return grouped
    return (*grouped, Decimal(regex.sub(r"\D", "", whole) + "." + fraction))


def _digits_token(match: regex.Match[str], decimal_mark: str) -> _Token:
    digits = match[0]
    values = _values(digits, decimal_mark)
    # Where the decimal mark is a comma, 15.30 is likely a time and 3.10. a date.
    may_split = not values or _TWO_NUMBERS.fullmatch(digits) or (decimal_mark == "," and _TIME.fullmatch(digits))
    parts = tuple(map(Decimal, regex.findall(r"\d+", digits))) if may_split else ()
    return _Token(match.start(), match.end(), values, parts)


def _word_token(text: str, start: int, known: Numerals, whole_words: bool) -> _Token | None:
    """The longest number word that starts here."""
    found = None
    for end in range(start + 1, len(text) + 1):
        word = text[start:end]
        if word not in known.prefixes:
            break
        # A longer word may go on, as in "zehnmal". A short one would be found in "tent".
        if whole_words and len(word) < 4 and text[end : end + 1].isalpha():
            continue
        if word in known.scales:
            found = _Token(start, end, (Decimal(known.scales[word]),), kind="scale")
        elif word in known.numbers:
            found = _Token(start, end, (Decimal(known.numbers[word]),), kind="word")
    return found


def _tokens(text: str, language: Language, words: bool) -> Iterator[_Token]:
    known = numerals(language)
    # Arabic and Hebrew attach small words to the front of a word, and Korean to its end.
    whole_words = language.spaced and language.script != "Kore"
    starts = _WORD_START if language.spaced and language.script not in ("Arab", "Hebr") else _ANY_START
    position = 0
    while match := (starts if words else _DIGITS).search(text, position):
        digits = _DIGITS.match(text, match.start())
        token = (
            _digits_token(digits, known.decimal_mark)
            if digits
            else _word_token(text, match.start(), known, whole_words)
        )
        position = match.end()
        while token and (words or token.kind != "word"):
            yield token
            position = token.end
            token = _word_token(text, position + text.startswith(" ", position), known, whole_words)


def _continues(group: list[_Token], token: _Token, text: str) -> bool:
    """Whether the token belongs to the same number, as in "two hundred and five" and "1万5000"."""
    last = group[-1]
    if not (last.values and token.values) or text[last.end : token.start].strip() not in _JOINING:
        return False
    if token.kind == "scale":
        return True
    is_round = last.kind == "scale" or (last.kind == "word" and last.values[0] >= 100)
    return is_round and token.values[0] < last.values[0]


def _total(first: Decimal, rest: list[_Token]) -> Decimal:
    terms = [first]
    for token in rest:
        value = token.values[0]
        if token.kind == "scale":
            smaller = [term for term in terms if term < value] or terms
            terms = [*terms[: len(terms) - len(smaller)], sum(smaller) * value]
        else:
            terms.append(value)
    return sum(terms, Decimal(0))


def _quantity(group: list[_Token]) -> Quantity:
    first, *rest = group
    if not rest:
        return Quantity(frozenset(first.values), frozenset(), first.parts, 1, first.start, first.end)
    last = rest[-1]
    return Quantity(
        values=frozenset(_total(value, rest) for value in first.values),
        mantissas=frozenset(first.values) | {_total(value, rest[:-1]) for value in first.values},
        parts=tuple(token.values[0] for token in group if token.kind == "digits") if last.kind != "scale" else (),
        scale=int(last.values[0]) if last.kind == "scale" else 1,
        start=first.start,
        end=last.end,
    )


def readable(text: str) -> str:
    """The form of a text that `read_quantities` takes. Digits in addresses, tags and placeholders are left out."""
    text = fold(blank_out(text, ["placeholders", "markup", "urls", "emoji"]))
    return _BARE_FRACTION.sub("0.", _HYPHEN.sub(" ", text)).translate(_MARKS)


def read_quantities(text: str, language: Language, *, words: bool) -> list[Quantity]:
    """The numbers that start with a digit and, if `words` is true, those that are spelled out too."""
    groups: list[list[_Token]] = []
    for token in _tokens(text, language, words):
        if groups and _continues(groups[-1], token, text):
            groups[-1].append(token)
        else:
            groups.append([token])
    return [_quantity(group) for group in groups]


@dataclass(frozen=True)
class _Wanted:
    """The ways in which one number of the source may appear in a translation."""

    written: str
    values: frozenset[Decimal]
    mantissas: frozenset[Decimal]  # enough if the translation has no known scale word after it
    parts: tuple[frozenset[Decimal], ...]  # or else one value from each of these


def _in_range(quantities: Sequence[Quantity], index: int) -> set[Decimal]:
    """The values of the first number in "2 to 3 million"."""
    own, following = quantities[index], quantities[index + 1 : index + 2]
    if own.mantissas or not following or following[0].start - own.end > _RANGE_GAP:
        return set()
    return {value * following[0].scale for value in own.values}


def _equivalents(value: Decimal, is_hour: bool) -> set[Decimal]:
    """The value itself, a year with or without its century, and an hour on the other clock."""
    found = {value}
    if is_hour and value <= 24:
        found |= {value % 12, value % 12 + 12}
    elif 1900 <= value < 2100:
        found.add(value % 100)
    elif 20 <= value < 100:
        found.add(value + 1900)
    return found


@lru_cache(maxsize=2**16)
def _wanted(source: str, language: Language) -> frozenset[_Wanted]:
    if not _DIGIT.search(source):
        return frozenset()
    text = readable(source)
    quantities, found = read_quantities(text, language, words=False), set()
    for index, each in enumerate(quantities):
        if _NO_NUMBER.match(text, each.start) or _FULL_HOUR.match(text, each.start):
            continue
        is_hour = bool(_HOUR.match(text, each.end))
        values = _in_range(quantities, index).union(*(_equivalents(value, is_hour) for value in each.values))
        parts = tuple(frozenset(_equivalents(part, is_hour)) for part in each.parts if part)
        found.add(_Wanted(text[each.start : each.end], frozenset(values), each.mantissas, parts))
    return frozenset(found)


def _is_intact(written: str, noisy: str) -> bool:
    """Whether the number is still in the noisy source, and has not become part of a longer one."""
    start = noisy.find(written)
    while start >= 0:
        if not _DIGITS_BEFORE.match(noisy, start) and not _DIGITS_AFTER.match(noisy, start + len(written)):
            return True
        start = noisy.find(written, start + 1)
    return False


def _all_found(wanted: Sequence[_Wanted], quantities: Sequence[Quantity]) -> bool:
    plain = {value for each in quantities if not each.mantissas for value in each.values}
    values = {value for each in quantities for value in (*each.values, *each.parts)}
    values = values.union(*(_in_range(quantities, index) for index in range(len(quantities))))
    with_mantissas = values.union(*(each.mantissas for each in quantities))
    return all(
        # With a scale word on both sides the whole values must agree: 5 billion is not "5 Billionen".
        number.values & (values if number.mantissas else with_mantissas)
        or number.mantissas & plain
        or (number.parts and all(part & with_mantissas for part in number.parts))
        for number in wanted
    )


class Number(LightCheck):
    """A number that the source writes in digits is missing, or has another value."""

    title = "Numbers lost or changed"

    def fails(self, output: Output) -> bool | None:
        source, target = self.pair.source, self.pair.target
        numbers = _wanted(output.source, source)
        if not numbers:
            return None
        noisy = readable(output.noisy_source)
        wanted = [each for each in numbers if _is_intact(each.written, noisy)]
        if not wanted:
            return None
        if output.text == output.noisy_source:
            return False
        text = readable(output.text)
        in_digits = read_quantities(text, target, words=False)
        if _all_found(wanted, in_digits):  # most translations keep the digits, and reading words is slow
            return False
        # "1 day" may become "a day" or "daily", but not "7 days".
        given = set().union(*(each.values | each.mantissas for each in _wanted(output.noisy_source, source)))
        if all(given & (each.values | each.mantissas) for each in in_digits):
            wanted = [each for each in wanted if each.written != "1"]
        return not _all_found(wanted, read_quantities(text, target, words=True))
