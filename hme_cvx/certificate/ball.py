"""Ball arithmetic: arrays of midpoints, with radii that cover every rounding error.

The analysis assumes IEEE double precision with rounding to nearest, sums and matrix products in
any order, and ``exp`` and ``log`` that are within 8 units in the last place. Overflow gives an
infinity or a NaN, which no comparison in the certificate accepts.
"""

from __future__ import annotations

from math import inf
from typing import Any

import numpy as np

from hme_cvx.arrays import Floats, Indices

UNIT = 2.0**-53  # the unit roundoff, which bounds the relative error of one operation
FUNCTION_UNITS = 16  # the relative error of exp or log, as a multiple of UNIT
GROW = 1 + 2.0**-20  # covers second-order terms, and the rounding of a radius itself
TINY = 2.0**-1000  # covers underflow

Interval = tuple[float, float]


def gamma(n: Any) -> Any:
    """Bound the relative error of n successive operations, for n up to 2³¹."""
    return n * UNIT * GROW


class Ball:
    """An array whose true values are each within ``rad`` of ``mid``.

    The result of an operation contains the exact result for any values in its operands. An operand
    that is a plain number or array counts as exact.
    """

    __slots__ = ("mid", "rad")
    __array_ufunc__ = None  # so that an array on the left defers to the methods here

    def __init__(self, mid: Any, rad: Any) -> None:
        self.mid, self.rad = mid, rad

    @staticmethod
    def rounded(mid: Any, operations: Any = 1, rad: Any = 0.0) -> Ball:
        """Enclose a value with an error of ``rad``, plus that of ``operations`` roundings."""
        return Ball(mid, (rad + abs(mid) * (operations * UNIT)) * GROW + TINY)

    @property
    def low(self) -> Any:
        """A lower bound on each value."""
        return np.nextafter(self.mid - self.rad, -np.inf)

    @property
    def high(self) -> Any:
        """An upper bound on each value."""
        return np.nextafter(self.mid + self.rad, np.inf)

    @property
    def magnitude(self) -> Any:
        """An upper bound on each absolute value."""
        return np.nextafter(abs(self.mid) + self.rad, np.inf)

    @property
    def ends(self) -> Interval:
        """Lower and upper bounds on a scalar, which are both infinite after an overflow."""
        low, high = float(self.low), float(self.high)
        return (low, high) if -inf < low <= high < inf else (-inf, inf)

    @property
    def T(self) -> Ball:
        return Ball(self.mid.T, self.rad.T)

    def __getitem__(self, index: Any) -> Ball:
        return Ball(self.mid[index], self.rad[index])

    def __setitem__(self, index: Any, value: Ball) -> None:
        self.mid[index], self.rad[index] = value.mid, value.rad

    def copy(self) -> Ball:
        return Ball(self.mid.copy(), self.rad.copy())

    def __add__(self, other: Any) -> Ball:
        if isinstance(other, Ball):
            return Ball.rounded(self.mid + other.mid, 1, self.rad + other.rad)
        return Ball.rounded(self.mid + other, 1, self.rad)

    def __neg__(self) -> Ball:
        return Ball(-self.mid, self.rad)

    def __sub__(self, other: Any) -> Ball:
        return self.__add__(-other)

    def __mul__(self, other: Any) -> Ball:
        if isinstance(other, Ball):
            rad = abs(self.mid) * other.rad + self.rad * (abs(other.mid) + other.rad)
            return Ball.rounded(self.mid * other.mid, 1, rad)
        return Ball.rounded(self.mid * other, 1, self.rad * abs(other))

    def __truediv__(self, other: Any) -> Ball:
        if not isinstance(other, Ball):
            return Ball.rounded(self.mid / other, 1, self.rad / abs(other))
        mid, least = self.mid / other.mid, np.maximum(abs(other.mid) - other.rad, 0.0)
        return Ball.rounded(mid, 1, (self.rad + abs(mid) * other.rad + TINY) / least)

    def __matmul__(self, other: Ball) -> Ball:
        spread = other.rad + gamma(len(other.mid)) * abs(other.mid)
        rad = abs(self.mid) @ spread + self.rad @ (abs(other.mid) + other.rad)
        return Ball(self.mid @ other.mid, rad * GROW + TINY)

    def sum(self) -> Ball:
        """Sum along the last axis."""
        rad = self.rad + gamma(self.mid.shape[-1]) * abs(self.mid)
        return Ball(np.add.reduce(self.mid, -1), np.add.reduce(rad, -1) * GROW)

    def sums(self, counts: Indices) -> Ball:
        """Sum consecutive runs of the last axis, whose lengths are the positive ``counts``."""
        # Summing in two levels makes the error grow only with the square root of the length.
        step = int(counts.max() ** 0.5) + 1
        starts, pieces = counts.cumsum() - counts, (counts - 1) // step + 1
        firsts = pieces.cumsum() - pieces
        inner = (starts - step * firsts).repeat(pieces) + step * np.arange(pieces.sum())
        mid = np.add.reduceat(np.add.reduceat(self.mid, inner, -1), firsts, -1)
        rad = np.add.reduceat(self.rad + gamma(2 * step) * abs(self.mid), starts, -1)
        return Ball(mid, rad * GROW)

    def log(self) -> Ball:
        least = np.maximum(self.mid - self.rad, 0.0)
        return Ball.rounded(np.log(self.mid), FUNCTION_UNITS, self.rad / least)

    def norm(self) -> Ball:
        """Take the Euclidean norm along the last axis."""
        mid, rad = (np.sqrt(np.vecdot(part, part)) for part in (self.mid, self.rad))
        return Ball.rounded(mid, self.mid.shape[-1] + 1, rad + TINY**0.5)


def stacked(*balls: Ball) -> Ball:
    """Concatenate balls along their first axis."""
    return Ball(np.concatenate([x.mid for x in balls]), np.concatenate([x.rad for x in balls]))


def exact(values: Floats) -> Ball:
    """Wrap values that have no error as a ball of radius 0."""
    return Ball(values, np.zeros(values.shape))
