"""The source text in all the conditions of a run.

The noise is made once. It is kept in a temporary file, in blocks of segments, and every later step works on one block
at a time. The memory that a run needs therefore hardly grows with its size.
"""

import hashlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from json.encoder import encode_basestring

import numpy as np
from numpy.typing import NDArray

from robustbench.formats.run_directory import Condition
from robustbench.noisers.edits import Noised
from robustbench.progress import Progress
from robustbench.sweep.spool import Spool

# Segments times conditions. A default sweep of 2,000 segments fits in one block, so a command is started only once.
BLOCK_LINES = 200_000


def batching_order(lines: Iterable[str]) -> list[str]:
    """Each line once, longest first. Neighbours then batch well, and a resumed run forms the same batches."""
    return sorted(sorted(set(lines)), key=len, reverse=True)


@dataclass(frozen=True)
class Block:
    """Consecutive segments, in every condition."""

    segments: range
    lines: list[str]  # each distinct text once, in batching order
    places: NDArray[np.int32]  # [conditions, segments]: the position of each text in `lines`
    edits: list[tuple[str, ...]]  # [conditions][segments], as JSON

    def within(self, total: int, progress: Progress) -> Progress:
        """Turns progress on this block into progress on all `total` segments."""
        if len(self.segments) == total:
            return progress

        def report(task: str, done: float, of: float | None, status: str) -> None:
            reached = self.segments.start + len(self.segments) * (done / of if of else 1)
            progress(task, reached, total, f"{int(reached):,} of {total:,} segments")

        return report


def _edits_as_json(noised: Noised) -> str:
    """The same text as `json.dumps` gives, in a quarter of its time."""
    return f"[{', '.join([f'[{edit.start}, {edit.end}, {encode_basestring(edit.text)}]' for edit in noised.edits])}]"


class Sources:
    def __init__(self, conditions: Sequence[Condition], size: int, segments: Iterable[Sequence[Noised]]) -> None:
        """`segments` gives each of the `size` segments in every condition. The clean condition comes first."""
        self.conditions = list(conditions)
        self.tokens = np.zeros(size, np.int32)  # in each clean segment
        self.changed = np.zeros((len(conditions), size), np.int32)  # [conditions, segments]: the changed tokens
        self.distinct_lines = 0  # a line that occurs in several blocks counts once in each
        self._blocks: Spool[Block] = Spool()
        self._hash = hashlib.sha256()
        remaining, step = iter(segments), max(1, BLOCK_LINES // len(conditions))
        for start in range(0, size, step):
            self._add_block(range(start, min(start + step, size)), remaining)

    def _add_block(self, indices: range, segments: Iterator[Sequence[Noised]]) -> None:
        texts: list[str] = []
        edits: list[list[str]] = []
        for index in indices:
            versions = next(segments)
            self.tokens[index] = versions[0].tokens
            self.changed[:, index] = [noised.changed for noised in versions]
            own_texts = [noised.text for noised in versions]
            self._hash.update("".join(f"{text}\n" for text in own_texts).encode("utf-8", "surrogatepass"))
            texts += own_texts
            edits.append([_edits_as_json(noised) for noised in versions])
        lines = batching_order(texts)
        place_of = {line: place for place, line in enumerate(lines)}
        places = np.array([place_of[text] for text in texts], np.int32).reshape(len(indices), -1).T
        self._blocks.append(Block(indices, lines, places, list(zip(*edits, strict=True))))
        self.distinct_lines += len(lines)

    @property
    def sha256(self) -> str:
        return self._hash.hexdigest()

    def blocks(self) -> Iterator[Block]:
        return iter(self._blocks)
