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
_EXAMINED_LINES = 1000
_UTF16_MARKS = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)


def one_line(text: str) -> str:
    return _BREAKS.sub(" ", text)


def _unknown_encoding(encoding: str, option: str | None) -> InputError:
    return InputError(f"Unknown {option} '{encoding}'. Use a name such as utf-8, cp1252 or utf-16.")


def _advice(option: str | None, start: bytes) -> str:
    if not option:
        return "Save it as UTF-8."
    if start.startswith(_UTF16_MARKS):
        flag = f"{option}utf-16" if option.endswith("=") else f"{option} utf-16"
        return f"It starts with the byte order mark of UTF-16. Add {flag}, or save it as UTF-8."
    return f"Save it as UTF-8, or name its encoding with {option}, such as cp1252 or utf-16."


def _is_legacy(encoding: str) -> bool:
    return not codecs.lookup(encoding).name.startswith("utf")


def _is_utf8(content: bytes) -> bool:
    """Text in an older encoding is hardly ever valid UTF-8, unless it is all ASCII."""
    return not content.isascii() and content.decode(errors="ignore").encode() == content


def _not_legacy(name: str, encoding: str, option: str | None) -> InputError:
    return InputError(
        f"{name} is in UTF-8, so it would be misread as {encoding}. Save every file as UTF-8, and leave out {option}."
    )


def decode(content: bytes, name: str, encoding: str, option: str | None = "--encoding") -> str:
    """`option` is the flag or option with which the user can name another encoding, if there is one."""
    try:
        if _is_legacy(encoding) and _is_utf8(content):
            raise _not_legacy(name, encoding, option)
        text = content.decode(encoding)
    except LookupError:
        raise _unknown_encoding(encoding, option) from None
    except UnicodeError as error:
        line = content.count(b"\n", 0, getattr(error, "start", 0)) + 1
        raise InputError(f"{name}, line {line}: the text is not {encoding}. {_advice(option, content)}") from None
    if 4 * text.count("\0") > len(text):
        raise InputError(
            f"{name} is full of NUL bytes, as UTF-16 is when it is read as {encoding}. {_advice(option, content)}"
        )
    return text


def _check_line_ends(only_line: str, name: str) -> None:
    if "\r" in only_line.rstrip("\r"):
        raise InputError(f"{name} has carriage returns but no line feed. Save it with Unix or Windows line ends.")


def split_lines(content: bytes, name: str, encoding: str, option: str | None = "--encoding") -> list[str]:
    """The lines without their LF or CRLF. U+2028, a form feed or a lone CR is part of its line."""
    lines = decode(content, name, encoding, option).removeprefix("\ufeff").split("\n")
    if len(lines) == 1:
        _check_line_ends(lines[0], name)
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
    with _opened(path) as stream:
        start, number = stream.peek(2), 0
        not_ascii: list[str] = []
        try:
            is_legacy = _is_legacy(encoding)
            for number, line in enumerate(io.TextIOWrapper(stream, encoding, newline="\n"), start=1):
                if number == 1:
                    line = line.removeprefix("\ufeff")
                    if 4 * line.count("\0") > len(line):
                        raise UnicodeError
                    if not line.endswith("\n"):
                        _check_line_ends(line, str(path))
                if is_legacy and len(not_ascii) < _EXAMINED_LINES and not line.isascii():
                    not_ascii.append(line)
                if line:
                    yield line.removesuffix("\n").removesuffix("\r")
        except LookupError:
            raise _unknown_encoding(encoding, option) from None
        except UnicodeError as error:
            if isinstance(error, UnicodeDecodeError):  # it holds the bytes that came after the last whole line
                number += error.object.count(b"\n", 0, error.start) + 1
            raise InputError(f"{path}, line {number}: the text is not {encoding}. {_advice(option, start)}") from None
    if _is_utf8("".join(not_ascii).encode(encoding)):
        raise _not_legacy(str(path), encoding, option)
