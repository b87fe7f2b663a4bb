"""The rules for a *move*, which is a change in one class's λ: how far to go, and what it teaches.

Each function takes several classes at once, one in each row.
"""

import numpy as np

from hme_cvx.arrays import Floats
from hme_cvx.solvers.newton import tuning


def first_length(curvature: Floats) -> Floats:
    """Choose the fraction of each move to try first, so that it is at most ``LONGEST_MOVE``."""
    return tuning.LONGEST_MOVE / np.sqrt(np.maximum(curvature, tuning.LONGEST_MOVE**2))


def overshoot(divergence: Floats, length: Floats, curvature: Floats) -> Floats:
    """Compute a ratio that is above 1 where a move fails Armijo's test of sufficient decrease.

    ``divergence`` is the rise in ln Z less its linear part, which is the relative entropy from the
    old density to the new. ``length`` is the fraction of the move that was made.
    """
    return divergence / (tuning.ARMIJO * length * curvature + 1e-12)


def shortening(excess: Floats) -> Floats:
    """Choose the factor, from 1/5 to 1/√2, by which to shorten a move, given its ``overshoot``."""
    return 1 / np.sqrt(np.minimum(np.maximum(excess, 2), 25))


def move_divergence(rise: Floats, before: Floats, after: Floats, steps: Floats) -> Floats:
    """Compute each move's relative entropy, from the ``rise`` in ln Z and the means at its ends.

    For a short move the rise is mostly rounding, so the trapezium rule is used instead.
    """
    trapezium = np.vecdot(after - before, steps) / 2
    exact = rise - np.vecdot(before, steps)
    return np.asarray(np.where(trapezium < tuning.SMALL_DIVERGENCE, trapezium, exact))


def secant(
    steps: Floats, expected: Floats, moved: Floats, rounding: Floats | float
) -> tuple[Floats, Floats, Floats]:
    """Compare the change in the means that the covariances ``expected`` with the one that occurred.

    Returns the BFGS correction to each covariance, the observed curvature of each move, and the
    relative error of each prediction. That error is NaN if ``rounding`` could explain the move.
    """
    observed, modelled = np.vecdot(steps, moved), np.vecdot(steps, expected)
    is_noise = np.minimum(observed, modelled) <= rounding + 1e-24
    errors = moved - expected
    relative_errors = np.sqrt(np.vecdot(errors, errors) / (np.vecdot(expected, expected) + 1e-300))
    relative_errors[is_noise] = np.nan
    pair, scales = np.array([moved, expected]).swapaxes(0, 1), np.array([observed, -modelled]).T
    scales[is_noise | (modelled < tuning.FLAT * np.vecdot(steps, steps))] = np.inf  # no correction
    return pair.mT @ (pair / scales[:, :, None]), observed, relative_errors


def margins(sizes: Floats | float, tol: float) -> Floats:
    """Choose how far inside its widths to aim, given the sum of a problem's absolute multipliers.

    Narrowing the widths by a margin raises the optimum by about the margin times that sum, so the
    margin is chosen to make that a fraction of the tolerance.
    """
    if np.count_nonzero(sizes > 1e30):
        raise FloatingPointError("the coefficients grow without bound")
    return np.asarray(tuning.MARGIN_SHARE * min(tol, tuning.LOOSEST_TOL) / np.maximum(sizes, 1.0))
