"""`robustbench.augment`: writes a noisy copy of a parallel corpus, for another toolkit to train on."""

import itertools
import os
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

from robustbench.config import limits, registry
from robustbench.config.progress import Progress, no_progress
from robustbench.corpora.corpus import stem_and_language
from robustbench.errors import InputError
from robustbench.formats import files
from robustbench.noisers.levels import parse_level
from robustbench.noisers.noise import Noise
from robustbench.text.languages import Pair, parse_pair
from robustbench.text.lines import iterate_lines

_File = str | PathLike[str]
_BATCH_LINES = 2000


@dataclass(frozen=True)
class CorpusFiles:
    pair: Pair
    source: Path
    reference: Path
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


def _aligned_lines(source: Path, reference: Path, encoding: str) -> Iterator[tuple[str, str]]:
    for path in (source, reference):
        if stem_and_language(path)[1].lower() in registry.names("reader"):
            raise InputError(
                f"augment takes two plain text files with one segment on each line, and {path} is not one."
            )
    pairs = itertools.zip_longest(iterate_lines(source, encoding), iterate_lines(reference, encoding))
    both = 0
    for number, (source_line, reference_line) in enumerate(pairs, 1):
        if source_line is not None and reference_line is not None:
            both = number
            yield source_line, reference_line
        elif (source_line or reference_line or "").strip():  # blank lines at the end of one file do no harm
            shorter, longer = (source, reference) if source_line is None else (reference, source)
            raise InputError(
                f"{shorter} has {both:,} lines and {longer} has {number + sum(1 for _ in pairs):,}. "
                "They must have the same segments in the same order."
            )


def _free_paths(out: Path, pair: Pair) -> tuple[Path, Path]:
    """The two files to write. Neither may exist, so that no input and no earlier copy is overwritten."""
    endings = pair.code_pair if len(set(pair.code_pair)) == 2 else ("src", "ref")
    source, reference = (out / f"augmented.{ending}" for ending in endings)
    if out.exists() and not out.is_dir():
        raise InputError(f"--out names the folder for the two new files, and {out} is not a folder.")
    for path in filter(os.path.lexists, (source, reference)):
        raise InputError(f"{path} exists, and is not overwritten. Choose another --out, or delete it.")
    return source, reference


def write_noised_copy(
    noise: Noise, p: float, seed: int, corpus: CorpusFiles, out: Path, progress: Progress = no_progress
) -> AugmentResult:
    """Holds one batch of lines in memory at a time. The files appear only if all the lines were written."""
    paths, pairs = _free_paths(out, corpus.pair), _aligned_lines(corpus.source, corpus.reference, corpus.encoding)
    lines = changed_lines = tokens = changed_tokens = too_long = 0
    with files.growing_files() as append:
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
    warnings = []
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
    ref: _File,
    p: float | str,
    out: _File,
    seed: int = 0,
    protect: str | Iterable[str] | None = None,
    encoding: str = "utf-8",
) -> AugmentResult:
    """Writes a copy of a parallel corpus with noise in its source, as two files in the folder `out`.

    `noise` is a spec such as "mix" or "like:traffic.json", or a function from a token to its noisy form. `src` and
    `ref` are plain or gzipped text files of any size. No file is overwritten. Raises `InputError` for wrong input.
    """
    pair, level = parse_pair(lang), parse_level(str(p))
    kinds = [protect] if isinstance(protect, str) else list(protect or ())
    if isinstance(noise, str):
        chosen = Noise.parse(noise, pair.source, kinds)
    else:
        chosen = Noise.of(noise, pair.source, protect=kinds)
    return write_noised_copy(chosen, level, seed, CorpusFiles(pair, Path(src), Path(ref), encoding), Path(out))
