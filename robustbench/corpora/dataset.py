"""The base class of named data sets, and the sets that users add with `data add`."""

import re
from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from pathlib import Path

from robustbench.config import folders
from robustbench.corpora.corpus import Corpus, read_aligned
from robustbench.corpora.download import Download
from robustbench.errors import InputError, UnavailableError
from robustbench.formats import files
from robustbench.text.languages import Pair

Codes = tuple[str, str]  # the source's and the target's language code


def both_ways(others: str) -> list[Codes]:
    """The pairs of each language into English and out of English."""
    return [codes for other in others.split() for codes in ((other, "en"), ("en", other))]


@dataclass(frozen=True)
class Dataset(ABC):
    name: str
    description: str
    terms: str
    splits: tuple[str, ...] = ("test", "dev", "train")  # the first is the default, and is the test set

    @abstractmethod
    def pairs(self) -> list[Codes]:
        """The language pairs that the set has, whether or not they are installed."""

    @abstractmethod
    def present(self, codes: Codes, split: str) -> bool: ...

    @abstractmethod
    def segments(self, codes: Codes, split: str) -> Corpus: ...

    def codes_for(self, pair: Pair) -> Codes:
        """The codes under which the set has a pair. For `arb_Arab` they may be those of `ar`."""
        base = (pair.source.base, pair.target.base)
        return base if pair.code_pair not in self.pairs() and base in self.pairs() else pair.code_pair

    def downloads(self, codes: Codes) -> list[Download]:
        return []

    def about(self, pair: Pair) -> tuple[str, str]:
        return self.description, self.terms

    def how_to_get(self, pair: Pair, split: str) -> str:
        if self.codes_for(pair) not in self.pairs():
            return f"Its pairs are: {', '.join('-'.join(codes) for codes in self.pairs())}."
        return f"Download it with: robustbench data get {self.name} --lang {pair}"

    def has(self, codes: Codes, split: str) -> bool:
        return codes in self.pairs() and self.present(codes, split)

    def require(self, pair: Pair, split: str) -> None:
        if not self.has(self.codes_for(pair), split):
            where = f"There is no {self.label(split)} for {pair} in {folders.data_folder()}."
            raise UnavailableError(f"{where} {self.how_to_get(pair, split)}")

    def label(self, split: str) -> str:
        return self.name if split == self.splits[0] else f"{self.name}:{split}"

    def read(self, pair: Pair, split: str) -> Corpus:
        self.require(pair, split)
        description, terms = self.about(pair)
        corpus = self.segments(self.codes_for(pair), split)
        return replace(corpus, name=self.label(split), description=f"{description}; split {split}", terms=terms)


class AlignedFiles(Dataset):
    """A set whose splits are each a source file and a reference file."""

    @abstractmethod
    def paths(self, codes: Codes, split: str) -> list[Path]: ...

    def present(self, codes: Codes, split: str) -> bool:
        return all(path.is_file() for path in self.paths(codes, split))

    def segments(self, codes: Codes, split: str) -> Corpus:
        source, *references = self.paths(codes, split)
        return read_aligned(self.name, source, references)


@dataclass(frozen=True)
class Registered(AlignedFiles):
    """Files that the user supplies, kept as `NAME/SPLIT.PAIR.LANGUAGE`. They serve both directions."""

    description: str = "Your own files"
    terms: str = "Yours"
    origin: str = ""

    def pairs(self) -> list[Codes]:
        names = sorted(path.name for path in (folders.data_folder() / self.name).glob("*.*-*.*"))
        found = [match for name in names if (match := re.fullmatch(r"(?:test|dev|train)\.(\w+)-(\w+)\.\1", name))]
        return list(dict.fromkeys(codes for match in found for codes in ((match[1], match[2]), (match[2], match[1]))))

    def _stored(self, codes: Codes, split: str) -> list[Path]:
        return [folders.data_folder() / self.name / f"{split}.{'-'.join(codes)}.{code}" for code in codes]

    def paths(self, codes: Codes, split: str) -> list[Path]:
        forward = self._stored(codes, split)
        return forward if forward[0].exists() else self._stored(codes[::-1], split)[::-1]

    def how_to_get(self, pair: Pair, split: str) -> str:
        command = f"robustbench data add {self.name} --lang {pair} --src FILE --ref FILE"
        flag = "" if split == "test" else f" --split {split}"
        return f"{self.origin} Add aligned files, with one segment on each line, by running: {command}{flag}".lstrip()

    def add(self, corpus: Corpus, pair: Pair, split: str) -> None:
        if pair.source.code == pair.target.code:
            raise InputError(
                f"A registered set needs two languages, but {pair} has only one. Give the files to the run with "
                "--src and --ref."
            )
        source, reference = self._stored(pair.code_pair, split)
        if source.exists() and self.read(pair, split).digest() != corpus.digest():
            raise InputError(f"{self.name} already has other text for {pair}. To replace it, delete {source} first.")
        files.write_lines(reference, corpus.references[0])
        files.write_lines(source, corpus.sources)  # last, because the set counts as installed once this file exists
