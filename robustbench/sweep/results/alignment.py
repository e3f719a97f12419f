"""Notices outputs that belong to other lines than the ones that they were returned for.

A program that prints a banner and later drops a line returns the right number of lines, so counting does not reveal it.
"""

from collections.abc import Iterable, Sequence
from functools import cache
from heapq import nlargest

import numpy as np

from robustbench.corpora.corpus import Corpus
from robustbench.sweep.sources import Block

_SAMPLED_LINES = 400
_OFFSETS = (1, -1, 2, -2, 3, -3)
# A sampled line adds one point of evidence if a neighbour's output clearly fits it better than its own. It takes away
# points if its own clearly fits better, and a little if neither does. A stretch of lines needs this many points.
_EVIDENCE, _OWN_FITS, _UNCLEAR = 3.5, -2.0, -0.2

_COMPARED_LINES, _FEWEST_MISPLACED = 200, 4

_SHORTEST, _FEWEST_LINES = 15, 20  # characters of a line whose length says something, and how many such lines it takes
_ODD_LENGTH_SHARE = 0.05


def _trigrams(text: str) -> frozenset[str]:
    text = text.lower()
    return frozenset(text[start : start + 3] for start in range(len(text) - 2))


def _overlap(one: frozenset[str], other: frozenset[str]) -> float:
    return 2 * len(one & other) / max(1, len(one) + len(other))


def _clearly_better(fit: float, other_fit: float) -> bool:
    return fit > 1.5 * other_fit + 0.12


def _strongest_stretch(points: Iterable[float]) -> float:
    """The largest sum of consecutive points."""
    best = running = 0.0
    for each in points:
        running = max(0.0, running + each)
        best = max(best, running)
    return best


def looks_shifted(block: Block, outputs: Sequence[str], corpus: Corpus) -> bool:
    """Whether, in some stretch of the lines as the system got them, the outputs fit a neighbouring line better.

    An output fits a line if it shares character trigrams with that line or with its reference.
    """
    segments = np.empty(len(block.lines), int)
    segments[block.places] = block.segments
    of_output = cache(lambda place: _trigrams(outputs[place]))
    points: dict[int, list[float]] = {offset: [] for offset in _OFFSETS}
    for place in range(0, len(block.lines), max(1, len(block.lines) // _SAMPLED_LINES)):
        if not outputs[place].strip():  # any neighbour would fit better
            continue
        expected = [_trigrams(block.lines[place]), *(_trigrams(each[segments[place]]) for each in corpus.references)]
        own = max(_overlap(of_output(place), each) for each in expected)
        for offset in _OFFSETS:
            neighbour = place + offset
            if 0 <= neighbour < len(block.lines) and segments[neighbour] != segments[place]:
                fit = max(_overlap(of_output(neighbour), each) for each in expected)
                points[offset].append(
                    1.0 if _clearly_better(fit, own) else _OWN_FITS if _clearly_better(own, fit) else _UNCLEAR
                )
    return any(_strongest_stretch(each) >= _EVIDENCE for each in points.values())


def fit_other_lines(corpus: Corpus, outputs: Sequence[str]) -> bool:
    """Whether most of the clean outputs that clearly fit one segment fit another one than their own.

    This reveals outputs in any wrong order, also where all the lines are about as long.
    """
    segments = range(0, len(outputs), -(-len(outputs) // _COMPARED_LINES))
    texts = corpus.references[0] if corpus.references else corpus.sources
    expected = {segment: _trigrams(texts[segment]) for segment in segments}
    own, other = 0, set()
    for segment in segments if len(segments) > _FEWEST_MISPLACED else []:
        output = _trigrams(outputs[segment])
        (fit, best), (next_fit, _) = nlargest(2, ((_overlap(output, each), key) for key, each in expected.items()))
        if _clearly_better(fit, next_fit):
            own += best == segment
            other |= {best} - {segment}  # a set, because a weak system may give one stock sentence many times
    return len(other) >= max(_FEWEST_MISPLACED, own)


def lengths_do_not_match(sources: Sequence[str], outputs: Sequence[str]) -> bool:
    """Whether many outputs are under half as long as their sources suggest, and many others over twice as long.

    This reveals outputs in a wrong order, and a shift in lines that were not sorted by length.
    """
    lengths = np.array([(len(source), len(output)) for source, output in zip(sources, outputs, strict=True)])
    lengths = lengths[(lengths[:, 0] >= _SHORTEST) & (lengths[:, 1] > 0)]
    if len(lengths) < _FEWEST_LINES:
        return False
    of_sources, of_outputs = np.log2(lengths).T
    if of_outputs.std() < of_sources.std() / 2:  # outputs that are all about as long are another fault
        return False
    deviations = of_outputs - of_sources - np.median(of_outputs - of_sources)
    return bool(min((deviations > 1).mean(), (deviations < -1).mean()) > _ODD_LENGTH_SHARE)
