"""Tables in CSV and TSV."""

import csv
import io
import itertools
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace

from robustbench.config import limits
from robustbench.corpora.readers.base import Contents, InputFile
from robustbench.corpora.readers.columns import (
    HEADER_WITHIN,
    Row,
    Table,
    by_numbers,
    is_header,
    names_source,
    no_header,
)
from robustbench.errors import InputError


@contextmanager
def _cells_of_any_length() -> Iterator[None]:
    """A column that is not used may hold whole documents. The limit on a segment's length is checked later."""
    before = csv.field_size_limit(limits.FILE)
    try:
        yield
    finally:
        csv.field_size_limit(before)


class Csv:
    """A table with quoted cells, between commas, semicolons, bars or tabs."""

    has_columns = True
    separators = ",;|\t"

    def _split(self, file: InputFile, text: str, separator: str) -> Iterator[Row]:
        reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator, strict=True, skipinitialspace=True)
        number = 1
        try:
            for cells in reader:
                yield number, cells
                number = reader.line_num + 1
        except csv.Error as error:
            raise InputError(
                f"{file}, line {number}: {error}. A cell with a quote must be in quotes, with its own quotes doubled."
            ) from None

    def _rows(self, file: InputFile, text: str, separator: str) -> list[Row]:
        return [row for row in self._split(file, text, separator) if "".join(row[1]).strip()]

    def _without_header(self, file: InputFile, text: str) -> Table:
        """The separator is the one that cuts all rows into equally many cells. A comma is tried last: text has many."""

        def cuts_evenly(separator: str) -> bool:
            with suppress(InputError):
                widths = {len(cells) for _, cells in self._rows(file, text, separator)}
                return len(widths) == 1 and widths != {1}
            return False

        rows = self._rows(file, text, next(filter(cuts_evenly, reversed(self.separators)), self.separators[0]))
        table = Table.numbered(file, rows)
        return replace(table, header=table.header[: len(rows[0][1]) if rows else 0])

    def _with_header(self, file: InputFile, text: str) -> Table:
        """The separator is the one under which a row holds the name of the source column."""
        lines = text.splitlines(keepends=True)
        for skipped, separator in itertools.product(range(min(len(lines), HEADER_WITHIN)), self.separators):
            *above, header = (
                next(csv.reader(line.splitlines(), delimiter=separator, skipinitialspace=True), [])
                for line in lines[: skipped + 1]
            )
            if names_source(file, header):
                rows = self._rows(file, "\n" * (skipped + 1) + "".join(lines[skipped + 1 :]), separator)
                if not is_header(file, above, header, rows):
                    break
                while not header[-1].strip() and len(header) > 1:
                    header.pop()
                return Table(file, header, rows)
        raise no_header(file, text.strip().splitlines()[0])

    def _warnings(self, table: Table) -> list[str]:
        short = [number for number, cells in table.rows if len(cells) < len(table.header)]
        if not short:
            return []
        return [
            f"{table.file}: {len(short)} of {len(table.rows)} rows have fewer cells than the first row, starting with "
            f"line {short[0]}. Their last cells are read as empty."
        ]

    def read(self, file: InputFile) -> Contents:
        text = file.text()
        if not text.strip():
            raise InputError(f"{file} is empty.")
        if "\n" not in text:  # as older spreadsheets on a Mac save it
            text = text.replace("\r", "\n")
        with _cells_of_any_length():
            table = self._without_header(file, text) if by_numbers(file) else self._with_header(file, text)
        for number, cells in table.rows:
            if "".join(cells[len(table.header) :]).strip():
                raise InputError(
                    f"{file}, line {number}: {len(cells)} columns, where the first row has {len(table.header)}."
                )
        contents = table.contents()
        return replace(contents, warnings=[*self._warnings(table), *contents.warnings])


class Tsv(Csv):
    """A table with cells between tabs. As in MT corpora, nothing is quoted, so a quote is text."""

    separators = "\t"

    def _split(self, file: InputFile, text: str, separator: str) -> Iterator[Row]:
        for number, line in enumerate(text.split("\n"), start=1):
            yield number, line.removesuffix("\r").split(separator)

    def _warnings(self, table: Table) -> list[str]:
        found = super()._warnings(table)
        quoted = [number for number, cells in table.rows if any(re.fullmatch(r'"([^"]|"")+"', cell) for cell in cells)]
        if quoted:
            found.append(
                f"{table.file}, line {quoted[0]}: a cell is in quotes, and in TSV quotes are part of the text. "
                "If a spreadsheet added them, save the table as CSV or XLSX."
            )
        return found
