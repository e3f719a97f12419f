"""Reads text as lines. Only a line feed ends a line, so that files stay aligned."""

import gzip
import re
import zlib
from pathlib import Path

from robustbench.errors import InputError

# What some reader takes for the end of a line. The sacrebleu command also splits at a tab.
_BREAKS = re.compile(r"\r\n|[\n\r\t\v\f\x1c-\x1e\x85\u2028\u2029]")


def one_line(text: str) -> str:
    return _BREAKS.sub(" ", text)


def decode(content: bytes, name: str, encoding: str, option: str | None = "--encoding") -> str:
    """`option` is how the user can name another encoding, if there is a way."""
    advice = "Save it as UTF-8" + (
        f", or name its encoding with {option}, such as cp1252 or utf-16." if option else "."
    )
    try:
        text = content.decode(encoding)
    except LookupError:
        raise InputError(f"Unknown {option} '{encoding}'. Use a name such as utf-8, cp1252 or utf-16.") from None
    except UnicodeError as error:
        line = content.count(b"\n", 0, getattr(error, "start", 0)) + 1
        raise InputError(f"{name}, line {line}: the text is not {encoding}. {advice}") from None
    if 4 * text.count("\0") > len(text):
        raise InputError(f"{name} is full of NUL bytes, as UTF-16 is when read as {encoding}. {advice}")
    return text


def split_lines(content: bytes, name: str, encoding: str, option: str | None = "--encoding") -> list[str]:
    """The lines without their LF or CRLF. U+2028, a form feed or a lone CR is part of its line."""
    lines = decode(content, name, encoding, option).removeprefix("\ufeff").split("\n")
    if len(lines) == 1 and "\r" in lines[0].rstrip("\r"):
        raise InputError(f"{name} has carriage returns but no line feed. Save it with Unix or Windows line ends.")
    if not lines[-1]:
        lines.pop()
    return [line.removesuffix("\r") for line in lines]


def read_bytes(path: Path) -> bytes:
    """The content of a plain file, or of a gzipped one if its name ends in `.gz`."""
    try:
        return gzip.decompress(path.read_bytes()) if path.suffix.lower() == ".gz" else path.read_bytes()
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"Cannot read {path}: {getattr(error, 'strerror', None) or error}.") from None


def read_lines(path: Path, encoding: str = "utf-8", option: str | None = "--encoding") -> list[str]:
    return split_lines(read_bytes(path), str(path), encoding, option)
