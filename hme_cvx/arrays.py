"""Array types, and the block size that keeps memory flat."""

from collections.abc import Iterator
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Exact = NDArray[Any]  # doubles, or objects that are fractions or whole numbers of any size
Indices = NDArray[np.intp]
Mask = NDArray[np.bool_]
Rows = slice | Indices

ALL = slice(None)
BLOCK_ENTRIES = 1 << 17  # a block of doubles this size stays in cache

_Array = TypeVar("_Array", bound=NDArray[Any])


def blocks(length: int, breadth: int, entries: int = BLOCK_ENTRIES) -> Iterator[slice]:
    """Slices of ``range(length)`` that, times ``breadth``, hold about ``entries`` numbers."""
    step = max(entries // max(breadth, 1), 64)
    for start in range(0, length, step):
        yield slice(start, min(start + step, length))


def class_chunks(n_classes: int, n_points: int) -> list[slice]:
    """Classes to take together: enough for a matrix product, few enough for cache and memory."""
    step = max((1 << 19) // n_points, min(32, (1 << 24) // n_points), 1)
    return [slice(start, start + step) for start in range(0, n_classes, step)]


def frozen(array: _Array) -> _Array:
    """The same array, made read-only."""
    array.setflags(write=False)
    return array
