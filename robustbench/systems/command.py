"""Runs a program that reads lines and writes lines."""

import os
import queue
import re
import shlex
import shutil
import signal
import subprocess
import tempfile
import threading
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import IO, Annotated

from pydantic import Field

from robustbench.config import limits
from robustbench.errors import InputError, RobustbenchError
from robustbench.systems.base import Capabilities, SystemContext
from robustbench.text.lines import one_line

_LEAST_PATIENCE = 600  # seconds
_LONGEST = 4 * limits.REPLY + 3  # bytes that no line within the limit has
_SHOWN = 2000  # bytes of standard error
_SHELL_SIGNS = {"|", "||", "&&", ";", "<", ">", ">>", "2>", "2>&1", "2>/dev/null"}


def _arguments(command: str) -> list[str]:
    try:
        arguments = shlex.split(command.replace("\\", "\\\\") if os.name == "nt" else command)
    except ValueError as error:
        raise InputError(f"cmd:{command} cannot be split into arguments: {error}.") from None
    if not arguments:
        raise InputError("cmd needs a command, as in cmd:marian-decoder -c config.yml.")
    for sign in sorted(_SHELL_SIGNS.intersection(arguments)):
        raise InputError(f"cmd:{command} has '{sign}', but it is run with no shell. Put the pipeline in a script.")
    program = shutil.which(os.path.expanduser(arguments[0]))  # noqa: PTH111 (pathlib would drop a leading ./)
    if program is None:
        raise InputError(f"cmd:{command}: '{arguments[0]}' is not an executable file, here or on PATH.")
    return [program, *arguments[1:]]


def _stop(process: "subprocess.Popen[bytes]") -> None:
    """With its children, since a wrapper script's decoder would live on and hold the GPU."""
    with suppress(OSError):
        os.killpg(process.pid, signal.SIGKILL) if hasattr(os, "killpg") else process.kill()
    process.wait()


def _lines(process: "subprocess.Popen[bytes]", patience: float) -> Iterator[bytes]:
    """Raises `queue.Empty` if the next line is too long in coming."""
    arrived: queue.SimpleQueue[bytes] = queue.SimpleQueue()

    def read(stream: IO[bytes]) -> None:
        with stream:
            while line := stream.readline(_LONGEST):
                arrived.put(line)
                if len(line) == _LONGEST:
                    break
        arrived.put(b"")

    threading.Thread(target=read, args=[process.stdout], daemon=True).start()
    while line := arrived.get(timeout=patience):
        yield line


class CommandSystem:
    """A program that turns each line of its input into a line of output, as cmd:COMMAND."""

    capabilities = Capabilities()
    fingerprint = None
    chunk = None  # so that it is started once

    def __init__(
        self,
        setting: SystemContext,
        command: str,
        *,
        timeout: Annotated[float, Field(gt=0, le=1e6)] | None = None,
        pattern: re.Pattern[str] | None = None,
    ) -> None:
        if pattern is not None and pattern.groups != 1:
            raise InputError(f"cmd: pattern={pattern.pattern} needs exactly one group in brackets, the translation.")
        self._arguments, self._timeout, self._pattern = _arguments(command), timeout, pattern
        self.description = f"the command {command}"

    def translate(self, texts: Sequence[str]) -> Iterator[str]:
        # Toolkits differ in what they do with a blank line, so they get none.
        lines = [one_line(text) for text in texts if text.strip()]
        outputs = self._run(lines)
        for text in texts:
            yield next(outputs) if text.strip() else ""
        next(outputs, None)  # runs the checks at its end

    def _outputs(self, process: "subprocess.Popen[bytes]", patience: float) -> Iterator[str]:
        for raw in _lines(process, patience):
            if len(raw) == _LONGEST:
                raise RobustbenchError(
                    f"An output of {self.description} is over the limit of {limits.REPLY:,} characters."
                )
            line = raw.decode("utf-8-sig").rstrip("\r\n")
            if self._pattern is None:
                yield line
            elif match := self._pattern.search(line):
                yield match[1] or ""

    def _run(self, lines: Sequence[str]) -> Iterator[str]:
        """Input and standard error are files, so no pipe can fill up."""
        patience, count = self._timeout or max(_LEAST_PATIENCE, len(lines)), 0
        with tempfile.TemporaryFile() as given, tempfile.TemporaryFile() as log:
            given.write("".join(f"{line}\n" for line in lines).encode())
            given.seek(0)
            try:
                process = subprocess.Popen(
                    self._arguments,
                    stdin=given,
                    stdout=subprocess.PIPE,
                    stderr=log,
                    env=os.environ | {"PYTHONIOENCODING": "utf-8", "PYTHONUNBUFFERED": "1"},
                    start_new_session=True,
                )
            except OSError as error:
                raise InputError(f"T{self.description[1:]} cannot be started: {error.strerror}.") from None
            try:
                for output in self._outputs(process, patience):
                    if (count := count + 1) > 2 * len(lines) + 1000:
                        fault = f"was given {len(lines):,} lines, and was stopped when it had written {count:,}"
                        break
                    if count <= len(lines):
                        yield output
                else:
                    status = process.wait(patience)
                    if not status and count == len(lines):
                        return
                    fault = f"ended with status {status} after {count:,} of {len(lines):,} lines"
                    if not status:
                        fault = f"was given {len(lines):,} lines and wrote {count:,}"
            except (queue.Empty, subprocess.TimeoutExpired):
                fault = (
                    f"wrote nothing for {patience:g} seconds after {count:,} of {len(lines):,} lines, and was stopped. "
                    "If it is only slow, raise timeout="
                )
            except UnicodeDecodeError:
                fault = f"wrote something other than UTF-8 in line {count + 1:,}"
            finally:
                _stop(process)
            log.seek(max(0, log.seek(0, os.SEEK_END) - _SHOWN))
            end = "\n".join(log.read().decode(errors="replace").strip().splitlines()[-20:])
        shown = f"The end of its standard error:\n{end}" if end else "It wrote nothing to standard error."
        raise RobustbenchError(f"T{self.description[1:]} {fault}. {shown}")
