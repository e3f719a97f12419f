"""Reads the numbers in a text as values, whether they are written as 1.250,50, as 1万5000 or in words."""

from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Decimal

import regex

from robustbench.checks.numerals import Numerals, fold, numerals
from robustbench.text.languages import Language
from robustbench.text.spans import blank_out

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
