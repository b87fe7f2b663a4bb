"""Numbers that stand for a missing value, as GIS programs write them."""

from typing import Any

import numpy as np

from hme_cvx.arrays import Floats

NODATA = -9999.0
HUGE = 1e30  # nothing measured is this large; the ends of floating-point ranges are

# A code is a run of nines, or an end of the range of an integer type. 255 is too often real.
_NINES = {sign * (10.0**digits - 1) for digits in range(3, 10) for sign in (-1, 1)}
_ENDS = {
    end
    for bits in (16, 32)
    for end in (-(2.0 ** (bits - 1)), 1 - 2.0 ** (bits - 1), 2.0 ** (bits - 1) - 1, 2.0**bits - 1)
}
_CODES = _NINES | _ENDS | {-99.0}
_CERTAIN = _ENDS | {code for code in _NINES if code <= NODATA}


def is_nodata(values: Any, nodata: float | None) -> Any:
    """Whether a number, or each in an array, is huge or is ``nodata`` in either precision."""
    found = ((sizes := abs(values)) >= HUGE) & (sizes < np.inf)
    if nodata is None:
        return found
    with np.errstate(over="ignore"):
        return found | (values == nodata) | (values == float(np.float32(nodata)))


def undeclared_codes(values: Floats) -> dict[float, bool]:
    """Find the codes that stand apart from all other values, and say whether each is certain.

    A code stands apart if it is the only negative value, or if the gap between it and the other
    values is wider than their range. A small code, such as −999, may still be real.
    """
    codes: list[float] = []
    while True:
        low, high = (float(end.reduce(values, initial=np.nan)) for end in (np.fmin, np.fmax))
        if not (found := {low, high} & _CODES):
            break
        codes += found
        values = values[~np.isin(values, codes)]
    return {
        code: code in _CERTAIN
        for code in codes
        if (low < high or (low == high and code in _CERTAIN))
        and (code < 0 <= low or max(low - code, code - high) > high - low)
    }


def certain_codes(values: Floats) -> list[float]:
    """List the undeclared codes that cannot be real values."""
    return [code for code, is_certain in undeclared_codes(values).items() if is_certain]
