"""The edits that a search may make to a segment."""

from bisect import bisect_right
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise

from robustbench.noisers.noise import Edit, Noise, Noised
from robustbench.text.languages import Language
from robustbench.text.tokens import token_spans


@dataclass(frozen=True, order=True)
class Candidate:
    """One noiser's change to one place: `text` replaces the characters from `start` up to `end`."""

    start: int
    end: int
    text: str
    token: int  # the index of the token in which it starts
    noise: str


Edits = tuple[Candidate, ...]  # from left to right


def compatible(edits: Iterable[Candidate]) -> bool:
    """Whether the edits can be made together: each is in a token of its own, and none overlaps the next."""
    return all(one.token != other.token and one.end <= other.start for one, other in pairwise(sorted(edits)))


def edited(segment: str, edits: Edits, language: Language) -> str:
    return Noised.from_edits(segment, [Edit(each.start, each.end, each.text) for each in edits], language).text


def candidates_by_token(segment: str, noises: Sequence[Noise], seed: int, queries: int) -> list[list[Candidate]]:
    """For each token that some noiser changes, its distinct edits. The longest tokens come first."""
    spans = token_spans(segment, noises[0].language)
    starts = [start for start, _ in spans]
    if not spans:
        return []
    found: dict[int, dict[int, Candidate]] = {}
    # Each noiser is drawn often enough for a search to spend a quarter of its queries on one token.
    for draw in range(min(max(queries // (4 * len(noises)), 4), 100)):
        # The noisers take turns at being first, since most tokens are tried with their first edit only.
        made = [(noise, noise.apply(segment, [1.0], seed + draw)[0].edits) for noise in noises]
        placed = [
            (turn, max(0, bisect_right(starts, edit.start) - 1), noise, edit)
            for turn, (noise, edits) in enumerate(made)
            for edit in edits
        ]
        for _, token, noise, edit in sorted(placed, key=lambda each: (each[0] + each[1]) % len(noises)):
            result = hash(segment[: edit.start] + edit.text + segment[edit.end :])
            candidate = Candidate(edit.start, edit.end, edit.text, token, noise.label)
            found.setdefault(token, {}).setdefault(result, candidate)
    longest_first = sorted(found, key=lambda token: (spans[token][0] - spans[token][1], token))
    return [list(found[token].values()) for token in longest_first]


def count_combinations(candidates: Sequence[Sequence[Candidate]], max_edits: int) -> int:
    """How many ways there are to edit between one and `max_edits` tokens."""
    ways = [1] + [0] * max_edits
    for own in candidates:
        for size in range(max_edits, 0, -1):
            ways[size] += ways[size - 1] * len(own)
    return sum(ways[1:])
