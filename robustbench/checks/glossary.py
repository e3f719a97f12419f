"""Reads a user's glossary: a table of source terms and their translations. See docs/checks.md."""

import logging
from collections.abc import Sequence
from functools import cache, partial
from pathlib import Path
from unicodedata import normalize

import regex

from robustbench.corpora.readers.spreadsheets import Table, read_word_table, width
from robustbench.errors import InputError
from robustbench.text.languages import Language, Pair, find_code

log = logging.getLogger(__name__)

_FORMAT = "Each row must hold a source term and then its translation."
_SOURCE_HEADING = regex.compile(r"(source|src)([ _-]?(term|text))?|term", regex.IGNORECASE)
_TARGET_HEADING = regex.compile(r"(target|tgt|translation)([ _-]?(term|text))?[ _-]?\d*", regex.IGNORECASE)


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


def _named_columns(pair: Pair, cells: Sequence[str]) -> list[int]:
    """The column of the source terms and then those of their translations, if the cells name both."""
    sources = _columns(cells, pair.source, pair, _SOURCE_HEADING)[:1]
    targets = [place for place in _columns(cells, pair.target, pair, _TARGET_HEADING) if place not in sources]
    return sources + targets if sources and targets else []


def _check_without_header(path: Path, table: Table, pair: Pair) -> None:
    advice = f"Give the columns the headings {pair.source} and {pair.target}, or source and target."
    # Only the first row is taken for a wrong header, since a term may be a language's name or code too.
    for number, cells in table.rows[:1]:
        names_one = _columns(cells, pair.source, pair, _SOURCE_HEADING) + _columns(
            cells, pair.target, pair, _TARGET_HEADING
        )
        if names_one and sum(map(bool, cells)) > 1:
            raise InputError(
                f"{path}, line {number} looks like a header, but it does not name both languages. {advice}"
            )
    for number, cells in table.rows:
        if width(cells) > 2:
            raise InputError(f"{path}, line {number}: the third column may hold translations or notes. {advice}")


def read_glossary(path: Path, pair: Pair, encoding: str) -> dict[str, list[str]]:
    """Each source term with the translations that are accepted. A term with none must stay as it is."""
    table = read_word_table(path, encoding, partial(_named_columns, pair))
    for warning in table.warnings:
        log.warning("%s", warning)
    if not table.header:
        _check_without_header(path, table, pair)
    source_column, *target_columns = _named_columns(pair, table.header) or [0, 1]
    glossary: dict[str, list[str]] = {}
    for number, cells in table.rows:
        by_column = {place: " ".join(normalize("NFC", cell).split()) for place, cell in enumerate(cells)}
        term = by_column.get(source_column, "")
        if not term.strip("*"):
            raise InputError(f"{path}, line {number}: the source term is missing. {_FORMAT}")
        translations = [cell for place in target_columns if (cell := by_column.get(place))]
        glossary.setdefault(term, []).extend(translations or [term])
    if not glossary:
        raise InputError(f"{path} has no terms. {_FORMAT}")
    return glossary
