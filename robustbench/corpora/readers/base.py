"""The interface of a reader: it takes a file and returns the texts in it. See docs/add-a-file-format.md."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Protocol

from robustbench.text.languages import Pair
from robustbench.text.lines import decode, read_bytes, split_lines

_START_BYTES = 2**16


@dataclass(frozen=True)
class Columns:
    """The columns that the user named, by their headers or, in a file without a header, by numbers from 1."""

    source: str | None = None
    references: Sequence[str] = ()
    noisy: str | None = None
    flags: Sequence[str] = ("--src-column", "--ref-column")  # what the command calls them, for messages

    @property
    def usage(self) -> str:
        return " and ".join(f"{flag} NAME" for flag in self.flags)

    @property
    def named(self) -> list[str]:
        return [name for name in (self.source, *self.references, self.noisy) if name is not None]

    @property
    def are_numbers(self) -> bool:
        """Whether the user gave the columns as numbers, which means that the file has no header."""
        return bool(self.source) and all(name.isdecimal() for name in self.named)


NO_COLUMNS = Columns()


@dataclass(frozen=True)
class InputFile:
    """A file that the user gave, with the flags that say how to read it. It prints as its path."""

    path: Path
    pair: Pair
    encoding: str = "utf-8"
    columns: Columns = NO_COLUMNS
    received: bytes | None = field(default=None, repr=False)  # the content, if it has come through a pipe

    @cached_property
    def content(self) -> bytes:
        """The bytes of the file, unpacked if its name ends in `.gz`."""
        return read_bytes(self.path) if self.received is None else self.received

    @cached_property
    def start(self) -> bytes:
        """Enough of the content to tell its format. A pipe can be read only once, so it is read whole."""
        is_stored = self.received is None and self.path.is_file()
        return read_bytes(self.path, _START_BYTES) if is_stored else self.content[:_START_BYTES]

    def text(self) -> str:
        """The content, decoded as `--encoding` says and without a byte order mark."""
        return decode(self.content, str(self), self.encoding).removeprefix("\ufeff")

    def lines(self) -> list[str]:
        """The lines of the text, without their line ends."""
        return split_lines(self.content, str(self), self.encoding)

    def __str__(self) -> str:
        return str(self.path)


@dataclass(frozen=True)
class Contents:
    """The texts in a file. Each sequence has one item for each segment."""

    sources: Sequence[str]  # in a file of one language, its text
    targets: Sequence[Sequence[str]] = ()  # a sequence for each translation; "" marks a segment without one
    source_language: str | None = None  # the language tags, if the file states them
    target_language: str | None = None
    ids: Sequence[Hashable] | None = None  # if segments have ids, two files are aligned by them
    noisy: Sequence[str] | None = None  # the sources as people wrote them, before they were corrected
    columns: Sequence[str] = ()  # in a table, the names of the source's and the targets' columns
    other_columns: Sequence[str] = ()  # in a table, the names of the columns that are not read
    warnings: Sequence[str] = ()  # sentences for the terminal and the report


class Reader(Protocol):
    """A reader is registered under the ending of the files that it reads, and is built without arguments.

    A reader that heeds `--src-column` and the other column flags has the attribute `has_columns = True`.
    """

    def read(self, file: InputFile) -> Contents:
        """Raises `InputError`, with the file and the place in it, if the file is damaged."""


class PlainLines:
    """Plain text with one segment on each line."""

    def read(self, file: InputFile) -> Contents:
        return Contents(file.lines())
