"""A parallel corpus, and functions that read one from plain aligned files."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from robustbench.errors import InputError
from robustbench.text.lines import read_lines

_Side = tuple[str, Sequence[str]]  # where it is from, and its lines


@dataclass(frozen=True)
class Corpus:
    name: str
    sources: tuple[str, ...]
    references: tuple[tuple[str, ...], ...]  # one tuple for each reference file
    description: str = ""
    terms: str = ""
    noisy: tuple[str, ...] | None = None  # the sources as people wrote them, before they were corrected
    warnings: tuple[str, ...] = ()  # what the reader of the files found

    def select(self, indices: Sequence[int]) -> "Corpus":
        sources, *references = (tuple(lines[index] for index in indices) for lines in (self.sources, *self.references))
        noisy = self.noisy and tuple(self.noisy[index] for index in indices)
        return replace(self, sources=sources, references=tuple(references), noisy=noisy)

    def digest(self) -> str:
        texts = [self.sources, self.references, *([self.noisy] if self.noisy else [])]
        return hashlib.sha256(json.dumps(texts).encode()).hexdigest()


def concatenate(name: str, corpora: Sequence[Corpus]) -> Corpus:
    """Joins training corpora into one."""
    sources = tuple(source for corpus in corpora for source in corpus.sources)
    return Corpus(name, sources, (tuple(target for corpus in corpora for target in corpus.references[0]),))


def _length_of_text(lines: Sequence[str]) -> int:
    """The number of lines up to the last one that is not blank."""
    return next((number for number in range(len(lines), 0, -1) if lines[number - 1].strip()), 0)


def aligned(name: str, sides: Sequence[_Side], noisy: _Side | None = None) -> Corpus:
    """A corpus from the source and then the references. Files may differ in the blank lines after their last text."""
    every = [*sides, noisy] if noisy else sides
    (first, sources), count = sides[0], max(_length_of_text(lines) for _, lines in every)
    if len({len(lines) for _, lines in every}) == 1:
        count = len(sources)
    for origin, lines in every:
        if not _length_of_text(lines):
            raise InputError(f"{origin} is empty.")
    for origin, lines in every:
        if len(lines) != len(sources) and min(len(lines), len(sources)) < count:
            raise InputError(
                f"{first} has {len(sources)} lines and {origin} has {len(lines)}. "
                "They must have the same segments in the same order."
            )
    texts = [tuple(lines[:count]) for _, lines in every]
    return Corpus(name, texts[0], tuple(texts[1 : len(sides)]), noisy=texts[-1] if noisy else None)


def read_aligned(name: str, source: Path, references: Sequence[Path], encoding: str = "utf-8") -> Corpus:
    return aligned(name, [(str(path), read_lines(path, encoding)) for path in (source, *references)])


def read_columns(name: str, path: Path) -> Corpus:
    """Reads MTNT's table of id, source and target, separated by tabs. It has no quoting, so a quote is text."""
    rows = [line.split("\t") for line in read_lines(path)]
    if not rows:
        raise InputError(f"{path} is empty.")
    for number, row in enumerate(rows, start=1):
        if len(row) != 3:
            raise InputError(f"{path}, line {number}: there are {len(row)} columns, but id, source and target make 3.")
    return Corpus(name, tuple(row[1] for row in rows), (tuple(row[2] for row in rows),))


def stem_and_language(path: Path) -> tuple[str, str]:
    """Returns `news` and `de` for `news.de.gz`."""
    plain = Path(path.stem if path.suffix.lower() == ".gz" else path.name)
    return plain.stem, plain.suffix.lstrip(".")


def _read_wmt_table(name: str, path: Path, source: str, target: str, encoding: str) -> Corpus:
    """Two columns in the order that the name gives, as in `europarl-v10.de-en.tsv`. WikiMatrix has a score first."""
    parts = name.split(".")
    if f"{source}-{target}" not in parts and f"{target}-{source}" not in parts:
        raise InputError(f"The name of {path} must give the order of its columns, as in corpus.{source}-{target}.tsv.")
    first = 1 if name.startswith("WikiMatrix") else 0
    # Between documents these files have rows with one side or none, which the training filter drops as blank.
    rows = [[*line.split("\t"), "", ""][first : first + 2] for line in read_lines(path, encoding)]
    sides = [(f"Column {first + column + 1} of {path}", [row[column] for row in rows]) for column in (0, 1)]
    return aligned(name, sides if f"{source}-{target}" in parts else sides[::-1])


def read_folder(folder: Path, source: str, target: str, encoding: str = "utf-8") -> list[Corpus]:
    """Reads the training corpora in a folder: `CORPUS.LANGUAGE` pairs and WMT's `.tsv` tables, plain or gzipped."""
    paths = {stem_and_language(path): path for path in sorted(folder.glob("[!.]*"))}
    corpora = []
    for (name, ending), path in paths.items():
        if ending == "tsv":
            corpora.append(_read_wmt_table(name, path, source, target, encoding))
        elif ending == source:
            if (name, target) not in paths:
                raise InputError(f"{path} has no {name}.{target} beside it.")
            corpora.append(read_aligned(name, path, [paths[name, target]], encoding))
    if not corpora:
        raise InputError(f"{folder} has no files named CORPUS.{source} and CORPUS.{target}.")
    return corpora
