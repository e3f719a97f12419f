"""Keeps Python's garbage collector from taking a large share of a sweep's time."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

_ALLOCATIONS = 100_000  # between collections. Python's default is 700


@contextmanager
def fewer_collections() -> Iterator[None]:
    """A block holds a million small objects without cycles, and each full collection would visit them all in vain."""
    thresholds = gc.get_threshold()
    if 0 < thresholds[0] < _ALLOCATIONS:
        gc.set_threshold(_ALLOCATIONS, *thresholds[1:])
    try:
        yield
    finally:
        gc.set_threshold(*thresholds)
