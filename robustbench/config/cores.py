"""How many cores the work may use."""

import os


def available_cores() -> int:
    """`OMP_NUM_THREADS` if it is set, and otherwise the cores that this process may use."""
    threads = os.environ.get("OMP_NUM_THREADS", "")
    if threads.isdecimal() and int(threads):
        return int(threads)
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
