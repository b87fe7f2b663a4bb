"""Maxent's output scales."""

from typing import Literal, get_args

import numpy as np

from hme_cvx.arrays import Floats
from hme_cvx.errors import InputError

Output = Literal["cloglog", "logistic", "raw", "log"]
OUTPUTS: tuple[Output, ...] = get_args(Output)
Quantity = Output | Literal["mess"]  # what can be asked of a site


def checked_output(output: str) -> Output:
    if output not in OUTPUTS:
        raise InputError(f"output must be one of {', '.join(OUTPUTS)}, not {output!r}")
    return output


def on_scale(log_raw: Floats, entropy: Floats | float, output: Quantity) -> Floats:
    """Convert the log of a fitted density to an output scale, given the density's entropy."""
    if checked_output(output) == "log":
        return log_raw
    with np.errstate(over="ignore"):  # far outside the training range, infinity is the limit
        if output == "raw":
            return np.exp(log_raw)
        odds: Floats = np.exp(log_raw + entropy)
    if output == "cloglog":
        return np.negative(np.expm1(np.negative(odds, out=odds), out=odds), out=odds)
    return np.divide(odds, 1 + odds, out=np.ones_like(odds), where=odds != np.inf)
