"""Reads text as lines. Only a line feed ends a line, so that parallel files stay aligned."""

import codecs
import gzip
import io
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from robustbench.errors import InputError

# Everything that some program takes for the end of a line. The sacrebleu command also splits at a tab.
_BREAKS = re.compile(r"\r\n|[\n\r\t\v\f\x1c-\x1e\x85\u2028\u2029]")
_BLOCK = 2**16  # bytes that are decoded at a time when a file is streamed
_UTF16_MARKS = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)


def one_line(text: str) -> str:
    return _BREAKS.sub(" ", text)


def _codec(encoding: str, option: str | None) -> str:
    """The encoding's standard name."""
    try:
        "a".encode(encoding)  # it refuses the codecs that are not for text, such as hex
    except (LookupError, ValueError):
        raise InputError(f"Unknown {option} '{encoding}'. Use a name such as utf-8, cp1252 or utf-16.") from None
    return codecs.lookup(encoding).name


def _advice(option: str | None, start: bytes) -> str:
    if not option:
        return "Save it as UTF-8."
    if start.startswith(_UTF16_MARKS):
        flag = f"{option}utf-16" if option.endswith("=") else f"{option} utf-16"
        return f"It starts with the byte order mark of UTF-16. Add {flag}, or save it as UTF-8."
    return f"Save it as UTF-8, or name its encoding with {option}, such as cp1252 or utf-16."


def _check_encoding(content: bytes, name: str, encoding: str, option: str | None) -> None:
    """Text in an older encoding is hardly ever valid UTF-8, unless it is all ASCII."""
    is_legacy = not _codec(encoding, option).startswith("utf")
    if is_legacy and not content.isascii() and content.decode(errors="ignore").encode() == content:
        raise InputError(
            f"{name} is in UTF-8, so it would be misread as {encoding}. "
            f"Save every file as UTF-8, and leave out {option}."
        )


def decode(content: bytes, name: str, encoding: str, option: str | None = "--encoding", first_line: int = 1) -> str:
    """The text without its byte order mark.

    `option` is the flag or option with which the user can name another encoding, if there is one. `first_line` is the
    number of the line at which the content starts in its file.
    """
    if first_line == 1:
        _check_encoding(content, name, encoding, option)
    try:
        text = content.decode(encoding)
    except UnicodeError as error:
        line = first_line + content.count(b"\n", 0, getattr(error, "start", 0))
        raise InputError(f"{name}, line {line}: the text is not {encoding}. {_advice(option, content)}") from None
    if 4 * text.count("\0") > len(text):
        raise InputError(
            f"{name} is full of NUL bytes, as UTF-16 is when it is read as {encoding}. {_advice(option, content)}"
        )
    return text.removeprefix("\ufeff") if first_line == 1 else text


def split_lines(
    content: bytes, name: str, encoding: str, option: str | None = "--encoding", first_line: int = 1
) -> list[str]:
    """The lines without their LF or CRLF. U+2028, a form feed or a lone CR is part of its line."""
    lines = decode(content, name, encoding, option, first_line).split("\n")
    if first_line == len(lines) == 1 and "\r" in lines[0].rstrip("\r"):
        raise InputError(f"{name} has carriage returns but no line feed. Save it with Unix or Windows line ends.")
    if not lines[-1]:
        lines.pop()
    return [line.removesuffix("\r") for line in lines]


@contextmanager
def _opened(path: Path) -> Iterator[io.BufferedReader | gzip.GzipFile]:
    try:
        with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as stream:
            yield stream
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"Cannot read {path}: {getattr(error, 'strerror', None) or error}.") from None


def read_bytes(path: Path, most: int = -1) -> bytes:
    """The content of a plain file, or of a gzipped file if its name ends in `.gz`."""
    with _opened(path) as stream:
        return stream.read(most)


def read_lines(path: Path, encoding: str = "utf-8", option: str | None = "--encoding") -> list[str]:
    return split_lines(read_bytes(path), str(path), encoding, option)


def iterate_lines(path: Path, encoding: str = "utf-8", option: str | None = "--encoding") -> Iterator[str]:
    """The same lines as `read_lines` gives, without holding the file in memory."""
    codec, number, all_ascii = _codec(encoding, option).removesuffix("-sig"), 1, True
    with _opened(path) as stream:
        if codec in ("utf-16", "utf-32"):  # only the first block has the mark that tells the order of the bytes
            is_big_endian = stream.peek(4).startswith((codecs.BOM_UTF16_BE, codecs.BOM_UTF32_BE))
            encoding = codec = f"{codec}-be" if is_big_endian else f"{codec}-le"
        line_feed = "\n".encode(codec)
        while block := bytearray(stream.read(_BLOCK)):
            while not block.endswith(line_feed) and (more := stream.read(len(line_feed))):
                block += more
            if all_ascii and not (all_ascii := block.isascii()):  # the first block that can show the encoding
                _check_encoding(bytes(block), str(path), encoding, option)
            lines = split_lines(bytes(block), str(path), encoding, option, number)
            number += len(lines)
            yield from lines
