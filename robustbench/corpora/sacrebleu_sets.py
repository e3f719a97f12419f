"""The test sets that sacrebleu knows, under the same names. robustbench downloads them, and sacrebleu parses them."""

import copy
import logging
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from robustbench.config import folders
from robustbench.corpora.corpus import Corpus, read_aligned
from robustbench.corpora.dataset import Codes, Dataset
from robustbench.corpora.download import Download, unpack
from robustbench.errors import InputError


def _known() -> dict[str, Any]:
    from sacrebleu import DATASETS

    return dict(DATASETS)


def sacrebleu_names() -> list[str]:
    return [name for name, each in _known().items() if each.data]


def checksums(name: str) -> dict[str, str | None]:
    """The addresses of one of sacrebleu's sets, each with its checksum if it has one."""
    known = _known()[name]
    return {
        url: md5 and f"md5:{md5}" for url, md5 in zip(known.data, known.md5 or [None] * len(known.data), strict=True)
    }


class SacrebleuSet(Dataset):
    """Its files are kept as they were downloaded, in `sacrebleu/NAME/`."""

    @classmethod
    def named(cls, name: str) -> "SacrebleuSet":
        return cls(
            name, f"sacrebleu's {name}: {(_known()[name].description or '').rstrip('.')}", "its publisher's", ("test",)
        )

    def pairs(self) -> list[Codes]:
        return [(pair.partition("-")[0], pair.partition("-")[2]) for pair in _known()[self.name].langpairs]

    def downloads(self, codes: Codes) -> list[Download]:
        folder = folders.data_folder() / "sacrebleu" / self.name.replace("/", "_")
        return [
            Download(url, checksum, [folder / url.rsplit("/", 1)[-1]]) for url, checksum in checksums(self.name).items()
        ]

    def present(self, codes: Codes, split: str) -> bool:
        return all(download.installed for download in self.downloads(codes))

    def segments(self, codes: Codes, split: str) -> Corpus:
        logging.getLogger("sacrebleu").setLevel(logging.WARNING)
        with tempfile.TemporaryDirectory() as scratch:
            source, *references = self._parse(Path(scratch), "-".join(codes), self.downloads(codes))
            return read_aligned(self.name, source, references)

    def _parse(self, scratch: Path, pair: str, downloads: Sequence[Download]) -> list[Path]:
        parser = copy.copy(_known()[self.name])
        parser._outdir, parser._rawdir, parser.maybe_download = str(scratch), str(scratch / "raw"), lambda: None
        (scratch / "raw").mkdir()
        for download in downloads:
            (path,) = download.needed
            if path.name.endswith((".tgz", ".tar.gz", ".zip")):
                unpack(path, None, "*", scratch / "raw")
            else:
                (scratch / "raw" / parser._get_tarball_filename(download.url)).write_bytes(path.read_bytes())
        try:
            return [Path(path) for path in (parser.get_source_file(pair), *parser.get_reference_files(pair))]
        except (OSError, ValueError, SyntaxError) as error:
            raise InputError(f"sacrebleu cannot read {self.name} {pair} from {path.parent}: {error}") from None
