"""Runs the sides of a comparison in turn, each in a new process with an empty cache."""

import multiprocessing
import os
import resource
import statistics
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from robustbench.corpora import catalogue
from robustbench.corpora.corpus import Corpus
from robustbench.errors import UnavailableError
from robustbench.text.languages import parse_pair


@dataclass(frozen=True)
class Outcome:
    result: Any
    amount: float = 1  # how much work was done, for two sides that do not do quite the same


Work = Callable[[], Outcome]
Side = Callable[[Path], Work]  # gets the folder that `prepare` filled, and sets up the work without being timed


@dataclass(frozen=True)
class Row:
    work: str
    beside: str
    ours: Side
    peer: Side
    agreement: Callable[[Any, Any], str]


@dataclass(frozen=True)
class Timing:
    outcome: Outcome
    seconds: float
    megabytes: float


def test_set(lang: str) -> Corpus:
    """MTTT if it is installed, else the built-in sample."""
    try:
        return catalogue.load("mttt", parse_pair(lang))
    except UnavailableError:
        return catalogue.load("sample", parse_pair(lang))


def same_lines(ours: Sequence[str], theirs: Sequence[str]) -> str:
    return f"{sum(one == other for one, other in zip(ours, theirs, strict=True)):,} of {len(ours):,} lines equal"


def same_scores(ours: Sequence[float], theirs: Sequence[float]) -> str:
    worst = max(abs(one - other) for one, other in zip(ours, theirs, strict=True))
    return f"{len(ours):,} scores, at most {worst:.0e} apart"


def in_new_process(function: Callable[..., Any], *arguments: Any) -> Any:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def _time(side: Side, prepared: Path) -> Timing:
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["ROBUSTBENCH_CACHE"] = f"{scratch}/cache"
        os.chdir(scratch)
        work = side(prepared)
        start = time.perf_counter()
        outcome = work()
        seconds = time.perf_counter() - start
    peak = max(resource.getrusage(who).ru_maxrss for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    return Timing(outcome, seconds, peak / 1024)


HEADER = "| Work | Beside | Times as fast | Seconds | Peak MB | Agreement |\n|---|---|---|---|---|---|"


def compare(rows: Sequence[Row], prepared: Path, rounds: int) -> list[str]:
    """A line of the table for each row. A side that several rows share is run once in a round."""
    timings: dict[Side, list[Timing]] = {side: [] for row in rows for side in (row.ours, row.peer)}
    for number in range(rounds):
        for side, found in timings.items():
            found.append(in_new_process(_time, side, prepared))
        print(f"round {number + 1}:", *(f"{found[-1].seconds:.1f} s" for found in timings.values()), file=sys.stderr)
    lines = []
    for row in rows:
        sides = timings[row.ours], timings[row.peer]
        ratio = statistics.median(
            ours.outcome.amount / ours.seconds / (peer.outcome.amount / peer.seconds)
            for ours, peer in zip(*sides, strict=True)
        )
        seconds = " : ".join(f"{statistics.median(timing.seconds for timing in side):.1f}" for side in sides)
        memory = " : ".join(f"{max(timing.megabytes for timing in side):,.0f}" for side in sides)
        agreement = row.agreement(*(side[-1].outcome.result for side in sides))
        lines.append(f"| {row.work} | {row.beside} | **{ratio:.2f}** | {seconds} | {memory} | {agreement} |")
    return lines
