"""Writes files so that nothing is lost.

Each file is written beside its target and then renamed, so a kill cannot leave it half written. Inside `owning`, a file
is replaced or removed only if the same command wrote it, and the user has not changed it since.
"""

import csv
import hashlib
import json
import os
import shutil
import threading
import uuid
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from robustbench.errors import InputError

_LOCK, _LEDGER, _PARTIAL = ".*robustbench.lock", ".*.sha256", ".*.partial"


def checksum(path: Path) -> str:
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()


def _ledger_path(mark: Path) -> Path:
    return mark.with_name(f".{mark.name}.sha256")


class Ledger:
    """The files that one command has written in a folder. It is stored there as a hidden list of checksums."""

    def __init__(self, mark: Path, unlisted: Iterable[Path]) -> None:
        self.folder, self.thread = mark.absolute().parent, threading.current_thread()
        self._path = _ledger_path(mark.absolute())
        self._checksums: dict[str, set[str]] = {}  # a file has two if a kill came while it was being replaced
        if self._path.exists():
            for line in filter(None, self._path.read_text("utf-8", "replace").split("\n")):
                listed, _, name = line.partition("  ")
                self._checksums.setdefault(name, set()).add(listed)
        elif mark.exists():
            self._checksums = {self._name(path): {checksum(path)} for path in unlisted if self._covers_file(path)}
            self.save()

    def _name(self, path: Path) -> str:
        return path.absolute().relative_to(self.folder).as_posix()

    def covers(self, path: Path) -> bool:
        """Hidden folders hold scratch work, which needs no record."""
        path = path.absolute()
        return path.is_relative_to(self.folder) and not any(
            part.startswith(".") for part in path.parent.relative_to(self.folder).parts
        )

    def _covers_file(self, path: Path) -> bool:
        return path.is_file() and self.covers(path) and not _is_bookkeeping(path)

    def may_replace(self, path: Path) -> bool:
        """Whether nothing is at the path, or a file that is just as this command wrote it."""
        if path.is_symlink() or not path.is_file():
            return not os.path.lexists(path)
        return checksum(path) in self._checksums.get(self._name(path), ())

    def check(self, *paths: Path) -> None:
        """Raises an error if a path holds something of the user's. Every write does so too, but only when it is due."""
        for path in paths:
            if not self.may_replace(path):
                known = self._name(path) in self._checksums
                cause = "has changed since robustbench wrote it" if known else "was not written by this command"
                raise InputError(f"{path} {cause}, so it is not replaced. Rename it or delete it, and try again.")

    def replace(self, path: Path, partial: Path) -> None:
        name, new = self._name(path), checksum(partial)
        if not (path.is_file() and checksum(path) == new):
            self.check(path)
        with self._path.open("a", encoding="utf-8") as stream:  # before the rename, so that a kill disowns no file
            stream.write(f"\n{new}  {name}")
        self._checksums.setdefault(name, set()).add(new)
        partial.replace(path)
        self._checksums[name] = {new}

    def remove(self, path: Path) -> None:
        """Removes the command's unchanged files at or under the path, and the folders that this leaves empty."""
        for file in (self.folder / name for name in self._checksums):
            if file.is_relative_to(path.absolute()) and self.covers(file) and self.may_replace(file):
                file.unlink(missing_ok=True)
                with suppress(OSError):  # a folder that still holds something stays
                    for folder in file.parents[: len(file.relative_to(self.folder).parts) - 1]:
                        folder.rmdir()

    def save(self) -> None:
        """Stores the list without the files and the versions that are gone."""
        if self._checksums:
            names = sorted(name for name in self._checksums if (self.folder / name).exists())
            lines = (f"{each}  {name}\n" for name in names for each in sorted(self._checksums[name]))
            partial = self._path.with_name(f"{self._path.name}.partial")
            partial.write_text("".join(lines), "utf-8")
            partial.replace(self._path)


_ledgers: dict[Path, Ledger] = {}  # those that `owning` holds open, by their marks


def _ledger_of(path: Path) -> Ledger | None:
    """One folder may lie in another, as a run does in its suite. The innermost counts."""
    covering = [ledger for ledger in list(_ledgers.values()) if ledger.covers(path)]
    return max(covering, key=lambda ledger: len(ledger.folder.parts), default=None)


def _refuse_a_file(folder: Path) -> None:
    if folder.is_file():
        raise InputError(f"{folder} is a file, but the results need a folder. Choose another name.")


@contextmanager
def owning(mark: Path, unlisted: Iterable[Path] = ()) -> Iterator[Ledger]:
    """Guards all that is written in the folder of `mark`, and keeps a second such command out of it.

    `mark` is the file by which the command's results are known, such as run.json. Results that have a mark but no
    ledger come from a release that kept none. The files in `unlisted` are then taken to be the command's own.
    """
    _refuse_a_file(mark.parent)
    key = mark.absolute()
    if key in _ledgers and _ledgers[key].thread is threading.current_thread():
        yield _ledgers[key]
        return
    with _locked(mark.with_name(f".{mark.name}.robustbench.lock"), "Wait for it, or choose another --out."):
        ledger = _ledgers[key] = Ledger(mark, unlisted)
        try:
            yield ledger
        finally:
            del _ledgers[key]
            with suppress(OSError):  # the stored list is complete already, and this only tidies it
                ledger.save()


def check_folder(mark: Path, kind: str) -> None:
    """Raises an error unless the folder of `mark` is new, is empty, or holds results of this kind, as "a run"."""
    _refuse_a_file(mark.parent)
    if not (mark.exists() or _ledger_path(mark).exists() or is_free(mark.parent)):
        raise InputError(f"{mark.parent} is not empty, and does not hold {kind}. Choose a new or empty folder.")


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
    """A temporary name. Under a lock it is always the same, so that a write clears what a killed one left."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.{'0' * 8 if _ledger_of(path) else uuid.uuid4().hex[:8]}.partial")
    _discard(partial)
    return partial


def _discard(partial: Path) -> None:
    if partial.is_dir():
        shutil.rmtree(partial, ignore_errors=True)
    with suppress(OSError):  # it is gone if all went well, and the next run clears it away otherwise
        partial.unlink()


def _put_in_place(partial: Path, path: Path) -> None:
    if ledger := _ledger_of(path):
        ledger.replace(path, partial)
    else:
        partial.replace(path)


@contextmanager
def _replacing(path: Path) -> Iterator[Path]:
    """Yields a temporary name. The file with that name takes the place of `path` if the block succeeds."""
    partial = _beside(path)
    try:
        with naming_errors(path):
            yield partial
            _put_in_place(partial, path)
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
        # Before Python 3.13, the csv module quotes a carriage return only if lines end in one.
        writer = csv.writer(SimpleNamespace(write=lambda line: stream.write(line.removesuffix("\r\n") + "\n")))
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
            _put_in_place(partial, path)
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


def _is_bookkeeping(path: Path) -> bool:
    return any(map(path.match, (_LOCK, _LEDGER, _PARTIAL)))


def contents(folder: Path) -> list[Path]:
    """The entries of a folder, apart from its lock, its ledger and what a killed write left behind."""
    return [path for path in folder.iterdir() if not _is_bookkeeping(path)]


def is_free(path: Path) -> bool:
    """Whether a folder can be made at the path without overwriting anything."""
    return not path.exists() or (path.is_dir() and not contents(path))


@contextmanager
def _locked(path: Path, advice: str) -> Iterator[None]:
    """The lock ends with its process."""
    from filelock import FileLock, Timeout

    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(path).acquire(blocking=False)
    except Timeout:
        raise InputError(f"Another run is writing to {path.parent}. {advice}") from None
    with lock:
        try:
            yield
        finally:
            # It is removed while it is still held. That is safe, because filelock refuses a lock whose file is gone.
            with suppress(OSError):
                path.unlink()


@contextmanager
def lock_folder(folder: Path) -> Iterator[Path]:
    """Keeps other runs out of a folder that needs no ledger, and yields a scratch folder inside it."""
    with _locked(folder / ".robustbench.lock", "Wait for it."):
        for leftover in list(folder.rglob(f".*.{'[0-9a-f]' * 8}.partial")):  # as `_beside` names them
            _discard(leftover)
        (scratch := _beside(folder / "scratch")).mkdir()
        try:
            yield scratch
        finally:
            _discard(scratch)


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
        _discard(partial)
