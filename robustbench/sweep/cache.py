"""Work that is kept on disk: between runs, to resume one job, or only to spare memory.

A cache is a folder of JSON files. Each is written whole, is named by the hash of its content, and never changes. A kill
therefore loses only the work in progress, and runs can share the folder, also on a network file system.

Beside each file lies an index with a short hash of each of its keys. A look-up opens only the files that it needs.
"""

import hashlib
import itertools
import json
import logging
import pickle
import shutil
import tempfile
import weakref
import zlib
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Generic, TypeVar

import numpy as np
from numpy.typing import NDArray

from robustbench.errors import RobustbenchError
from robustbench.store import files

log = logging.getLogger(__name__)

T = TypeVar("T")

_IN_MEMORY = 2**22  # bytes. A smaller spool never touches the disk


def _short_hashes(keys: Iterable[str]) -> NDArray[np.uint64]:
    hashes = (hashlib.blake2b(key.encode("utf-8", "surrogatepass"), digest_size=8).digest() for key in keys)
    return np.frombuffer(b"".join(hashes), "<u8")


def _name_for(content: bytes) -> str:
    return f"{hashlib.sha256(content).hexdigest()[:32]}.json"


def _index_of(path: Path) -> Path:
    return path.with_suffix(".index")


def _write_index(path: Path, keys: Iterable[str]) -> None:
    # Hashes do not compress. zlib is used for its checksum, which reveals a damaged index.
    files.write_bytes(_index_of(path), zlib.compress(_short_hashes(keys).tobytes(), level=0))


def _read_index(path: Path) -> NDArray[np.uint64] | None:
    """None if the index is damaged or missing. The first release wrote none."""
    try:
        return np.frombuffer(zlib.decompress(_index_of(path).read_bytes()), "<u8")
    except (OSError, zlib.error):
        return None


@dataclass(frozen=True)
class Cache:
    folder: Path

    @classmethod
    def under(cls, root: Path, kind: str, fingerprint: Any) -> "Cache":
        return cls(root / "v1" / kind / files.digest(fingerprint)[:32])

    def files(self) -> list[Path]:
        return sorted(self.folder.glob("*.json"))

    @staticmethod
    def entries(path: Path) -> dict[str, Any]:
        try:
            content = path.read_bytes()
        except FileNotFoundError:  # another run has just removed it
            return {}
        if _name_for(content) == path.name:
            return dict(json.loads(content))
        log.warning("The cache file %s is damaged, so its work is done again.", path)
        with suppress(OSError):
            path.unlink()
            _index_of(path).unlink()
        return {}

    def read(self, keys: Collection[str]) -> dict[str, Any]:
        """The values of those keys that are stored."""
        paths = self.files()
        if not paths or not keys:
            return {}
        wanted, hashes = set(keys), np.sort(_short_hashes(keys))
        found: dict[str, Any] = {}
        for path in paths:
            index = _read_index(path)
            if index is not None and not (hashes.take(hashes.searchsorted(index), mode="clip") == index).any():
                continue
            entries = self.entries(path)
            if index is None and entries:
                with suppress(OSError):  # a cache that cannot be written can still be read
                    _write_index(path, entries)
            found |= {key: value for key, value in entries.items() if key in wanted}
        return found

    def write(self, entries: Mapping[str, Any]) -> None:
        if entries:
            content = json.dumps(entries).encode()
            path = self.folder / _name_for(content)
            files.write_bytes(path, content)
            _write_index(path, entries)

    def check_writable(self) -> None:
        """Called before work starts, so that no work is done that cannot be kept."""
        try:
            files.check_writable(self.folder)
        except OSError as error:
            raise RobustbenchError(
                f"The cache {self.folder} cannot be written: {error.strerror}. "
                "Set ROBUSTBENCH_CACHE to a folder that you can write to."
            ) from None


class ResumeFolder:
    """The folder `.resume` among a job's results, with the answers of the systems that have no fingerprint."""

    def __init__(self, results: Path) -> None:
        self._results, self.path = results, results / ".resume"
        self._earlier: Path | None = None

    def keep_earlier(self) -> Path:
        """Copies the results to the first free name beside them, such as `DIR.1`. A job does this at most once."""
        if self._earlier is None:
            results = self._results.resolve()
            names = (results.with_name(f"{results.name}.{number}") for number in itertools.count(1))
            earlier = next(name for name in names if not name.exists())
            with files.atomic_folder(earlier) as copy:
                shutil.copytree(results, copy, ignore=shutil.ignore_patterns(".resume", ".*.lock"), dirs_exist_ok=True)
            self._earlier = earlier
        return self._earlier

    def set_aside(self, cache: Cache) -> Path:
        """Moves one system's answers into the copy of the earlier results, and returns that copy."""
        moved = self.keep_earlier() / cache.folder.relative_to(self._results)
        moved.parent.mkdir(parents=True, exist_ok=True)
        cache.folder.rename(moved)
        return self.keep_earlier()

    def clear(self) -> None:
        shutil.rmtree(self.path, ignore_errors=True)


class Spool(Generic[T]):
    """A list whose items wait in a temporary file, so that memory holds only the one in use."""

    def __init__(self) -> None:
        self._file = tempfile.SpooledTemporaryFile(_IN_MEMORY)  # noqa: SIM115 (it is closed with the spool)
        self._offsets = [0]
        weakref.finalize(self, self._file.close)

    def append(self, item: T) -> None:
        with files.naming_errors(Path(tempfile.gettempdir())):
            self._file.seek(self._offsets[-1])
            pickle.dump(item, self._file, pickle.HIGHEST_PROTOCOL)
            self._file.flush()
        self._offsets.append(self._file.tell())

    def __iter__(self) -> Iterator[T]:
        for offset in self._offsets[:-1]:
            self._file.seek(offset)
            yield pickle.load(self._file)
