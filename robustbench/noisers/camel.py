"""Runs CAMeL Tools in a process of its own.

No release of CAMeL Tools can be installed beside both COMET and a current transformers. So `make` installs it into a
second environment, in the folder `camel` inside the first. Without that folder, this environment's Python is used.
"""

import json
import os
import subprocess
import sys
import threading
import weakref
from contextlib import suppress
from pathlib import Path
from typing import Any

from robustbench.errors import InputError, NotInstalledError, RobustbenchError

MODEL = "calima-msa-r13"


def python() -> Path:
    """The Python that runs CAMeL Tools."""
    separate = Path(sys.prefix, "camel", "bin", "python")
    return separate if separate.exists() else Path(sys.executable)


def _error(greeting: dict[str, str], database: Path | None) -> InputError:
    install_data = f"{python().with_name('camel_data')} -i disambig-mle-{MODEL}"
    if greeting["problem"] == "bad database":
        return InputError(f"diacritics: {database} is not a CAMeL morphology database: {greeting['cause']}")
    if greeting["problem"] == "no data":
        return NotInstalledError(f"the database of CAMeL Tools is not installed. Install it with: {install_data}")
    return NotInstalledError(
        "CAMeL Tools is not installed. In the robustbench checkout, run: make install LANG=ar NOISE=diacritics. "
        f"Without make, run: pip install '.[arabic]' && camel_data -i disambig-mle-{MODEL}"
    )


def _stop(process: "subprocess.Popen[bytes]", owner: int) -> None:
    if os.getpid() == owner:
        process.kill()
        with suppress(OSError):
            process.communicate()


class Camel:
    """CAMeL's maximum-likelihood disambiguator. Its process ends when this object or this process does."""

    def __init__(self, database: Path | None) -> None:
        self._database, self._lock = database, threading.Lock()
        self.version = self._start()

    def _start(self) -> str:
        # -P keeps the script's folder off the import path, where its neighbours could hide other modules.
        command = [python(), "-P", Path(__file__).with_name("camel_worker.py"), MODEL]
        if self._database is not None:
            command.append(self._database)
        self._owner = os.getpid()
        # With a session of its own, the script does not get a Ctrl-C, and prints no traceback for it.
        self._process = subprocess.Popen(
            list(map(str, command)), stdin=subprocess.PIPE, stdout=subprocess.PIPE, start_new_session=True
        )
        weakref.finalize(self, _stop, self._process, self._owner)
        greeting = self._read()
        if "problem" in greeting:
            raise _error(greeting, self._database)
        return str(greeting["version"])

    def _read(self) -> Any:
        assert self._process.stdout is not None
        if line := self._process.stdout.readline():
            return json.loads(line)
        raise RobustbenchError(f"CAMeL Tools ended with status {self._process.wait()}. Its messages are above.")

    def diacritise(self, word: str) -> str:
        """The likeliest reading of the word, with its vowel marks. It is empty if CAMeL has no analysis."""
        with self._lock:
            if os.getpid() != self._owner:  # a forked process must not share the pipes with its parent
                self._start()
            assert self._process.stdin is not None
            with suppress(BrokenPipeError):  # the process has ended, which reading will report
                self._process.stdin.write(f"{json.dumps(word)}\n".encode())
                self._process.stdin.flush()
            return str(self._read())
