"""Reads a text as people wrote it, and the same text corrected. Plain text is streamed."""

import itertools
from collections.abc import Iterable, Iterator
from os import PathLike
from pathlib import Path

from robustbench.corpora.checks import text_warnings, unshifted
from robustbench.corpora.corpus import in_step
from robustbench.corpora.own import matched, read_contents, stream_or_hold
from robustbench.corpora.readers.base import Columns, Contents, InputFile
from robustbench.errors import InputError
from robustbench.text.languages import Language, Pair

Lines = str | PathLike[str] | Iterable[str]  # the path of a file, or its lines
_CHECKED_LINES = 1000


def _checked(lines: Iterable[str], version: str) -> Iterator[str]:
    for number, line in enumerate(lines, 1):
        if not isinstance(line, str):
            raise InputError(f"Line {number} of the {version} text is {line!r:.60}, which is not a string.")
        # JSON logs can hold half of a surrogate pair, which could not be written to a file.
        yield line.replace("\n", " ").encode(errors="replace").decode()


def _open(
    version: str, lines: Lines, column: str | None, language: Language, encoding: str
) -> Iterator[str] | InputFile:
    if isinstance(lines, str | PathLike):
        columns = Columns(column, flags=[f"--{version}-column"])
        return stream_or_hold(InputFile(Path(lines), Pair(language, language), encoding, columns))
    # A DataFrame or a dict is iterable too, but it would give the names of its columns.
    if not isinstance(lines, Iterable) or hasattr(lines, "columns") or isinstance(lines, dict):
        raise InputError(
            f"The {version} text must be a path or an iterable of lines, and not a {type(lines).__name__}."
        )
    if column is not None:
        raise InputError(f"{version}_column names a column of a file, but {version} is not a path.")
    return _checked(lines, version)


def read_versions(
    noisy: Lines,
    clean: Lines | None,
    noisy_column: str | None,
    clean_column: str | None,
    language: Language,
    encoding: str,
) -> tuple[Iterable[str], Iterable[str] | None, list[str]]:
    """The written lines, the corrected lines and the warnings. A clean column alone is a column of the noisy file."""
    if clean is None and clean_column is not None:
        clean = noisy
    versions: dict[str, Iterable[str]] = {}
    warnings: list[str] = []
    written = Contents([])
    for version, given, column in (("noisy", noisy, noisy_column), ("clean", clean, clean_column)):
        if given is None:
            continue
        lines = _open(version, given, column, language, encoding)
        if isinstance(lines, InputFile):
            contents = read_contents(lines)
            warnings += contents.warnings
            if version == "noisy":
                written = contents
                # In a table that was made for `run`, the source column is the corrected text.
                lines = iter(contents.noisy if contents.noisy and column is None else contents.sources)
            else:
                lines = iter(matched(lines, contents.sources, contents, written, warnings))
        first = list(itertools.islice(lines, _CHECKED_LINES))
        warnings += text_warnings(f"{version} text", first, language)
        versions[version] = itertools.chain(first, lines)
    return versions["noisy"], versions.get("clean"), list(dict.fromkeys(warnings))


def paired(noisy: Iterable[str], clean: Iterable[str]) -> Iterator[tuple[str, str]]:
    """Each written line with its correction. Raises `InputError` where they do not belong together."""
    return unshifted(in_step(("The noisy text", "the clean text"), noisy, clean))
