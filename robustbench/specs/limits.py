"""The largest inputs that are accepted. They are larger than real use needs, and docs/limits.md lists them."""

import gzip
import zlib
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from robustbench.errors import InputError

LINE = 20_000  # characters
SEGMENTS = 200_000
CONDITIONS = 20_000
SWEEP = 10_000_000  # segments times conditions
FILE = 2**30  # bytes of a test set's file, unpacked
CELLS = 50_000_000  # of a workbook or of JSON Lines, with the empty ones
ARCHIVE = 20 * 2**30  # bytes, unpacked
REPLY = 100_000  # characters of one output
WORKERS = 1000


def check(what: str, count: int, most: int, advice: str = "") -> None:
    if count > most:
        raise InputError(f"{count:,} {what} are more than the limit of {most:,}. {advice}".strip())


def check_lines(lines: Sequence[str], name: str) -> None:
    for number, line in enumerate(lines, start=1):
        if len(line) > LINE:
            raise InputError(
                f"{name}, line {number}: {len(line):,} characters are more than the limit of {LINE:,}. "
                "Put one sentence or paragraph on each line."
            )


def check_file(path: Path) -> None:
    """Checks the unpacked size without holding the file in memory. The file's reader reports any other fault."""
    with suppress(OSError, EOFError, zlib.error):
        size = path.stat().st_size
        if path.suffix.lower() == ".gz" and path.is_file():
            with gzip.open(path) as stream:
                size = stream.seek(FILE + 1)
        if size > FILE:
            raise InputError(f"{path} holds more than the limit of {FILE // 2**20:,} MB. Use only a part of it.")


def check_sweep(sources: Sequence[str], conditions: int) -> None:
    check("segments", len(sources), SEGMENTS, "Use fewer, with --sample.")
    check("conditions", conditions, CONDITIONS, "Use fewer noisers, levels or seeds.")
    check("lines in a sweep", len(sources) * conditions, SWEEP, "Use --sample, or fewer noisers, levels or seeds.")
