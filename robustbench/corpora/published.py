"""The public sets, each in its publisher's layout."""

import re
import tarfile
import zlib
from dataclasses import dataclass
from fnmatch import fnmatch
from functools import cache
from pathlib import Path, PurePosixPath

from robustbench.corpora.corpus import Corpus, aligned, concatenate, read_aligned
from robustbench.corpora.dataset import AlignedFiles, Codes, Dataset, both_ways, checksums
from robustbench.corpora.download import Download
from robustbench.corpora.readers.wmt import parse_segments
from robustbench.corpora.user_files import read_folder
from robustbench.errors import InputError
from robustbench.store import folders
from robustbench.text.languages import Language, Pair
from robustbench.text.lines import decode, read_lines, split_lines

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


def _set_files(root: Path, folder: str, archive: str) -> list[SetFile]:
    """The files in a folder under `root`, then those in an archive there."""
    packed = root / archive
    members = _members(packed, packed.stat().st_mtime_ns) if packed.is_file() else []
    return [*map(SetFile, sorted((root / folder).glob("*"))), *(SetFile(packed, member) for member in members)]


def _read_sgml(name: str, source: SetFile, reference: SetFile) -> Corpus:
    def segments(file: SetFile) -> list[str]:
        text = decode(file.read(), str(file), "utf-8")
        return [segment.text for segment in parse_segments(text, str(file))]

    return aligned(name, [(str(file), segments(file)) for file in (source, reference)])


def _read_train_tags(name: str, source: SetFile, target: SetFile) -> Corpus:
    def sentences(file: SetFile) -> list[str]:
        return [line.strip() for line in split_lines(file.read(), str(file), "utf-8") if not _METADATA.match(line)]

    return aligned(name, [(str(file), sentences(file)) for file in (source, target)])


class Mttt(AlignedFiles):
    def pairs(self) -> list[Codes]:
        return both_ways("ar bg cs de fa fr he hu id ja ko pl pt ro ru tr uk vi zh")

    def paths(self, codes: Codes, split: str) -> list[Path]:
        pair = f"en-{codes[1] if codes[0] == 'en' else codes[0]}"
        return [folders.data_folder() / f"multitarget-ted/{pair}/raw/ted_{split}_{pair}.raw.{code}" for code in codes]

    def downloads(self, codes: Codes) -> list[Download]:
        url = "https://www.cs.jhu.edu/~kevinduh/a/multitarget-tedtalks/multitarget-ted.tgz"
        return [Download(url, None, [path for split in self.splits for path in self.paths(codes, split)], "*/raw/*")]


def read_mtnt(name: str, path: Path) -> Corpus:
    """Reads MTNT's table of id, source and target, separated by tabs. It has no quoting, so a quote is text."""
    rows = [line.split("\t") for line in read_lines(path)]
    for number, row in enumerate(rows, start=1):
        if len(row) > 3:
            raise InputError(f"{path}, line {number}: there are {len(row)} columns, but id, source and target make 3.")
    whole = [row for row in rows if len(row) == 3]
    if not whole:
        raise InputError(f"{path} has no row with an id, a source and a target, with tabs between them.")
    short = len(rows) - len(whole)
    warnings = (f"{path}: {short} of {len(rows)} rows lack a column, so they are left out.",) if short else ()
    return Corpus(name, tuple(row[1] for row in whole), (tuple(row[2] for row in whole),), warnings=warnings)


class Mtnt(AlignedFiles):
    """MTNT has no German, so de-en is WMT20 robustness set 3."""

    def pairs(self) -> list[Codes]:
        return [("de", "en"), *both_ways("fr ja")]

    def paths(self, codes: Codes, split: str) -> list[Path]:
        if codes[0] == "de":
            return [folders.data_folder() / f"robustness20-3-sets/robustness20-set3-deen.{code}" for code in codes]
        return [folders.data_folder() / "MTNT" / split / f"{split}.{'-'.join(codes)}.tsv"]

    def present(self, codes: Codes, split: str) -> bool:
        return super().present(codes, split) and (codes[0] != "de" or split == "test")

    def segments(self, codes: Codes, split: str) -> Corpus:
        return super().segments(codes, split) if codes[0] == "de" else read_mtnt(self.name, *self.paths(codes, split))

    def about(self, pair: Pair) -> tuple[str, str]:
        if pair.source.base == "de":
            return "WMT20 robustness set 3, which stands in for MTNT because that has no German", "WMT20; for research"
        return super().about(pair)

    def manual_download(self, codes: Codes, split: str) -> str | None:
        return "For German it has a test set only." if codes[0] == "de" and split != "test" else None

    def downloads(self, codes: Codes) -> list[Download]:
        ((url, checksum),) = checksums("wmt20/robust/set3" if codes[0] == "de" else "mtnt1.1/test").items()
        return [Download(url, checksum, [path for split in self.splits for path in self.paths(codes, split)], "*")]


class Iwslt(Dataset):
    """The files may still be in their archives. `de-en.tgz` has only the source; its reference is in `en-de.tgz`."""

    def pairs(self) -> list[Codes]:
        return both_ways("ar cs de fr ja ko zh")

    def _sides(self, codes: Codes, split: str) -> list[SetFile]:
        names = ["-".join(codes), "-".join(codes[::-1])]
        available = [
            each for name in names for each in _set_files(folders.data_folder() / "iwslt", name, f"{name}.tgz")
        ]
        form = "train.tags.{}.{}" if split == "train" else f"IWSLT*.TED.{split}.{{}}.{{}}.xml"

        def find(name: str, code: str) -> list[SetFile]:
            return [each for each in available if fnmatch(each.name, form.format(name, code))][:1]

        for source_in, target_in in ((names[0], names[0]), (names[1], names[1]), names):
            if len(sides := find(source_in, codes[0]) + find(target_in, codes[1])) == 2:
                return sides
        return []

    def present(self, codes: Codes, split: str) -> bool:
        return bool(self._sides(codes, split))

    def segments(self, codes: Codes, split: str) -> Corpus:
        return (_read_train_tags if split == "train" else _read_sgml)(self.name, *self._sides(codes, split))

    def downloads(self, codes: Codes) -> list[Download]:
        names = {f"{'-'.join(each)}.tgz" for each in (codes, codes[::-1])}
        return [
            Download(url, checksum, [folders.data_folder() / "iwslt" / name])
            for url, checksum in checksums("iwslt17").items()
            if (name := url.rsplit("/", 1)[-1]) in names
        ]

    def manual_download(self, codes: Codes, split: str) -> str | None:
        if split in ("tst2016", "tst2017") and self.downloads(codes):
            return None
        return (
            "You must download it yourself: take the IWSLT 2016 archive for this pair from https://wit3.fbk.eu, "
            f"then run: tar -xzf {'-'.join(codes)}.tgz -C {folders.data_folder() / 'iwslt'}"
        )


class Wmt20(Dataset):
    """newstest2020 as plain text or the publisher's SGML, and training corpora in `wmt20/train/PAIR/`."""

    def pairs(self) -> list[Codes]:
        return [*both_ways("cs de iu ja km pl ps ru ta zh"), ("de", "fr"), ("fr", "de")]

    def _plain(self, codes: Codes) -> list[Path]:
        paths = [folders.data_folder() / f"wmt20/newstest2020.{'-'.join(codes)}.{code}" for code in codes]
        return paths if all(path.is_file() for path in paths) else []

    def _sgml(self, codes: Codes) -> list[SetFile]:
        available = {each.name: each for each in _set_files(folders.data_folder() / "wmt20", "sgm", "test.tgz")}
        names = [
            f"newstest2020-{''.join(codes)}-{side}.{code}.sgm" for side, code in zip(("src", "ref"), codes, strict=True)
        ]
        return [available[name] for name in names] if available.keys() >= set(names) else []

    def _training(self, codes: Codes) -> Path:
        return folders.data_folder() / "wmt20/train" / "-".join(sorted(codes, key=lambda code: (code == "en", code)))

    def present(self, codes: Codes, split: str) -> bool:
        return (
            any(self._training(codes).glob("*")) if split == "train" else bool(self._plain(codes) or self._sgml(codes))
        )

    def segments(self, codes: Codes, split: str) -> Corpus:
        if split == "train":
            return concatenate(self.name, read_folder(self._training(codes), Pair(*map(Language, codes))))
        plain = self._plain(codes)
        return read_aligned(self.name, plain[0], plain[1:]) if plain else _read_sgml(self.name, *self._sgml(codes))

    def downloads(self, codes: Codes) -> list[Download]:
        ((url, checksum),) = checksums("wmt20").items()
        return [Download(url, checksum, [folders.data_folder() / "wmt20/test.tgz"])]

    def manual_download(self, codes: Codes, split: str) -> str | None:
        if split == "test":
            return None
        return (
            "You must download it yourself: put the corpora from https://www.statmt.org/wmt20/translation-task.html "
            f"in {self._training(codes)}, as .tsv.gz files or as CORPUS.LANGUAGE pairs."
        )


class Rocs(AlignedFiles):
    """The normalised lines are the clean source, and the lines as they were posted are the noisy source."""

    def pairs(self) -> list[Codes]:
        return [("en", target) for target in ("cs", "de", "fr", "ru", "uk")]

    def paths(self, codes: Codes, split: str) -> list[Path]:
        names = ("src/RoCS-MT.src.norm-manseg.en", f"ref/RoCS-MT.ref.{codes[1]}", "src/RoCS-MT.src.raw-manseg.en")
        root = folders.data_folder() / "RoCS-MT"
        return [root / name if (root / name).exists() else root / "v1" / name for name in names]

    def segments(self, codes: Codes, split: str) -> Corpus:
        *sides, noisy = ((str(path), read_lines(path)) for path in self.paths(codes, split))
        return aligned(self.name, sides, noisy)

    def manual_download(self, codes: Codes, split: str) -> str | None:
        folder = folders.data_folder() / "RoCS-MT"
        return f"You must download it yourself: git clone https://github.com/rbawden/RoCS-MT {folder}"


# The lexicons of Belinkov and Bisk 2018, at a fixed commit.
LEXICON_TERMS = "Belinkov and Bisk 2018, from WiCoPaCo, RWSE, MERLIN and CzeSL; under those corpora's terms"
LEXICONS = {
    "cs": "8a83db2e13ec2abb021b762caf9b66101b7411a80e94ab8e2e4ab2337ea265db",
    "de": "eab42d70009e39f15c2ca0ac2e0eb9c6b2b38095c701f144d5cb109cca76fff7",
    "en": "5680fcaefb6ee002c4dcf6a2f5445ebb2eb41138a758d4cbbe7480c6496e3cb3",
    "fr": "bc2553cd7c3f4a85b5ecc05bbe0144512d13ec653dfa78827e1fa642a34c48a2",
}


def lexicon_download(language: str) -> Download:
    url = f"https://raw.githubusercontent.com/ybisk/charNMT-noise/590cd543/noise/{language}.natural"
    return Download(url, f"sha256:{LEXICONS[language]}", [folders.lexicon(language)])
