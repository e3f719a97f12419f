"""`char`: a vector for each character."""

from collections.abc import Mapping, Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from pydantic import NonNegativeInt, PositiveInt
from torch import Tensor, nn
from torch.nn import functional

from robustbench.config.settings import Settings
from robustbench.nmt.embedders.base import Encoded, unknown_positions
from robustbench.nmt.embedders.tables import learn_table, open_table
from robustbench.nmt.transformer import ScaledEmbedding
from robustbench.nmt.vocabulary import END, UNKNOWN
from robustbench.text.segments import View


class CharacterOptions(Settings):
    min_count: PositiveInt = 5
    # Neighbours on each side that add to a character's vector, from a table for each offset.
    context: NonNegativeInt = 0


class CharacterEmbedder(nn.Module):
    """Characters."""

    Options = CharacterOptions
    fixed_units = True

    def __init__(self, options: CharacterOptions, files: Mapping[str, bytes], width: int) -> None:
        super().__init__()
        self.ids = open_table(files)
        self.size = END + 1 + len(self.ids)
        self.context = options.context
        self.embedding = ScaledEmbedding(self.size * (2 * self.context + 1), width)

    @staticmethod
    def learn(options: CharacterOptions, texts: Sequence[str]) -> dict[str, bytes]:
        return learn_table("".join(texts), options.min_count)

    def encode(self, text: str) -> Encoded:
        ids = [self.ids.get(character, UNKNOWN) for character in text]
        return Encoded(np.array([*ids, END]), ids.count(UNKNOWN))

    def anchors(self, text: str) -> NDArray[np.int64]:
        return np.arange(len(text) + 1)[:, None]

    def view(self, text: str) -> View:
        return View(pieces=tuple(text.replace(" ", "▁")), unknown=unknown_positions(self.encode(text)))

    def forward(self, units: Tensor, mask: Tensor) -> Tensor:
        span = 2 * self.context + 1
        around = functional.pad(units, (self.context, self.context)).unfold(1, span, 1)  # [B, S, span]
        tables = torch.arange(span, device=units.device) * self.size
        return self.embedding(around + tables).sum(2) * span**-0.5
