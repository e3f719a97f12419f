"""`robustbench.profile`: the `profile` command, from Python."""

from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass, fields
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

from robustbench.analysis.profile.build import build_profile
from robustbench.analysis.profile.summary import KindRow, kind_rows, unseen_kinds
from robustbench.config import registry
from robustbench.config.progress import Progress, no_progress
from robustbench.corpora.corpus import stem_and_language
from robustbench.corpora.own import read_segments
from robustbench.errors import InputError
from robustbench.formats.profile import Profile, is_profile
from robustbench.text.languages import Language, parse_source_language
from robustbench.text.lines import iterate_lines

if TYPE_CHECKING:
    import pandas as pd

_SMALL_FILE_BYTES = 5_000_000
_File = str | PathLike[str]
Text = _File | Iterable[str]  # the path of a file, or its lines


@dataclass(frozen=True, eq=False)
class ProfileResult:
    """The noise that was found in a text."""

    table: "pd.DataFrame"  # a row for each kind: kind, edits, share, per_100_tokens, line_share, examples
    unseen: tuple[str, ...]  # the kinds that cannot be seen without corrected lines
    path: Path | None  # the profile, for the noiser `like`
    figure: Path | None
    warnings: tuple[str, ...]


def _given_lines(lines: Iterable[str]) -> Iterator[str]:
    for number, line in enumerate(lines, 1):
        if not isinstance(line, str):
            raise InputError(f"Line {number} of the text to profile is {line!r}, which is not a string.")
        # Half of an emoji, as JSON logs can hold, could not be written to the profile.
        yield line.replace("\n", " ").encode(errors="replace").decode()


def _lines(text: Text, language: Language, encoding: str) -> Iterable[str]:
    if not isinstance(text, str | PathLike):
        return _given_lines(text)
    path = Path(text)
    # The readers hold a whole file in memory. So a pipe or a large file is plain text, unless its name says otherwise.
    is_small = path.is_file() and path.stat().st_size <= _SMALL_FILE_BYTES
    if is_small or stem_and_language(path)[1].lower() in registry.names("reader"):
        return read_segments(path, language, encoding)
    return iterate_lines(path, encoding)


def figure_path(out: Path) -> Path:
    return out.with_name(f"{out.stem}.kinds.png")


def make_profile(
    noisy: Text, clean: Text | None, lang: str, out: Path | None, encoding: str, progress: Progress = no_progress
) -> tuple[Profile, list[str]]:
    """Profiles the text. If there is an `out`, it writes the profile there and its chart beside it."""
    language = parse_source_language(lang)
    if out is not None and out.exists() and not is_profile(out):
        raise InputError(f"{out} exists and is not a profile, so it is not overwritten. Choose another --out.")
    corrected = None if clean is None else _lines(clean, language, encoding)
    content, warnings = build_profile(_lines(noisy, language, encoding), corrected, language, progress)
    if out is not None:
        from robustbench.analysis.profile.figure import draw_profile

        content.write(out)
        draw_profile(content, figure_path(out))
    return content, warnings


def profile(
    noisy: Text, clean: Text | None = None, *, lang: str, out: _File | None = None, encoding: str = "utf-8"
) -> ProfileResult:
    """Finds which kinds of noise a text has, and how often.

    `noisy` is the text as it was written, and `clean` is the same text corrected line by line. Each is the path of a
    file, or an iterable of lines. Without `clean`, the rates are estimated from the noisy text alone. With `out`, the
    profile is saved, and `robustbench.run(noise=f"like:{out}")` replays it. Raises `InputError` for wrong input.
    """
    import pandas as pd

    path = None if out is None else Path(out)
    content, warnings = make_profile(noisy, clean, lang, path, encoding)
    table = pd.DataFrame(map(asdict, kind_rows(content)), columns=[field.name for field in fields(KindRow)])
    return ProfileResult(table, unseen_kinds(content), path, path and figure_path(path), tuple(warnings))
