"""How much of its meaning a translation shares with its source, by a multilingual sentence encoder."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch.nn import functional

from robustbench.metrics.encoder import Encoding, TokenEncoder

_BLOCK = 1024  # pairs whose vectors are in memory together


@dataclass(frozen=True)
class Similarity:
    value: float
    tokens: int  # on both sides together


@dataclass(frozen=True)
class _Vectors:
    sentence: torch.Tensor  # [width], of length 1
    tokens: torch.Tensor  # [tokens, width], each of length 1, without punctuation
    weights: torch.Tensor  # [tokens]: each token's share of the letters and digits


def _vectors(text: str, encoding: Encoding) -> _Vectors:
    letters = torch.tensor([float(sum(map(str.isalnum, text[start:end]))) for start, end in encoding.offsets])
    if not letters.any():
        letters += 1
    words = letters > 0
    return _Vectors(
        functional.normalize(encoding.vectors.mean(0), dim=0),
        functional.normalize(encoding.vectors[words], dim=1),
        letters[words] / letters.sum(),
    )


def _similarity(source: _Vectors, output: _Vectors) -> Similarity:
    """The mean of the sentences' cosine and of the word coverage in the worse direction.

    A word's coverage is its cosine with the closest word on the other side. An output that adds words has a low
    coverage of its own words, and one that replaces or drops words has a low coverage of the source's.
    """
    cosines = source.tokens @ output.tokens.T  # [source tokens, output tokens]
    coverage = torch.minimum(cosines.amax(1) @ source.weights, cosines.amax(0) @ output.weights)
    return Similarity(float(source.sentence @ output.sentence + coverage) / 2, sum(cosines.shape))


def similarities(encoder: TokenEncoder, pairs: Sequence[tuple[str, str]]) -> dict[tuple[str, str], Similarity]:
    """For each pair of a source and an output."""
    distinct = sorted(set(pairs))  # sorted, so that a source is seldom encoded twice
    found: dict[tuple[str, str], Similarity] = {}
    for start in range(0, len(distinct), _BLOCK):
        block = distinct[start : start + _BLOCK]
        texts = sorted({text for pair in block for text in pair})
        vectors = dict(zip(texts, map(_vectors, texts, encoder.encode(texts)), strict=True))
        found |= {(source, output): _similarity(vectors[source], vectors[output]) for source, output in block}
    return found
