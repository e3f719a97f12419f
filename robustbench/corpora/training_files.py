"""Reads training text from folders and files. Unlike a test set, it may have any size."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from robustbench.corpora.corpus import Corpus, aligned, stem_and_language
from robustbench.corpora.own import read_contents, read_user_corpus
from robustbench.corpora.readers.base import NO_COLUMNS, Columns, InputFile, PlainLines
from robustbench.corpora.readers.lookup import find_reader
from robustbench.errors import InputError
from robustbench.text.languages import Pair
from robustbench.text.lines import read_lines


def read_parallel(source: Path, references: Sequence[Path], columns: Columns, pair: Pair, encoding: str) -> Corpus:
    """A corpus that has a translation, and is named after its first file."""
    corpus = read_user_corpus(source, references, None, columns, pair, encoding, any_size=True)
    if not corpus.references:
        raise InputError(f"{source} holds no translations. Give them with --ref FILE or --ref-column NAME.")
    if len(corpus.references) > 1:
        raise InputError(f"{source} holds several translations, and training takes one. Name it with --ref-column.")
    return replace(corpus, name=stem_and_language(source)[0])


def group_files(
    paths: Sequence[Path], columns: Columns, pair: Pair, encoding: str
) -> Iterator[tuple[Path, list[Path], Columns]]:
    """A file that holds translations is a corpus. Any other is a source, and the next file is its translation."""
    remaining, has_table = iter(paths), False
    for path in remaining:
        reader = find_reader(InputFile(path, pair, encoding, columns)) if path.is_file() else PlainLines()  # a pipe
        own = columns if getattr(reader, "has_columns", False) else NO_COLUMNS
        has_table |= bool(own.named)
        targets = () if isinstance(reader, PlainLines) else read_contents(InputFile(path, pair, encoding, own)).targets
        if any(map(any, targets)):
            yield path, [], own
        elif partner := next(remaining, None):
            yield path, [partner], own
        else:
            raise InputError(f"Give two files, first the source and then the target. The file {path} has no partner.")
    if columns.named and not has_table:
        raise InputError("The column flags are for a CSV, TSV, XLSX, JSONL or TMX file, and --data names none.")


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


def read_folder(folder: Path, pair: Pair, encoding: str = "utf-8") -> list[Corpus]:
    """Reads the training corpora in a folder: `CORPUS.LANGUAGE` pairs and WMT's `.tsv` tables, plain or gzipped."""
    paths = {stem_and_language(path): path for path in sorted(folder.glob("[!.]*"))}
    (source, target), corpora = pair.code_pair, []
    for (name, ending), path in paths.items():
        if ending == "tsv":
            corpora.append(_read_wmt_table(name, path, source, target, encoding))
        elif ending == source:
            if (name, target) not in paths:
                raise InputError(f"{path} has no {name}.{target} beside it.")
            corpora.append(read_parallel(path, [paths[name, target]], NO_COLUMNS, pair, encoding))
    if not corpora:
        raise InputError(f"{folder} has no files named CORPUS.{source} and CORPUS.{target}.")
    return corpora
