"""The search for one segment: which edits to try next, given the damage that earlier ones did.

A search is a generator. It yields the sets of edits that it wants tried and is sent their trials, so that the
queries of many segments can go to the system in one batch.
"""

import math
from collections import Counter
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping, Sequence
from itertools import islice
from typing import TypeVar

from robustbench.attack.candidates import Candidate, Edits, compatible
from robustbench.attack.judge import Trial

T = TypeVar("T")
Steps = Generator[list[Edits], list[Trial], T]
Found = tuple[Edits, Trial] | None

_BATCHES = 3  # for each number of edits
_FIRST_SHARE = 0.5  # of the queries go to single edits, because all that follows is built from them


class Search:
    """A beam search, in which the damage of an edit is the fall in score that it causes."""

    def __init__(self, candidates: Sequence[Sequence[Candidate]], queries: int) -> None:
        self._candidates = candidates
        self._queries = queries
        self._trials: dict[Edits, Trial] = {}

    def run(self, max_edits: int) -> Steps[Found]:
        """Finds edits that break the segment, shrinks them, and spends what is left on looking for fewer."""
        best = None
        while max_edits and (edits := (yield from self._grow(max_edits))):
            best = yield from self._shrink(edits)
            max_edits = len(best) - 1
        return None if best is None else (best, self._trials[best])

    @property
    def _left(self) -> int:
        return self._queries - len(self._trials)

    def _try(self, proposals: Iterable[Edits], count: int) -> Steps[Edits | None]:
        """Tries the first proposals that are new, and returns the worst of those that break the segment."""
        batch = list(islice(_distinct(each for each in proposals if each not in self._trials), min(count, self._left)))
        if batch:
            self._trials.update(zip(batch, (yield batch), strict=True))
        return max((each for each in batch if self._trials[each].broken), key=self._damage, default=None)

    def _damage(self, edits: Edits) -> float:
        return self._trials[edits].drop

    def _grow(self, max_edits: int) -> Steps[Edits | None]:
        """Tries one edit, then two and so on. Queries that one size cannot use pass to the next."""
        max_edits = min(max_edits, len(self._candidates))
        reserve = min(sum(range(3, max_edits + 1)), self._left // 4)  # for shrinking
        for size in range(1, max_edits + 1):
            share = _FIRST_SHARE if size == 1 and max_edits > 1 else 1 / (max_edits - size + 1)
            allowance = math.ceil(share * (self._left - reserve))
            for batches_left in range(_BATCHES, 0, -1):
                count = math.ceil(allowance / batches_left)
                allowance -= count
                if found := (yield from self._try(self._singles() if size == 1 else self._extensions(size), count)):
                    return found
        return None

    def _singles(self) -> Iterator[Edits]:
        """One edit of each token that has had none. Then more edits, most of all where they did most damage."""
        tried = [[(each,) for each in own if (each,) in self._trials] for own in self._candidates]
        waiting = [[(each,) for each in own if (each,) not in self._trials] for own in self._candidates]
        yield from (own[0] for own, done in zip(waiting, tried, strict=True) if not done)
        worst = [max(map(self._damage, done), default=-math.inf) for done in tried]
        ranked = [waiting[token] for token in sorted(range(len(tried)), key=lambda token: -worst[token])]
        # The token of rank r gets its n-th new edit at time r * n.
        schedule = [(rank * turn, each) for rank, own in enumerate(ranked, 1) for turn, each in enumerate(own, 1)]
        yield from (each for _, each in sorted(schedule, key=lambda entry: entry[0]))

    def _best(self, size: int) -> list[Edits]:
        """The tried sets of this size, worst first, but with no set of tokens twice before the others had a turn."""
        turns: Counter[tuple[int, ...]] = Counter()
        ranked = []
        for edits in sorted((each for each in self._trials if len(each) == size), key=self._damage, reverse=True):
            tokens = tuple(each.token for each in edits)
            turns[tokens] += 1
            ranked.append((self._damage(edits) / turns[tokens], edits))
        return [edits for _, edits in sorted(ranked, key=lambda entry: -entry[0])]

    def _extensions(self, size: int) -> Iterator[Edits]:
        """The most damaging sets of one edit fewer, each with one of the most damaging single edits."""
        bases, singles = self._best(size - 1), self._best(1)
        for diagonal in range(len(bases) + len(singles)):
            for rank in range(max(0, diagonal - len(singles) + 1), min(diagonal + 1, len(bases))):
                if compatible(edits := bases[rank] + singles[diagonal - rank]):
                    yield tuple(sorted(edits))

    def _shrink(self, edits: Edits) -> Steps[Edits]:
        """Leaves out one edit at a time, for as long as the rest still breaks the segment."""
        while len(edits) > 1:
            subsets = [edits[:place] + edits[place + 1 :] for place in range(len(edits))]
            smaller = yield from self._try(subsets, len(subsets))
            if smaller is None:
                break
            edits = smaller
        return edits


def _distinct(items: Iterable[T]) -> Iterator[T]:
    seen = set()
    for item in items:
        if item not in seen:
            seen.add(item)
            yield item


def run_together(
    searches: Mapping[int, Steps[Found]], try_all: Callable[[list[tuple[int, Edits]]], Sequence[Trial]]
) -> dict[int, Found]:
    """Runs the searches of several segments in step. Each round of all of them is one call of `try_all`."""
    results: dict[int, Found] = {}
    answers: dict[int, list[Trial] | None] = dict.fromkeys(searches)
    while answers:
        asked = {}
        for segment, trials in answers.items():
            try:
                asked[segment] = next(searches[segment]) if trials is None else searches[segment].send(trials)
            except StopIteration as end:
                results[segment] = end.value
        queries = [(segment, edits) for segment, batch in asked.items() for edits in batch]
        made = iter(try_all(queries) if queries else ())
        answers = {segment: list(islice(made, len(batch))) for segment, batch in asked.items()}
    return results
