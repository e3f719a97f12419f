"""Tables in Excel workbooks."""

import io
import warnings
import zipfile
from collections.abc import Sequence
from dataclasses import replace

import openpyxl
from openpyxl.cell.cell import ERROR_CODES
from openpyxl.utils.escape import unescape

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


def _text(value: object) -> str:
    # Excel writes a control character as _x000D_. Half of a surrogate pair could be written in that way too.
    return "" if value is None else unescape(str(value)).encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def read_sheets(file: InputFile) -> dict[str, list[Row]]:
    """The rows of each visible sheet that has any. A formula gives the value that was saved with it."""
    sheets = {}
    try:
        size = sum(member.file_size for member in zipfile.ZipFile(io.BytesIO(file.content)).infolist())
        limits.check(f"unpacked bytes of {file}", size, limits.FILE, "Take a part of it.")
        with warnings.catch_warnings(action="ignore"):  # openpyxl warns of styles and extensions that it drops
            for sheet in openpyxl.load_workbook(io.BytesIO(file.content), read_only=True, data_only=True).worksheets:
                sheet.reset_dimensions()  # some programs state a wrong size, and rows would be lost
                rows = [(number, list(map(_text, values))) for number, values in enumerate(sheet.values, start=1)]
                if sheet.sheet_state == "visible":
                    sheets[sheet.title] = [row for row in rows if "".join(row[1]).strip()]
    except InputError:
        raise
    except Exception as error:  # openpyxl passes on whatever its ZIP and XML libraries raise
        raise InputError(
            f"{file} cannot be read as an Excel workbook: {error}. If it has a password, save it without one."
        ) from None
    return {title: rows for title, rows in sheets.items() if rows}


def _table(file: InputFile, rows: Sequence[Row]) -> Table | None:
    width = max(len(cells) for _, cells in rows)  # a workbook does not store the empty cells at the end of a row
    rows = [(number, cells + [""] * (width - len(cells))) for number, cells in rows]
    if by_numbers(file):
        return Table.numbered(file, rows)
    for place, (_, header) in enumerate(rows[:HEADER_WITHIN]):
        if names_source(file, header):
            above, below = [cells for _, cells in rows[:place]], rows[place + 1 :]
            return Table(file, header, below) if is_header(file, above, header, below) else None
    return None


class Xlsx:
    """An Excel workbook. The first sheet that has the source column is read."""

    has_columns = True

    def read(self, file: InputFile) -> Contents:
        sheets = read_sheets(file)
        if not sheets:
            raise InputError(f"{file} is empty.")
        tables = {title: table for title, rows in sheets.items() if (table := _table(file, rows))}
        if not tables:
            raise no_header(file, ", ".join(next(iter(sheets.values()))[0][1]))
        first, *others = tables
        contents = tables[first].contents()
        for (number, _), *texts in zip(tables[first].rows, contents.sources, *contents.targets, strict=True):
            for error in set(texts) & set(ERROR_CODES):
                raise InputError(
                    f"{file}, sheet {first}, row {number}: a cell holds the error {error}. Excel takes text that "
                    "starts with =, + or - for a formula, unless the cell is formatted as text."
                )
        if not others:
            return contents
        warning = f"Only the sheet {first} of {file} is read. These sheets are left out: {', '.join(others)}."
        return replace(contents, warnings=[warning, *contents.warnings])
