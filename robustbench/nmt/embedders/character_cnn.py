"""`charcnn`: a vector for each word, from its spelling (Kim et al. 2016, as in Karpukhin et al. 2019)."""

from collections.abc import Mapping, Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from pydantic import Field, NonNegativeInt, PositiveInt
from torch import Tensor, nn
from torch.nn import functional

from robustbench.nmt.embedders.base import Encoded
from robustbench.nmt.embedders.units import learn_table, open_table, span_anchors
from robustbench.nmt.transformer import ScaledEmbedding
from robustbench.nmt.vocabulary import END, PAD, START, UNKNOWN
from robustbench.specs.settings import Settings
from robustbench.text.segments import View
from robustbench.text.tokens import word_spans


class CnnOptions(Settings):
    """The defaults are Kim et al.'s large model, on Karpukhin et al.'s character vectors."""

    character_width: PositiveInt = 256
    # How many filters span one character, two characters, and so on.
    filters: tuple[PositiveInt, ...] = Field((50, 100, 150, 200, 200, 200, 200), min_length=1)
    highway_layers: NonNegativeInt = 2
    max_word_length: PositiveInt = 48  # what follows is dropped, and counted as unknown
    min_count: PositiveInt = 5


class Highway(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.transform, self.gate = nn.Linear(width, width), nn.Linear(width, width)
        nn.init.constant_(self.gate.bias, -2)  # so that it starts by carrying its input

    def forward(self, vectors: Tensor) -> Tensor:
        gate = self.gate(vectors).sigmoid()
        return gate * self.transform(vectors).relu() + (1 - gate) * vectors


class CnnEmbedder(nn.Module):
    """A character CNN with highway layers, which gives one vector for each word."""

    Options = CnnOptions
    fixed_units = True

    def __init__(self, options: CnnOptions, files: Mapping[str, bytes], width: int) -> None:
        super().__init__()
        self.ids, self.longest = open_table(files), options.max_word_length
        self.embedding = ScaledEmbedding(END + 1 + len(self.ids), options.character_width)
        self.filters = nn.ModuleList(
            nn.Linear(span * options.character_width, count) for span, count in enumerate(options.filters, start=1)
        )
        features = sum(options.filters)
        self.highways = nn.Sequential(*(Highway(features) for _ in range(options.highway_layers)))
        self.projection = nn.Sequential(nn.Linear(features, width), nn.LayerNorm(width))

    @staticmethod
    def learn(options: CnnOptions, texts: Sequence[str]) -> dict[str, bytes]:
        return learn_table("".join(texts), options.min_count)

    def encode(self, text: str) -> Encoded:
        words = [*self.view(text).pieces, ""]  # the empty word marks the end
        units = np.full((len(words), self.longest + 2), PAD, np.int32)
        for row, word in zip(units, words, strict=True):
            ids = [START, *(self.ids.get(character, UNKNOWN) for character in word[: self.longest]), END]
            row[: len(ids)] = ids
        return Encoded(units, int((units == UNKNOWN).sum()) + sum(len(word[self.longest :]) for word in words))

    def anchors(self, text: str) -> NDArray[np.int64]:
        return span_anchors(word_spans(text), text)

    def view(self, text: str) -> View:
        return View(pieces=tuple(text[start:end] for start, end in word_spans(text)))

    def _features(self, words: Tensor) -> Tensor:
        """Each filter's best match in each word: [N, characters] to [N, filters]."""
        lengths = (words != PAD).sum(1, keepdim=True)
        vectors = self.embedding(
            functional.pad(words, (0, len(self.filters)))[:, : max(int(lengths.max()), len(self.filters))]
        )
        features = []
        for span, bank in enumerate(self.filters, start=1):
            matches = bank(vectors.unfold(1, span, 1).transpose(2, 3).flatten(2))  # [N, places, filters]
            # Only places inside the word count, so that its vector does not depend on the batch.
            outside = torch.arange(matches.size(1), device=words.device) > (lengths - span).clamp(min=0)
            features.append(matches.masked_fill(outside[:, :, None], -torch.inf).max(1).values)
        return torch.cat(features, dim=1).tanh()

    def forward(self, units: Tensor, mask: Tensor) -> Tensor:
        # Finding the distinct words makes the CPU wait for a GPU. Embedding every word instead is a fifth slower there.
        words, places = units.flatten(0, 1).unique(dim=0, return_inverse=True)
        # Short words apart from long ones, which would pad them.
        order = (words != PAD).sum(1).argsort(stable=True)
        features = torch.cat([self._features(part) for part in words[order].chunk(4)])
        return self.projection(self.highways(features))[order.argsort()[places]].unflatten(0, mask.shape)
