"""Names for the types of arrays and of users' arguments, and helpers that split up large work.

A table of classes by points can be too large for memory. ``blocks`` and ``class_chunks`` cut such
work into pieces of bounded size.
"""

from collections.abc import Iterator, Mapping, Sequence
from decimal import Decimal
from fractions import Fraction
from math import ceil
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.floating[Any]]
Exact = NDArray[Any]  # holds doubles, or Python objects that are fractions or whole numbers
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
BLOCK_ENTRIES = 1 << 17  # a megabyte of doubles, so that a block can stay in the processor's cache

_Array = TypeVar("_Array", bound=NDArray[Any])


def blocks(length: int, breadth: int, entries: int = BLOCK_ENTRIES) -> Iterator[slice]:
    """Split the ``length`` rows of a table with ``breadth`` columns into consecutive slices.

    Each slice covers about ``entries`` numbers. All but the last have at least 64 rows.
    """
    step = max(entries // max(breadth, 1), 64)
    for start in range(0, length, step):
        yield slice(start, min(start + step, length))


def feature_blocks(n_points: int, n_features: int) -> list[slice]:
    """Split the features into slices whose values at all the points fit in the cache."""
    step = max(BLOCK_ENTRIES // 2 // n_points, 1)
    return [slice(start, start + step) for start in range(0, n_features, step)]


def sparse_product(coef: Floats, table: Floats) -> Floats:
    """Compute ``coef @ table``, and skip the table's unused rows if they are most of it."""
    if len(table) > 64 and 4 * len(used := np.flatnonzero(coef.any(axis=0))) < len(table):
        return coef[:, used] @ table[used]
    return coef @ table


def class_chunks(n_classes: int, n_points: int) -> list[slice]:
    """Split the classes into slices, to be processed one slice at a time.

    A slice has enough classes for an efficient matrix product, but few enough that its table of
    classes by points needs little memory.
    """
    step = max((1 << 19) // n_points, min(32, (1 << 24) // n_points), 1)
    if n_classes > step:  # an even number of equal slices keeps threads equally busy
        step = ceil(n_classes / (2 * ceil(n_classes / (2 * step))))
    return [slice(start, start + step) for start in range(0, n_classes, step)]


def frozen(array: _Array) -> _Array:
    """Make an array read-only, in place, and return it."""
    array.setflags(write=False)
    return array
