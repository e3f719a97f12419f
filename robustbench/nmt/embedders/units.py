"""`word`, `ngram`, `byte` and `char`: cut the text by a fixed rule, and look each unit up in a table."""

import json
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from pydantic import NonNegativeInt, PositiveInt
from torch import Tensor, nn
from torch.nn import functional

from robustbench.nmt.embedders.base import Encoded, unknown_positions
from robustbench.nmt.transformer import ScaledEmbedding
from robustbench.nmt.vocabulary import END, UNKNOWN
from robustbench.specs.settings import Settings
from robustbench.text.segments import View
from robustbench.text.spans import Span
from robustbench.text.tokens import word_spans


def learn_table(units: Iterable[str], min_count: int, most: int | None = None) -> dict[str, bytes]:
    """The most frequent units. The rarer ones are unknown, which gives that vector something to learn from."""
    kept = sorted(unit for unit, count in Counter(units).most_common(most) if count >= min_count)
    return {"source.json": json.dumps(kept).encode()}


def open_table(files: Mapping[str, bytes]) -> dict[str, int]:
    return {unit: id_ for id_, unit in enumerate(json.loads(files["source.json"]), start=END + 1)}


def span_anchors(spans: Sequence[Span], text: str) -> NDArray[np.int64]:
    """Four characters spread over each span."""
    starts, ends = np.array([*spans, (len(text), len(text))]).T[:, :, None]
    return starts + (ends - starts) * np.arange(4) // 4


class TableEmbedder(nn.Module):
    """A base for the embedders whose units are ids, each with one vector in a table."""

    embedding: ScaledEmbedding

    def forward(self, units: Tensor, mask: Tensor) -> Tensor:
        return self.embedding(units)

    def all_vectors(self) -> Tensor:
        return self.embedding(torch.arange(self.embedding.num_embeddings))


class TableOptions(Settings):
    vocabulary: PositiveInt = 50_000
    min_count: PositiveInt = 2


class NgramOptions(TableOptions):
    order: PositiveInt = 3


class _SpanTable(TableEmbedder):
    fixed_units = True

    def __init__(self, options: TableOptions, files: Mapping[str, bytes], width: int) -> None:
        super().__init__()
        self.options, self.ids = options, open_table(files)
        self.embedding = ScaledEmbedding(END + 1 + len(self.ids), width)

    @staticmethod
    def spans(options: TableOptions, text: str) -> list[Span]:
        raise NotImplementedError

    @classmethod
    def learn(cls, options: TableOptions, texts: Sequence[str]) -> dict[str, bytes]:
        units = (text[start:end] for text in texts for start, end in cls.spans(options, text))
        return learn_table(units, options.min_count, options.vocabulary)

    def encode(self, text: str) -> Encoded:
        spans = self.spans(self.options, text)
        ids = [self.ids.get(text[start:end], UNKNOWN) for start, end in spans]
        lost: set[int] = set()
        if UNKNOWN in ids:  # a character is unknown if every unit that holds it is
            lost.update(*(range(*span) for span in spans))
            lost.difference_update(*(range(*span) for span, id_ in zip(spans, ids, strict=True) if id_ != UNKNOWN))
        return Encoded(np.array([*ids, END]), len(lost))

    def anchors(self, text: str) -> NDArray[np.int64]:
        return span_anchors(self.spans(self.options, text), text)

    def view(self, text: str) -> View:
        pieces = tuple(text[start:end].replace(" ", "▁") for start, end in self.spans(self.options, text))
        return View(pieces=pieces, unknown=unknown_positions(self.encode(text)))


class WordEmbedder(_SpanTable):
    """Words and punctuation marks, with ICU's segmenter for Chinese and Japanese."""

    Options = TableOptions

    @staticmethod
    def spans(options: TableOptions, text: str) -> list[Span]:
        return word_spans(text)


class NgramEmbedder(_SpanTable):
    """Overlapping character n-grams: sliding windows without pixels (Salesky et al. 2021, appendix B)."""

    Options = NgramOptions

    @staticmethod
    def spans(options: TableOptions, text: str) -> list[Span]:
        assert isinstance(options, NgramOptions)
        order = min(options.order, len(text))
        return [(start, start + order) for start in range(len(text) - order + 1)] if text else []


def _utf8(text: str) -> bytes:
    return text.encode(errors="surrogatepass")


class ByteEmbedder(TableEmbedder):
    """UTF-8 bytes."""

    Options = Settings
    fixed_units = True

    def __init__(self, options: Settings, files: Mapping[str, bytes], width: int) -> None:
        super().__init__()
        self.embedding = ScaledEmbedding(END + 1 + 256, width)

    @staticmethod
    def learn(options: Settings, texts: Sequence[str]) -> dict[str, bytes]:
        return {}

    def encode(self, text: str) -> Encoded:
        return Encoded(np.array([*(END + 1 + byte for byte in _utf8(text)), END]))

    def anchors(self, text: str) -> NDArray[np.int64]:
        return np.repeat(np.arange(len(text) + 1), [*(len(_utf8(each)) for each in text), 1])[:, None]

    def view(self, text: str) -> View:
        return View(pieces=tuple(f"{byte:02X}" for byte in _utf8(text)))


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
