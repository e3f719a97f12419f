"""Makes a profile from a stream of lines, in one pass. This is `robustbench.profile` and the `profile` command."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass, fields
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

from robustbench.corpora.user_files import Lines, paired, read_versions
from robustbench.errors import InputError
from robustbench.noisers.real import find_edits, typo_type
from robustbench.profiles.description import KindRow, draw_profile, kind_rows, unseen_kinds
from robustbench.profiles.fit import Reservoir, SampledLine, fit
from robustbench.profiles.guess import Guesser, Speller
from robustbench.progress import Progress, no_progress
from robustbench.specs import limits
from robustbench.store import files
from robustbench.store.profile import FORMAT_VERSION, KINDS, MIN_LINES, KindCount, Profile, is_profile
from robustbench.text.alignment import pieces
from robustbench.text.languages import Language, english_name, parse_source_language
from robustbench.text.tokens import token_spans

if TYPE_CHECKING:
    import pandas as pd

_PROGRESS_LINES = 20_000
_CHECKED_LINES = 2000  # enough to notice the wrong language, or files that do not belong together


def _without_long_lines(lines: Iterable[str], long_lines: set[int]) -> Iterator[str]:
    """Blanks each line that is over the limit, such as pasted data, and adds its number to the set."""
    for number, line in enumerate(lines, 1):
        if len(line) > limits.LINE:
            long_lines.add(number)
            yield ""
        else:
            yield line


def _aligned(noisy: Iterable[str], clean: Iterable[str], language: Language) -> Iterator[SampledLine]:
    for written, corrected in paired(map(str.strip, noisy), map(str.strip, clean)):
        if written and corrected:
            yield SampledLine(corrected, written, find_edits(corrected, written, language))


def _alignment_warnings(lines: Sequence[SampledLine], language: Language) -> Iterator[str]:
    words = sum(len(pieces(line.clean, language)) // 2 for line in lines)
    unmatched = (edit for line in lines for edit in line.edits if edit.kind in ("dropped", "other"))
    share = sum(len(pieces(edit.clean, language)) // 2 for edit in unmatched) / max(1, words)
    if share > 0.3:
        yield (
            f"{share:.0%} of the clean words have no counterpart in the noisy line. Check that the clean text is "
            "the noisy text corrected line by line, and is not shifted or a translation."
        )


def _language_warnings(lines: Sequence[SampledLine], speller: Speller, language: Language) -> Iterator[str]:
    words = [word for line in lines for word in pieces(line.clean, language)[1::2] if word.isalpha()]
    # In ordinary text, at least half of the words are common ones.
    if speller.has_word_list and len(words) >= 50 and sum(map(speller.is_common, words)) < 0.25 * len(words):
        yield f"Few of the words are common in {english_name(language)}. Check that --lang names the text's language."


def build_profile(
    noisy: Iterable[str], clean: Iterable[str] | None, language: Language, progress: Progress = no_progress
) -> tuple[Profile, list[str]]:
    """The profile, and warnings about the input. Without clean lines, the corrections are guessed."""
    guesser = Guesser(language) if clean is None else None
    long_lines: set[int] = set()
    noisy = _without_long_lines(noisy, long_lines)
    if guesser:
        lines: Iterator[SampledLine] = map(guesser.line, filter(None, map(str.strip, noisy)))
    else:
        lines = _aligned(noisy, _without_long_lines(() if clean is None else clean, long_lines), language)
    sample, count, tokens, noisy_lines = Reservoir(), 0, 0, 0
    edits: Counter[str] = Counter()
    lines_with: Counter[str] = Counter()
    typos: Counter[str] = Counter()
    for count, line in enumerate(lines, 1):
        sample.add(line)
        tokens += len(line.clean.split() if language.spaced else token_spans(line.clean, language))
        if line.edits:
            noisy_lines += 1
            edits.update(edit.kind for edit in line.edits)
            lines_with.update({edit.kind for edit in line.edits})
            typos.update(typo_type(edit.clean, edit.noisy) for edit in line.edits if edit.kind == "misspelling")
        if count % _PROGRESS_LINES == 0:
            progress("Profiling", count, None, f"{count:,} lines")
    if not tokens:
        cause = f"its lines are longer than {limits.LINE:,} characters" if long_lines else "it has no line with words"
        raise InputError(f"There is no text to profile, because {cause}. Put one segment on each line.")

    sampled = sample.lines()
    table, replay = fit(sampled, language)
    details = {"misspelling": dict(typos.most_common())}
    profile = Profile(
        format_version=FORMAT_VERSION,
        language=language.base,
        corrected=guesser is None,
        lines=count,
        tokens=tokens,
        noisy_lines=noisy_lines,
        kinds={
            kind: KindCount(edits=edits[kind], lines=lines_with[kind], details=details.get(kind, {}))
            for kind in (guesser.kinds if guesser else KINDS)
        },
        sampled_lines=len(sampled),
        replay=replay,
        edits=table,
    )
    checked = sampled[:: 1 + len(sampled) // _CHECKED_LINES]
    if guesser:
        warnings = [*_language_warnings(checked, guesser.speller, language)]
    else:
        warnings = [*_alignment_warnings(checked, language)]
    if long_lines:
        warnings.append(
            f"Lines of more than {limits.LINE:,} characters are left out: {len(long_lines):,} in all, "
            f"starting with line {min(long_lines):,}."
        )
    if count < MIN_LINES:
        warnings.append(
            f"The text has only {count} lines, so the rates are uncertain. "
            f"To use a profile as noise or as a defence, make it from at least {MIN_LINES} lines."
        )
    return profile, warnings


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
