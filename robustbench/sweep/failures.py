"""Writes failures.csv: every output that fails a check, and the outputs whose score fell most. See docs/checks.md."""

import heapq
import itertools
import re
import sqlite3
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

import numpy as np
import pandas as pd

from robustbench.errors import RobustbenchError
from robustbench.formats import files
from robustbench.formats.run_directory import ANY_CHECK, Condition, Configuration, RunDirectory
from robustbench.stats.arrays import Floats
from robustbench.stats.curves import scorer

COLUMNS = (
    *("system", "noise", "p", "seed", "segment", "checks", "drop"),
    *("source", "noisy_source", "reference", "clean_output", "output"),
)
LARGEST_DROPS = 200  # for each system, among the outputs that pass every check

# A spreadsheet would run the first kind of cell as a formula, and read the second as a number or a date.
_NOT_TEXT = re.compile(r"[\s\ufeff]*[-=+@'＝＋－＠]|\W*+\d[\W\d]*+$")

_Row = tuple[float, int, str]  # the drop and the number of failed checks, by which it is sorted, and the line of CSV


def spreadsheet_text(text: str) -> str:
    """The text as a cell that a spreadsheet shows as it is. Removing one leading apostrophe gives the text back."""
    return f"'{text}" if _NOT_TEXT.match(text) else text


def _quoted(text: str) -> str:
    """Rows are joined from ready cells, since the csv module would quote a segment's text again for each condition."""
    needs_quotes = "," in text or '"' in text or "\r" in text or "\n" in text
    return '"' + text.replace('"', '""') + '"' if needs_quotes else text


def _cell(text: str) -> str:
    return _quoted(spreadsheet_text(text))


def _lines(path: Path) -> list[str]:
    return path.read_bytes().decode().split("\n")


def _results(
    directory: RunDirectory, configuration: Configuration, system: str, condition: Condition
) -> tuple[Floats, list[str]]:
    """For each segment, its score and the labels of the checks that it failed."""
    table = pd.read_csv(directory.segments(system, condition), float_precision="round_trip")
    metric = configuration.segment_metric
    statistics = table[[f"{metric.label}.{name}" for name in metric.columns]].to_numpy(float)
    failed = [""] * len(statistics)
    for check in configuration.checks:
        if check.label != ANY_CHECK:
            for index in np.flatnonzero(table[f"check.{check.label}"].to_numpy() == 1).tolist():
                failed[index] = f"{failed[index]} {check.label}".lstrip()
    return scorer(metric)(statistics), failed


def _rows(directory: RunDirectory, configuration: Configuration, system: str, quote: bool) -> Iterator[_Row]:
    """One system's rows, in no order. Only one condition is in memory at a time."""
    clean = Condition()
    sources = list(map(_cell, _lines(directory.source(clean))))
    clean_outputs = list(map(_cell, _lines(directory.output(system, clean))))
    has_references = configuration.dataset.references
    references = list(map(_cell, _lines(directory.reference(1)))) if has_references else [""] * len(sources)
    clean_scores, _ = _results(directory, configuration, system, clean)
    largest: list[tuple[float, int, str]] = []
    # Of two equal drops the earlier stays, which for one noiser is the one with less noise.
    earliness = itertools.count(0, -1)
    for condition in (each for level in configuration.full_grid for each in configuration.conditions(*level)):
        scores, failed = _results(directory, configuration, system, condition)
        drops = np.round(configuration.segment_metric.sign * (clean_scores - scores), 4) + 0.0
        noisy, outputs = _lines(directory.source(condition)), _lines(directory.output(system, condition))
        facts = (system, condition.noise, condition.p, condition.seed)
        start = ",".join("" if fact is None else _quoted(str(fact)) for fact in facts)
        for index, (drop, checks) in enumerate(zip(drops.tolist(), failed, strict=True)):
            if not checks and drop <= (largest[0][0] if len(largest) == LARGEST_DROPS else 0):
                continue
            texts = (
                sources[index],
                _cell(noisy[index]),
                references[index],
                clean_outputs[index],
                _cell(outputs[index]),
            )
            line = f"{start},{index + 1},{_quoted(checks)},{drop},{','.join(texts if quote else [''] * len(texts))}"
            if checks:
                yield drop, checks.count(" ") + 1, line
            else:
                add = heapq.heappushpop if len(largest) == LARGEST_DROPS else heapq.heappush
                add(largest, (drop, next(earliness), line))
    yield from ((drop, 0, line) for drop, _, line in sorted(largest, reverse=True))


def write_failures(directory: RunDirectory, configuration: Configuration, *, quote: bool) -> None:
    """Call it when the sources, references, outputs and tables of segments are written.

    Without `quote`, the cells for text are empty.
    """
    rows = (row for system in configuration.systems for row in _rows(directory, configuration, system.label, quote))
    try:
        # A database with no name is a temporary file, so any number of rows can be sorted in little memory.
        with closing(sqlite3.connect("")) as database:
            database.execute("CREATE TABLE failures (fall, checks, line)")
            database.executemany("INSERT INTO failures VALUES (?, ?, ?)", rows)
            worst_first = database.execute("SELECT line FROM failures ORDER BY fall DESC, checks DESC, rowid")
            files.write_lines(
                directory.failures, itertools.chain([",".join(COLUMNS)], (line for (line,) in worst_first))
            )
    except sqlite3.OperationalError as error:
        raise RobustbenchError(
            f"The rows of {directory.failures} could not be sorted in a temporary file: {error}. "
            "Set TMPDIR to a folder with more room, and run the command again."
        ) from None
