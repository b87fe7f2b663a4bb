"""Each family of constraints in plain floating point, for searches and reports."""

import numpy as np

from hme_cvx.arrays import Floats, Mask
from hme_cvx.problem import Problem

EPSILON = float(np.finfo(float).eps)
HUGE = 10  # times the largest residual that any densities have


def residuals(problem: Problem, moments: Floats) -> Floats:
    """r = A (p f − a), from moments that are measured from the features' origin."""
    own = moments - problem.centred_means
    return np.concatenate([own, problem.shares @ own])


def total_coef(problem: Problem, multipliers: Floats) -> Floats:
    """λ = Aᵀw / c."""
    own, shared = multipliers[: problem.n_classes], multipliers[problem.n_classes :]
    return (own + problem.shares.T @ shared) / problem.importance[:, None]


def hard_widths(problem: Problem) -> Floats:
    """The most that each residual may be. A Gaussian term limits nothing, unless α = 0."""
    if problem.constraint == "gaussian":
        return np.where(problem.widths > 0, np.inf, 0.0)
    return problem.widths


def never_binds(problem: Problem) -> Mask:
    """The widths that are infinite, or so large that any multiplier on them is a mistake."""
    if problem.constraint == "gaussian":
        return np.isinf(problem.widths)
    features = problem.features
    reach = features.ranges + np.abs(problem.centred_means - features.summary.mean).max(axis=0)
    return problem.widths > HUGE * reach  # type: ignore[no-any-return]


def can_bind(problem: Problem) -> Mask:
    """The hard constraints that a linear program needs. A vast width would defeat it."""
    return np.isfinite(hard_widths(problem)) & ~never_binds(problem)


def is_ellipsoidal(problem: Problem) -> bool:
    return problem.constraint in ("ball", "ellipsoid")


def hard_penalty(problem: Problem, multipliers: Floats) -> float:
    """The most that −w·r can be over the feasible residuals."""
    costs = np.where(multipliers == 0, 0.0, hard_widths(problem)) * np.abs(multipliers)
    return float(np.hypot.reduce(costs, axis=1).sum() if is_ellipsoidal(problem) else costs.sum())


def penalty(problem: Problem, multipliers: Floats) -> float:
    """What Q′ subtracts from the log likelihood."""
    if problem.constraint != "gaussian":
        return hard_penalty(problem, multipliers)
    variances = np.where(multipliers == 0, 0.0, problem.widths)
    return float(np.sum(variances * multipliers**2 / problem.row_importance[:, None]) / 2)


def usage(problem: Problem, residual: Floats, widths: Floats) -> Floats:
    """How much of its room each entry's constraint has used; at most 1 where it is met."""
    with np.errstate(over="ignore"):
        used = np.abs(residual) / widths
        if not is_ellipsoidal(problem):
            return used
        joint: Mask = (problem.widths > 0) & np.isfinite(problem.widths)
        norms = np.hypot.reduce(np.where(joint, used, 0.0), axis=1, keepdims=True)
    return np.where(joint, norms, used)


def excess(problem: Problem, residual: Floats) -> Floats:
    """How far each residual is from the nearest one, on its ray, that is feasible."""
    if not is_ellipsoidal(problem):
        return np.maximum(np.abs(residual) - hard_widths(problem), 0.0)
    used = usage(problem, residual, hard_widths(problem) + 1e-300)
    return np.abs(residual) * (1 - 1 / np.maximum(used, 1.0))
