"""What `--device` and `--precision` come to on this machine, and how work is fed to a GPU."""

import multiprocessing
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import torch
from torch.utils.data import DataLoader, IterableDataset

from robustbench.errors import InputError, RobustbenchError, unknown

T = TypeVar("T")
R = TypeVar("R")

_PRECISIONS = ("auto", "float32", "bfloat16")


@dataclass(frozen=True)
class Hardware:
    device: torch.device
    precision: str

    def autocast(self) -> torch.autocast:
        return torch.autocast(self.device.type, torch.bfloat16, enabled=self.precision == "bfloat16")


def _device(name: str) -> torch.device:
    if name == "auto":
        return torch.device("cuda" if torch.cuda.is_available() else "cpu")
    if not re.fullmatch(r"cpu|cuda(:(0|[1-9]\d?))?", name):
        raise unknown("device", name, ["auto", "cpu", "cuda", "cuda:N"])
    device = torch.device(name)
    if device.type == "cuda" and (device.index or 0) >= torch.cuda.device_count():
        raise InputError(
            f"--device {name}: PyTorch sees {torch.cuda.device_count()} CUDA devices here. Use --device cpu or auto."
        )
    return device


def devices_for(name: str) -> list[str]:
    """Every GPU, unless one is named or there is none."""
    device = _device(name)
    if device.type == "cuda" and device.index is None:
        return [f"cuda:{index}" for index in range(torch.cuda.device_count())]
    return [str(device)]


def resolve_hardware(device: str, precision: str, *, training: bool = False) -> Hardware:
    """`auto` translates in float32, which is repeatable, and trains in bfloat16 where that is native."""
    if precision not in _PRECISIONS:
        raise unknown("precision", precision, _PRECISIONS)
    resolved = _device(device)
    if precision == "auto":
        precision = "bfloat16" if training and _has_bfloat16(resolved) else "float32"
    return Hardware(resolved, precision)


def _has_bfloat16(device: torch.device) -> bool:
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return torch.cpu._is_avx512_bf16_supported()


def out_of_memory_error() -> RobustbenchError:
    return RobustbenchError(
        "The GPU ran out of memory on a single segment. Free some, or try --precision bfloat16 or --device cpu."
    )


def retry_on_out_of_memory(work: Callable[[Sequence[T]], list[R]], batch: Sequence[T]) -> list[R]:
    """`work(batch)`, on each half in turn wherever the GPU runs out of memory."""
    try:
        return work(batch)
    except torch.OutOfMemoryError:
        if len(batch) == 1:
            raise out_of_memory_error() from None
    # Outside the handler, whose traceback would keep the failed attempt's tensors alive.
    middle = len(batch) // 2
    return retry_on_out_of_memory(work, batch[:middle]) + retry_on_out_of_memory(work, batch[middle:])


class _Items(IterableDataset[Any]):
    def __init__(self, items: Iterator[Any]) -> None:
        self._items = items

    def __iter__(self) -> Iterator[Any]:
        try:
            yield from self._items
        except RobustbenchError as error:  # the loader would turn its message into a traceback
            yield error


def _can_prefetch(device: torch.device) -> bool:
    # A CPU has no core to spare. A thread would not do: fonts are not thread-safe, and the work holds the GIL.
    return device.type == "cuda" and "fork" in multiprocessing.get_all_start_methods()


def prefetch(items: Iterator[T], device: torch.device, depth: int) -> Iterator[T]:
    """The same items. While a GPU works, a forked process makes up to `depth` of them in advance."""
    if not _can_prefetch(device):
        yield from items
        return
    loader = DataLoader(
        _Items(items),
        batch_size=None,
        collate_fn=lambda item: item,
        num_workers=1,
        prefetch_factor=depth,
        multiprocessing_context="fork",
        generator=torch.Generator(),  # or it would draw from the one that dropout uses
    )
    for item in loader:
        if isinstance(item, RobustbenchError):
            raise item
        yield item
