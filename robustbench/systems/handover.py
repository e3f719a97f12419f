"""`files:FOLDER` exchanges lines and their translations with a system that runs elsewhere, through two files."""

import hashlib
from collections.abc import Iterable, Sequence
from pathlib import Path

from robustbench.errors import InputError, WaitingError
from robustbench.store import files
from robustbench.systems.base import Capabilities, SystemContext
from robustbench.text.lines import one_line, read_lines


def _sha256(lines: Iterable[str]) -> str:
    return hashlib.sha256("\n".join(lines).encode()).hexdigest()


def _as_written(text: str) -> str:
    return one_line(text).strip()


class FilesSystem:
    """A system that runs elsewhere, as files:FOLDER: you translate source.txt there into translation.txt."""

    capabilities = Capabilities(needs_all_lines=True)
    chunk = None

    def __init__(self, context: SystemContext, folder: str, *, encoding: str = "utf-8") -> None:
        self._pair, self._folder = context.pair, Path(folder).expanduser()
        self._source, self._translation = self._folder / "source.txt", self._folder / "translation.txt"
        if self._folder.is_file():
            raise InputError(
                f"files:{folder} is a file. Name a folder. The run will write the lines to translate there."
            )
        if self._translation.exists() and not self._source.exists():
            raise InputError(f"{self._translation} has no source.txt beside it, so its lines cannot be matched.")
        self.description = f"the translations in {self._translation}"
        self._lines = read_lines(self._source) if self._source.exists() else None
        self._outputs: dict[str, str] | None = None
        self.fingerprint = None
        if self._lines is not None and self._translation.exists():
            outputs = self._read_outputs(len(self._lines), encoding)
            self._outputs = dict(zip(self._lines, outputs, strict=True))
            self.fingerprint = {"adapter": "files 1", "source": _sha256(self._lines), "translation": _sha256(outputs)}

    def _read_outputs(self, count: int, encoding: str) -> list[str]:
        outputs = read_lines(self._translation, encoding, "encoding=")
        while len(outputs) > count and not outputs[-1].strip():
            outputs.pop()
        if len(outputs) != count:
            raise InputError(
                f"{self._source} has {count:,} lines and {self._translation} has {len(outputs):,}. "
                "They must have one segment on each line, in the same order."
            )
        return outputs

    def prepare(self, texts: Sequence[str]) -> None:
        wanted = set(map(_as_written, texts)) - {""}
        if self._lines is None:
            # The order is mixed, so that an engine that reads context does not find a clean line beside its noisy form.
            self._lines = sorted(wanted, key=lambda line: _sha256([line]))
            files.write_lines(self._source, self._lines)
        if missing := wanted.difference(self._lines):
            raise InputError(
                f"{self._source} lacks {len(missing):,} of this run's {len(wanted):,} lines. It was written for other "
                "data or noise, or it has been changed. Repeat the first command, or name a new folder."
            )
        if self._outputs is None:
            raise WaitingError(
                f"Translate the {len(self._lines):,} lines of {self._source} ({self._pair}) into {self._translation}, "
                "line by line. Then run the same command again."
            )

    def translate(self, texts: Sequence[str]) -> list[str]:
        self.prepare(texts)
        return [(self._outputs or {}).get(_as_written(text), "") for text in texts]
