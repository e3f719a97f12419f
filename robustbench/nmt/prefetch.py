"""Keeps a GPU supplied with work, by preparing its input in other processes."""

import multiprocessing
import pickle
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
import torch
from torch import Tensor
from torch.utils.data import DataLoader, Dataset

from robustbench.errors import RobustbenchError

T = TypeVar("T")
R = TypeVar("R")

_MOST_WORKERS = 6
_ALIGNMENT = 8  # each array starts at a multiple of this many bytes, which suits every type of number


@dataclass(frozen=True)
class _Parcel:
    """A result whose arrays lie in shared memory. A pipe would take longer to carry them than a GPU to use them."""

    pickled: bytes  # all but the contents of the arrays
    memory: Tensor
    places: list[slice]

    @classmethod
    def pack(cls, result: Any) -> "_Parcel":
        buffers: list[pickle.PickleBuffer] = []
        pickled = pickle.dumps(result, protocol=5, buffer_callback=buffers.append)
        places, end = [], 0
        for buffer in buffers:
            start = end + -end % _ALIGNMENT
            end = start + len(buffer.raw())
            places.append(slice(start, end))
        memory = torch.empty(end, dtype=torch.uint8).share_memory_()
        for buffer, place in zip(buffers, places, strict=True):
            memory.numpy()[place] = np.frombuffer(buffer.raw(), np.uint8)
        return cls(pickled, memory, places)

    def unpack(self) -> Any:
        memory = self.memory.numpy()
        return pickle.loads(self.pickled, buffers=[memory[place] for place in self.places])


class _Calls(Dataset[Any]):
    """A function, in the form in which PyTorch's loader can call it in worker processes."""

    def __init__(self, function: Callable[[Any], Any]) -> None:
        self._function = function

    def __getitem__(self, argument: Any) -> _Parcel | RobustbenchError:
        try:
            return _Parcel.pack(self._function(argument))
        except RobustbenchError as error:  # the loader would turn its message into a traceback
            return error


def worker_count(device: torch.device) -> int:
    # On a CPU no core is spare. Threads would not do: fonts are not thread-safe, and the work holds the GIL.
    if device.type != "cuda" or "fork" not in multiprocessing.get_all_start_methods():
        return 0
    return max(1, min(_MOST_WORKERS, torch.get_num_threads() - 1))


def prefetch(function: Callable[[T], R], arguments: Iterable[T], device: torch.device) -> Iterator[R]:
    """The same as `map(function, arguments)`. While a GPU works, forked processes make the next results."""
    workers = worker_count(device)
    if not workers:
        yield from map(function, arguments)
        return
    loader = DataLoader(
        _Calls(function),
        sampler=arguments,
        batch_size=None,
        collate_fn=lambda result: result,
        num_workers=workers,
        prefetch_factor=1,
        multiprocessing_context="fork",
        generator=torch.Generator(),  # or it would draw from the one that dropout uses
    )
    for result in loader:
        if isinstance(result, RobustbenchError):
            raise result
        yield result.unpack()
