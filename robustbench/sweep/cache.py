"""Results that are kept between runs.

A cache is a folder of JSON files. Each is written whole, is named by the hash of its content, and never changes. A kill
therefore loses only the work in progress, and runs can share the folder, also on a network file system.

Beside each file lies an index with a short hash of each of its keys. A look-up opens only the files that it needs.
"""

import hashlib
import json
import logging
import zlib
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from robustbench.errors import RobustbenchError
from robustbench.formats import files

log = logging.getLogger(__name__)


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

    def read(self, keys: Collection[str], accept: Callable[[Any], bool] = lambda value: True) -> dict[str, Any]:
        """The values of those keys that are stored. A value that `accept` rejects counts as missing."""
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
            found |= {key: value for key, value in entries.items() if key in wanted and accept(value)}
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


def fill(
    cache: Cache | None,
    keys: Sequence[str],
    compute: Callable[[Sequence[str]], Sequence[Any]],
    chunk: int,
    report: Callable[[int, int], None],
) -> dict[str, Any]:
    """Returns a value for each of the distinct keys. What the cache lacks is computed and stored, a chunk at a time.

    `report` is told how many keys are done, and how many of those came from the cache.
    """
    found = cache.read(keys) if cache else {}
    cached, pending = len(found), [key for key in keys if key not in found]
    report(cached, cached)
    for start in range(0, len(pending), chunk):
        part = pending[start : start + chunk]
        entries = dict(zip(part, compute(part), strict=True))
        if cache:
            cache.write(entries)
        found |= entries
        report(len(found), cached)
    return found
