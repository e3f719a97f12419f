"""`robustbench.augment`: writes a noisy copy of a parallel corpus, for another toolkit to train on."""

import itertools
import os
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

from robustbench.corpora.corpus import Corpus, in_step
from robustbench.corpora.plausibility import check_direction, training_warnings
from robustbench.corpora.readers.base import Columns, InputFile
from robustbench.corpora.user_files import read_parallel, stream_or_hold
from robustbench.errors import InputError
from robustbench.noisers.apply import Noise, parse_level
from robustbench.progress import Progress, no_progress
from robustbench.specs import limits
from robustbench.store import files
from robustbench.text.languages import Pair, parse_pair

_File = str | PathLike[str]
_BATCH_LINES = 2000


@dataclass(frozen=True)
class CorpusFiles:
    pair: Pair
    source: Path
    reference: Path | None
    columns: Columns
    encoding: str


@dataclass(frozen=True)
class AugmentResult:
    """A noisy copy of a parallel corpus."""

    source: Path  # the noisy source lines
    reference: Path  # their translations, unchanged
    lines: int
    changed_lines: int
    noised_share: float  # of the source's tokens
    warnings: tuple[str, ...]


def _read_pairs(given: CorpusFiles) -> tuple[Iterator[tuple[str, str]], list[str]]:
    """The sources with their translations, and the warnings. Two plain files are a stream, whose start is checked."""
    pair, references = given.pair, [given.reference] if given.reference else []
    names = (str(given.source), str(given.reference))
    source = stream_or_hold(InputFile(given.source, pair, given.encoding, given.columns))
    reference = given.reference and stream_or_hold(InputFile(given.reference, pair, given.encoding))
    if isinstance(source, Iterator) and isinstance(reference, Iterator):
        pairs = in_step(names, source, reference)
        first = list(itertools.islice(pairs, _BATCH_LINES))
        start = Corpus("", tuple(line for line, _ in first), (tuple(line for _, line in first),))
        warnings = [*check_direction(start, pair, given.source, references), *training_warnings(start, pair)]
        return itertools.chain(first, pairs), warnings
    if not all(path.is_file() for path in (given.source, *references)):  # a pipe cannot be read again
        raise InputError("With a pipe, both --src and --ref must be plain text. Save the text as a file.")
    corpus = read_parallel(given.source, references, given.columns, pair, given.encoding)
    return zip(corpus.sources, corpus.references[0], strict=True), training_warnings(corpus, pair)


def write_noised_copy(
    noise: Noise, p: float, seed: int, corpus: CorpusFiles, out: Path, progress: Progress = no_progress
) -> AugmentResult:
    """Holds one batch of plain lines in memory at a time. The files appear only if all the lines were written."""
    endings = corpus.pair.code_pair if len(set(corpus.pair.code_pair)) == 2 else ("src", "ref")
    paths = out / f"augmented.{endings[0]}", out / f"augmented.{endings[1]}"
    if out.exists() and not out.is_dir():
        raise InputError(f"--out names the folder for the two new files, and {out} is not a folder.")
    pairs, warnings = _read_pairs(corpus)
    lines = changed_lines = tokens = changed_tokens = too_long = 0
    with files.owning(out / "augmented"), files.growing_files() as append:
        for path in filter(os.path.lexists, paths):  # it may be an input, or an earlier copy
            raise InputError(f"{path} exists, and is not overwritten. Choose another --out, or delete it.")
        while batch := list(itertools.islice(pairs, _BATCH_LINES)):
            noisy_lines = []
            for line, _ in batch:
                if len(line) > limits.LINE:
                    too_long += 1
                    noisy_lines.append(line)
                    continue
                noised = noise.apply(line, [p], seed)[0]
                tokens, changed_tokens = tokens + noised.tokens, changed_tokens + noised.changed
                changed_lines += noised.text != line
                noisy_lines.append(noised.text.replace("\n", " "))  # a line feed would put the files out of step
            append(paths[0], noisy_lines)
            append(paths[1], [reference for _, reference in batch])
            lines += len(batch)
            progress("Adding noise", lines, None, f"{lines:,} lines")
        if not tokens:
            raise InputError("There is nothing to add noise to: the source has no line with words in it.")
    if too_long:
        warnings.append(f"Lines of more than {limits.LINE:,} characters are copied without noise: {too_long:,}.")
    if not changed_lines:
        warnings.append(f"{noise.label} changed no line, so the copy is the same as the input.")
    return AugmentResult(*paths, lines, changed_lines, changed_tokens / tokens, tuple(warnings))


def augment(
    noise: str | Callable[..., Any],
    *,
    lang: str,
    src: _File,
    ref: _File | None = None,
    p: float | str,
    out: _File,
    seed: int = 0,
    protect: str | Iterable[str] | None = None,
    encoding: str = "utf-8",
    src_column: str | None = None,
    ref_column: str | None = None,
) -> AugmentResult:
    """Writes a copy of a parallel corpus with noise in its source, as two files in the folder `out`.

    `noise` is a spec such as "mix" or "like:traffic.json", or a function from a token to its noisy form. `src` and
    `ref` are read as in `run`, and plain text may have any size. No file is overwritten. Raises `InputError` for
    wrong input.
    """
    pair, level = parse_pair(lang), parse_level(str(p))
    kinds = [protect] if isinstance(protect, str) else list(protect or ())
    if isinstance(noise, str):
        chosen = Noise.parse(noise, pair.source, kinds)
    else:
        chosen = Noise.of(noise, pair.source, protect=kinds)
    columns = Columns(src_column, [ref_column] if ref_column else [])
    corpus = CorpusFiles(pair, Path(src), None if ref is None else Path(ref), columns, encoding)
    return write_noised_copy(chosen, level, seed, corpus, Path(out))
