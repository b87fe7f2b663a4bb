"""Rules that choose the widths β of the constraints from the records.

A width is how far a fitted feature mean may be from the records' mean. Each of ``safe``,
``section6`` and ``theorem3`` returns a rule, to pass as ``widths=`` when a problem is built.

To write your own rule, define a function that takes a ``Statistics`` and returns an array of shape
(n_rows, n_features). A *row* is a class or a group, and the classes come first. The widths are in
the features' units, and must not be negative. A width of 0 makes an equality, and infinity drops
the constraint. This rule allows a tenth of each feature's range, divided by √m for m records:

>>> import numpy as np
>>> from hme_cvx import Problem
>>> def tenth_of_range(rows):
...     return 0.1 * rows.ranges / np.sqrt(rows.counts)
>>> problem = Problem.from_samples([[0], [5], [10]], {"owl": [0, 1, 1, 2]}, widths=tenth_of_range)
>>> problem.widths.tolist()
[[0.5]]

A new function here that returns a rule also belongs in ``_RULE_MAKERS`` of ``problem.problem``,
which tells a user who forgot to call it. ``hme_cvx.modeling.settings`` says how to offer a rule by
name to the estimators and the commands.
"""

from __future__ import annotations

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
    """The statistics of the records, from which a rule computes the widths.

    The rows are the classes and then the groups. A group pools its members' records.

    Attributes
    ----------
    counts : ndarray of shape (n_rows, 1)
        Each row's number of records, m. A row without records has 1 here, and its widths are made
        infinite whatever the rule returns.
    means : ndarray of shape (n_rows, n_features)
        The feature means of each row's records.
    known_variances : ndarray of shape (n_rows, n_features) or None
        Their variances, with divisor m, or None if means were given without variances.
    background_variance : ndarray of shape (n_features,)
        Each feature's variance over all points, which ignores the base measure.
    ranges : ndarray of shape (n_features,)
        Each feature's largest value less its smallest, over all points.
    """

    counts: Floats
    means: Floats
    known_variances: Floats | None
    background_variance: Floats
    ranges: Floats

    @property
    def variances(self) -> Floats:
        """The same as ``known_variances``, but it raises ``InputError`` if they are unknown."""
        if self.known_variances is None:
            raise InputError(
                "widths: this rule needs the records' variances. Pass variances= and counts=, "
                "or class_widths= and group_widths= (0 for equalities), or widths.theorem3()"
            )
        return self.known_variances


Rule = Callable[[Statistics], Floats]


def safe(beta: float = 0.3) -> Rule:
    """Make the default rule, β0 √((var + var0 / m) / m).

    Here var is a feature's variance over the m records, and var0 is its variance over all points.
    The whole space counts as one more record. So even a class with one record gets a positive
    width, for any feature that is not constant.

    Parameters
    ----------
    beta : float, default 0.3
        The factor β0, zero or more. A larger one keeps the densities closer to the base measure.

    Returns
    -------
    Rule
        A function to pass as ``widths=``. It needs the records' variances.

    Raises
    ------
    InputError
        If ``beta`` is negative or not a finite number.

    Examples
    --------
    >>> from hme_cvx import Problem, widths
    >>> problem = Problem.from_samples([[0], [1]], {"owl": [1]}, widths=widths.safe(0.5))
    >>> problem.widths.round(3).tolist()
    [[0.25]]
    """
    return partial(_safe, _nonnegative("beta", beta))


def section6(beta: float = 0.5, *, min_sd: float = 0.0) -> Rule:
    """Make the rule of the paper's experiments, β0 √(var / m).

    Here var is a feature's variance over the m records. If they all have the same value, the width
    is 0, and the fit can then put all its probability on a few points.

    Parameters
    ----------
    beta : float, default 0.5
        The factor β0, zero or more.
    min_sd : float, default 0
        The least standard deviation √var to use, in the features' units.

    Returns
    -------
    Rule
        A function to pass as ``widths=``. It needs the records' variances.

    Raises
    ------
    InputError
        If an argument is negative or not a finite number.
    """
    return partial(_section6, _nonnegative("beta", beta), _nonnegative("min_sd", min_sd))


def theorem3(delta: float = 0.05) -> Rule:
    """Make the rule for which the guarantee of Theorem 3 holds with probability 1 − δ.

    The width is β0 / √m times the feature's range, where β0 comes from ``theorem3_beta``.

    Parameters
    ----------
    delta : float, default 0.05
        A bound δ on the probability that the true means break any constraint.

    Returns
    -------
    Rule
        A function to pass as ``widths=``. It does not need the records' variances.

    Raises
    ------
    InputError
        Unless 0 < ``delta`` ≤ 1.
    """
    theorem3_beta(1, 1, delta)  # refuses a wrong delta now, before the rule is used
    return partial(_theorem3, delta)


def theorem3_beta(n_rows: int, n_features: int, delta: float = 0.05) -> float:
    """Compute the factor β0 of Theorem 3. The formula in the paper is the case δ = 1.

    Parameters
    ----------
    n_rows : int
        The number of classes plus the number of groups.
    n_features : int
        The number of features.
    delta : float, default 0.05
        A bound δ on the probability that the true means break any constraint.

    Returns
    -------
    float
        β0 = √(ln(2 × n_rows × n_features / δ) / 2).

    Raises
    ------
    InputError
        Unless 0 < ``delta`` ≤ 1.
    """
    if not isinstance(delta, int | float | np.number) or not 0 < delta <= 1:
        raise InputError(f"delta must be above 0 and at most 1, not {delta!r}")
    return sqrt(log(2 * n_rows * n_features / delta) / 2)


def _nonnegative(argument: str, value: float) -> float:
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
