"""`bpe` and `unigram`: a vector for each subword."""

import random
import re
from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from robustbench.nmt.embedders.base import Encoded, unknown_positions
from robustbench.nmt.embedders.units import TableEmbedder
from robustbench.nmt.transformer import ScaledEmbedding
from robustbench.nmt.vocabulary import END, UNKNOWN, learn_vocabulary, open_vocabulary
from robustbench.specs.settings import Settings
from robustbench.text.segments import View


class SubwordOptions(Settings):
    vocabulary: int = Field(5000, ge=8)
    coverage: float = Field(0.9999, ge=0.98, le=1)


class BpeOptions(SubwordOptions):
    dropout: float = Field(0.0, ge=0, le=1)  # in training only


class _Subwords(TableEmbedder):
    def __init__(self, options: SubwordOptions, files: Mapping[str, bytes], width: int) -> None:
        super().__init__()
        self.vocabulary = open_vocabulary(files["source.model"])
        self.embedding = ScaledEmbedding(len(self.vocabulary), width)

    def _pieces(self, text: str) -> list[str]:
        return self.vocabulary.encode(text, out_type=str)

    def encode(self, text: str) -> Encoded:
        ids = self.vocabulary.encode(text)
        unknown = 0
        if UNKNOWN in ids:  # a run of unknown characters is one piece
            pieces = zip(ids, self._pieces(text), strict=True)
            unknown = sum(len(piece) for id_, piece in pieces if id_ == UNKNOWN)
        return Encoded(np.array([*ids, END]), unknown)

    def anchors(self, text: str) -> NDArray[np.int64]:
        # The first piece opens with a space that the text lacks, hence the -1.
        starts = np.cumsum([-1, *map(len, self._pieces(text))])
        return starts.clip(0)[:, None]

    def view(self, text: str) -> View:
        return View(pieces=tuple(self._pieces(text)), unknown=unknown_positions(self.encode(text)))


class UnigramEmbedder(_Subwords):
    """Subwords from SentencePiece's unigram model."""

    Options = SubwordOptions

    @staticmethod
    def learn(options: SubwordOptions, texts: Sequence[str]) -> dict[str, bytes]:
        return {"source.model": learn_vocabulary(texts, options.vocabulary, options.coverage, "unigram")}


class BpeEmbedder(_Subwords):
    """Subwords from byte-pair encoding, with BPE dropout as an option."""

    Options = BpeOptions

    def __init__(self, options: BpeOptions, files: Mapping[str, bytes], width: int) -> None:
        super().__init__(options, files, width)
        self._dropout = options.dropout
        # SentencePiece lists its pieces in the order of their merges.
        self._ids = {self.vocabulary.id_to_piece(id_): id_ for id_ in range(END + 1, len(self.vocabulary))}
        if options.dropout:
            self.sample = self.encode_with_dropout

    @staticmethod
    def learn(options: BpeOptions, texts: Sequence[str]) -> dict[str, bytes]:
        return {"source.model": learn_vocabulary(texts, options.vocabulary, options.coverage, "bpe")}

    def encode_with_dropout(self, text: str, generator: random.Random) -> Encoded:
        """Algorithm 1 of Provilkov et al. 2020: at every step, each possible merge may be passed over.

        SentencePiece can sample too, but from a global generator whose state a checkpoint cannot keep.
        """
        ids = []
        for word in re.findall("▁[^▁]*", f" {text}".replace(" ", "▁")):
            pieces = list(word)
            while merges := [
                (self._ids[merged], place)
                for place in range(len(pieces) - 1)
                if (merged := pieces[place] + pieces[place + 1]) in self._ids and generator.random() >= self._dropout
            ]:
                _, place = min(merges)
                pieces[place : place + 2] = [pieces[place] + pieces[place + 1]]
            ids += [self._ids.get(piece, UNKNOWN) for piece in pieces]
        return Encoded(np.array([*ids, END]), ids.count(UNKNOWN))
