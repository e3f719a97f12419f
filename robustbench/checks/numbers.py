"""The check that the numbers of a source come through with their values."""

from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal
from functools import lru_cache

import regex

from robustbench.checks.base import LightCheck
from robustbench.checks.quantities import Quantity, read_quantities, readable
from robustbench.metrics.base import Output
from robustbench.text.languages import Language

_DIGIT = regex.compile(r"\d")
_DIGITS_BEFORE = regex.compile(r"(?<=\d[.,']?)")
_DIGITS_AFTER = regex.compile(r"(?<=\d)[.,']?\d")
_HOUR = regex.compile(r"[:.]\d\d(?!\d)| ?(?:uhr|h|hod\w*|heures?|час\w*|[ap]\.?m)(?!\p{L})| ?[点點時时시]")
_FULL_HOUR = regex.compile(r"(?<=\d:)00")
# One digit in a name such as CO2 or 3D, and the century in 20世纪60年代, which means "the 1960s".
_NO_NUMBER = regex.compile(r"(?<=[a-z])\d(?!\d)|\d ?d(?![a-z])|\d\d ?世[纪紀] ?\d0 ?年代")
_RANGE_GAP = 7  # characters between the two numbers in "2 to 3 million"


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
