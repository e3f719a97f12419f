"""Reads a user's glossary: a table of source terms and their translations. See docs/checks.md."""

import csv
import logging
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from unicodedata import normalize

import regex

from robustbench.corpora.readers.base import InputFile
from robustbench.errors import InputError
from robustbench.text.language_codes import find_code
from robustbench.text.languages import Language, Pair
from robustbench.text.lines import read_lines

log = logging.getLogger(__name__)

_Row = tuple[int, list[str]]  # its number in the file, and its cells

_FORMAT = "Each row must hold a source term and then its translations, with tabs, commas or semicolons between them."
_SOURCE_HEADING = regex.compile(r"(source|src)([ _-]?(term|text))?|term", regex.IGNORECASE)
_TARGET_HEADING = regex.compile(r"(target|tgt|translation)([ _-]?(term|text))?[ _-]?\d*", regex.IGNORECASE)
_HEADER_WITHIN = 5  # rows, since a title may stand above the header


def _text_rows(path: Path, encoding: str) -> list[_Row]:
    lines = [f"{line}\n" for line in read_lines(path, encoding, "encoding=")]
    if regex.match(r'\s*(<\?xml|<martif|<tbx|\[?\s*\{\s*")', "".join(lines)):
        raise InputError(f"{path} is not a table. Export the glossary as CSV, TSV or XLSX. {_FORMAT}")
    delimiter = max("\t;,|", key=lambda sign: sum(sign in line for line in lines))
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    try:
        return [(reader.line_num, cells) for cells in reader]
    except csv.Error as error:
        raise InputError(f"{path}, line {reader.line_num}: {error}. {_FORMAT}") from None


def _workbook_rows(path: Path, pair: Pair) -> list[_Row]:
    from robustbench.corpora.readers.xlsx import read_sheets  # openpyxl is slow to import

    sheets = read_sheets(InputFile(path, pair))
    if len(sheets) > 1:
        log.warning("Only the first sheet of %s, %s, is read as the glossary.", path, next(iter(sheets)))
    return next(iter(sheets.values()), [])


def _rows(path: Path, pair: Pair, encoding: str) -> list[_Row]:
    """The rows that are not empty, with single spaces in their cells."""
    rows = _workbook_rows(path, pair) if path.suffix.lower() == ".xlsx" else _text_rows(path, encoding)
    tidy = [(number, [" ".join(normalize("NFC", cell).split()) for cell in cells]) for number, cells in rows]
    return [(number, cells) for number, cells in tidy if any(cells)]


@cache
def _names(base: str, pair: Pair) -> frozenset[str]:
    """A language's name in English, in itself and in both languages of the pair, such as German and Deutsch."""
    import icu

    readers = ("en", base, pair.source.base, pair.target.base)
    return frozenset(icu.Locale(base).getDisplayLanguage(icu.Locale(each)).casefold() for each in readers)


def _names_language(cell: str, language: Language, pair: Pair) -> bool:
    """As "de-DE" and "German (Germany)" do."""
    name = cell.partition("(")[0].strip()
    return name.casefold() in _names(language.base, pair) or bool(find_code(language, [name], any_script=True))


def _columns(header: Sequence[str], language: Language, pair: Pair, heading: regex.Pattern[str]) -> list[int]:
    """The columns whose heading names this side of the glossary."""
    return [
        place
        for place, cell in enumerate(header)
        if heading.fullmatch(cell.partition("(")[0].strip()) or _names_language(cell, language, pair)
    ]


def _split_header(path: Path, rows: list[_Row], pair: Pair) -> tuple[int, list[int], list[_Row]]:
    """The column of the source terms, the columns of their translations, and the rows below the header."""
    for index, (number, cells) in enumerate(rows[:_HEADER_WITHIN]):
        sources = _columns(cells, pair.source, pair, _SOURCE_HEADING)
        targets = _columns(cells, pair.target, pair, _TARGET_HEADING)
        if sources and (targets := [place for place in targets if place != sources[0]]):
            return sources[0], targets, rows[index + 1 :]
        # Only the first row is taken for a wrong header, since a term may be a language's name or code too.
        if index == 0 and (sources or targets) and sum(map(bool, cells)) > 1:
            raise InputError(
                f"{path}, line {number} looks like a header, but it does not name both languages. Give the columns "
                f"the headings {pair.source} and {pair.target}, or source and target."
            )
    return 0, list(range(1, max((len(cells) for _, cells in rows), default=0))), rows


def read_glossary(path: Path, pair: Pair, encoding: str) -> dict[str, list[str]]:
    """Each source term with the translations that are accepted. A term with none must stay as it is."""
    source_column, target_columns, rows = _split_header(path, _rows(path, pair, encoding), pair)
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
