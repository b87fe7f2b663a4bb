"""Numbers that no double can hold, such as ``Fraction(1, 3)`` or ``"0.3"``.

The solvers work on the nearest doubles. A ``Problem`` keeps the exact values beside them, because
its certificates and proofs are about the problem as given. An *exact table* is an array of Python
objects, each a ``Fraction`` or a float. It is made only if an array of doubles would round some
number, so a value of the type ``Exact`` may be either kind of array.
"""

import re
from decimal import Decimal
from fractions import Fraction
from math import isfinite
from numbers import Integral, Rational
from typing import Any, NamedTuple

import numpy as np

from hme_cvx.arrays import Exact, Floats

LARGEST_WHOLE = 2**53  # up to here, every whole number is a double
SMALLEST = 1e-300  # below this, the nearest double may have lost digits

_NUMERAL = re.compile(r"[-+]?(\d+/0*[1-9]\d*|(\d+(\.\d*)?|\.\d+)([eE][-+]?\d{1,4})?)", re.ASCII)
_MAX_LENGTH = 4000  # characters in one number; this bounds the cost of exact arithmetic


class Given(NamedTuple):
    """The inputs of a problem that its arrays of doubles do not preserve.

    Attributes
    ----------
    means, counts, widths : ndarray or None
        The exact table, or None if the doubles are exact.
    importance : ndarray of shape (n_classes,) or None
        The importance before it was scaled to sum to 1.
    single_means : bool
        Whether the means were given in single precision.
    """

    means: Exact | None = None
    counts: Exact | None = None
    importance: Exact | None = None
    widths: Exact | None = None
    single_means: bool = False


def is_numeral(cell: object) -> bool:
    """Tell whether ``cell`` is text such as ``"0.3"``, ``"1e-5"`` or ``"1/3"``."""
    return isinstance(cell, str) and len(cell) <= _MAX_LENGTH and bool(_NUMERAL.fullmatch(cell))


def exact_number(cell: Any) -> Fraction | float:
    """Convert ``cell`` to a float if that is exact, and otherwise to a ``Fraction``."""
    if isinstance(cell, float):
        return float(cell)
    if isinstance(cell, Decimal | str) and is_numeral(text := str(cell).strip()):
        value = Fraction(text)
    elif isinstance(cell, Integral | Rational):
        value = Fraction(int(cell.numerator), int(cell.denominator))
    elif isinstance(cell, np.longdouble) and np.isfinite(cell):
        value = Fraction(*cell.as_integer_ratio())
    elif isinstance(cell, Decimal | str) and isfinite(float(cell)):
        raise ValueError(f"{str(cell)[:30]!r} is too long, or not written like 0.3, 1e-5 or 1/3")
    else:
        return float(cell)
    if value.numerator.bit_length() + value.denominator.bit_length() > 3 * _MAX_LENGTH:
        raise ValueError("an exact number has too many digits")
    nearest = float(value)
    if nearest == value:
        return nearest
    if abs(nearest) < SMALLEST:
        raise ValueError(f"an exact number must be 0 or at least {SMALLEST:g} in size")
    return value


def exact_table(value: Any) -> Exact:
    """Convert ``value`` to an array of doubles if that is exact, or else to an exact table."""
    plain = np.asarray(value)
    if plain.dtype.kind in "biuf" and plain.dtype.itemsize <= 8:
        doubles = np.asarray(plain, dtype=float)
        has_no_integers = plain.dtype.kind == "f" and hasattr(value, "dtype")
        if has_no_integers or not (np.abs(doubles) >= LARGEST_WHOLE).any():
            return doubles
    elif plain.dtype.kind not in "OUf":
        return np.asarray(value, dtype=float)
    cells = np.asarray(value, dtype=object)
    listed = [np.nan if cell is None else exact_number(cell) for cell in cells.flat]
    is_rounded = any(isinstance(cell, Fraction) for cell in listed)
    return np.array(listed, dtype=object if is_rounded else float).reshape(cells.shape)


def if_rounded(table: Exact) -> Exact | None:
    """Return ``table`` if it is an exact table, or None if it is an array of doubles."""
    return table if table.dtype == object else None


def unrounded(doubles: Floats, exact: Exact | None) -> Exact:
    """Replace each of ``doubles`` by the exact number of which it is the rounding.

    ``dataclasses.replace`` can change a problem's doubles and leave its exact table out of date.
    So an exact number is used only where it still rounds to the double.
    """
    if exact is None or exact.shape != doubles.shape:
        return doubles
    return np.where(exact.astype(float) == doubles, exact, doubles)


def fractions(table: Exact) -> Exact:
    """Convert each number of a finite table to a ``Fraction``, so that arithmetic is exact."""
    listed = [Fraction(cell) for cell in table.ravel().tolist()]
    return np.array(listed, dtype=object).reshape(table.shape)


def is_single(value: Any) -> bool:
    """Tell whether ``value`` is held in single precision."""
    return bool(np.asarray(value).dtype == np.float32)
