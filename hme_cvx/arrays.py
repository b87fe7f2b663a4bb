"""Array types, and the block size that keeps memory flat."""

from collections.abc import Iterator, Mapping, Sequence
from decimal import Decimal
from fractions import Fraction
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.floating[Any]]
Exact = NDArray[Any]  # doubles, or objects that are fractions or whole numbers of any size
Indices = NDArray[np.intp]
Mask = NDArray[np.bool_]
Rows = slice | Indices

# What users may pass. Data frames count as arrays, and text such as "1/3" is an exact number.
Name = str | int
Number = float | Fraction | Decimal | str
Numbers = Number | ArrayLike | Sequence[Number] | Sequence[Sequence[Number]]
ByName = Numbers | Mapping[str, Numbers] | Mapping[int, Numbers]
Seed = int | list[int] | np.random.Generator | np.random.RandomState | None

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
