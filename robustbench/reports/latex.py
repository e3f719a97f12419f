"""Tables as LaTeX that fits a column or a page of an ACL paper. It needs only the package booktabs.

Widths are estimated from the font Times. A table that is too wide for a column spans the page, one that is too wide
for the page is continued below itself, and one that is too long is continued in another float.
"""

import re
import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from robustbench.reports.tables import Table

_ESCAPES = {sign: f"\\{sign}" for sign in "&%$#_{}"} | {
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
    "≥": r"$\geq$",
    "†": r"$\dagger$",
    "Δ": r"$\Delta$",
}

# All lengths are in points. ACL's columns are 7.7 cm wide, and its pages have 16 cm by 24.7 cm of text.
_COLUMN_WIDTH, _PAGE_WIDTH = 219, 455
_MOST_LINES = 46  # in one float, which leaves room for a caption
_DETAIL_FONT_SIZE = 8  # \scriptsize in an 11-point document
_DAGGER_WIDTH = 5
# Widths in em, rounded up from Times. A character that is not listed counts as 1 em.
_EM_WIDTHS = {
    character: width
    for characters, width in (
        (" .,:;/ijlt", 0.28),
        ("()[]-frI'!", 0.34),
        ("acesz", 0.45),
        ("0123456789bdghknopquvxy_$#*?", 0.5),
        ("+=<>EFJLPSTZ", 0.62),
        ("−mwABCDGHKNOQRUVXY&", 0.78),
        ("%", 0.84),
    )
    for character in characters
}
_BOLD_WIDENING = 1.08
_LONGEST_LINE, _SHORTEST_HEADER_LINE = 30, 10  # in characters. Longer text is wrapped
_NUMBER = re.compile(r"([<>] )?[+−]?\d[\d,.]*%?( to [\d.]+)?|n/a|–|")


@dataclass(frozen=True)
class _Spacing:
    command: str
    font_size: float
    padding: float  # on each side of a column


_NORMAL, _COMPACT = _Spacing(r"\small", 10, 4), _Spacing(r"\footnotesize", 9, 2.5)


def latex_text(text: str) -> str:
    return re.sub(r"-(?=-)", "-{}", "".join(_ESCAPES.get(character, character) for character in text))


def _width(text: str, font_size: float) -> float:
    return font_size * sum(_EM_WIDTHS.get(character, 1) for character in text)


def _wrapped(text: str, characters: int = _LONGEST_LINE) -> list[str]:
    return textwrap.wrap(text, characters) or [""]


def _stacked(lines: Sequence[str], position: str, alignment: str) -> str:
    if len(lines) == 1:
        return latex_text(lines[0])
    body = r"\\".join(map(latex_text, lines))
    return rf"\begin{{tabular}}[{position}]{{@{{}}{alignment}@{{}}}}{body}\end{{tabular}}"


@dataclass(frozen=True)
class _Column:
    """One column of a table. If it has details or daggers, it is two columns in LaTeX, so that numbers line up."""

    table: Table
    index: int
    holds_numbers: bool
    is_double: bool
    header: list[str]  # its lines
    width: float
    padding: float

    @classmethod
    def of(cls, table: Table, index: int, spacing: _Spacing) -> "_Column":
        cells = [row[index] for row in table.rows]
        values = [line for value, _ in cells for line in _wrapped(value)]
        details = [line for _, detail in cells if detail for line in _wrapped(f" {detail}")]
        has_daggers = any(column == index for _, column in table.significant)
        width = max((_width(line, spacing.font_size) for line in values), default=0)
        if any(column == index for _, column in table.best):
            width *= _BOLD_WIDENING
        width += max((_width(line, _DETAIL_FONT_SIZE) for line in details), default=0)
        if has_daggers:
            width += _DAGGER_WIDTH
        characters = max(map(len, values), default=0) + max(map(len, details), default=0)
        longest_word = max(map(len, re.split(r"\s|(?<=-)", table.header[index])))
        header = _wrapped(table.header[index], min(max(characters, longest_word, _SHORTEST_HEADER_LINE), _LONGEST_LINE))
        holds_numbers = all(_NUMBER.fullmatch(value) for value, _ in cells)
        widest = max(width, *(_width(line, spacing.font_size) for line in header))
        return cls(table, index, holds_numbers, bool(details) or has_daggers, header, widest, spacing.padding)

    @property
    def alignment(self) -> str:
        return "r" if self.holds_numbers else "l"

    @property
    def specification(self) -> str:
        return self.alignment + ("@{}l" if self.is_double else "")

    def heading(self) -> str:
        if self.is_double:
            return rf"\multicolumn{{2}}{{l}}{{{_stacked(self.header, 'b', 'l')}}}"
        return _stacked(self.header, "b", self.alignment)

    def cell(self, row: int) -> str:
        value, detail = self.table.rows[row][self.index]
        text = _stacked(_wrapped(value), "t", self.alignment)
        if (row, self.index) in self.table.best:
            text = rf"\textbf{{{text}}}"
        if not self.is_double:
            return text
        dagger = r"$^\dagger$" if (row, self.index) in self.table.significant else ""
        return f"{text} & {dagger}" + (rf"{{\scriptsize~{_stacked(_wrapped(detail), 't', 'l')}}}" if detail else "")


def _total_width(columns: Sequence[_Column]) -> float:
    return sum(column.width for column in columns) + sum(2 * column.padding for column in columns[1:])


def _key_columns(columns: Sequence[_Column]) -> list[_Column]:
    """The columns at the left that say what a row is about."""
    count = 1
    while count < len(columns) - 1 and not (columns[count].holds_numbers or columns[count].is_double):
        count += 1
    while count > 1 and _total_width(columns[:count]) > _PAGE_WIDTH / 2:
        count -= 1
    return list(columns[:count])


def _column_groups(columns: Sequence[_Column]) -> list[list[_Column]]:
    """Groups that each fit the page. Every group starts with the key columns."""
    keys = _key_columns(columns)
    groups = [list(keys)]
    for column in columns[len(keys) :]:
        if len(groups[-1]) > len(keys) and _total_width([*groups[-1], column]) > _PAGE_WIDTH:
            groups.append(list(keys))
        groups[-1].append(column)
    return groups


def _row_groups(table: Table, most_lines: int) -> list[list[int]]:
    groups: list[list[int]] = [[]]
    lines = 0.0
    for index, row in enumerate(table.rows):
        height: float = max(len(_wrapped(text)) for cell in row for text in cell)
        if index and row[0] != table.rows[index - 1][0]:
            height += 0.25  # a new group of rows has space above it
        if groups[-1] and lines + height > most_lines:
            groups.append([])
            lines = 0
        groups[-1].append(index)
        lines += height
    return groups


def _tabular(table: Table, columns: Sequence[_Column], rows: Sequence[int], keys: int) -> Iterator[str]:
    yield rf"\begin{{tabular}}{{@{{}}{''.join(column.specification for column in columns)}@{{}}}}"
    yield r"\toprule"
    yield " & ".join(column.heading() for column in columns) + r" \\"
    yield r"\midrule"
    grouped = keys > 1 and len({table.rows[row][0] for row in rows}) < len(rows)
    for row in rows:
        cells = [column.cell(row) for column in columns]
        if grouped and row != rows[0]:
            # A key that repeats the row above is left out, so that the groups of rows stand out.
            for key in range(keys - 1):
                if table.rows[row][: key + 1] == table.rows[row - 1][: key + 1] and not columns[key].is_double:
                    cells[key] = ""
            if cells[0]:
                yield r"\addlinespace[2pt]"
        yield "{}" + " & ".join(cells) + r" \\"
    yield r"\bottomrule"
    yield r"\end{tabular}"


def _layout(table: Table) -> tuple[str, _Spacing, list[_Column]]:
    """The float's environment, its spacing and its columns. A smaller font is used only to fit into one column."""
    normal, compact = (
        [_Column.of(table, index, spacing) for index in range(len(table.header))] for spacing in (_NORMAL, _COMPACT)
    )
    if _total_width(normal) <= _COLUMN_WIDTH:
        return "table", _NORMAL, normal
    if _total_width(compact) <= _COLUMN_WIDTH:
        return "table", _COMPACT, compact
    return "table*", _NORMAL, normal


def latex(table: Table, label: str = "") -> str:
    """`label` is what a paper refers to, as in \\ref{tab:LABEL}."""
    environment, spacing, columns = _layout(table)
    groups, keys = _column_groups(columns), len(_key_columns(columns))
    header_lines = 1 + max(len(column.header) for column in columns)
    if len(groups) * (header_lines + len(table.rows)) <= _MOST_LINES - header_lines:
        floats = [(groups, rows) for rows in _row_groups(table, _MOST_LINES // len(groups) - header_lines)]
    else:
        floats = [([group], rows) for group in groups for rows in _row_groups(table, _MOST_LINES - header_lines)]
    label = "tab:" + re.sub(r"[^A-Za-z0-9.-]+", "-", label or table.name or "table")
    lines = []
    for number, (shown, rows) in enumerate(floats, start=1):
        lines += [rf"\begin{{{environment}}}[tp]", rf"\centering{spacing.command}"]
        lines.append(rf"\setlength{{\tabcolsep}}{{{spacing.padding}pt}}")
        lines.append("\n\\par\\medskip\n".join("\n".join(_tabular(table, group, rows, keys)) for group in shown))
        if number == 1:
            caption = latex_text(f"{table.caption.removesuffix('.')}. {table.note}".strip())
            # A long name without spaces, such as a path, may break after its punctuation.
            caption = re.sub(r"\S{30,}", lambda word: re.sub(r"(?<=[/,:=])", r"\\allowbreak{}", word[0]), caption)
            lines += [rf"\caption{{{caption}}}", rf"\label{{{label}}}"]
        else:
            lines += [rf"\caption{{Table~\ref{{{label}}}, continued.}}", rf"\label{{{label}.{number}}}"]
        lines.append(rf"\end{{{environment}}}")
    return "\n".join(lines) + "\n"
