"""python -m benchmarks [NAME...] [--rounds 3] [--threads N]"""

import argparse
import os
import sys
import tempfile
from importlib import import_module
from pathlib import Path

from benchmarks.comparison import HEADER, compare, in_new_process, test_set
from robustbench.errors import UnavailableError

COMPARISONS = ["decoding", "precision", "pretrained", "training", "noise", "scoring", "comet", "bertscore"]


def main() -> None:
    parser = argparse.ArgumentParser(prog="make speed")
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"{', '.join(COMPARISONS)} or sweep. Default: all.")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--threads", type=int, default=os.cpu_count())
    parser.add_argument("--segments", type=int, help="For `sweep`. Default: the whole test set.")
    given = parser.parse_args()
    names = given.names or [*COMPARISONS, "sweep"]
    if unknown := set(names) - {*COMPARISONS, "sweep"}:
        parser.error(f"no such benchmark: {', '.join(unknown)}")
    os.environ["OMP_NUM_THREADS"] = str(given.threads)
    print(f"Text: {test_set('de').name}. Threads: {given.threads}. Median of {given.rounds}, ours : the peer's.\n")
    print(HEADER, flush=True)
    for name in (name for name in COMPARISONS if name in names):
        module = import_module(f"benchmarks.{name}")
        with tempfile.TemporaryDirectory() as folder:
            try:
                if hasattr(module, "prepare"):
                    in_new_process(module.prepare, Path(folder))
                print(*compare(module.ROWS, Path(folder), given.rounds), sep="\n", flush=True)
            except UnavailableError as error:
                print(f"{name} is left out: {error}", file=sys.stderr)
    if "sweep" in names:
        print()
        for line in import_module("benchmarks.sweep").measure(given.segments):
            print(line, flush=True)


if __name__ == "__main__":
    main()
