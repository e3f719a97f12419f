"""`robustbench.profile`: the `profile` command, from Python."""

from dataclasses import asdict, dataclass, fields
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

from robustbench.analysis.profile.build import build_profile
from robustbench.analysis.profile.summary import KindRow, kind_rows, unseen_kinds
from robustbench.config.progress import Progress, no_progress
from robustbench.corpora.versions import Lines, read_versions
from robustbench.formats import files
from robustbench.formats.profile import Profile, is_profile
from robustbench.text.languages import parse_source_language

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, eq=False)
class ProfileResult:
    """The noise that was found in a text."""

    table: "pd.DataFrame"  # a row for each kind: kind, edits, share, per_100_tokens, line_share, examples
    unseen: tuple[str, ...]  # the kinds that cannot be seen without corrected lines
    path: Path | None  # the profile, for the noiser `like`
    figure: Path | None
    warnings: tuple[str, ...]


def figure_path(out: Path) -> Path:
    return out.with_name(f"{out.stem}.kinds.png")


def make_profile(
    noisy: Lines,
    clean: Lines | None,
    columns: tuple[str | None, str | None],
    lang: str,
    out: Path | None,
    encoding: str,
    progress: Progress = no_progress,
) -> tuple[Profile, list[str]]:
    """Returns the profile and its warnings. With `out`, it writes the profile there and its chart beside it."""
    language = parse_source_language(lang)
    written, corrected, warnings = read_versions(noisy, clean, *columns, language, encoding)
    if out is None:
        content, more = build_profile(written, corrected, language, progress)
        return content, warnings + more
    from robustbench.analysis.profile.figure import draw_profile

    paths = out, figure_path(out)
    with files.owning(out, paths if is_profile(out) else ()) as ledger:
        ledger.check(*paths)  # before the work, which takes minutes for a large file
        content, more = build_profile(written, corrected, language, progress)
        content.write(out)
        draw_profile(content, figure_path(out))
    return content, warnings + more


def profile(
    noisy: Lines,
    clean: Lines | None = None,
    *,
    lang: str,
    noisy_column: str | None = None,
    clean_column: str | None = None,
    encoding: str = "utf-8",
    out: str | PathLike[str] | None = None,
) -> ProfileResult:
    """Finds which kinds of noise a text has, and how often.

    `noisy` is the text as it was written, and `clean` is the same text corrected line by line. Each is the path of a
    file, or an iterable of lines. If a file is a table, name its column. Without corrected lines, the rates are
    estimated from the noisy text alone. With `out`, the profile is saved, and `robustbench.run(noise=f"like:{out}")`
    replays it. Raises `InputError` for wrong input.
    """
    import pandas as pd

    path = None if out is None else Path(out)
    content, warnings = make_profile(noisy, clean, (noisy_column, clean_column), lang, path, encoding)
    table = pd.DataFrame(map(asdict, kind_rows(content)), columns=[field.name for field in fields(KindRow)])
    figure = None if path is None else figure_path(path)
    return ProfileResult(table, unseen_kinds(content), path, figure, tuple(warnings))
