"""The search for one segment: random sets of edits until one breaks it, and then smaller sets."""

import math
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations, pairwise

from robustbench.attack.judge import Trial
from robustbench.noisers.apply import Noise
from robustbench.noisers.draws import Draws
from robustbench.noisers.edits import Edit, Noised
from robustbench.text.languages import Language
from robustbench.text.tokens import token_spans

_ROUNDS = 10  # the queries are spent in about this many batches
_ATTEMPTS = 30  # at drawing a set of edits that is new, for each query


@dataclass(frozen=True, order=True)
class PossibleEdit:
    """One noiser's change to one token: `text` replaces the characters from `start` up to `end`."""

    start: int
    end: int
    text: str
    noise: str


Edits = tuple[PossibleEdit, ...]  # from left to right


def edited(segment: str, edits: Edits, language: Language) -> str:
    return Noised.from_edits(segment, [Edit(each.start, each.end, each.text) for each in edits], language).text


def edits_by_token(segment: str, noises: Sequence[Noise], seed: int, queries: int) -> list[list[PossibleEdit]]:
    """For each token that some noiser changes, its distinct edits."""
    starts = [start for start, _ in token_spans(segment, noises[0].language)]
    found: dict[int, dict[int, PossibleEdit]] = {}
    # Each noiser is drawn often enough for a search to spend a quarter of its queries on one token.
    for draw in range(min(max(queries // (4 * len(noises)), 4), 100)):
        for noise in noises:
            for edit in noise.apply(segment, [1.0], seed + draw)[0].edits:
                own = found.setdefault(max(0, bisect_right(starts, edit.start) - 1), {})
                result = hash(segment[: edit.start] + edit.text + segment[edit.end :])
                own.setdefault(result, PossibleEdit(edit.start, edit.end, edit.text, noise.label))
    return [list(found[token].values()) for token in sorted(found)]


class Search:
    """It proposes a batch at a time, so that the queries of many segments can go to the system together."""

    def __init__(self, possible: Sequence[Sequence[PossibleEdit]], max_edits: int, queries: int, draws: Draws) -> None:
        self._possible, self._queries, self._draws = possible, queries, draws
        self._max_edits = min(max_edits, len(possible))
        self._tried: set[Edits] = set()
        self.best: tuple[Edits, Trial] | None = None  # the fewest edits that broke the segment, and of those the worst

    def next_batch(self) -> list[Edits]:
        """It is empty when the queries are spent, or nothing is left to try."""
        count = min(math.ceil(self._queries / _ROUNDS), self._queries - len(self._tried))
        batch: list[Edits] = []
        for edits in self._proposals(count):
            if len(batch) == count:
                break
            if edits not in self._tried and all(one.end <= other.start for one, other in pairwise(edits)):
                self._tried.add(edits)
                batch.append(edits)
        return batch

    def _proposals(self, count: int) -> Iterator[Edits]:
        """The largest sets come first, since each query then tests several edits at once."""
        largest = len(self.best[0]) - 1 if self.best else self._max_edits
        if self.best and largest:
            yield from combinations(self.best[0], largest)
        for size in range(largest, 0, -1):
            for _ in range(_ATTEMPTS * count):
                yield tuple(sorted(map(self._draws.choice, self._draws.shuffled(self._possible)[:size])))

    def record(self, edits: Edits, trial: Trial) -> None:
        if trial.broken and (not self.best or rank(edits, trial) < rank(*self.best)):
            self.best = edits, trial


def rank(edits: Edits, trial: Trial) -> tuple[int, float]:
    """Sorts the breaks with the fewest edits first, and among them the worst."""
    return len(edits), -trial.drop
