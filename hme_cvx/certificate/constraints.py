"""Each family of constraints from both sides: what it allows in P′ and costs in Q′."""

from weakref import WeakKeyDictionary

import numpy as np

from hme_cvx.arrays import Floats, Indices, Mask, frozen
from hme_cvx.problem import Problem
from hme_cvx.problem.problem import FAR

EPSILON = float(np.finfo(float).eps)
ROUNDING = 1e-12  # of a feature's size: a residual this small counts as zero
OUTLYING = 1e3  # times a feature's usual size: values beyond this do not add to its size
SAMPLED_POINTS = 256

_allowances: WeakKeyDictionary[Problem, Floats] = WeakKeyDictionary()


def residuals(problem: Problem, moments: Floats) -> Floats:
    """r = A (p f − a), from moments that are measured from the features' origin."""
    own = moments - problem.centred_means
    return np.concatenate([own, problem.shares @ own])


def total_coef(problem: Problem, weights: Floats) -> Floats:
    """λ = Aᵀw / c."""
    own, shared = weights[: problem.n_classes], weights[problem.n_classes :]
    return (own + problem.shares.T @ shared) / problem.importance[:, None]


def blurred_origin(problem: Problem) -> Floats:
    """The size of each origin, as far as its rounding is in the means."""
    origin = np.abs(problem.features.origin)
    return origin if problem.records is None else np.minimum(origin, FAR * problem.features.ranges)


def allowance(problem: Problem) -> Floats:
    """The residual that rounding alone can cause, for each feature. Always positive."""
    room = ROUNDING * problem.features.magnitudes + 1e-300
    if problem.records is not None and problem.widths.min() > room.max():
        return room  # with records, only a width under the allowance ever leans on it
    if problem not in _allowances:
        origin = blurred_origin(problem)
        chosen = np.flatnonzero((problem.widths <= room).any(axis=0) | (problem.records is None))
        usual = ROUNDING * OUTLYING * _usual_sizes(problem, chosen)
        room[chosen] = np.minimum(room[chosen], np.where(usual, usual, np.inf))
        room = np.where(problem.features.ranges > 0, room, ROUNDING * origin)
        _allowances[problem] = frozen(room + 4 * EPSILON * origin + 1e-300)
    return _allowances[problem]


def _usual_sizes(problem: Problem, chosen: Indices) -> Floats:
    """The median of each feature's distinct sizes above 0, or its largest mean if that is more.

    One wild value, such as a no-data code, must not turn a real residual into rounding.
    """
    points = np.arange(problem.n_points)
    if problem.base is not None:
        points = points[problem.base.weights.any(axis=0)]
    points = points[:: len(points) // SAMPLED_POINTS + 1]
    sizes = np.sort(np.abs(problem.features.columns(chosen, points)), axis=1)
    ranks = (np.diff(sizes, axis=1, prepend=0) > 0).cumsum(axis=1)
    middle = (2 * ranks >= ranks[:, -1:]).argmax(axis=1)
    means = np.abs(problem.centred_means[:, chosen]).max(axis=0)
    return np.maximum(sizes[np.arange(len(chosen)), middle], means)  # type: ignore[no-any-return]


def hard_widths(problem: Problem) -> Floats:
    """The most that each residual may be. A Gaussian term limits nothing, unless α = 0."""
    if problem.constraint == "gaussian":
        return np.where(problem.widths > 0, np.inf, 0.0)
    return problem.widths


def is_round(problem: Problem) -> bool:
    return problem.constraint in ("ball", "ellipsoid")


def hard_penalty(problem: Problem, weights: Floats) -> float:
    """The most that −w·r can be over the feasible residuals."""
    costs = np.where(weights == 0, 0.0, hard_widths(problem)) * np.abs(weights)
    return float(np.hypot.reduce(costs, axis=1).sum() if is_round(problem) else costs.sum())


def penalty(problem: Problem, weights: Floats) -> float:
    """What Q′ subtracts from the log likelihood."""
    if problem.constraint != "gaussian":
        return hard_penalty(problem, weights)
    variances = np.where(weights == 0, 0.0, problem.widths)
    return float(np.sum(variances * weights**2 / problem.row_importance[:, None]) / 2)


def soft_cost(problem: Problem, residual: Floats) -> float:
    """What P′ adds to the relative entropy."""
    if problem.constraint != "gaussian":
        return 0.0
    variances = np.where(problem.widths > 0, problem.widths, np.inf)
    return float(problem.row_importance @ np.sum(residual**2 / variances, axis=1) / 2)


def usage(problem: Problem, residual: Floats, widths: Floats) -> Floats:
    """How much of its room each entry's constraint has used; at most 1 where it is met."""
    with np.errstate(over="ignore"):
        used = np.abs(residual) / widths
        if not is_round(problem):
            return used
        joint: Mask = (problem.widths > 0) & np.isfinite(problem.widths)
        norms = np.hypot.reduce(np.where(joint, used, 0.0), axis=1, keepdims=True)
    return np.where(joint, norms, used)


def excess(problem: Problem, residual: Floats) -> Floats:
    """How far each residual is from the nearest one, on its ray, that is feasible."""
    if not is_round(problem):
        return np.maximum(np.abs(residual) - hard_widths(problem), 0.0)
    used = usage(problem, residual, hard_widths(problem) + 1e-300)
    return np.abs(residual) * (1 - 1 / np.maximum(used, 1.0))
