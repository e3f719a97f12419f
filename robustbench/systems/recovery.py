"""Decides which outputs of a crashed program can be kept.

After a complete batch, the number of outputs shows that no line was added or dropped. After a crash it does not. So
the program translates a few of its last lines again. The outputs are kept up to the last one that comes out the same.
"""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

_REPEATED_LINES = 3


@dataclass
class Attempt:
    """The result of giving a program some lines."""

    outputs: list[str] = field(default_factory=list)
    fault: str | None = None  # what went wrong, as a message for the user
    crashed: bool = False  # False if it ended normally, even with a wrong number of outputs


def count_aligned(lines: Sequence[str], failed: Attempt, run: Callable[[list[str]], Attempt]) -> int:
    """How many outputs, counted from the first, are the translations of the lines at the same positions."""
    if len(failed.outputs) > len(lines):
        return 0
    # An output that occurs twice could come out the same although the lines have shifted.
    counts = Counter(failed.outputs)
    positions = [position for position, output in enumerate(failed.outputs) if counts[output] == 1]
    positions = positions[-_REPEATED_LINES:]
    if not positions:
        return 0
    again = run([lines[position] for position in positions])
    if again.fault is None:
        pairs = zip(positions, again.outputs, strict=True)
        return max((position + 1 for position, output in pairs if output == failed.outputs[position]), default=0)
    # The program now fails before it writes anything, for example because a server that it needs is down. It has
    # shown no banner and no error message among its outputs, so we rely on its promise of one output for each line.
    if failed.crashed and again.crashed and not again.outputs:
        return len(failed.outputs)
    return 0
