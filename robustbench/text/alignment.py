"""Aligns a line as it was written with its corrected form, word by word."""

import itertools
import unicodedata
from collections.abc import Callable, Container, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import Literal

import regex
from rapidfuzz.distance import OSA, LCSseq

from robustbench.text.languages import Language
from robustbench.text.tokens import word_spans

# An edit changes words, or a gap. A gap is the text before the first word, between two words, or after the last.
Place = Literal["word", "start", "between", "end"]

_LETTERS = r"[\p{L}\p{N}](?:\p{Cf}*[\p{L}\p{M}\p{N}])*"
_WORD = regex.compile(rf"({_LETTERS}(?:['’]{_LETTERS})*|(?<!\S)[&@](?!\S))")  # alone, & and @ stand for words
_NOT_LETTER = regex.compile(r"[^\p{L}\p{N}&@]")
_REPEATED_LETTER = regex.compile(r"(\p{L})\1{2,}")
_INVISIBLE = regex.compile(r"\p{Cf}")
_LONGEST_PHRASE = 5  # the most words that one short form can stand for
# How many corrected words and how many written words one step of the alignment may cover.
_STEPS = ((1, 1), (1, 0), (0, 1), (2, 1), (3, 1), (4, 1), (5, 1), (1, 2), (1, 3), (2, 2))
_BAND = 8  # the search stays this many words from the diagonal, so that long lines take linear time
_Cost = Callable[[Sequence[str], Sequence[str]], float | None]


@dataclass(frozen=True, slots=True)
class Change:
    """The text `clean`, which begins at `start` in the corrected line, was written as `noisy`."""

    start: int
    clean: str
    noisy: str
    place: Place


def _unspaced_words(run: str) -> list[str]:
    """Cuts a run of letters into words. A repeated letter or an invisible character stays with the word before it."""
    starts = {start for start, _ in word_spans(run)}
    starts.difference_update(match.start() for match in _INVISIBLE.finditer(run))
    for match in _REPEATED_LETTER.finditer(run):
        starts.difference_update(range(match.start() + 1, match.end()))
    return [run[start:end] for start, end in itertools.pairwise([*sorted(starts), len(run)])]


def pieces(line: str, language: Language) -> list[str]:
    """The line cut into gaps and words: [gap, word, gap, ..., word, gap]. A gap may be empty."""
    parts: list[str] = _WORD.split(line)
    if language.spaced:
        return parts
    cut = parts[:1]
    for run, gap in zip(parts[1::2], parts[2::2], strict=True):
        for word in _unspaced_words(run):
            cut += [word, ""]
        cut[-1] = gap
    return cut


def place_of(index: int, parts: Sequence[str]) -> Place:
    """The place of one of a line's `pieces`."""
    return "word" if index % 2 else "start" if index == 0 else "end" if index == len(parts) - 1 else "between"


def phrases(parts: Sequence[str], index: int) -> Iterator[tuple[int, str]]:
    """The phrases that start at a word of a line's `pieces`, each with the index after it. The word alone is last."""
    for stop in range(min(index + 2 * _LONGEST_PHRASE - 1, len(parts) - 1), index, -2):
        yield stop, "".join(parts[index:stop])


def plain_apostrophes(text: str) -> str:
    """Texts differ in their apostrophes, so tables of words treat both forms as one."""
    return text.replace("’", "'")


@lru_cache(maxsize=2**16)
def fold(text: str) -> str:
    """Only the letters and digits, without case and accents."""
    return _NOT_LETTER.sub("", unicodedata.normalize("NFKD", text.casefold()))


def is_subsequence(short: str, long: str) -> bool:
    return LCSseq.similarity(short, long) == len(short)


def has_initials(short: str, words: Sequence[str]) -> bool:
    """Whether a form such as "idk" or "dunno" could stand for several words. All texts are folded."""
    initials = "".join(word[:1] for word in words)
    return short[:1] == initials[:1] and is_subsequence(initials, short) and is_subsequence(short, "".join(words))


def _cost(known: Container[tuple[str, str]], spaced: bool, clean: Sequence[str], noisy: Sequence[str]) -> float | None:
    """The cost of matching these folded words, or None if they cannot match. Dropping or adding a word costs 1."""
    old, new = "".join(clean), "".join(noisy)
    if not clean or not noisy:
        return 1.0
    if old == new:
        return 0.1 * (len(clean) + len(noisy) - 2)
    if len(noisy) == 1 and (old, new) in known:
        return 0.2
    distance = OSA.normalized_distance(old, new)
    if len(clean) == len(noisy) == 1:
        return 0.4 + (min(distance, 0.3) if is_subsequence(new, old) else distance)
    if not spaced and len(old) == len(new) and OSA.distance(old, new) == 1:
        return 0.6 + distance  # a word with a wrong character is not in the dictionary, so it was cut in two
    if len(noisy) == 1 and has_initials(new, clean):
        return 0.8 if len(new) <= len(clean) + 1 else 1.3 + distance
    return 1.2 + distance if distance <= 0.25 and len(clean) + len(noisy) == 3 else None


def _best_steps(clean: Sequence[str], noisy: Sequence[str], cost_of: _Cost) -> list[tuple[int, int]]:
    """The cheapest way to match two runs of words, by dynamic programming."""
    if not clean or not noisy or len(clean) == len(noisy) == 1:
        return [(len(clean), len(noisy))]
    slope = len(noisy) / len(clean)
    best = {(0, 0): (0.0, (0, 0))}
    for i in range(len(clean) + 1):
        for j in range(max(0, int((i - 1) * slope) - _BAND), min(len(noisy), int((i + 1) * slope) + _BAND) + 1):
            options = [
                (best[i - a, j - b][0] + cost, (a, b))
                for a, b in _STEPS
                if (i - a, j - b) in best and (cost := cost_of(clean[i - a : i], noisy[j - b : j])) is not None
            ]
            if options:
                best[i, j] = min(options)
    steps, i, j = [], len(clean), len(noisy)
    while i or j:
        steps.append(best[i, j][1])
        i, j = i - steps[-1][0], j - steps[-1][1]
    return steps[::-1]


def _matches(clean: Sequence[str], noisy: Sequence[str], cost_of: _Cost) -> Iterator[tuple[int, int, int, int]]:
    """For each match, the first and last piece in the corrected line and in the written line."""
    i = j = 0
    for block in LCSseq.editops(clean, noisy).as_matching_blocks():
        for a, b in _best_steps(clean[i : block.a], noisy[j : block.b], cost_of) + [(1, 1)] * block.size:
            if a and b:
                yield 2 * i + 1, 2 * (i + a) - 1, 2 * j + 1, 2 * (j + b) - 1
            i, j = i + a, j + b


def _unmatched(start: int, old: Sequence[str], new: Sequence[str], place: Place) -> Iterator[Change]:
    """The changes between two matches. Each side is a gap, or gaps around words that the other side lacks."""
    if len(old) == len(new) == 1:
        yield Change(start, old[0], new[0], place)
        return
    dropped = len(old) > 1
    longer, other = (old, "".join(new)) if dropped else (new, old[0])
    # The words take one of their two gaps with them. The gap that stays is the one more like the other line's.
    first_is_closer = OSA.distance(longer[0], other) <= OSA.distance(longer[-1], other)
    keep_first = place == "start" or (place == "between" and first_is_closer)
    gap, words = (longer[0], "".join(longer[1:])) if keep_first else (longer[-1], "".join(longer[:-1]))
    parts: list[tuple[str, str, Place]] = [
        (gap, other, place) if dropped else (other, gap, place),
        (words, "", "word") if dropped else ("", words, "word"),
    ]
    for clean, noisy, where in parts if keep_first else parts[::-1]:
        yield Change(start, clean, noisy, where)
        start += len(clean)


def align(clean: str, noisy: str, language: Language, known: Container[tuple[str, str]] = ()) -> list[Change]:
    """The changes that turn the corrected line into the written one, in order and without overlap.

    `known` holds folded pairs of a phrase and its short form, such as ("goingto", "gonna").
    """
    if clean == noisy:
        return []
    old, new = pieces(clean, language), pieces(noisy, language)
    starts = [0, *itertools.accumulate(map(len, old))]
    changes: list[Change] = []
    i = j = 0  # the gaps after the last match
    cost_of = partial(_cost, known, language.spaced)
    for first, last, new_first, new_last in _matches([*map(fold, old[1::2])], [*map(fold, new[1::2])], cost_of):
        if old[i:first] != new[j:new_first]:
            changes += _unmatched(starts[i], old[i:first], new[j:new_first], "between" if i else "start")
        i, j = last + 1, new_last + 1
        if old[first:i] != new[new_first:j]:
            changes.append(Change(starts[first], "".join(old[first:i]), "".join(new[new_first:j]), "word"))
    changes += _unmatched(starts[i], old[i:], new[j:], "end" if i else "start")
    return [change for change in changes if change.clean != change.noisy]
