"""Tables as LaTeX, Markdown and CSV. Users' text stays text in each."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from robustbench.formats import files
from robustbench.reports.tables import Cell, Table

_LATEX = {sign: f"\\{sign}" for sign in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    '"': r"\texttt{\char34}",
    "`": r"\textasciigrave{}",
    "[": "{[}",  # after \\ or a rule, LaTeX would read a bracket or a star as an argument
    "]": "{]}",
    "*": "{*}",
    "−": "$-$",
    "≤": r"$\leq$",
}
_NUMBER = re.compile(r"[+−]?\d[\d,]*(\.\d+)?%?")


def latex_text(text: str) -> str:
    return re.sub(r"-(?=-)", "-{}", "".join(_LATEX.get(character, character) for character in text))


def markdown_text(text: str) -> str:
    return re.sub(r"([\\`*_\[\]<>|$&~#!@]|^[-+]|:(?=\S))", r"\\\1", text)


def _csv_text(text: str) -> str:
    if _NUMBER.fullmatch(text):
        return text.replace("−", "-").replace(",", "").lstrip("+")
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text


def _joined(cell: Cell) -> str:
    return " ".join(filter(None, cell))


def latex(table: Table) -> str:
    def cell(figure: str, detail: str) -> str:
        return latex_text(figure) + (rf" {{\scriptsize {latex_text(detail)}}}" if detail else "")

    lines = [
        r"\begin{table}",
        r"\centering\small",
        rf"\begin{{tabular}}{{{'l' * len(table.header)}}}",
        r"\toprule",
        " & ".join(map(latex_text, table.header)) + r" \\",
        r"\midrule",
        *("{}" + " & ".join(cell(*each) for each in row) + r" \\" for row in table.rows),
        r"\bottomrule",
        r"\end{tabular}",
        rf"\caption{{{latex_text(table.caption)}}}",
        r"\end{table}",
    ]
    return "\n".join(lines) + "\n"


def markdown(table: Table) -> str:
    rows = [table.header, *([_joined(cell) for cell in row] for row in table.rows)]
    header, *body = ("| " + " | ".join(map(markdown_text, row)) + " |" for row in rows)
    return "\n".join([markdown_text(table.caption), "", header, "|---" * len(table.header) + "|", *body]) + "\n"


def _csv_rows(table: Table) -> list[list[str]]:
    """What qualifies a figure gets a column of its own, so that the figure is a number."""
    detailed = [any(row[column][1] for row in table.rows) for column in range(len(table.header))]
    rows = [[(name, f"{name}, detail") for name in table.header], *table.rows]
    return [
        [_csv_text(text) for cell, both in zip(row, detailed, strict=True) for text in cell[: 1 + both]] for row in rows
    ]


def write_tables(folder: Path, tables: Mapping[str, Sequence[Table]]) -> None:
    """NAME.tex, NAME.md and NAME.csv. The second table of a name is NAME.2."""
    for name, group in tables.items():
        for number, table in enumerate(group, start=1):
            stem = name if number == 1 else f"{name}.{number}"
            files.write_text(folder / f"{stem}.tex", "% Needs \\usepackage{booktabs}\n" + latex(table))
            files.write_text(folder / f"{stem}.md", markdown(table))
            header, *rows = _csv_rows(table)
            files.write_table(folder / f"{stem}.csv", header, rows)
