"""Uses a CPU's cores for native models, by giving each core a worker with one thread.

These models are small, so PyTorch's threads spend much of their time waiting for one another.
"""

import os
from collections.abc import Iterator
from contextlib import contextmanager

from robustbench.config.cores import available_cores

_MOST_WORKERS = 16
_MEMORY_FOR_EACH = 2 * 2**30  # bytes of the machine's memory. A worker with a shipped model takes up to half of it
_FEWEST_LINES = 4000  # for each worker, because it takes some seconds to start


def default_workers() -> int:
    most = _MOST_WORKERS
    if hasattr(os, "sysconf"):
        most = min(most, os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") // _MEMORY_FOR_EACH)
    return max(1, min(available_cores(), most))


def workers_for(lines: int, most: int) -> int:
    """How many workers are worth starting for so many lines. 1 means that this process translates them."""
    return max(1, min(most, lines // _FEWEST_LINES))


@contextmanager
def one_thread() -> Iterator[None]:
    """Lets this process run a model as one worker would."""
    import torch

    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)
