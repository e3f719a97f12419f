"""Writes tables as LaTeX, Markdown and CSV files. In each, text from users stays text and is never read as markup."""

import csv
import io
import re
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from robustbench.formats import files
from robustbench.reports.latex import latex
from robustbench.reports.tables import Table

_NUMBER = re.compile(r"[+−]?\d[\d,]*(\.\d+)?%?")


def markdown_text(text: str) -> str:
    return re.sub(r"([\\`*_\[\]<>|$&~#!@]|^[-+]|:(?=\S))", r"\\\1", text)


def markdown(table: Table) -> str:
    def cell(row: int, column: int) -> str:
        value, detail = map(markdown_text, table.rows[row][column])
        if value and (row, column) in table.best:
            value = f"**{value}**"
        if (row, column) in table.significant:
            value += "†"
        return f"{value} {detail}".strip()

    columns = range(len(table.header))
    rows = [[cell(row, column) for column in columns] for row in range(len(table.rows))]
    header, *body = (f"| {' | '.join(row)} |" for row in [list(map(markdown_text, table.header)), *rows])
    note = ["", markdown_text(table.note)] if table.note else []
    return "\n".join([markdown_text(table.caption), "", header, "|---" * len(columns) + "|", *body, *note]) + "\n"


def _csv_text(text: str) -> str:
    """A number becomes one that a spreadsheet reads. Text that it would run as a formula gets an apostrophe."""
    if _NUMBER.fullmatch(text):
        return text.replace("−", "-").replace(",", "").lstrip("+")
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text


def _csv_rows(table: Table) -> list[list[str]]:
    """A detail, such as an interval, gets a column of its own, so that the value beside it stays a number."""
    widths = [2 if any(row[column][1] for row in table.rows) else 1 for column in range(len(table.header))]
    rows = [[(name, f"{name}, detail") for name in table.header], *table.rows]
    return [[_csv_text(text) for cell, width in zip(row, widths, strict=True) for text in cell[:width]] for row in rows]


def table_files(table: Table, subject: str = "") -> dict[str, str]:
    """The contents of the table's files, by their endings: tex, md and csv.

    `subject`, such as "mttt de-en", goes into the caption and the label, so that one paper can hold several runs.
    """
    label, prefix = table.name, subject.replace(" ", ".")
    if subject:
        table = replace(table, caption=f"{table.caption.removesuffix('.')} ({subject})")
        label = label if label.startswith(prefix) else f"{prefix}.{label}"
    rows = io.StringIO()
    csv.writer(rows, lineterminator="\n").writerows(_csv_rows(table))
    return {
        "tex": "% Needs \\usepackage{booktabs}\n" + latex(table, label),
        "md": markdown(table),
        "csv": rows.getvalue(),
    }


def write_tables(folder: Path, tables: Iterable[Table], subject: str = "") -> None:
    """Writes NAME.tex, NAME.md and NAME.csv for each table. `subject` is as in `table_files`."""
    for table in tables:
        for ending, content in table_files(table, subject).items():
            files.write_text(folder / f"{table.name}.{ending}", content)


def has_paper_files(folder: Path) -> bool:
    """Whether --paper has written into the folder. Every later report renews those files, so that none is outdated."""
    return (folder / "tables").is_dir()
