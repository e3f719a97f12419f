"""Reads the user's own files, each in any format that has a reader. Every command reads its text through this."""

import itertools
import re
from collections import Counter, deque
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from robustbench.config import limits
from robustbench.corpora.checks import check_direction, unshifted
from robustbench.corpora.corpus import Corpus, aligned
from robustbench.corpora.readers.base import Columns, Contents, InputFile, PlainLines
from robustbench.corpora.readers.directions import orient
from robustbench.corpora.readers.lookup import find_reader
from robustbench.corpora.readers.tables import TableReader
from robustbench.errors import InputError, RobustbenchError
from robustbench.text.languages import Pair
from robustbench.text.lines import iterate_lines

_FIRST_LINES = 1000  # of a pipe; they are enough to tell its format

_Side = tuple[str, Sequence[str]]  # where the lines are from, and the lines


def _has_text(lines: Sequence[str]) -> bool:
    return any(line.strip() for line in lines)


def read_contents(file: InputFile) -> Contents:
    """The file's texts in the direction of the pair, each on one line."""
    reader = find_reader(file)
    if file.columns.named and not getattr(reader, "has_columns", False):
        raise InputError(f"The column flags are for a CSV, TSV, XLSX, JSONL or TMX file, and {file} has no columns.")
    if isinstance(reader, PlainLines):
        return reader.read(file)
    limits.check_file(file.path)
    contents = reader.read(file)
    sides = [
        contents.sources,
        *contents.targets,
        *(each for each in (contents.noisy, contents.ids) if each is not None),
    ]
    if len(set(map(len, sides))) > 1:
        raise RobustbenchError(f"The reader {type(reader).__name__} returned lists of different lengths for {file}.")

    def unbroken(lines: Sequence[str]) -> list[str]:
        return [re.sub(r"\r?\n", " ", line) for line in lines]

    sources, targets = unbroken(contents.sources), list(map(unbroken, contents.targets))
    return orient(
        file, replace(contents, sources=sources, targets=targets, noisy=contents.noisy and unbroken(contents.noisy))
    )


def stream_or_hold(file: InputFile) -> Iterator[str] | InputFile:
    """The lines of a plain text file, as a stream. A file of another format must be read whole, and is returned."""
    if file.path.is_file():
        is_plain = not file.columns.named and isinstance(find_reader(file), PlainLines)
        return iterate_lines(file.path, file.encoding) if is_plain else file
    lines = iterate_lines(file.path, file.encoding)
    first = list(itertools.islice(lines, _FIRST_LINES))
    start = replace(file, received="\n".join(first).encode(file.encoding))
    if not file.columns.named and isinstance(find_reader(start), PlainLines):
        return itertools.chain(first, lines)
    return replace(file, received="\n".join([*first, *lines]).encode(file.encoding))


def _numbered(ids: Sequence[Hashable]) -> list[Hashable]:
    """The ids, made unique by counting repeats."""
    seen: Counter[Hashable] = Counter()
    numbered: list[Hashable] = []
    for each in ids:
        seen[each] += 1
        numbered.append((each, seen[each]))
    return numbered


def matched(file: InputFile, lines: Sequence[str], own: Contents, source: Contents, warnings: list[str]) -> list[str]:
    """The lines of a second file in the order of the source. If both files have ids, the ids decide."""
    if own.ids is None or source.ids is None:
        return list(lines)
    by_id, wanted = dict(zip(_numbered(own.ids), lines, strict=True)), _numbered(source.ids)
    if by_id.keys() == set(wanted):
        return [by_id[each] for each in wanted]
    if len(lines) == len(wanted):
        warnings.append(f"The segments of {file} have other ids than those of the source. They are matched in order.")
    return list(lines)


def _without_untranslated(corpus: Corpus, source: Path) -> Corpus:
    """Files from translation tools hold segments that nobody has translated yet, and segments that have no text."""
    rows = list(zip(corpus.sources, *corpus.references, strict=True))
    with_text = [place for place, row in enumerate(rows) if row[0].strip()]
    kept = [place for place in with_text if not corpus.references or _has_text(rows[place][1:])]
    left_out = sum(map(_has_text, rows)) - len(kept)
    if not kept:
        raise InputError(f"No segment of {source} has both a source and a reference.")
    corpus = corpus.select(kept)
    if not left_out:
        return corpus
    warning = f"{source}: {left_out} of {left_out + len(kept)} segments have no translation, so they are left out."
    return replace(corpus, warnings=(*corpus.warnings, warning))


def _describe(source: Path, contents: Contents, references: Sequence[Path], has_references: bool) -> str:
    text = source.name
    if columns := contents.columns[:1] if references else contents.columns:
        text += f" ({'columns' if len(columns) > 1 else 'column'} {', '.join(columns)})"
    if references:
        return f"{text} with the reference {', '.join(path.name for path in references)}"
    return text if has_references else f"{text}, with no reference"


def read_user_corpus(
    source: Path,
    references: Sequence[Path],
    noisy: Path | None,
    columns: Columns,
    pair: Pair,
    encoding: str,
    *,
    any_size: bool = False,
) -> Corpus:
    """Files that are given for the references or the noisy source take the place of those in the source file."""
    for path in [] if any_size else filter(None, [source, *references, noisy]):
        limits.check_file(path)
    contents = read_contents(InputFile(source, pair, encoding, columns))
    warnings = list(contents.warnings)
    if any(map(_has_text, contents.targets)) and not _has_text(contents.sources):
        raise InputError(f"{source} has no text in {pair.source}, only translations. Give it as --ref.")

    def second_file(path: Path, is_reference: bool) -> list[_Side]:
        file = InputFile(path, pair, encoding)
        if isinstance(find_reader(file), TableReader):
            raise InputError(f"{path} is a table, which only --src takes. Give one segment on each line.")
        own = read_contents(file)
        warnings.extend(own.warnings)
        versions = own.targets if is_reference and own.targets else [own.sources]
        return [(str(path), matched(file, lines, own, contents, warnings)) for lines in versions]

    sides = [side for path in references for side in second_file(path, is_reference=True)]
    if not references:
        sides = [(f"The reference in {source}", lines) for lines in contents.targets if _has_text(lines)]
    noisy_side = second_file(noisy, is_reference=False)[0] if noisy else None
    if noisy_side is None and contents.noisy is not None:
        noisy_side = (f"The noisy column of {source}", contents.noisy)
    if not sides and contents.other_columns:
        names = ", ".join(contents.other_columns)
        warnings.append(
            f"No column of {source} is used as a reference. To use one, name it with --ref-column: {names}."
        )

    sides.insert(0, (str(source), contents.sources))
    for origin, lines in [] if any_size else filter(None, [*sides, noisy_side]):
        limits.check_lines(lines, origin)
    name = re.sub(r"\W+", "-", source.name.partition(".")[0]).strip("-") or "files"
    corpus = aligned(name, sides, noisy_side)
    if corpus.noisy:
        deque(unshifted(zip(corpus.noisy, corpus.sources, strict=True)), maxlen=0)
    corpus = replace(corpus, warnings=(*warnings, *check_direction(corpus, pair, source, references)))
    if contents.ids is not None:
        corpus = _without_untranslated(corpus, source)
    return replace(corpus, description=_describe(source, contents, references, bool(corpus.references)))
