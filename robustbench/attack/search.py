"""The search for one segment: which edits to try next, given the damage that earlier ones did.

A search is a generator. It yields the sets of edits that it wants tried and is sent their trials, so that the
queries of many segments can go to the system in one batch.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping, Sequence
from itertools import islice
from statistics import fmean
from typing import TypeVar

from robustbench.attack.candidates import Candidate, Edits, compatible
from robustbench.attack.judge import Trial
from robustbench.noisers.draws import Draws

T = TypeVar("T")
Steps = Generator[list[Edits], list[Trial], T]
Found = tuple[Edits, Trial] | None

_ROUNDS = 10  # the budget is spent in about this many batches
_EXPLORING = 0.25  # the share of the budget that is spent on new edits before any set is improved
_PARENTS = 3  # the most damaging sets, from which new ones are made
_ATTEMPTS = 30  # at proposing a set that is new, for each query


class Search:
    """An evolutionary search, in which the damage of a set of edits is the fall in score that it causes.

    It starts with as many edits as are allowed, since each query then tests several edits at once.
    """

    def __init__(self, candidates: Sequence[Sequence[Candidate]], queries: int, draws: Draws) -> None:
        self._candidates = {own[0].token: own for own in candidates}
        self._queries, self._draws = queries, draws
        self._trials: dict[Edits, Trial] = {}
        self._uses: Counter[int] = Counter()  # how often an edit was taken from each token
        # For each edit and each token, its part of the damage of every set that it was in.
        self._parts: defaultdict[Candidate | int, list[float]] = defaultdict(list)

    def run(self, max_edits: int) -> Steps[Found]:
        """Finds edits that break the segment, shrinks them, and spends what is left on looking for fewer."""
        # When one size fails, the queries that were kept for shrinking go to the next smaller size.
        for size in range(min(max_edits, len(self._candidates)), 0, -1):
            if found := (yield from self._find(size, self._left)):
                break
        else:
            return None
        best = yield from self._shrink(found)
        for size in range(1, len(best)):
            if found := (yield from self._find(size, self._left // (len(best) - size))):
                best = yield from self._shrink(found)
                break
        return best, self._trials[best]

    @property
    def _left(self) -> int:
        return self._queries - len(self._trials)

    def _try(self, proposals: Iterable[Edits], count: int) -> Steps[list[Edits]]:
        """Tries the first proposals that are new, and returns them."""
        batch = list(islice(_distinct(each for each in proposals if each not in self._trials), min(count, self._left)))
        for edits, trial in zip(batch, (yield batch) if batch else [], strict=True):
            self._trials[edits] = trial
            for edit in edits:
                self._parts[edit].append(trial.drop / len(edits))
                self._parts[edit.token].append(trial.drop / len(edits))
        return batch

    def _damage(self, edits: Edits) -> float:
        return self._trials[edits].drop

    def _mean_damage(self, part: Candidate | int) -> float:
        """The mean damage that an edit or a token has done. One that is untried comes before all others."""
        return fmean(self._parts[part]) if part in self._parts else math.inf

    def _worst_break(self, tried: Iterable[Edits]) -> Edits | None:
        return max((each for each in tried if self._trials[each].broken), key=self._damage, default=None)

    def _find(self, size: int, queries: int) -> Steps[Edits | None]:
        """Looks for `size` edits that break the segment. Some of the queries are kept for shrinking them."""
        shrinking = sum(range(2, size + 1))  # the most queries that shrinking can take
        reserve = self._left - queries + min(shrinking, queries // 4)
        while (count := min(math.ceil(self._queries / _ROUNDS), self._left - reserve)) > 0:
            proposals = islice(self._proposals(size), _ATTEMPTS * count)
            valid = (tuple(sorted(edits)) for edits in proposals if compatible(edits))
            tried = yield from self._try(valid, count)
            if not tried:
                break
            if found := self._worst_break(tried):
                return found
        return None

    def _proposals(self, size: int) -> Iterator[list[Candidate]]:
        """Sets of new edits at first. Later, three in four are made from the most damaging sets so far."""
        ranked = sorted((each for each in self._trials if len(each) >= size), key=self._damage, reverse=True)
        parents = [each for each in ranked[:_PARENTS] if self._damage(each) > 0]
        tokens = sorted(self._candidates, key=self._mean_damage, reverse=True)
        improving = parents and len(self._trials) >= _EXPLORING * self._queries
        while True:
            if not improving or self._draws.below(4) == 0:
                # Ties go to the longer tokens at first, and by chance once every token has had an edit.
                order = self._draws.shuffled(tokens) if len(self._uses) == len(tokens) else list(self._candidates)
                yield [self._next_edit(token) for token in sorted(order, key=self._uses.__getitem__)[:size]]
                continue
            # A parent loses its least damaging edit, or now and then another. It gets a new one or another parent's.
            edits = sorted(self._pick_early(parents), key=self._mean_damage)[-size:]
            del edits[edits.index(self._pick_early(edits))]
            if self._draws.below(3) == 0:
                yield [*edits, self._draws.choice(self._draws.choice(parents))]
            else:
                yield [*edits, self._next_edit(self._pick_early(tokens))]

    def _pick_early(self, items: Sequence[T]) -> T:
        """A random item, with the first ones the likeliest."""
        return items[int(len(items) * self._draws.uniform() ** 2)]

    def _next_edit(self, token: int) -> Candidate:
        """A token's edits are taken in turn. After the last, one that is still untried is preferred."""
        self._uses[token] += 1
        own = self._candidates[token]
        unused = own[self._uses[token] - 1 :][:1] or [each for each in own if each not in self._parts]
        return self._draws.choice(unused or own)

    def _shrink(self, edits: Edits) -> Steps[Edits]:
        """Leaves out one edit at a time, for as long as the rest still breaks the segment."""
        while len(edits) > 1:
            subsets = [edits[:place] + edits[place + 1 :] for place in range(len(edits))]
            smaller = self._worst_break((yield from self._try(subsets, len(subsets))))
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
