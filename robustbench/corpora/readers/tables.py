"""Test sets in tables: CSV, TSV, Excel workbooks and JSON Lines."""

import json
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

from robustbench.config import limits
from robustbench.corpora.readers.base import Contents, InputFile
from robustbench.corpora.readers.columns import ColumnChoice, named_columns, with_header
from robustbench.errors import InputError
from robustbench.formats.table import SEPARATORS, Table, parse_table, width

_DEEPEST = 50  # levels of nesting in a JSON object


class TableReader:
    has_columns = True


class Csv(TableReader):
    """A table with quoted cells, between commas, semicolons, bars or tabs."""

    separators, quoted = SEPARATORS, True

    def read(self, file: InputFile) -> Contents:
        parse = partial(parse_table, str(file), file.text(), partial(named_columns, file), quoted=self.quoted)
        table = parse(self.separators)
        is_ragged = len({len(cells) for _, cells in table.rows}) > 1
        if file.columns.named == ["1"] and is_ragged and self.quoted:  # one column, whose text has commas
            table = parse("")
        table = with_header(file, table)
        choice = ColumnChoice(file, table)
        # A separator that should have been quoted moves the text into the next column.
        count = len(table.rows[0][1]) if file.columns.are_numbers else len(table.header)
        for number, cells in table.rows:
            if width(cells) > count:
                raise InputError(f"{file}, line {number}: {len(cells)} columns, where the first row has {count}.")
        contents = choice.contents()
        short = [number for number, cells in table.rows if len(cells) < count]
        for number, cells in table.rows:
            if len(cells) <= choice.source:
                raise InputError(f"{file}, line {number}: the row ends before the column {contents.columns[0]}.")
        if not short:
            return contents
        warning = (
            f"{file}: {len(short)} of {len(table.rows)} rows have fewer cells than the first row, starting with "
            f"line {short[0]}. Their last cells are read as empty."
        )
        return replace(contents, warnings=[warning, *contents.warnings])


class Tsv(Csv):
    """A table with cells between tabs. As in MT corpora, a quote is text, unless a spreadsheet clearly added it."""

    separators, quoted = "\t", False


class Xlsx(TableReader):
    """An Excel workbook. The first sheet that has the source column is read."""

    def read(self, file: InputFile) -> Contents:
        from openpyxl.cell.cell import ERROR_CODES  # openpyxl is slow to import

        from robustbench.formats.workbook import parse_workbook

        table = with_header(file, parse_workbook(str(file), file.content, partial(named_columns, file)))
        contents = ColumnChoice(file, table).contents()
        for (number, _), *texts in zip(table.rows, contents.sources, *contents.targets, strict=True):
            for error in set(texts).intersection(ERROR_CODES):
                raise InputError(
                    f"{file}, row {number}: a cell holds the error {error}. Excel takes text that "
                    "starts with =, + or - for a formula, unless the cell is formatted as text."
                )
        return contents


def _flattened(value: Any, name: str = "", depth: int = 0) -> Iterator[tuple[str, str | None]]:
    """The texts in a value, under names such as `translation.de` and `references[2]`. `null` and `[]` give None."""
    if depth > _DEEPEST:
        raise RecursionError
    if value is None or value == []:
        yield name, None
    elif isinstance(value, str):
        (name + value).encode()  # refuses half of a surrogate pair
        yield name, value
    elif isinstance(value, dict):
        for key, each in value.items():
            yield from _flattened(each, f"{name}.{key}".lstrip("."), depth + 1)
    elif isinstance(value, list):
        for number, each in enumerate(value, start=1):
            yield from _flattened(each, f"{name}[{number}]", depth + 1)


def _record(line: str, place: str) -> dict[str, str | None]:
    try:
        record = json.loads(line, parse_int=str, parse_float=str)
        if not isinstance(record, dict):
            raise InputError(f"{place}: each line must be one JSON object.")
        return dict(_flattened(record))
    except RecursionError:
        raise InputError(f"{place}: the object is nested more than {_DEEPEST} levels deep.") from None
    except ValueError as error:
        raise InputError(f"{place}: not a JSON object: {getattr(error, 'msg', error)}.") from None


class JsonLines(TableReader):
    """JSON Lines. A list holds several references, and its length may differ from line to line."""

    def read(self, file: InputFile) -> Contents:
        lines = enumerate(file.lines(), start=1)
        records = [(number, _record(line, f"{file}, line {number}")) for number, line in lines if line.strip()]
        header = list(dict.fromkeys(key for _, record in records for key, text in record.items() if text is not None))
        limits.check(f"cells of {file}", len(records) * len(header), limits.CELLS, "Keep only the keys that you need.")
        rows = [(number, [record.get(key) or "" for key in header]) for number, record in records]
        contents = ColumnChoice(file, Table(header, rows)).contents()
        source, *references = contents.columns
        for number, record in records:
            stated = {key.strip(): text for key, text in record.items()}
            if stated.get(source) is None:
                raise InputError(f"{file}, line {number}: there is no text for {source}.")
            # A reference that is null or an empty list is blank. A missing key is more likely a mistake.
            if references and not any(name in stated or name.removesuffix("[1]") in stated for name in references):
                raise InputError(f"{file}, line {number}: there is no text for {references[0]}.")
        return contents
