"""Reads a table from an Excel workbook, with each cell as the sheet shows it."""

import datetime
import io
import re
import warnings
import zipfile
from decimal import ROUND_HALF_UP, Decimal, localcontext
from typing import Any

import openpyxl
from openpyxl.cell.read_only import EMPTY_CELL
from openpyxl.utils.escape import unescape

from robustbench.config import limits
from robustbench.errors import InputError
from robustbench.formats.table import Naming, Row, Table, below_header, find_header

# The parts of a number format: quoted text, an escaped character, a currency, and what only colours or pads the cell.
_LITERAL = re.compile(r'"([^"]*)"|\\(.)|\[\$([^\]-]*)[^\]]*\]|\[[^\]]*\]|[_*].')
_DIGITS = re.compile(r"(?=[#,]*0)([#,]*)(0*)(?:\.(0+))?")


def _number(value: float, number_format: str) -> str:
    """Applies a format of digits with text around them, such as 0%, 00000 or #,##0.00 "€". Others are ignored."""
    positive = number_format.partition(";")[0]
    masked = _LITERAL.sub(lambda literal: " " * len(literal[0]), positive)
    digits = _DIGITS.search(masked)
    if digits is None or re.search("[0#?,]", masked[: digits.start()] + masked[digits.end() :]):
        return f"{value:.15g}" if isinstance(value, float) else str(value)
    places, grouping = len(digits[3] or ""), "," if "," in digits[1] else ""
    with localcontext(rounding=ROUND_HALF_UP):
        shown = f"{abs(Decimal(str(value))) * (100 if '%' in masked else 1):{grouping}.{places}f}"
    before, after = (_LITERAL.sub(r"\1\2\3", part) for part in (positive[: digits.start()], positive[digits.end() :]))
    return f"{'-' if value < 0 else ''}{before}{shown.zfill(len(digits[2]) + places + bool(places))}{after}".strip()


def _text(cell: Any) -> str:
    value = cell.value
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, int | float):
        return _number(value, cell.number_format)
    if isinstance(value, datetime.date | datetime.time):  # how Excel shows these depends on the machine
        return str(value).removesuffix(" 00:00:00").removesuffix(":00")
    # Excel writes a control character as _x000D_. Half of a surrogate pair could be written in that way too.
    return unescape(str(value)).encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def _rows(name: str, sheet: Any) -> list[Row]:
    """A cell that is only formatted does not count, since it may be thousands of columns to the right."""
    sheet.reset_dimensions()  # some programs state a wrong size, and rows would be lost
    rows, size = [], 0
    for number, cells in enumerate(sheet.rows, start=1):
        size += len(cells)
        limits.check(f"cells of {name}", size, limits.CELLS, "Copy the columns that you need to a new workbook.")
        texts = {cell.column: _text(cell) for cell in cells if cell is not EMPTY_CELL and cell.value is not None}
        if "".join(texts.values()).strip():
            rows.append((number, [texts.get(column, "") for column in range(1, max(texts) + 1)]))
    return rows


def _sheets(name: str, content: bytes) -> dict[str, list[Row]]:
    """The rows of each visible sheet that has any. A formula gives the value that was saved with it."""
    try:
        archive = zipfile.ZipFile(io.BytesIO(content))
        size = sum(member.file_size for member in archive.infolist())
        limits.check(f"unpacked bytes of {name}", size, limits.FILE, "Take a part of it.")
        if b"purl.oclc.org/ooxml" in archive.read("_rels/.rels"):
            raise InputError(f"{name} is a Strict Open XML Spreadsheet. Save it as an ordinary Excel Workbook.")
        with warnings.catch_warnings(action="ignore"):  # openpyxl warns of styles and extensions that it drops
            sheets = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True).worksheets
            return {
                each.title: rows for each in sheets if each.sheet_state == "visible" and (rows := _rows(name, each))
            }
    except InputError:
        raise
    except Exception as error:  # openpyxl passes on whatever its ZIP and XML libraries raise
        raise InputError(
            f"{name} cannot be read as an Excel workbook: {error}. If it has a password, save it without one."
        ) from None


def parse_workbook(name: str, content: bytes, naming: Naming) -> Table:
    """The first sheet that has a header, or else the first sheet."""
    sheets = _sheets(name, content)
    headers = {title: found[1] for title, rows in sheets.items() if (found := find_header(rows, naming))}
    first, *others = headers or sheets or [""]
    left_out = [f"Only the sheet {first} of {name} is read. These sheets are left out: {', '.join(others)}."]
    rows = below_header(headers[first], sheets[first]) if headers else sheets.get(first, [])
    return Table(headers[first][1] if headers else [], rows, left_out if others else [])
