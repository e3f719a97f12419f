"""Chooses the columns of a table that hold the source, the references and the noisy source."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property

from robustbench.corpora.readers.base import Contents, InputFile
from robustbench.errors import InputError
from robustbench.formats.table import Table
from robustbench.text.languages import Language, english_name

_SOURCE, _REFERENCE = "source|src", r"(reference|ref|target|tgt|trg|translation)s?\W?_?(\d*|[a-d])"
_TEXT = "text|txt|sentence|sent|segment|string"
_LANGUAGE_LABEL = re.compile(r"\s*source language\W*", re.IGNORECASE)  # as in the title "Source language, German"
_SINGLE_WORD = re.compile(r"[A-Za-zÀ-ž_-]*")


def _matching(header: Sequence[str], pattern: str) -> list[int]:
    """The columns whose name fits the pattern. `translation.de` also fits `de`, and `ref[2]` fits `ref`."""
    whole = re.compile(rf"(.*\.)?({pattern})(\[\d+\])?", re.IGNORECASE)
    return [place for place, name in enumerate(header) if whole.fullmatch(name.strip())]


@cache
def _names_of(language: Language) -> str:
    codes = f"({language.code}|{language.base})([-_][a-z]{{4}})?([-_][a-z]{{2}})?"
    return f"{codes}|{re.escape(english_name(Language(language.base)))}"


def _with_text(pattern: str) -> str:
    """Names such as `src_text` and `text_de`."""
    return rf"({pattern})[\W_]?({_TEXT})|({_TEXT})[\W_]?({pattern})"


def _source_names(file: InputFile) -> str:
    return f"{_SOURCE}|{_names_of(file.pair.source)}"


def _reference_names(file: InputFile) -> str:
    return f"{_REFERENCE}|{_names_of(file.pair.target)}"


def named_columns(file: InputFile, cells: Sequence[str]) -> list[int]:
    """If the cells can be the header: the place of the source's name, and of a reference's if they have one."""
    columns, usual = file.columns, _source_names(file)
    if _LANGUAGE_LABEL.fullmatch(cells[0]) and _matching(cells[1:2], _names_of(file.pair.source)):
        return []
    if columns.source and not columns.are_numbers:
        sources = _matching(cells, re.escape(columns.source.strip()))
    else:
        sources = _matching(cells, f"{usual}|{_with_text(usual)}")
    if not sources:
        return []
    references = "|".join([_reference_names(file), *(re.escape(name.strip()) for name in columns.references)])
    others = [place for place in _matching(cells, f"{references}|{_with_text(references)}") if place != sources[0]]
    # Numbers say that there is no header, so only a row with both of the usual names is taken for one.
    if columns.are_numbers and not (others and not cells[others[0]].strip().isdecimal()):
        return []
    return [sources[0], *others[:1]]


def with_header(file: InputFile, table: Table) -> Table:
    """The table with the names by which its columns are chosen. Without a header, these are their numbers."""
    if not table.header and not table.rows:
        raise InputError(f"{file} is empty.")
    if file.columns.are_numbers:
        if table.header:
            names = ", ".join(table.header)
            raise InputError(f"{file} starts with the header {names}. Give its columns by name, not by number.")
        return replace(table, header=[str(place + 1) for place in range(max(len(row[1]) for row in table.rows))])
    if table.header:
        return table
    wanted = f"'{file.columns.source}'" if file.columns.source else f"source, src or {file.pair.source}"
    numbered = " ".join(f"{flag} {number}" for number, flag in enumerate(file.columns.flags, start=1))
    raise InputError(
        f"{file} is a table with no column named {wanted}. It starts with: {', '.join(table.rows[0][1]):.120}\n"
        f"Name the columns with {file.columns.usage}. If it has no header, give their numbers, as in {numbered}."
    )


@dataclass(frozen=True)
class ColumnChoice:
    file: InputFile
    table: Table

    def _column(self, place: int) -> list[str]:
        return [cells[place] if place < len(cells) else "" for _, cells in self.table.rows]

    def _name(self, place: int) -> str:
        return self.table.header[place].strip()

    def _not_text(self, place: int) -> str | None:
        """What a column holds, if that is not text to translate."""
        cells = [cell.strip() for cell in self._column(place) if cell.strip()]
        distinct = set(cells)
        languages = re.compile("|".join(map(_names_of, (self.file.pair.source, self.file.pair.target))), re.IGNORECASE)
        if not cells:
            return None
        if all(map(languages.fullmatch, distinct)):
            return "language codes"
        if not any(character.isalpha() for cell in distinct for character in cell):
            return "numbers"
        if all(cell.isascii() and " " not in cell for cell in distinct):
            if all(re.search(r"\d|_|://", cell) for cell in distinct):
                return "ids or addresses"
            if len(cells) >= 4 and 2 * len(distinct) <= len(cells):
                return "labels that repeat"
        return None

    def _refusal(self, trouble: str) -> InputError:
        return InputError(
            f"{self.file} has {trouble}. Its columns are: {', '.join(filter(None, self.table.header))}. "
            f"Name them with {self.file.columns.usage}."
        )

    def _named(self, name: str, several: bool = False) -> list[int]:
        places = _matching(self.table.header, re.escape(name.strip()))
        if not places or (len(places) > 1 and not several):
            raise self._refusal(f"{'several columns' if places else 'no column'} named {name}")
        return places

    def _guessed(self, names: str, taken: Sequence[int] = ()) -> list[int]:
        """The columns of text that have one of the usual names.

        `src` comes before `src_text`, unless it holds only single words, which are then the names of languages.
        """
        exact, longer = (
            [each for each in _matching(self.table.header, pattern) if each not in taken]
            for pattern in (names, _with_text(names))
        )
        single_words = all(_SINGLE_WORD.fullmatch(cell.strip()) for place in exact for cell in self._column(place))
        for places in (longer, exact) if single_words else (exact, longer):
            if texts := [place for place in places if not self._not_text(place)]:
                return texts
        for place in [*exact, *longer]:
            raise self._refusal(f"a column {self._name(place)} that holds {self._not_text(place)}, and not text")
        return []

    @cached_property
    def source(self) -> int:
        named = self.file.columns.source
        places = self._named(named) if named else self._guessed(_source_names(self.file))
        if len(places) != 1:
            raise self._refusal(
                f"{'several columns' if places else 'no column'} named source, src or {self.file.pair.source}"
            )
        return places[0]

    @cached_property
    def _references(self) -> list[int]:
        if self.file.columns.references:
            return [place for name in self.file.columns.references for place in self._named(name, several=True)]
        if self.file.pair.source == self.file.pair.target:  # only one language's text is wanted
            return []
        places = self._guessed(_reference_names(self.file), taken=[self.source])
        # `ref1` and `ref2` are two references. But beside `reference`, `translation` may be a system's output.
        if len({re.sub(r"s?[\W_]*(\d*|[a-d])\W*$", "", self._name(place).lower()) for place in places}) > 1:
            raise self._refusal("several columns that could be the reference")
        return places

    def _warnings(self, used: Sequence[int]) -> list[str]:
        file, flags, found = self.file, self.file.columns.usage, list(self.table.warnings)
        for place in used:
            if held := self._not_text(place):
                found.append(f"The column {self._name(place)} of {file} holds {held}, and not text. Check {flags}.")
        usual = {
            "source": (file.columns.source, _source_names(file)),
            "reference": (file.columns.references, _reference_names(file)),
        }
        for side, (named, names) in usual.items():
            for place in [] if named else _matching(self.table.header, _with_text(names)):
                if place not in used:
                    found.append(
                        f"The column {self._name(place)} of {file} is not used. "
                        f"If it is the {side}, say so with {flags}."
                    )
        return found

    def contents(self) -> Contents:
        if not self.table.rows:
            raise InputError(f"{self.file} has no segments.")
        named = self.file.columns.noisy
        noisy = [
            each
            for each in (self._named(named) if named else _matching(self.table.header, "noisy"))
            if each != self.source
        ]
        used = [self.source, *self._references]
        for place in used:
            if not any(text.strip() for text in self._column(place)):
                raise InputError(f"The column {self._name(place)} of {self.file} is empty.")
        return Contents(
            self._column(self.source),
            [self._column(place) for place in self._references],
            noisy=self._column(noisy[0]) if noisy else None,
            columns=[self._name(place) for place in used],
            other_columns=[
                name for place, name in enumerate(self.table.header) if name and place not in (*used, *noisy)
            ],
            warnings=self._warnings([*used, *noisy[:1]]),
        )
