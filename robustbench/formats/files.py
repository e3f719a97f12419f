"""Writes that a kill cannot leave half done: write beside the target, then rename."""

import csv
import io
import json
import shutil
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from robustbench.errors import InputError

_LOCK, _PARTIAL = ".lock", ".*.partial"


def _beside(path: Path) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    return path.with_name(f".{path.name}.{uuid.uuid4().hex[:8]}.partial")


def write_bytes(path: Path, content: bytes) -> None:
    partial = _beside(path)
    try:
        partial.write_bytes(content)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    write_bytes(path, text.encode())


def write_lines(path: Path, lines: Iterable[str]) -> None:
    write_text(path, "".join(f"{line}\n" for line in lines))


def write_table(path: Path, columns: Iterable[str], rows: Iterable[Iterable[Any]]) -> None:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows([columns, *rows])
    write_text(path, text.getvalue())


def write_json(path: Path, content: Any) -> None:
    write_text(path, json.dumps(content, ensure_ascii=False, indent=2, allow_nan=False) + "\n")


def contents(folder: Path) -> list[Path]:
    """Without a lock, or what a killed write left behind."""
    return [path for path in folder.iterdir() if path.name != _LOCK and not path.match(_PARTIAL)]


def is_free(path: Path) -> bool:
    """Whether a folder can be made there without touching anything."""
    return not path.exists() or (path.is_dir() and not contents(path))


@contextmanager
def lock_folder(folder: Path, advice: str = "Wait for it.") -> Iterator[None]:
    """Keeps other runs out of the folder, and clears away what killed ones left. The lock dies with its process."""
    from filelock import FileLock, Timeout

    folder.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(folder / _LOCK).acquire(blocking=False)
    except Timeout:
        raise InputError(f"Another run is writing to {folder}. {advice}") from None
    with lock:
        for leftover in list(folder.rglob(_PARTIAL)):
            shutil.rmtree(leftover) if leftover.is_dir() else leftover.unlink(missing_ok=True)
        try:
            yield
        finally:
            with suppress(OSError):  # removed while it is held: filelock lets no one take a lock that has lost its name
                (folder / _LOCK).unlink()


@contextmanager
def atomic_folder(path: Path) -> Iterator[Path]:
    """Yields an empty folder that takes the place of `path` only if the block succeeds."""
    partial, replaced = _beside(path), _beside(path).with_suffix(".replaced")  # which is no leftover to clear away
    partial.mkdir()
    try:
        yield partial
        if path.exists():
            path.rename(replaced)
        partial.rename(path)
        shutil.rmtree(replaced, ignore_errors=True)
    finally:
        shutil.rmtree(partial, ignore_errors=True)
