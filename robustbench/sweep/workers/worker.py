"""What runs in a worker. A local one reads its task from the process that started it, and ends with that process."""

import logging
import os
import pickle
import signal
import sys
import threading
from collections.abc import Callable

from robustbench.errors import RobustbenchError


def carry_out(task: Callable[[str], None], device: str) -> None:
    logging.basicConfig(format="%(message)s")
    logging.getLogger("robustbench").setLevel(logging.INFO)
    # submitit ignores the signal that cancels or pre-empts a job. Ending at once loses only the current chunk.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit("The worker was told to stop."))
    try:
        task(device)
    except (RobustbenchError, OSError) as error:
        sys.exit(str(error))


def message_for(task: Callable[[str], None]) -> bytes:
    """The task is pickled twice. The worker then reads it all before its slow imports, and the sender need not wait."""
    return pickle.dumps(pickle.dumps(task))


def _end_with_parent() -> None:
    os.read(sys.stdin.fileno(), 1)
    os.kill(os.getpid(), signal.SIGTERM)


if __name__ == "__main__":
    given = pickle.loads(pickle.load(sys.stdin.buffer))
    threading.Thread(target=_end_with_parent, daemon=True).start()
    carry_out(given, sys.argv[1])
