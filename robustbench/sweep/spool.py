"""A list whose items wait in a temporary file, so that memory holds only the one in use."""

import pickle
import tempfile
import weakref
from collections.abc import Iterator
from pathlib import Path
from typing import Generic, TypeVar

from robustbench.formats import files

T = TypeVar("T")

_IN_MEMORY = 2**22  # bytes. A smaller spool never touches the disk


class Spool(Generic[T]):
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
