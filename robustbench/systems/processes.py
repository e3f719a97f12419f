"""Starts a program so that neither it nor its children outlive this process."""

import os
import queue
import signal
import subprocess
import threading
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from typing import IO

# A killed process cannot clean up. So a small shell waits on a pipe from this process, and the operating system closes
# that pipe when this process ends for any reason. The shell then ends the program's process group.
_WATCHDOG = 'read -r line; kill -s KILL -- "-$0"'


def _kill_group(process: "subprocess.Popen[bytes]") -> None:
    """The children must end too. Otherwise the decoder that a wrapper script started would keep the GPU."""
    with suppress(OSError):
        if os.name == "posix":
            os.killpg(process.pid, signal.SIGKILL)
        else:
            process.kill()
    process.wait()


@contextmanager
def running(arguments: Sequence[str], stdin: IO[bytes], stderr: IO[bytes]) -> Iterator["subprocess.Popen[bytes]"]:
    environment = os.environ | {"PYTHONIOENCODING": "utf-8", "PYTHONUNBUFFERED": "1"}
    process = subprocess.Popen(
        arguments, stdin=stdin, stdout=subprocess.PIPE, stderr=stderr, env=environment, start_new_session=True
    )
    with ExitStack() as stack:
        try:
            if os.name == "posix":
                command = ["/bin/sh", "-c", _WATCHDOG, str(process.pid)]
                watchdog = stack.enter_context(
                    subprocess.Popen(command, stdin=subprocess.PIPE, stderr=subprocess.DEVNULL, start_new_session=True)
                )
                stack.callback(watchdog.kill)
            yield process
        finally:
            _kill_group(process)


def output_lines(process: "subprocess.Popen[bytes]", timeout: float, longest: int) -> Iterator[bytes]:
    """Yields each line with its line feed. A line of `longest` bytes is cut there, and is the last one.

    Raises `queue.Empty` if no line arrives for `timeout` seconds.
    """
    arrived: queue.SimpleQueue[bytes] = queue.SimpleQueue()

    def read(stream: IO[bytes]) -> None:
        with stream:
            while line := stream.readline(longest):
                arrived.put(line)
                if len(line) == longest:
                    break
        arrived.put(b"")

    threading.Thread(target=read, args=[process.stdout], daemon=True).start()
    while line := arrived.get(timeout=timeout):
        yield line
