"""A noisy segment, and the edits that lead to it from the clean one."""

import itertools
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Sequence
from difflib import SequenceMatcher
from typing import NamedTuple

from robustbench.text.languages import Language
from robustbench.text.tokens import clusters, has_simple_clusters, token_spans


# These two are named tuples because a sweep builds millions of them, and a frozen dataclass is slower to build.
class Edit(NamedTuple):
    """`text` replaces the clean segment's characters from `start` up to `end`."""

    start: int
    end: int
    text: str


class Noised(NamedTuple):
    text: str
    edits: tuple[Edit, ...]  # from left to right; they do not overlap
    tokens: int  # in the clean segment
    touched: int | None = None  # the number of tokens that the edits touch, or None if each edit is one token's

    @property
    def changed(self) -> int:
        """How many of the clean segment's tokens were changed."""
        return min(len(self.edits), self.tokens) if self.touched is None else self.touched

    @classmethod
    def clean(cls, segment: str, language: Language) -> "Noised":
        return cls(segment, (), len(token_spans(segment, language)))

    @classmethod
    def from_edits(cls, segment: str, edits: Iterable[Edit], language: Language) -> "Noised":
        """Makes edits that do not overlap. An edit may span several tokens, and a token may have several edits."""
        return apply_edits(segment, edits, token_spans(segment, language))

    @classmethod
    def observed(cls, segment: str, noisy: str, language: Language) -> "Noised":
        """Describes a line that someone really wrote. Its edits are found by aligning the tokens."""
        old, new = _tokens_with_gaps(segment, language), _tokens_with_gaps(noisy, language)
        starts, edits = [0, *itertools.accumulate(map(len, old))], []
        for kind, first, last, new_first, new_last in SequenceMatcher(None, old, new).get_opcodes():
            # Tokens are paired one to one. The last clean token is paired with all the remaining noisy ones.
            count = max(1, last - first) if kind != "equal" else 0
            for step in range(count):
                before = "".join(old[first:last][step : step + 1])
                after = "".join(new[new_first:new_last][step : step + 1 if step + 1 < count else None])
                if before != after:
                    edits.append(smallest_edit(starts[first + step], before, after))
        return cls(noisy, tuple(edits), len(token_spans(segment, language)))


def _tokens_with_gaps(segment: str, language: Language) -> list[str]:
    cuts = [0, *(start for start, _ in token_spans(segment, language)[1:]), len(segment)]
    return [segment[start:end] for start, end in itertools.pairwise(cuts)]


def noised_share(segments: Sequence[Noised]) -> float:
    """The share of all tokens that were changed."""
    return sum(each.changed for each in segments) / max(1, sum(each.tokens for each in segments))


def smallest_edit(start: int, clean: str, noisy: str) -> Edit:
    """The edit from `clean`, which begins at `start`, to `noisy`, without the characters they share at each end."""
    if has_simple_clusters(clean + noisy):
        left, right = _shared_ends(clean, noisy)
    else:
        old = clusters(clean)
        left, right = _shared_ends(old, clusters(noisy))
        left, right = len("".join(old[:left])), len("".join(old[len(old) - right :]))
    return Edit(start + left, start + len(clean) - right, noisy[left : len(noisy) - right])


def _shared_ends(old: Sequence[str], new: Sequence[str]) -> tuple[int, int]:
    """How many items two sequences share at their start and at their end. The end is counted first."""
    left, right, most = 0, 0, min(len(old), len(new))
    while right < most and old[~right] == new[~right]:
        right += 1
    most -= right
    while left < most and old[left] == new[left]:
        left += 1
    return left, right


def _overlap(one: Edit, other: Edit) -> bool:
    """Whether two edits cannot both be made. Two insertions at the same place count as overlapping."""
    return (one.start < other.end and other.start < one.end) or one.start == one.end == other.start == other.end


def is_free(edit: Edit, made: Sequence[Edit]) -> bool:
    """Whether the edit can be made beside others, which are in order."""
    place = bisect_left(made, edit)
    return not any(_overlap(edit, other) for other in made[max(0, place - 1) : place + 1])


def apply_edits(segment: str, edits: Iterable[Edit], tokens: Sequence[tuple[int, int]]) -> Noised:
    """Makes the edits, and counts how many of the tokens (given as spans) they touch."""
    ordered = tuple(sorted(edits))
    starts, ends = [start for start, _ in tokens], [end for _, end in tokens]
    pieces, position = [], 0
    touched: set[int] = set()
    for edit in ordered:
        pieces += [segment[position : edit.start], edit.text]
        position = edit.end
        inside = range(bisect_right(ends, edit.start), bisect_left(starts, edit.end))
        # An edit between tokens counts for the last token that starts at or before it.
        touched.update(inside or [max(0, bisect_right(starts, edit.start) - 1)])
    return Noised("".join(pieces) + segment[position:], ordered, len(tokens), min(len(touched), len(tokens)))
