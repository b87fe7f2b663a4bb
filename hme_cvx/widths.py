"""Rules that choose the constraint widths β from the records.

A rule is any function from ``Statistics`` to widths of shape (n_classes + n_groups, n_features).
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from math import log, sqrt

import numpy as np

from hme_cvx.arrays import Floats
from hme_cvx.errors import InputError

__all__ = ["Rule", "Statistics", "safe", "section6", "theorem3", "theorem3_beta"]


@dataclass(frozen=True, eq=False)
class Statistics:
    """What a rule may use. Rows are the classes, then the groups with their records pooled.

    Attributes
    ----------
    counts
        Records in each row, shape (n_rows, 1).
    means
        Shape (n_rows, n_features).
    known_variances
        Divisor m, shape (n_rows, n_features); None if only means were given.
    background_variance
        Unweighted, over all points, shape (n_features,).
    ranges
        Each feature's largest less its smallest value, shape (n_features,).
    """

    counts: Floats
    means: Floats
    known_variances: Floats | None
    background_variance: Floats
    ranges: Floats

    @property
    def variances(self) -> Floats:
        """The records' variances, for a rule that cannot do without them."""
        if self.known_variances is None:
            raise InputError(
                "widths: this rule needs the records' variances. Pass variances= and counts=, "
                "or class_widths= and group_widths= (0 for equalities), or widths.theorem3()"
            )
        return self.known_variances


Rule = Callable[[Statistics], Floats]


def safe(beta: float = 0.3) -> Rule:
    """The default: β0 √(var′ / m), where var′ = var + var_background / m.

    The background's variance counts as one more record, so a class with one record, or with one
    value of a feature, still gets a positive width.
    """
    return partial(_safe, _checked_beta(beta))


def section6(beta: float = 0.5, *, min_sd: float = 0.0) -> Rule:
    """The paper's experimental rule, β0 √(var / m).

    It gives width 0 where a class has one value of a feature, and the fit then collapses onto
    a few points. ``min_sd`` is a floor under the standard deviation, in the features' units.
    """
    return partial(_section6, _checked_beta(beta), _checked_beta(min_sd, "min_sd"))


def theorem3(delta: float = 0.05) -> Rule:
    """β0 / √m times the feature's range, so that Theorem 3 holds with probability 1 − δ."""
    theorem3_beta(1, 1, delta)
    return partial(_theorem3, delta)


def theorem3_beta(n_rows: int, n_features: int, delta: float = 0.05) -> float:
    """β0 = √(ln(2 n_rows n_features / δ) / 2). The paper prints the case δ = 1."""
    if not isinstance(delta, int | float | np.number) or not 0 < delta <= 1:
        raise InputError(f"delta must be above 0 and at most 1, not {delta!r}")
    return sqrt(log(2 * n_rows * n_features / delta) / 2)


def _checked_beta(value: float, argument: str = "beta") -> float:
    if not isinstance(value, int | float | np.number) or not 0 <= value < np.inf:
        raise InputError(f"{argument} must be a finite number, zero or more, not {value!r}")
    return float(value)


def _safe(beta: float, rows: Statistics) -> Floats:
    return beta * np.sqrt((rows.variances + rows.background_variance / rows.counts) / rows.counts)


def _section6(beta: float, min_sd: float, rows: Statistics) -> Floats:
    return beta * np.sqrt(np.maximum(rows.variances, min_sd**2) / rows.counts)


def _theorem3(delta: float, rows: Statistics) -> Floats:
    n_rows, n_features = rows.means.shape
    widths: Floats = theorem3_beta(n_rows, n_features, delta) * rows.ranges / np.sqrt(rows.counts)
    return widths
