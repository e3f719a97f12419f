"""Compares workers with threads, and both with the first release, for the default sweep on all the cores.

python -m benchmarks.cores [SEGMENTS]

With fewer than about 60 segments there is too little to translate, and no workers start.
"""

import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks.sweep import CHECKOUT, FIRST_RELEASE, run_command, side_variables, unpack_first_release
from robustbench.config.cores import available_cores


def measure(segments: int = 198) -> Iterator[str]:
    """Every side uses the first release's models, and starts with an empty cache."""
    with tempfile.TemporaryDirectory() as scratch:
        release = Path(scratch, "release")
        if not unpack_first_release(release):
            raise SystemExit(f"This checkout lacks the commit {FIRST_RELEASE}.")
        sides = {
            "The first release, with threads": (release, []),
            "One process with threads": (CHECKOUT, ["--workers", 1]),
            "The default workers": (CHECKOUT, []),
        }
        yield f"| {segments:,} segments on {available_cores()} cores | Times as fast | Seconds | Processor seconds |"
        yield "|---|---|---|---|"
        costs = []
        for number, (title, (code, flags)) in enumerate(sides.items()):
            folder = Path(scratch, str(number))
            arguments = ["run", "--sample", segments, "--device", "cpu", "--out", folder / "run", *flags]
            costs.append(cost := run_command(arguments, side_variables(code, release, folder / "cache")))
            ratio = costs[0].seconds / cost.seconds
            yield f"| {title} | **{ratio:.1f}** | {cost.seconds:.0f} | {cost.processor_seconds:.0f} |"


if __name__ == "__main__":
    for row in measure(*map(int, sys.argv[1:])):
        print(row, flush=True)
