"""The hierarchy and the families of constraints in plain floating point, for searches and reports.

Nothing here bounds its rounding error. The certificate has its own version of this arithmetic.
"""

import numpy as np

from hme_cvx.arrays import Floats, Indices, Mask
from hme_cvx.problem import Problem

EPSILON = float(np.finfo(float).eps)
HUGE = 10  # a width this many times the largest possible residual can never be active


def row_shares(problem: Problem, classes: Indices, rows: Indices) -> Floats:
    """Return each class's share of each row, in shape (len(classes), len(rows))."""
    shares: Floats = (classes[:, None] == rows).astype(float)
    groups = rows - problem.n_classes
    shares[:, groups >= 0] = problem.shares[np.ix_(groups[groups >= 0], classes)].T
    return shares


def class_entries(problem: Problem, index: int, rows: Indices) -> tuple[Indices, Floats]:
    """Return the positions in ``rows`` of which one class has a share, and those shares."""
    shares = row_shares(problem, np.array([index]), rows)[0]
    return np.flatnonzero(shares), shares[shares != 0]


def residuals(problem: Problem, moments: Floats) -> Floats:
    """Compute every row's residual, from class moments measured from the features' origin."""
    own = moments - problem.centred_means
    return np.concatenate([own, problem.shares @ own])


def total_coef(problem: Problem, multipliers: Floats) -> Floats:
    """Compute the coefficients λ = Aᵀw / c from the multipliers w."""
    own, shared = multipliers[: problem.n_classes], multipliers[problem.n_classes :]
    return (own + problem.shares.T @ shared) / problem.importance[:, None]


def hard_widths(problem: Problem) -> Floats:
    """Return the limit on each residual. A Gaussian term has none, unless its width is 0."""
    if problem.constraint == "gaussian":
        return np.where(problem.widths > 0, np.inf, 0.0)
    return problem.widths


def never_binds(problem: Problem) -> Mask:
    """Mark the entries whose widths are so large that their optimal multipliers must be 0."""
    if problem.constraint == "gaussian":
        return np.isinf(problem.widths)
    features = problem.features
    largest = features.ranges + np.abs(problem.centred_means - features.summary.mean).max(axis=0)
    return problem.widths > HUGE * largest  # type: ignore[no-any-return]


def can_bind(problem: Problem) -> Mask:
    """Mark the hard constraints that may be active, which are all that a linear program needs."""
    return np.isfinite(hard_widths(problem)) & ~never_binds(problem)


def is_ellipsoidal(problem: Problem) -> bool:
    """Tell whether each row's entries are limited together, by a Euclidean norm."""
    return problem.constraint in ("ball", "ellipsoid")


def hard_penalty(problem: Problem, multipliers: Floats) -> float:
    """Compute the maximum of −w·r over the residuals that meet the hard constraints."""
    costs = np.where(multipliers == 0, 0.0, hard_widths(problem)) * np.abs(multipliers)
    return float(np.hypot.reduce(costs, axis=1).sum() if is_ellipsoidal(problem) else costs.sum())


def penalty(problem: Problem, multipliers: Floats) -> float:
    """Compute the penalty that Q′ subtracts from the log likelihood."""
    if problem.constraint != "gaussian":
        return hard_penalty(problem, multipliers)
    variances = np.where(multipliers == 0, 0.0, problem.widths)
    return float(np.sum(variances * multipliers**2 / problem.row_importance[:, None]) / 2)


def usage(problem: Problem, residual: Floats, widths: Floats) -> Floats:
    """Compute each entry's ratio abs(r) / width, which is at most 1 where its constraint is met.

    The entries of an ellipsoid all get the norm of their row's ratios.
    """
    with np.errstate(over="ignore"):
        used = np.abs(residual) / widths
        if not is_ellipsoidal(problem):
            return used
        joint: Mask = (problem.widths > 0) & np.isfinite(problem.widths)
        norms = np.hypot.reduce(np.where(joint, used, 0.0), axis=1, keepdims=True)
    return np.where(joint, norms, used)


def excess(problem: Problem, residual: Floats) -> Floats:
    """Compute how far each residual must shrink towards 0 to be feasible.

    The residuals of an ellipsoid all shrink by the same factor.
    """
    if not is_ellipsoidal(problem):
        return np.maximum(np.abs(residual) - hard_widths(problem), 0.0)
    used = usage(problem, residual, hard_widths(problem) + 1e-300)
    return np.abs(residual) * (1 - 1 / np.maximum(used, 1.0))
