"""Reads noise levels (values of p) as users type them."""

import re
from collections.abc import Iterable

from robustbench.errors import InputError

_FORM = "Give a probability from 0 to 1 with a decimal point, such as 0.5. Write several levels as 0.1,0.5,1.0."


def parse_levels(values: Iterable[str | float]) -> list[float]:
    """The distinct levels, in rising order."""
    levels = set()
    for text in map(str, values):
        if re.search(r"(^|,)\s*0,\d+\s*(,|$)", text):
            raise InputError(f"--p {text} seems to have a decimal comma. {_FORM}")
        for item in text.strip(", ").split(","):
            try:
                level = float(item)
            except ValueError:
                raise InputError(f"--p {text} is not a number. {_FORM}") from None
            if not 0 <= level <= 1:
                raise InputError(f"--p {text} is out of range. {_FORM}")
            levels.add(level)
    return sorted(levels)


def parse_level(text: str) -> float:
    level, *others = parse_levels([text])
    if others:
        raise InputError(f"--p {text} gives several levels, but this command takes one level, as in --p 0.5.")
    return level
