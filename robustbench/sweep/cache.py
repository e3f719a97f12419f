"""Results kept between runs, as files that are written whole and never changed.

So a kill loses at most the work in hand, and runs can share a folder on a network file system.
"""

import hashlib
import json
import logging
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from robustbench.formats import files

log = logging.getLogger(__name__)


def digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()


@dataclass(frozen=True)
class Cache:
    folder: Path

    @classmethod
    def under(cls, root: Path, kind: str, fingerprint: Any) -> "Cache":
        return cls(root / "v1" / kind / digest(fingerprint)[:32])

    def files(self) -> list[Path]:
        return sorted(self.folder.glob("*.json"))

    def read(self, keys: Iterable[str]) -> dict[str, Any]:
        wanted = set(keys)
        found: dict[str, Any] = {}
        for path in self.files():
            content = path.read_bytes()
            if hashlib.sha256(content).hexdigest()[:32] != path.stem:
                log.warning("The cache file %s is damaged, so its work is done again.", path)
                path.unlink(missing_ok=True)
                continue
            found |= {key: value for key, value in json.loads(content).items() if key in wanted}
        return found

    def write(self, entries: dict[str, Any]) -> None:
        content = json.dumps(entries).encode()
        files.write_bytes(self.folder / f"{hashlib.sha256(content).hexdigest()[:32]}.json", content)


def fill(
    cache: Cache | None,
    keys: Sequence[str],
    compute: Callable[[Sequence[str]], Sequence[Any]],
    chunk: int,
    report: Callable[[int, int], None],
) -> dict[str, Any]:
    """A value for each of the distinct keys: from the cache, or computed and stored a chunk at a time.

    `report` is told how many are done, and how many of those came from the cache.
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
