"""Compares workers with threads, for a sweep of the shipped models on all the cores.

python -m benchmarks.cores [SEGMENTS]
"""

import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks.sweep import run_command
from robustbench.sweep.workers.cores import available_cores


def measure(segments: int = 200) -> Iterator[str]:
    cores = available_cores()
    yield "| Translating with | Seconds | Processor seconds |\n|---|---|---|"
    for title, flags in {f"one process with {cores} threads": ["--workers", 1], "the default workers": []}.items():
        with tempfile.TemporaryDirectory() as scratch:
            cost = run_command(
                ["run", "--sample", segments, "--device", "cpu", "--out", Path(scratch, "run"), *flags],
                {"ROBUSTBENCH_CACHE": Path(scratch, "cache")},
            )
        yield f"| {title} | {cost.seconds:.0f} | {cost.processor_seconds:.0f} |"


if __name__ == "__main__":
    for row in measure(*map(int, sys.argv[1:])):
        print(row, flush=True)
