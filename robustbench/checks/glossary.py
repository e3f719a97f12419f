"""Reads a user's glossary: a table of source terms and their translations. See docs/checks.md."""

import csv
from collections.abc import Sequence
from pathlib import Path
from unicodedata import normalize

import regex

from robustbench.errors import InputError
from robustbench.text.language_codes import find_code
from robustbench.text.languages import Language, Pair, english_name
from robustbench.text.lines import read_lines

_FORMAT = "Each row must hold a source term and then its translations, with tabs, commas or semicolons between them."
_SOURCE_HEADING = regex.compile(r"(source|src)([ _-]?(term|text))?|term", regex.IGNORECASE)
_TARGET_HEADING = regex.compile(r"(target|tgt|translation)([ _-]?(term|text))?[ _-]?\d*", regex.IGNORECASE)


def _rows(path: Path, encoding: str) -> list[tuple[int, list[str]]]:
    """The rows that are not empty, each with its line number."""
    lines = [normalize("NFC", line) for line in read_lines(path, encoding, "encoding=")]
    if "".join(lines).lstrip().startswith(("<?xml", "<martif", "<tbx", '{"', '[{"')):
        raise InputError(f"{path} is not a table. Export the glossary as CSV or TSV. {_FORMAT}")
    delimiter = max("\t;,", key=lambda sign: sum(sign in line for line in lines))
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    try:
        rows = [(reader.line_num, [" ".join(cell.split()) for cell in cells]) for cells in reader]
    except csv.Error as error:
        raise InputError(f"{path}, line {reader.line_num}: {error}. {_FORMAT}") from None
    return [(number, cells) for number, cells in rows if any(cells)]


def _columns(header: Sequence[str], language: Language, heading: regex.Pattern[str]) -> list[int]:
    """The columns whose heading names this side of the glossary."""
    name = english_name(Language(language.base)).lower()
    return [
        place
        for place, cell in enumerate(header)
        if heading.fullmatch(cell) or cell.lower() == name or find_code(language, [cell])
    ]


def read_glossary(path: Path, pair: Pair, encoding: str) -> dict[str, list[str]]:
    """Each source term with the translations that are accepted. A term with none must stay as it is."""
    rows = _rows(path, encoding)
    source_column, target_columns = 0, list(range(1, max((len(cells) for _, cells in rows), default=0)))
    for index, (_, cells) in enumerate(rows[:5]):  # a title may stand above the header
        sources, targets = _columns(cells, pair.source, _SOURCE_HEADING), _columns(cells, pair.target, _TARGET_HEADING)
        if sources and set(targets) - {sources[0]}:
            source_column, target_columns = sources[0], [place for place in targets if place != sources[0]]
            rows = rows[index + 1 :]
            break
    glossary: dict[str, list[str]] = {}
    for number, cells in rows:
        by_column = dict(enumerate(cells))
        term = by_column.get(source_column, "")
        if not term.strip("*"):
            raise InputError(f"{path}, line {number}: the source term is missing. {_FORMAT}")
        translations = [cell for place in target_columns if (cell := by_column.get(place))]
        glossary.setdefault(term, []).extend(translations or [term])
    if not glossary:
        raise InputError(f"{path} has no terms. {_FORMAT}")
    return glossary
