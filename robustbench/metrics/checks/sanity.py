"""Signs that a system's outputs as a whole are no translations of their sources, whatever they score.

The outputs may belong to other lines. A program that prints a banner and later drops a line returns the right number of
lines, so counting does not reveal that. Or the outputs may hardly depend on the sources at all.
"""

from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cache
from heapq import nlargest

import numpy as np
from numpy.typing import NDArray

from robustbench.corpora.corpus import Corpus

_SAMPLED_LINES = 400
_OFFSETS = (1, -1, 2, -2, 3, -3)
# A sampled line adds one point of evidence if a neighbour's output clearly fits it better than its own. It takes away
# points if its own clearly fits better, and a little if neither does. A stretch of lines needs this many points.
_EVIDENCE, _OWN_FITS, _UNCLEAR = 3.5, -2.0, -0.2

_COMPARED_LINES, _FEWEST_MISPLACED = 200, 4

_SHORTEST, _FEWEST_LINES = 15, 20  # characters of a line whose length says something, and how many such lines it takes
_ODD_LENGTH_SHARE = 0.05

_SHORTEST_STOCK_OUTPUT = 15  # characters. A shorter output, such as "Thank you.", suits many sources
_FEWEST_STOCK_OUTPUTS, _STOCK_SHARE = 5, 0.05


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


def looks_shifted(lines: Sequence[str], segments: NDArray[np.intp], outputs: Sequence[str], corpus: Corpus) -> bool:
    """Whether, in some stretch of the lines as the system got them, the outputs fit a neighbouring line better.

    An output fits a line if it shares character trigrams with that line or with its reference. `segments` gives the
    segment of each line.
    """
    of_output = cache(lambda place: _trigrams(outputs[place]))
    points: dict[int, list[float]] = {offset: [] for offset in _OFFSETS}
    for place in range(0, len(lines), max(1, len(lines) // _SAMPLED_LINES)):
        if not outputs[place].strip():  # any neighbour would fit better
            continue
        expected = [_trigrams(lines[place]), *(_trigrams(each[segments[place]]) for each in corpus.references)]
        own = max(_overlap(of_output(place), each) for each in expected)
        for offset in _OFFSETS:
            neighbour = place + offset
            if 0 <= neighbour < len(lines) and segments[neighbour] != segments[place]:
                fit = max(_overlap(of_output(neighbour), each) for each in expected)
                points[offset].append(
                    1.0 if _clearly_better(fit, own) else _OWN_FITS if _clearly_better(own, fit) else _UNCLEAR
                )
    return any(_strongest_stretch(each) >= _EVIDENCE for each in points.values())


def _fit_other_lines(corpus: Corpus, outputs: Sequence[str]) -> bool:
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


def why_out_of_order(corpus: Corpus, clean_outputs: Sequence[str], *, shifted: bool) -> str | None:
    """The strongest sign that the outputs belong to other lines. `shifted` is what `looks_shifted` found."""
    if shifted:
        return "look shifted against their sources: many fit a neighbouring line better than their own"
    if _fit_other_lines(corpus, clean_outputs):
        return "may be shifted against their sources or out of order: many fit another line better than their own"
    if lengths_do_not_match(corpus.sources, clean_outputs):
        return "may be shifted against their sources or out of order: their lengths do not follow those of the sources"
    return None


def _similarity(lines: Sequence[str]) -> float:
    """The chrF between lines that should have nothing to do with each other."""
    from sacrebleu.metrics import CHRF  # slow to import, and a process that only translates has no use for it

    half = len(lines) // 2
    count = min(half, _COMPARED_LINES)
    return CHRF().corpus_score(lines[:count], [lines[half : half + count]]).score


def why_constant(corpus: Corpus, clean_outputs: Sequence[str]) -> str | None:
    """Says in what way the outputs hardly depend on the sources, if that is so."""
    texts = zip(corpus.sources, clean_outputs, strict=True)
    given = {source.strip(): output.strip() for source, output in texts if source.strip()}
    sources, outputs = list(given), list(given.values())
    if len(given) > 1 and 2 * len(set(outputs)) <= len(given):
        return f"hardly varies with its input: only {len(set(outputs)):,} of its {len(given):,} clean outputs differ"
    if len(given) <= 3 or (similarity := _similarity(outputs)) <= 50:
        return None
    # In a set that was made from one template, right translations are alike too.
    if similarity <= max(map(_similarity, [sources, *corpus.references])) + 30:
        return None
    return f"hardly varies with its input: its outputs for unrelated sources are alike, at chrF {similarity:.0f}"


def stock_output(corpus: Corpus, clean_outputs: Sequence[str]) -> str | None:
    """An error message or a refusal in words that no rule knows still comes back for many different sources."""
    given = dict(zip(corpus.sources, clean_outputs, strict=True))
    counts = Counter(output for output in given.values() if len(output) >= _SHORTEST_STOCK_OUTPUT)
    for output, count in counts.most_common(1):
        if count >= max(_FEWEST_STOCK_OUTPUTS, _STOCK_SHARE * len(given)):
            return (
                f"gave one and the same output for {count:,} of {len(given):,} different clean sources, "
                f"first for segment {clean_outputs.index(output) + 1:,}"
            )
    return None
