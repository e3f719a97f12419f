"""Starts a program so that neither it nor its children outlive this process."""

import os
import queue
import signal
import subprocess
import threading
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from io import BufferedReader
from typing import IO

# A killed process cannot clean up. So a small shell waits on a pipe from this process, and the operating system closes
# that pipe when this process ends for any reason. The shell then ends the program's process group.
_WATCHDOG = 'read -r line; kill -s KILL -- "-$0"'
_BLOCK = 1 << 16  # bytes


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
    """Yields the lines of standard output without their line feeds.

    Raises `queue.Empty` if no line arrives for `timeout` seconds.
    A line that has grown past `longest` bytes is yielded unfinished, and is the last one.
    """
    arrived: queue.SimpleQueue[list[bytes] | None] = queue.SimpleQueue()
    unfinished = b""

    def read(stream: BufferedReader) -> None:
        nonlocal unfinished
        with stream:
            while len(unfinished) <= longest and (block := stream.read1(_BLOCK)):
                *lines, unfinished = (unfinished + block).split(b"\n")
                if lines:
                    arrived.put(lines)
            if len(unfinished) > longest:
                _kill_group(process)  # before the pipe closes, or it would add a broken pipe to its error messages
        arrived.put(None)

    threading.Thread(target=read, args=[process.stdout], daemon=True).start()
    while lines := arrived.get(timeout=timeout):
        yield from lines
    # The last line may lack its line feed. But if the program crashed, it is only the start of a line.
    if len(unfinished) > longest or (unfinished and process.wait(timeout) == 0):
        yield unfinished
