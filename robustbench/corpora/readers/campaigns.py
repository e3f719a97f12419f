"""Reads the files of the named IWSLT and WMT sets, on disk or inside their archives."""

import re
import tarfile
import zlib
from dataclasses import dataclass
from functools import cache
from pathlib import Path, PurePosixPath

from robustbench.corpora.corpus import Corpus, aligned
from robustbench.corpora.readers.sgml import parse_segments
from robustbench.errors import InputError
from robustbench.text.lines import decode, split_lines

_METADATA = re.compile(r"\s*</?(?:doc|url|keywords|speaker|talkid|title|description|reviewer|translator|transcript)\b")
_DAMAGE = (OSError, EOFError, tarfile.TarError, zlib.error)


@dataclass(frozen=True)
class SetFile:
    """A file, on disk or inside an archive."""

    path: Path
    member: str | None = None

    @property
    def name(self) -> str:
        return self.path.name if self.member is None else PurePosixPath(self.member).name

    def __str__(self) -> str:
        return str(self.path) if self.member is None else f"{self.member} in {self.path}"

    def read(self) -> bytes:
        if self.member is None:
            return self.path.read_bytes()
        with tarfile.open(self.path) as archive:
            content = archive.extractfile(self.member)
            return content.read() if content else b""


@cache
def _members(path: Path, modified: int) -> list[str]:
    try:
        with tarfile.open(path) as archive:
            return [member.name for member in archive if member.isfile()]
    except _DAMAGE as error:
        raise InputError(f"The archive {path} is damaged. Delete it and get it again. ({error})") from None


def set_files(root: Path, folder: str, archive: str) -> list[SetFile]:
    """The files in a folder under `root`, then those in an archive there."""
    packed = root / archive
    members = _members(packed, packed.stat().st_mtime_ns) if packed.is_file() else []
    return [*map(SetFile, sorted((root / folder).glob("*"))), *(SetFile(packed, member) for member in members)]


def read_sgml(name: str, source: SetFile, reference: SetFile) -> Corpus:
    def segments(file: SetFile) -> list[str]:
        text = decode(file.read(), str(file), "utf-8")
        return [segment.text for segment in parse_segments(text, str(file))]

    return aligned(name, [(str(file), segments(file)) for file in (source, reference)])


def read_train_tags(name: str, source: SetFile, target: SetFile) -> Corpus:
    def sentences(file: SetFile) -> list[str]:
        return [line.strip() for line in split_lines(file.read(), str(file), "utf-8") if not _METADATA.match(line)]

    return aligned(name, [(str(file), sentences(file)) for file in (source, target)])
