"""Downloads a publisher's file or archive, and installs it whole or not at all."""

import gzip
import logging
import os
import shutil
import tarfile
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fnmatch import fnmatch
from pathlib import Path, PureWindowsPath
from typing import IO

from robustbench.errors import RobustbenchError
from robustbench.progress import Progress
from robustbench.specs import limits
from robustbench.store import files, folders

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Download:
    url: str
    checksum: str | None  # as `md5:...`; None if the publisher gives none
    needed: Sequence[Path]  # the files that must exist afterwards
    # A pattern for the members to unpack. If it is None, the downloaded file itself is the needed file.
    unpack: str | None = None

    @property
    def installed(self) -> bool:
        return all(path.is_file() for path in self.needed)


@dataclass
class _Bar:
    """The part of tqdm's interface that pooch calls."""

    task: str
    progress: Progress
    total: int = 0
    done: int = 0

    def update(self, size: int) -> None:
        self.done = min(self.done + size, self.total) if self.total else self.done + size
        self.progress(self.task, self.done, self.total or None, f"{self.done / 1e6:.1f} MB")

    def reset(self) -> None:
        pass

    def close(self) -> None:
        pass


def fetch(url: str, checksum: str | None, folder: Path, progress: Progress) -> Path:
    import pooch

    name = url.rsplit("/", 1)[-1]
    pooch.get_logger().setLevel(logging.WARNING)
    downloader = pooch.HTTPDownloader(progressbar=_Bar(f"Downloading {name}", progress), chunk_size=2**16, timeout=60)
    try:
        path = Path(pooch.retrieve(url, checksum, fname=name, path=folder, downloader=downloader))
    except (OSError, ValueError) as error:
        raise RobustbenchError(f"The download of {url} failed, and nothing was installed: {error}") from None
    if checksum is None:
        log.info("The publisher gives no checksum for %s. This copy's SHA-256 is %s.", name, pooch.file_hash(path))
    return path


def _check_size(path: Path, size: int) -> None:
    if size > limits.ARCHIVE:
        raise RobustbenchError(
            f"The archive {path.name} unpacks to more than the limit of {limits.ARCHIVE // 2**30} GB. "
            "Nothing was installed."
        )


def _members(path: Path) -> Iterator[tuple[str, IO[bytes]]]:
    """The regular files in a zip or a gzipped tar. Neither library reads more of a file than its header states."""
    if path.suffix == ".zip":
        with zipfile.ZipFile(path) as archive:
            _check_size(path, sum(member.file_size for member in archive.infolist()))
            for name in archive.namelist():
                if not name.endswith("/"):
                    with archive.open(name) as content:
                        yield name, content
        return
    size = 0
    with gzip.open(path) as stream, tarfile.open(fileobj=stream, mode="r|") as tar:
        for member in tar:
            _check_size(path, size := size + member.size)
            if member.isfile() and (extracted := tar.extractfile(member)):
                yield member.name, extracted
        _check_size(path, stream.seek(limits.ARCHIVE + 1))  # gzip checks its CRC only at the very end


def unpack(path: Path, root: str | None, pattern: str, folder: Path) -> None:
    """Unpacks the members that fit the pattern. With a `root`, it unpacks only the contents of that top folder."""
    try:
        for name, content in _members(path):
            parts = PureWindowsPath(name).parts  # splits at either kind of slash
            inside = parts if root is None else parts[1:] if parts[:1] == (root,) else ()
            safe = inside and not any(part == ".." or ":" in part or "\\" in part for part in inside)
            if safe and fnmatch(name, pattern):
                target = folder.joinpath(*inside)
                target.parent.mkdir(parents=True, exist_ok=True)
                with target.open("wb") as copy:
                    shutil.copyfileobj(content, copy)
    except (EOFError, gzip.BadGzipFile, zlib.error, tarfile.TarError, zipfile.BadZipFile) as error:
        raise RobustbenchError(f"The archive {path.name} is damaged, and nothing was installed: {error}") from None


def _install_archive(path: Path, download: Download, pattern: str, url: str) -> None:
    root = folders.data_folder() / download.needed[0].relative_to(folders.data_folder()).parts[0]
    folder = path.with_name(f"{path.name}.unpacked")
    unpack(path, root.name, pattern, folder)
    for inside in (needed.relative_to(root) for needed in download.needed):
        if not (folder / inside).is_file():
            raise RobustbenchError(f"The archive from {url} lacks {root.name}/{inside}. Nothing was installed.")
    if not os.path.lexists(root):
        folder.rename(root)
        return
    for file in filter(Path.is_file, folder.rglob("*")):
        if not os.path.lexists(target := root / file.relative_to(folder)):  # what the user has there stays as it is
            files.write_bytes(target, file.read_bytes())


def install(downloads: Sequence[Download], mirror: str | None, progress: Progress) -> None:
    """Downloads all files before it installs any. `mirror` is a web folder that holds the publisher's files."""
    pending = [download for download in downloads if not download.installed]
    if not pending:
        return
    urls = [f"{mirror.rstrip('/')}/{each.url.rsplit('/', 1)[-1]}" if mirror else each.url for each in pending]
    with files.lock_folder(folders.data_folder()) as scratch:
        paths = [fetch(url, each.checksum, scratch, progress) for each, url in zip(pending, urls, strict=True)]
        for download, url, path in zip(pending, urls, paths, strict=True):
            if download.unpack is None:
                files.write_bytes(download.needed[0], path.read_bytes())
            else:
                _install_archive(path, download, download.unpack, url)
