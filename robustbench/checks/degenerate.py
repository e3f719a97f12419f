"""Checks for outputs that are not a translation at all, or not a complete one."""

from collections import Counter
from functools import lru_cache

from robustbench.checks.base import LightCheck
from robustbench.metrics.base import Output, TestSet

_REPEATS, _LONGEST_LOOP = 4, 8


@lru_cache(maxsize=2**16)
def loops(text: str, spaced: bool) -> bool:
    """Whether up to eight words, or characters where there are no spaces, come four times in a row."""
    units = text.lower().replace(",", " ").split() if spaced else [each for each in text if not each.isdigit()]
    if len(units) - len(set(units)) < _REPEATS - 1 or max(Counter(units).values()) < _REPEATS:
        return False
    return any(
        units[start : start + size * _REPEATS] == units[start : start + size] * _REPEATS
        for size in range(1, _LONGEST_LOOP + 1)
        for start in range(len(units) - size * _REPEATS + 1)
        if units[start] == units[start + size]
    )


class Empty(LightCheck):
    """The output is blank, although the input is not."""

    title = "Empty output"

    def fails(self, output: Output) -> bool:
        return bool(output.noisy_source.strip()) and not output.text.strip()


class Copied(LightCheck):
    """The output is an exact copy of the input."""

    title = "Input copied"

    def fails(self, output: Output) -> bool:
        given = output.noisy_source.strip()
        return bool(given) and output.text.strip() == given


class Looping(LightCheck):
    """A phrase comes four times in a row in the output, and none does in the source."""

    title = "Repetition loop"

    def fails(self, output: Output) -> bool:
        return loops(output.text.strip(), self.pair.target.spaced) and not loops(output.source, self.pair.source.spaced)


class CutOff(LightCheck):
    """The input or the output met the system's length limit."""

    title = "Cut off at a length limit"

    def fails(self, output: Output) -> bool:
        return output.translation.cut_off


class TooLong(LightCheck):
    """The output is more than twice as long as expected, plus 20 characters."""

    title = "Output too long"

    def __init__(self, test_set: TestSet) -> None:
        # With no reference, the source's length in bytes allows for a denser script than the target's.
        self._expected = [
            max(map(len, references), default=len(source.encode()))
            for source, *references in zip(test_set.sources, *test_set.references, strict=True)
        ]

    def fails(self, output: Output) -> bool:
        return len(output.text.strip()) > 2 * self._expected[output.segment] + 20


class Refused(LightCheck):
    """The system declined to translate the input."""

    title = "Refused"

    def fails(self, output: Output) -> bool:
        return output.translation.refused
