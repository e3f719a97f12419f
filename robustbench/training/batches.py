"""Cuts an epoch into batches with little padding, in an order that a resumed run can find again.

An epoch is split into pools of pairs. Each pool is encoded, sorted by length and cut into batches independently of the
others, so worker processes can prepare several pools ahead.
"""

import itertools
import math
import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from robustbench.errors import InputError
from robustbench.nmt.model import Model, pad_rows
from robustbench.nmt.prefetch import prefetch
from robustbench.nmt.vocabulary import END, PAD, START
from robustbench.noisers.apply import Noise
from robustbench.noisers.edits import Noised
from robustbench.training.recipe import Training

_POOL_PAIRS = 40_000  # this bounds the memory that the pictures of a visual model take
_CACHE_BYTES = 2**30  # for clean sources that are already encoded


@dataclass(frozen=True)
class TrainingPair:
    source: str
    target: str
    weight: float = 1.0  # how often an epoch shows it
    noises: Sequence[Noise] = ()  # those that suit its language. Each epoch draws one of them for its source


@dataclass(frozen=True)
class TrainingData:
    pairs: Sequence[TrainingPair]
    levels: Sequence[float] = (0.0,)  # each epoch draws one of them for a pair's noise


@dataclass(frozen=True)
class EncodedPair:
    text: str  # the clean source
    noised: Noised  # the source that `units` encode
    units: NDArray[Any]
    pieces: NDArray[np.int64]  # the target, between START and END


@dataclass(frozen=True)
class Batch:
    """Pairs of similar length. They are already padded, so the training loop only has to copy them to its device."""

    texts: Sequence[str]  # the clean sources
    noised: Sequence[Noised]  # the sources that `units` encode
    units: NDArray[Any]  # [B, S, ...]
    mask: NDArray[np.bool_]  # [B, S]
    pieces: NDArray[np.int64]  # [B, T]

    @classmethod
    def of(cls, pairs: Sequence[EncodedPair]) -> "Batch":
        units, mask = pad_rows([pair.units for pair in pairs])
        pieces, _ = pad_rows([pair.pieces for pair in pairs])
        return cls([pair.text for pair in pairs], [pair.noised for pair in pairs], units, mask, pieces)

    def __len__(self) -> int:
        return len(self.texts)

    @property
    def tokens(self) -> int:
        """The number of target pieces to predict."""
        return int((self.pieces[:, 1:] != PAD).sum())

    def split(self, parts: int) -> list["Batch"]:
        """At most this many smaller batches, each padded only to its own longest source."""
        batches = []
        for start in range(min(parts, len(self))):
            rows = slice(start, None, parts)
            sources = rows, slice(self.mask[rows].sum(1).max())
            batches.append(
                Batch(self.texts[rows], self.noised[rows], self.units[sources], self.mask[sources], self.pieces[rows])
            )
        return batches


@dataclass(frozen=True)
class StreamPosition:
    """Where the next batch is in the stream of batches."""

    epoch: int = 0
    pool: int = 0
    batch: int = 0


@dataclass(frozen=True)
class _Pool:
    epoch: int
    number: int
    pairs: list[int]
    last_of_epoch: bool


def _pools(pairs: Sequence[TrainingPair], seed: int, start: StreamPosition) -> Iterator[_Pool]:
    weights = np.array([pair.weight for pair in pairs])
    for epoch in itertools.count(start.epoch):
        generator = np.random.default_rng([seed, epoch])
        repeats = np.ceil(weights - generator.random(len(pairs))).astype(int)
        order = generator.permutation(np.repeat(np.arange(len(pairs)), repeats))
        parts = np.array_split(order, max(1, round(len(order) / _POOL_PAIRS)))
        for number in range(start.pool if epoch == start.epoch else 0, len(parts)):
            yield _Pool(epoch, number, parts[number].tolist(), number + 1 == len(parts))


def group_by_length(encoded: Sequence[EncodedPair], settings: Training) -> list[Batch]:
    """Sorts by source length in bands, and within the bands by target length, up and down in turn.

    Padding does not count towards the size of a batch, so every embedder learns from as much text in an update.
    """
    # A band must hold several batches, or each of them would have targets of every length.
    band_width = 0.08 * max(1, settings.pass_tokens / 1500) ** 0.5

    def key(pair: EncodedPair) -> tuple[int, int]:
        band = int(math.log(len(pair.units)) / band_width)
        return band, len(pair.pieces) * (-1) ** band

    ordered = sorted(encoded, key=key)
    sizes = [len(pair.units) if settings.batch_counts == "source" else len(pair.pieces) - 1 for pair in ordered]
    totals = np.cumsum([0, *sizes])
    batches, start = [], 0
    while start < len(ordered):
        rows = max(1, int(np.searchsorted(totals, totals[start] + settings.pass_tokens, "right")) - 1 - start)
        if rows > 32 and start + rows < len(ordered):
            rows -= rows % 4  # this gives fewer different shapes, whose kernels a CPU then reuses
        batches.append(Batch.of(ordered[start : start + rows]))
        start += rows
    return batches


def target_pieces(model: Model, target: str) -> NDArray[np.int64]:
    return np.array([START, *model.target_vocabulary.encode(target), END])


@dataclass
class _PoolEncoder:
    """Turns a pool into its batches. A clean source is encoded only once, while the cache has room."""

    data: TrainingData
    model: Model
    settings: Training
    cache: dict[str, NDArray[Any]] = field(default_factory=dict)
    cached_bytes: int = 0

    def _units(self, text: str, clean: bool) -> NDArray[Any]:
        units = self.cache.get(text)
        if units is None:
            units = self.model.embedder.encode(text).units
            if clean and self.cached_bytes < _CACHE_BYTES:
                self.cache[text] = units
                self.cached_bytes += units.nbytes + 200  # with the overhead of the array and its entry
        return units

    def _encode(self, pair: TrainingPair, generator: random.Random) -> EncodedPair:
        noised = Noised(pair.source, (), 0)
        if pair.noises and (p := generator.choice(self.data.levels)):
            (noised,) = generator.choice(pair.noises).apply(pair.source, [p], generator.getrandbits(64))
        sample = getattr(self.model.embedder, "sample", None)
        units = sample(noised.text, generator).units if sample else self._units(noised.text, not noised.edits)
        return EncodedPair(pair.source, noised, units, target_pieces(self.model, pair.target))

    def __call__(self, pool: _Pool) -> tuple[_Pool, list[Batch]]:
        seed, most = self.settings.seed, self.model.config.decoding.max_source_length
        generator = random.Random(f"{seed} {pool.epoch} {pool.number}")
        encoded = (self._encode(self.data.pairs[index], generator) for index in pool.pairs)
        batches = group_by_length([pair for pair in encoded if len(pair.units) <= most], self.settings)
        if not batches:
            raise InputError(f"Every source is longer than decoding.max_source_length, which is {most}.")
        order = np.random.default_rng([seed, pool.epoch, pool.number + 1]).permutation(len(batches))
        return pool, [batches[index] for index in order]


def stream(
    data: TrainingData, model: Model, settings: Training, start: StreamPosition
) -> Iterator[tuple[Batch, StreamPosition]]:
    """Batches without end, each with the position of the one after it."""
    first = start.batch
    pools = _pools(data.pairs, settings.seed, start)
    for pool, batches in prefetch(_PoolEncoder(data, model, settings), pools, model.device):
        next_pool = (
            StreamPosition(pool.epoch + 1) if pool.last_of_epoch else StreamPosition(pool.epoch, pool.number + 1)
        )
        for done, batch in enumerate(batches[first:], start=first + 1):
            yield batch, StreamPosition(pool.epoch, pool.number, done) if done < len(batches) else next_pool
        first = 0
