"""Gives the lines of a text to profile. A large file of plain text is streamed."""

import itertools
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Literal

from robustbench.corpora.own import read_contents
from robustbench.corpora.readers.base import Columns, InputFile, PlainLines
from robustbench.corpora.readers.lookup import find_reader
from robustbench.errors import InputError
from robustbench.text.languages import Language, Pair
from robustbench.text.lines import iterate_lines

_SMALL_FILE_BYTES = 5_000_000
_FIRST_LINES = 1000


@dataclass(frozen=True)
class Text:
    """One of the two versions of a text, as the user gave it."""

    version: Literal["noisy", "clean"]
    lines: str | PathLike[str] | Iterable[str]  # the path of a file, or its lines
    column: str | None = None


class _FileStart(InputFile):
    """The first lines of a large file. They are enough to tell its format."""

    @cached_property
    def content(self) -> bytes:
        lines = itertools.islice(iterate_lines(self.path, self.encoding), _FIRST_LINES)
        return "\n".join(lines).encode(self.encoding)


def _is_streamed(file: InputFile) -> bool:
    """The readers hold a whole file in memory, so they are not used for a pipe or for a large file of plain text."""
    if file.columns.named:
        return False
    if not file.path.is_file():
        return True
    start = _FileStart(file.path, file.pair, file.encoding)
    return file.path.stat().st_size > _SMALL_FILE_BYTES and isinstance(find_reader(start), PlainLines)


def _checked(lines: Iterable[str], version: str) -> Iterator[str]:
    for number, line in enumerate(lines, 1):
        if not isinstance(line, str):
            raise InputError(f"Line {number} of the {version} text is {line!r:.60}, which is not a string.")
        # JSON logs can hold half of a surrogate pair, which could not be written to the profile.
        yield line.replace("\n", " ").encode(errors="replace").decode()


def read_text(text: Text, language: Language, encoding: str) -> tuple[Iterable[str], list[str]]:
    """Returns the lines, and the warnings of the file's reader."""
    if not isinstance(text.lines, str | PathLike):
        # A DataFrame or a dict is iterable too, but it would give the names of its columns.
        if not isinstance(text.lines, Iterable) or hasattr(text.lines, "columns") or isinstance(text.lines, dict):
            given = type(text.lines).__name__
            raise InputError(f"The {text.version} text must be a path or an iterable of lines, and not a {given}.")
        if text.column is not None:
            raise InputError(f"{text.version}_column names a column of a file, but {text.version} is not a path.")
        return _checked(text.lines, text.version), []
    columns = Columns(text.column, flags=[f"--{text.version}-column"])
    file = InputFile(Path(text.lines), Pair(language, language), encoding, columns)
    if _is_streamed(file):
        return iterate_lines(file.path, encoding), []
    contents = read_contents(file)
    # In a table that was made for `run`, the source column is the corrected text.
    if text.version == "noisy" and text.column is None and contents.noisy is not None:
        return contents.noisy, list(contents.warnings)
    return contents.sources, list(contents.warnings)
