"""Counts the n-grams that hypotheses share with their references, for many hypotheses at once."""

import itertools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Integers = NDArray[np.int64]

_BASE = 2**32  # above every code point and every number of a word
_REFERENCE_END, _HYPOTHESIS_END, _UNKNOWN_WORD = _BASE - 1, _BASE - 2, _BASE - 3


class _Texts(NamedTuple):
    symbols: Integers  # of all texts, each followed by an end symbol so that no n-gram matches across two texts
    lengths: Integers  # without the end symbols


def _count(hypotheses: _Texts, references: _Texts, owners: Integers, order: int) -> Integers:
    """[hypotheses, order, 3]: the numbers of n-grams in a hypothesis, in the reference `owners` names, and in both.

    The distinct n-grams of the references are numbered. The key of an n-gram is the number of its first n - 1 symbols
    with its last symbol. The empty n-gram has the number of its reference, so equal text in two references stays apart.
    """
    import pandas as pd  # for its hash table, which is several times as fast as a binary search

    reference_of = np.repeat(np.arange(len(references.lengths)), references.lengths + 1)
    hypothesis_of = np.repeat(np.arange(len(owners)), hypotheses.lengths + 1)
    reference_ngrams, ngrams, places = reference_of, owners[hypothesis_of], np.arange(len(hypothesis_of))
    counts = np.zeros((len(owners), order, 3), np.int64)
    for n in range(order):
        # Numbers go by first appearance, so each reference's n-grams have consecutive numbers from `first` on.
        reference_ngrams, keys = pd.factorize(reference_ngrams * _BASE + np.roll(references.symbols, -n))
        first = np.append(reference_ngrams[np.cumsum(references.lengths + 1) - references.lengths - 1], len(keys))
        ngrams = pd.Index(keys).get_indexer(ngrams * _BASE + hypotheses.symbols[places + n])
        matched = np.flatnonzero(ngrams >= 0)  # no longer n-gram can match where this one did not
        ngrams, places, hypothesis_of = ngrams[matched], places[matched], hypothesis_of[matched]

        # Each hypothesis gets a slot for every n-gram of its reference. A count is clipped to the reference's count.
        slots = np.diff(first)[owners]
        starts = np.cumsum(slots) - slots
        shift = starts - first[owners]
        found = np.bincount(ngrams + shift[hypothesis_of], minlength=slots.sum())
        allowed = np.bincount(reference_ngrams)[np.arange(len(found)) - np.repeat(shift, slots)]
        counts[:, n, 2] = np.add.reduceat(np.minimum(found, allowed), starts)
        counts[:, n, 1] = (references.lengths[owners] - n).clip(0)
        counts[:, n, 0] = (hypotheses.lengths - n).clip(0) * (counts[:, n, 1] > 0)  # as in sacrebleu
    return counts


def _characters(texts: Sequence[str], end: int) -> _Texts:
    lengths = np.fromiter(map(len, texts), np.int64, len(texts))
    symbols = np.frombuffer(f"{' '.join(texts)} ".encode("utf-32-le", "surrogatepass"), "<u4").astype(np.int64)
    symbols[np.cumsum(lengths + 1) - 1] = end
    return _Texts(symbols, lengths)


def _words(texts: Sequence[Sequence[str]], numbers: dict[str, int], end: int) -> _Texts:
    lengths = np.fromiter(map(len, texts), np.int64, len(texts))
    words = itertools.chain.from_iterable(texts)
    symbols = np.fromiter(map(numbers.get, words, itertools.repeat(_UNKNOWN_WORD)), np.int64, lengths.sum())
    return _Texts(np.insert(symbols, np.cumsum(lengths), end), lengths)


def count_ngrams(hypotheses: Sequence[str], references: Sequence[str], owners: Integers, order: int) -> Integers:
    """The counts of character n-grams. `owners` gives the place of each hypothesis's reference."""
    return _count(_characters(hypotheses, _HYPOTHESIS_END), _characters(references, _REFERENCE_END), owners, order)


def count_word_ngrams(
    hypotheses: Sequence[Sequence[str]], references: Sequence[Sequence[str]], owners: Integers, order: int
) -> Integers:
    """The counts of word n-grams."""
    numbers = dict(zip(itertools.chain.from_iterable(references), itertools.count()))
    return _count(
        _words(hypotheses, numbers, _HYPOTHESIS_END), _words(references, numbers, _REFERENCE_END), owners, order
    )
