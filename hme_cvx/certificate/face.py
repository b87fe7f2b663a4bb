"""Limits and infeasibility: the directions along which Q′ never falls."""

from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from hme_cvx.arrays import Floats, Mask, frozen
from hme_cvx.certificate import constraints
from hme_cvx.certificate.collapse import collapsing_weights
from hme_cvx.certificate.hull import Hull
from hme_cvx.errors import InfeasibleError
from hme_cvx.problem import Problem
from hme_cvx.problem.answer import Direction

ON_FACE = 1e-9  # of the scores' range: a point this near the top stays in the support
LEVEL = 64 * constraints.EPSILON  # of the scores' size: a slope this small is rounding
NEGLIGIBLE = 1e-10  # a mass that the constraints may leave off a limit's support
LONGEST = 1e250
MAX_FACES = 50

_directions: WeakKeyDictionary[Problem, Direction | None] = WeakKeyDictionary()


class Face(NamedTuple):
    """Where the Gibbs densities end up, far along a direction.

    Attributes:
        support: shape (n_classes, n_points).
        slope: the rate at which Q′ changes there; 0 if that is within rounding.
        clearance: how far below the top the best point outside the support scores.
    """

    support: Mask
    slope: float
    clearance: float


def face(problem: Problem, direction: Direction) -> Face:
    """Check a direction, whoever found it."""
    weights = np.concatenate(direction) * problem.row_importance[:, None]
    with np.errstate(over="ignore"):
        length = np.abs(weights).sum(axis=0) @ (problem.features.magnitudes + 1e-100)
    if not 1 / LONGEST < length < LONGEST:  # its scores would underflow or overflow
        weights = np.zeros(weights.shape)
    pull = constraints.total_coef(problem, weights) * problem.importance[:, None]
    scores = problem.features.scores(pull)
    if problem.base is not None:
        scores[np.asarray(problem.base) == 0] = -np.inf
    tops = scores.max(axis=1)
    origin, sizes = constraints.blurred_origin(problem), np.abs(weights).sum(axis=0)
    deficits = tops[:, None] - scores
    support = deficits <= ON_FACE * sizes @ problem.features.ranges
    for row, records in zip(support, problem.records or (), strict=False):
        row[records] = True
    slope = float(np.vdot(pull, problem.centred_means) - tops.sum())
    slope -= constraints.hard_penalty(problem, weights)
    clearance = float(np.where(support, np.inf, deficits / problem.importance[:, None]).min())
    found = Face(support, slope, clearance)
    level = abs(slope) <= LEVEL * sizes @ (problem.features.magnitudes + origin)
    return found._replace(slope=0.0) if level and not _leaks(problem, found) else found


def _leaks(problem: Problem, found: Face) -> bool:
    """Whether given means lie far enough below the top to keep mass on the next points down."""
    return problem.records is None and -found.slope > NEGLIGIBLE * found.clearance


def find_direction(problem: Problem) -> Direction | None:
    """The direction that exposes the optimum's support, or None if that is the whole space.

    Raises:
        InfeasibleError: if no densities meet the constraints.
    """
    if problem not in _directions:
        _directions[problem] = _search(problem)
    return _directions[problem]


def _search(problem: Problem) -> Direction | None:
    widths = constraints.hard_widths(problem)
    if problem.records is None:
        refuse_out_of_range(problem)
        free = np.isfinite(widths)
    else:  # the records' own distribution is strictly inside every positive width
        free = (widths == 0) & (problem.features.ranges > 0)
    if not free.any():
        return None
    hull = Hull(problem, free)
    if not hull.classes:
        return None
    fall = np.concatenate([np.tile(hull.entries(widths), 2), np.ones(len(hull.classes))])
    if problem.records is None:
        _refuse_infeasible(hull, fall)

    total = np.zeros(widths.shape)
    support = np.array([hull.space(index) for index in range(problem.n_classes)])
    weights = collapsing_weights(problem, free, support)
    if weights is not None:
        if not weights.any():
            return None
        found = face(problem, _direction(problem, weights))
        if found.slope == 0 and found.support.sum() < support.sum():
            return _direction(problem, weights)
    for _ in range(MAX_FACES):
        # Push the points that are left as far below the top as they will go.
        centres = problem.features.moments(support / support.sum(axis=1, keepdims=True))
        rise = hull.entries(constraints.residuals(problem, centres))
        costs = np.concatenate([rise, -rise, -np.ones(len(hull.classes))])
        result = hull.minimise(costs, fall, 0.0, 1.0)
        if result is None or result.fun > -1e-12:
            break
        weights = total + hull.weights(result.x)
        found = face(problem, _direction(problem, weights))
        if found.slope < -1e-12 or _leaks(problem, found) or found.support.sum() >= support.sum():
            break
        total, support = weights, found.support
    return _direction(problem, total) if total.any() else None


def refuse_if_rising(problem: Problem, direction: Direction) -> None:
    """Raise ``InfeasibleError`` if Q′ really grows without bound along ``direction``."""
    slope = face(problem, direction).slope
    if slope > 0:
        rows, columns = np.concatenate(direction).nonzero()
        names = problem.classes + problem.groups
        pairs = tuple(
            (names[r], problem.feature_names[c]) for r, c in zip(rows, columns, strict=True)
        )
        listed = [
            f"{'class' if row < problem.n_classes else 'group'} {name!r} on {feature!r}"
            for row, (name, feature) in zip(rows[:10], pairs, strict=False)
        ]
        more = f" and {len(pairs) - 10} more" if len(pairs) > 10 else ""
        raise InfeasibleError(
            "no densities have these means within these widths. "
            f"The constraints that cannot be met together: {', '.join(listed)}{more}",
            pairs,
            direction,
            slope,
        )


def refuse_out_of_range(problem: Problem) -> None:
    """Raise ``InfeasibleError`` for a mean beyond its feature's range, which needs no program."""
    summary, ranges = problem.features.summary, problem.features.ranges
    has_mass = problem.row_counts[:, None] > 0
    below = constraints.residuals(problem, summary.lowest)
    above = -constraints.residuals(problem, summary.highest)
    room = constraints.hard_widths(problem) + constraints.allowance(problem)
    beyond = np.argwhere((np.maximum(below, above) > room) & has_mass)
    if len(beyond):
        row, column = beyond[0]
        weights = np.zeros(room.shape)
        weights[row, column] = np.sign(above - below)[row, column] / (ranges[column] or 1.0)
        refuse_if_rising(problem, _direction(problem, weights))


def _refuse_infeasible(hull: Hull, fall: Floats) -> None:
    # A budget on Σ|t| makes the evidence sparse, so that it names few constraints.
    budget = np.concatenate([np.ones(2 * len(hull.rows)), np.zeros(len(hull.classes))])
    result = hull.minimise(fall, budget, 1.0, 1.0)
    if result is not None and result.fun < 0:
        solution = np.where(result.x > 1e-12, result.x, 0.0)
        refuse_if_rising(hull.problem, _direction(hull.problem, hull.weights(solution)))


def _direction(problem: Problem, weights: Floats) -> Direction:
    parts = weights / problem.row_importance[:, None]
    frozen(parts)
    return Direction(parts[: problem.n_classes], parts[problem.n_classes :])
