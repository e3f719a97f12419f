"""Writes files so that a kill cannot leave one half written: each is written beside its target, and then renamed."""

import csv
import json
import shutil
import uuid
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from robustbench.errors import InputError

_LOCK, _PARTIAL = ".lock", ".*.partial"


@contextmanager
def naming_errors(path: Path) -> Iterator[None]:
    """An error such as a full disk names no file, or only the temporary one. This makes it name `path`."""
    try:
        yield
    except OSError as error:
        if error.errno is None or not (error.filename is None or Path(error.filename).match(_PARTIAL)):
            raise
        raise OSError(error.errno, error.strerror, str(path)) from None


def _beside(path: Path) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    return path.with_name(f".{path.name}.{uuid.uuid4().hex[:8]}.partial")


def _discard(partial: Path) -> None:
    with suppress(OSError):  # it is gone if all went well, and the next run clears it away otherwise
        partial.unlink()


@contextmanager
def _replacing(path: Path) -> Iterator[Path]:
    """Yields a temporary name. The file with that name takes the place of `path` if the block succeeds."""
    partial = _beside(path)
    try:
        with naming_errors(path):
            yield partial
            partial.replace(path)
    finally:
        _discard(partial)


def write_bytes(path: Path, content: bytes) -> None:
    with _replacing(path) as partial:
        partial.write_bytes(content)


def write_text(path: Path, text: str) -> None:
    write_bytes(path, text.encode())


def write_lines(path: Path, lines: Iterable[str]) -> None:
    with _replacing(path) as partial, partial.open("w", encoding="utf-8", newline="") as stream:
        stream.writelines(f"{line}\n" for line in lines)


def write_table(path: Path, columns: Iterable[str], rows: Iterable[Iterable[Any]]) -> None:
    with _replacing(path) as partial, partial.open("w", encoding="utf-8", newline="") as stream:
        writer = csv.writer(stream, lineterminator="\n")
        writer.writerow(columns)
        writer.writerows(rows)


@contextmanager
def growing_files() -> Iterator[Callable[[Path, Iterable[str]], None]]:
    """Yields a function that appends lines to any file. The files get their real names if the block succeeds."""
    partials: dict[Path, Path] = {}

    def append(path: Path, lines: Iterable[str]) -> None:
        if path not in partials:
            partials[path] = _beside(path)
        # There can be more files than may be open at once.
        with naming_errors(path), partials[path].open("ab") as stream:
            stream.write("\n".join([*lines, ""]).encode())

    try:
        yield append
        for path, partial in partials.items():
            partial.replace(path)
    finally:
        for partial in partials.values():
            _discard(partial)


def check_writable(folder: Path) -> None:
    """Raises `OSError` if no file can be written in the folder."""
    trial = _beside(folder / "trial")
    try:
        trial.write_bytes(b"trial")
    finally:
        _discard(trial)


def write_json(path: Path, content: Any) -> None:
    write_text(path, json.dumps(content, ensure_ascii=False, indent=2, allow_nan=False) + "\n")


def contents(folder: Path) -> list[Path]:
    """The entries of a folder, apart from its lock and what a killed write left behind."""
    return [path for path in folder.iterdir() if path.name != _LOCK and not path.match(_PARTIAL)]


def is_free(path: Path) -> bool:
    """Whether a folder can be made at the path without overwriting anything."""
    return not path.exists() or (path.is_dir() and not contents(path))


@contextmanager
def lock_folder(folder: Path, advice: str = "Wait for it.") -> Iterator[None]:
    """Keeps other runs out of the folder, and clears away what killed ones left. The lock ends with its process."""
    from filelock import FileLock, Timeout

    folder.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(folder / _LOCK).acquire(blocking=False)
    except Timeout:
        raise InputError(f"Another run is writing to {folder}. {advice}") from None
    with lock:
        for leftover in list(folder.rglob(_PARTIAL)):
            if leftover.is_dir():
                shutil.rmtree(leftover)
            else:
                leftover.unlink(missing_ok=True)
        try:
            yield
        finally:
            # It is removed while it is still held. That is safe, because filelock refuses a lock whose file is gone.
            with suppress(OSError):
                (folder / _LOCK).unlink()


@contextmanager
def atomic_folder(path: Path) -> Iterator[Path]:
    """Yields an empty folder that takes the place of `path` only if the block succeeds."""
    partial, replaced = _beside(path), _beside(path).with_suffix(".replaced")  # a name that is never cleared away
    partial.mkdir()
    try:
        yield partial
        if path.exists():
            path.rename(replaced)
        partial.rename(path)
        shutil.rmtree(replaced, ignore_errors=True)
    finally:
        shutil.rmtree(partial, ignore_errors=True)
