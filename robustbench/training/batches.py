"""Cuts an epoch into batches with little padding, in an order that a resumed run can find again."""

import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from robustbench.errors import InputError
from robustbench.nmt.model import Model
from robustbench.nmt.vocabulary import END, START
from robustbench.noisers.noise import Noise, Noised

# Pairs encoded and sorted at a time. It bounds the memory that pictures take.
_POOL = 40_000


@dataclass(frozen=True)
class TrainingPair:
    source: str
    target: str
    weight: float = 1.0


@dataclass(frozen=True)
class TrainingData:
    """The pairs, and the noise that their sources get."""

    pairs: Sequence[TrainingPair]
    noise: Noise | None = None
    p: float = 0.0


@dataclass(frozen=True)
class Example:
    text: str  # the clean source
    noised: Noised  # the source that `units` encode
    units: NDArray[Any]
    pieces: NDArray[np.int64]  # the target, between START and END


@dataclass(frozen=True)
class Place:
    """Where in the stream of batches the next one is."""

    epoch: int = 0
    pool: int = 0
    batch: int = 0


def _epoch_pools(pairs: Sequence[TrainingPair], generator: np.random.Generator) -> list[NDArray[np.int64]]:
    weights = np.array([pair.weight for pair in pairs])
    repeats = np.ceil(weights - generator.random(len(pairs))).astype(int)
    order = generator.permutation(np.repeat(np.arange(len(pairs)), repeats))
    return np.array_split(order, max(1, round(len(order) / _POOL)))


def _group(examples: list[Example], tokens: int) -> list[list[Example]]:
    """Sorts by source length in steps of 8%, then by target length, up and down in turn."""

    def key(example: Example) -> tuple[int, int]:
        band = int(np.log(len(example.units)) / 0.08)
        return band, len(example.pieces) * (-1) ** band

    batches: list[list[Example]] = []
    longest = 0
    for example in sorted(examples, key=key):
        length = len(example.pieces) - 1
        longest = max(longest, length)
        if not batches or longest * (len(batches[-1]) + 1) > tokens:
            batches.append([])
            longest = length
        batches[-1].append(example)
    return batches


def _examples(diet: TrainingData, pool: Sequence[int], model: Model, seed: str) -> Iterator[Example]:
    generator = random.Random(seed)
    sample = getattr(model.embedder, "sample", None)
    for pair in (diet.pairs[index] for index in pool):
        noised = Noised(pair.source, (), 0)
        if diet.noise is not None:
            (noised,) = diet.noise.apply(pair.source, [diet.p], generator.getrandbits(64))
        encoded = sample(noised.text, generator) if sample else model.embedder.encode(noised.text)
        yield Example(
            pair.source, noised, encoded.units, np.array([START, *model.target_vocabulary.encode(pair.target), END])
        )


def stream(
    diet: TrainingData, model: Model, tokens: int, seed: int, start: Place
) -> Iterator[tuple[list[Example], Place]]:
    """Batches without end, each with the place of the one after it."""
    most = model.config.decoding.max_source_length
    place = start
    while True:
        pools = _epoch_pools(diet.pairs, np.random.default_rng([seed, place.epoch]))
        examples = _examples(diet, pools[place.pool].tolist(), model, f"{seed} {place.epoch} {place.pool}")
        batches = _group([example for example in examples if len(example.units) <= most], tokens)
        if not batches:
            raise InputError(f"Every source is longer than decoding.max_source_length, which is {most}.")
        order = np.random.default_rng([seed, place.epoch, place.pool + 1]).permutation(len(batches))
        last_pool = place.pool + 1 == len(pools)
        after = Place(place.epoch + 1) if last_pool else Place(place.epoch, place.pool + 1)
        for done in range(place.batch + 1, len(batches) + 1):
            following = Place(place.epoch, place.pool, done) if done < len(batches) else after
            yield batches[order[done - 1]], following
        place = after
