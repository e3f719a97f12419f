"""Test sets in one file with named columns: TSV, CSV, JSONL and TMX."""

import csv
import io
import itertools
import json
import logging
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from robustbench.corpora.corpus import stem_and_language
from robustbench.corpora.readers.tmx import read_tmx
from robustbench.errors import InputError
from robustbench.text.languages import Language, Pair, english_name
from robustbench.text.lines import decode, read_bytes, read_lines

log = logging.getLogger(__name__)

Row = tuple[int, list[str]]  # its line in the file, and its cells
_HEADER_WITHIN = 20  # rows; a title may stand above the header
_SOURCE, _REFERENCE = "source|src", r"(reference|ref|target|tgt|trg|translation)s?\W?_?(\d*|[a-d])"
_FLAGS = "--src-column NAME and --ref-column NAME"


@dataclass(frozen=True)
class Columns:
    """The columns that the user named, by their headers or, in a file that has none, by numbers from 1."""

    source: str | None = None
    references: Sequence[str] = ()
    noisy: str | None = None

    @property
    def named(self) -> list[str]:
        return [name for name in (self.source, *self.references, self.noisy) if name is not None]


@dataclass(frozen=True)
class Sides:
    sources: list[str]
    references: list[list[str]]
    noisy: list[str] | None = None
    used: Sequence[str] = ()  # the names of the source's and the references' columns
    unused: Sequence[str] = ()  # the other columns' names


def is_table(path: Path) -> bool:
    return stem_and_language(path)[1].lower() in ("tsv", "csv", "jsonl", "ndjson", "tmx")


def _matching(header: Sequence[str], *patterns: str) -> list[int]:
    """The columns that any of the patterns names. `translation.de` also answers to `de`."""
    whole = rf"(.*\.)?({'|'.join(patterns)})(\[\d+\])?"
    return [place for place, name in enumerate(header) if re.fullmatch(whole, name.strip(), re.I)]


def _names_of(language: Language) -> str:
    return rf"{language.code}([-_][a-z]{{2}})?|{re.escape(english_name(Language(language.code)))}"


def _source_patterns(columns: Columns, pair: Pair) -> list[str]:
    return [re.escape(columns.source.strip())] if columns.source else [_SOURCE, _names_of(pair.source)]


def _delimited(path: Path, text: str, separator: str, quoted: bool) -> Iterator[Row]:
    if not quoted:
        for number, line in enumerate(text.split("\n"), start=1):
            yield number, line.removesuffix("\r").split(separator)
        return
    reader, number = (
        csv.reader(io.StringIO(text, newline=""), delimiter=separator, strict=True, skipinitialspace=True),
        1,
    )
    try:
        for cells in reader:
            yield number, cells
            number = reader.line_num + 1
    except csv.Error as error:
        raise InputError(
            f"{path}, line {number}: {error}. A cell with a quote must be quoted, and its quotes doubled."
        ) from None


def _rows(path: Path, text: str, separator: str) -> list[Row]:
    quoted = stem_and_language(path)[1].lower() == "csv"
    return [row for row in _delimited(path, text, separator, quoted) if "".join(row[1]).strip()]


def _numbered(path: Path, text: str, separators: str, pair: Pair) -> tuple[list[str], list[Row]]:
    """The separator is the rarest in prose that cuts every row into as many cells, or else the usual one."""

    def even(separator: str) -> bool:
        with suppress(InputError):
            widths = {len(cells) for _, cells in _rows(path, text, separator)}
            return len(widths) == 1 and widths != {1}
        return False

    rows = _rows(path, text, next(filter(even, reversed(separators)), separators[0]))
    first = rows[0][1] if rows else []
    if _matching(first, _SOURCE, _names_of(pair.source)) and _matching(first, _REFERENCE, _names_of(pair.target)):
        raise InputError(f"{path} starts with the header {', '.join(first)}. Give its columns by name, not by number.")
    return [str(number + 1) for number in range(len(first))], rows


def _header_and_rows(path: Path, encoding: str, columns: Columns, pair: Pair) -> tuple[list[str], list[Row]]:
    """The separator is the one under which a row holds the source column's name."""
    text = decode(read_bytes(path), str(path), encoding).removeprefix("\ufeff")
    separators = ",;|\t" if stem_and_language(path)[1].lower() == "csv" else "\t"
    if not text.strip():
        raise InputError(f"{path} is empty.")
    if "\n" not in text:  # as older spreadsheets on a Mac save it
        text = text.replace("\r", "\n")
    if columns.source and all(name.isdecimal() for name in columns.named):
        return _numbered(path, text, separators, pair)
    lines = text.splitlines(keepends=True)
    for skipped, separator in itertools.product(range(min(len(lines), _HEADER_WITHIN)), separators):
        *above, header = (
            next(csv.reader(line.splitlines(), delimiter=separator, skipinitialspace=True), [])
            for line in lines[: skipped + 1]
        )
        if places := _matching(header, *_source_patterns(columns, pair)):
            rows = _rows(path, "\n" * (skipped + 1) + "".join(lines[skipped + 1 :]), separator)
            # A row of data can hold `de` too. Then the cell recurs below, or a full row stands above.
            recurs = sum(cells[places[0] : places[0] + 1] == [header[places[0]]] for _, cells in rows)
            if recurs > max(1, len(rows) / 10) or any(2 < len(header) == sum(map(bool, row)) for row in above):
                break
            return header, rows
    wanted = f"'{columns.source}'" if columns.source else f"source, src or {pair.source}"
    raise InputError(
        f"{path} has no column named {wanted}. It starts with: {text.strip().splitlines()[0]:.120}\nName the columns "
        f"with {_FLAGS}. If it has no header, give their numbers, as in --src-column 1 --ref-column 2."
    )


def _flattened(value: Any, name: str) -> dict[str, Any]:
    if isinstance(value, dict):
        parts = [(f"{name}.{key}".lstrip("."), each) for key, each in value.items()]
    elif isinstance(value, list):
        parts = [(f"{name}[{number}]", each) for number, each in enumerate(value, start=1)]
    else:
        return {} if value is None else {name: value}
    return {key: leaf for part, each in parts for key, leaf in _flattened(each, part).items()}


def _json_records(path: Path, encoding: str) -> list[tuple[int, dict[str, Any]]]:
    records = []
    for number, line in enumerate(read_lines(path, encoding), start=1):
        if line.strip():
            try:
                record = json.loads(line, parse_int=str, parse_float=str)
                json.dumps(record, ensure_ascii=False).encode()  # refuses half of a surrogate pair
            except (ValueError, RecursionError) as error:
                raise InputError(f"{path}, line {number}: not a JSON object: {getattr(error, 'msg', error)}.") from None
            if not isinstance(record, dict):
                raise InputError(f"{path}, line {number}: each line must be one JSON object.")
            records.append((number, _flattened(record, "")))
    return records


def _choose(path: Path, header: Sequence[str], columns: Columns, pair: Pair) -> tuple[int, list[int], int | None]:
    """The places of the source, the references and the noisy twin."""

    def refusal(trouble: str) -> InputError:
        return InputError(f"{path} has {trouble}. Its columns are: {', '.join(header)}. Name them with {_FLAGS}.")

    def find(name: str, one: bool = True) -> list[int]:
        places = _matching(header, re.escape(name.strip()))
        if not places or (one and len(places) > 1):
            raise refusal(f"{'several columns' if places else 'no column'} named {name}")
        return places

    sources = find(columns.source) if columns.source else _matching(header, *_source_patterns(columns, pair))
    if len(sources) != 1:
        raise refusal(f"{'several columns' if sources else 'no column'} named source, src or {pair.source}")
    references = [place for name in columns.references for place in find(name, one=False)]
    if not references:
        references = [place for place in _matching(header, _REFERENCE, _names_of(pair.target)) if place not in sources]
        # `ref1` and `ref2` are two references. Beside `reference`, `translation` may be a system's output.
        stems = {re.sub(r"s?[\W_]*(\d*|[a-d])\W*$", "", header[place].strip().lower()) for place in references}
        if len(stems) > 1:
            raise refusal("several columns that could be the reference")
    noisy = find(columns.noisy) if columns.noisy else _matching(header, "noisy")
    return sources[0], references, next((place for place in noisy if place not in sources), None)


def _read_delimited(
    path: Path, encoding: str, columns: Columns, pair: Pair
) -> tuple[list[str], list[tuple[int, dict[int, Any]]]]:
    header, rows = _header_and_rows(path, encoding, columns, pair)
    while header and not header[-1].strip():
        header.pop()
    for number, cells in rows:
        if len(cells) < len(header) or "".join(cells[len(header) :]).strip():
            raise InputError(f"{path}, line {number}: {len(cells)} columns, where the first row has {len(header)}.")
    if stem_and_language(path)[1].lower() == "tsv":
        quoted = [number for number, cells in rows if any(re.fullmatch(r'"([^"]|"")+"', cell) for cell in cells)]
        if quoted:
            log.warning(
                "%s, line %d: a cell is in quotes, which in TSV are text. If a spreadsheet added them, save it as CSV.",
                path,
                quoted[0],
            )
    return header, [(number, dict(enumerate(cells))) for number, cells in rows]


def read_table(path: Path, encoding: str, columns: Columns, pair: Pair) -> Sides:
    kind = stem_and_language(path)[1].lower()
    if kind == "tmx":
        if columns.noisy:
            raise InputError("A TMX file has no column for a noisy twin. Give it as --noisy FILE.")
        sources, *references = read_tmx(
            path, [columns.source or pair.source.tag, *(columns.references or [pair.target.tag])]
        )
        return Sides(sources, references)
    if kind in ("jsonl", "ndjson"):
        records = _json_records(path, encoding)
        header = list(dict.fromkeys(key for _, record in records for key in record))
        rows = [(number, {header.index(key): value for key, value in record.items()}) for number, record in records]
    else:
        header, rows = _read_delimited(path, encoding, columns, pair)
    if not rows:
        raise InputError(f"{path} has no segments.")

    def column(place: int) -> list[str]:
        for number, cells in rows:
            if not isinstance(cells.get(place), str):
                raise InputError(f"{path}, line {number}: there is no text for {header[place]}.")
        return [re.sub(r"\r?\n", " ", cells[place]) for _, cells in rows]

    def filled(place: int) -> list[str]:
        texts = column(place)
        if not any(text.strip() for text in texts):
            raise InputError(f"The column {header[place].strip()} of {path} is empty.")
        return texts

    source, places, noisy = _choose(path, header, columns, pair)
    sources, *references = (filled(place) for place in (source, *places))
    unused = [name for place, name in enumerate(header) if place not in (source, noisy, *places) and name.strip()]
    used = [header[place].strip() for place in (source, *places)]
    return Sides(sources, references, None if noisy is None else column(noisy), used, unused)
