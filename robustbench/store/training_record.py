"""Reads the record of a model's training, from which its card is made."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

RECORD = "training.json"

_WMT = re.compile(r"WMT test sets? of ([\d\s,and-]+)")
_IWSLT = re.compile(r"\b(dev|tst)(\d{4})(?:-(\d{4}))?")
_YEARS = re.compile(r"(\d{4})(?:-(\d{4}))?")


def read_record(folder: Path) -> dict[str, Any]:
    """It is empty if the model has no record that can be read."""
    try:
        return dict(json.loads((folder / RECORD).read_bytes()))
    except (OSError, ValueError, TypeError):
        return {}


def _years(first: str, last: str) -> range:
    return range(int(first), int(last or first) + 1)


def _test_sets_in(terms: str) -> Iterator[str]:
    """The names that `--dataset` has for the test sets that a corpus's terms say it contains."""
    for years in _WMT.findall(terms):
        yield from (f"wmt{year % 100:02d}" for span in _YEARS.findall(years) for year in _years(*span))
    if "IWSLT" in terms:
        yield from (f"iwslt:{kind}{year}" for kind, *span in _IWSLT.findall(terms) for year in _years(*span))


def training_data(folder: Path) -> tuple[str, ...]:
    """The names of a model's training corpora, and of the test sets among them. Empty if the folder has no record.

    A multilingual model's names begin with the pair, as in de-en/ted. A corpus is left out if the recipe excluded the
    test set of the same name.
    """
    record = read_record(folder)
    try:
        corpora = [(each["name"], each["terms"]) for each in record["data"]]
    except (KeyError, TypeError):
        return ()
    names, excluded = [], record.get("recipe", {}).get("data", {}).get("exclude", [])
    for name, terms in corpora:
        if f"{name.rpartition('/')[2]}:test" in excluded:
            continue
        pair = re.match(r"\w+-\w+/", name)
        names += [name, *(f"{pair[0] if pair else ''}{test_set}" for test_set in _test_sets_in(terms))]
    return tuple(dict.fromkeys(names))
