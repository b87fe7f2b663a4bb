"""Limits and infeasibility: the directions along which Q′ never falls."""

from typing import NamedTuple

import numpy as np

from hme_cvx.arrays import Floats, Mask, blocks, frozen
from hme_cvx.certificate.bounds import dual_bounds, least_slope
from hme_cvx.certificate.relations import SINGLE, ULPS
from hme_cvx.errors import InfeasibleError
from hme_cvx.problem import Problem
from hme_cvx.problem.answer import Direction
from hme_cvx.witness import constraints
from hme_cvx.witness.collapse import collapsing_weights
from hme_cvx.witness.hull import Hull

DUST = 1e-12  # of a direction's largest entry, for features of range 1
ON_FACE = 1e-9  # of a score's terms: a point this near the top stays in the support
LEVEL = 1e-12  # of the terms of the scores on the support: a slope this small is rounding
NEGLIGIBLE = 1e-10  # a mass that the constraints may leave off a limit's support
DEPTHS = (34, 24, 17)  # how far the log of the mass off the support is pushed down
MAX_FACES = 50


class Face(NamedTuple):
    """Where the Gibbs densities end up, far along a direction.

    Attributes:
        support: shape (n_classes, n_points).
        deficits: how far below its class's best each point scores, the same shape.
        is_level: whether Q′ seems neither to rise nor to fall there, as it does for a limit.
    """

    direction: Direction
    support: Mask
    deficits: Floats
    is_level: bool


def face(problem: Problem, direction: Direction) -> Face:
    """Follow a direction, whoever found it."""
    features, space = problem.features, problem.sample_space()
    weights = _normalised(problem, direction) * problem.row_importance[:, None]
    strengths = np.abs(weights) * (features.ranges + DUST * np.abs(features.origin))
    weights = np.where(strengths < DUST * strengths.max(), 0.0, weights)
    coef = constraints.total_coef(problem, weights)
    scores = np.where(space, features.scores(coef), -np.inf)
    # Sizes are taken point by point, so that a far point cannot hide a slope among near ones.
    used, sizes = np.flatnonzero(weights.any(axis=0)), np.empty(scores.shape)
    terms = constraints.total_coef(problem, np.abs(weights))[:, used]
    for rows in blocks(problem.n_points, len(used)):
        sizes[:, rows] = terms @ np.abs(features.columns(used, rows))
    best = np.arange(problem.n_classes), scores.argmax(axis=1)
    deficits = scores[best][:, None] - scores
    support = deficits <= ON_FACE * (sizes + sizes[best][:, None])
    for row, records in zip(support, problem.records or (), strict=False):
        row[records] = True
    penalty = constraints.hard_penalty(problem, weights)
    slope = problem.importance @ (np.vecdot(coef, problem.centred_means) - scores[best]) - penalty
    level = LEVEL * problem.importance @ (sizes * support).max(axis=1)
    if problem.records is not None:  # the records are strictly inside every positive width
        is_level = penalty == 0 and slope >= -level
    else:
        # Means a little inside the top keep some mass on the next points down.
        leak = NEGLIGIBLE * np.where(support, np.inf, deficits).min()
        rounding = _rounding(problem, weights)
        is_level = (
            penalty < np.inf and -min(max(level, rounding), leak) <= slope <= level + rounding
        )
    return Face(_direction(problem, weights), frozen(support), deficits, bool(is_level))


def limit_face(problem: Problem, direction: Direction | None) -> Face | None:
    """The face of a direction, if it is level and leaves out some points."""
    found = None if direction is None else face(problem, direction)
    if found is None or not found.is_level or (found.support == problem.sample_space()).all():
        return None
    return found


def far_along(problem: Problem, parts: Floats, exposed: Face) -> Floats:
    """Coefficients far enough along a direction for Q′ to be its limit, but for rounding."""
    coef = constraints.total_coef(problem, parts * problem.row_importance[:, None])
    logs = problem.features.scores(coef) + (0.0 if problem.base is None else problem.base.log())
    logs -= np.where(exposed.support, logs, -np.inf).max(axis=1, keepdims=True)
    off = problem.sample_space() & ~exposed.support
    tried: list[tuple[float, Floats]] = []
    for depth in DEPTHS:
        with np.errstate(over="ignore", invalid="ignore"):
            lengths = (logs[off] + depth + np.log(problem.n_points)) / exposed.deficits[off]
            far = parts + lengths.max(initial=0.0) * np.concatenate(exposed.direction)
        low, high = dual_bounds(problem, far, centred=True)
        tried.append((low, far))
        if high - low < np.exp(-DEPTHS[1]):
            break
    return frozen(max(tried, key=lambda pair: pair[0])[1])


def _normalised(problem: Problem, direction: Direction) -> Floats:
    """The direction's parts, scaled by a power of 2 so that its scores are of a modest size."""
    parts = np.concatenate(direction)
    powers = np.frexp(parts)[1] + np.frexp(problem.features.magnitudes)[1]
    scaled: Floats = np.ldexp(parts, 1 - powers[parts != 0].max() if parts.any() else 0)
    return scaled


def _rounding(problem: Problem, weights: Floats) -> float:
    """The slope that means rounded in their last places can give a direction that is level."""
    means = np.abs(problem.means)
    sizes = np.concatenate([means, problem.shares @ means])
    sizes += np.where(weights == 0, 0.0, constraints.hard_widths(problem))
    units = np.where(problem.features.single | problem.given.single_means, SINGLE, 1)
    return float(ULPS * constraints.EPSILON * (np.abs(weights) * sizes * units).sum())


def find_face(problem: Problem) -> Face | None:
    """The optimum's support and a direction that exposes it, or None if that is the whole space.

    Raises:
        InfeasibleError: if no densities meet the constraints.
    """
    widths = constraints.hard_widths(problem)
    if problem.records is None:
        refuse_out_of_range(problem)
        free = constraints.can_bind(problem)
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

    total, support, best = np.zeros(widths.shape), hull.space, None
    weights = collapsing_weights(problem, free, support)
    if weights is not None:
        best = limit_face(problem, _direction(problem, weights))
        if best is not None or not weights.any():
            return best
    for _ in range(MAX_FACES):
        # Push the points that are left as far below the top as they will go.
        centres = problem.features.moments(support / support.sum(axis=1, keepdims=True))
        rise = hull.entries(constraints.residuals(problem, centres))
        costs = np.concatenate([rise, -rise, -np.ones(len(hull.classes))])
        result = hull.minimise(costs, fall, 0.0, 1.0)
        if result is None or result.fun > -1e-12:
            break
        total = total + hull.weights(result.x)
        found = limit_face(problem, _direction(problem, total))
        if found is None or found.support.sum() >= support.sum():
            break
        best, support = found, found.support
    return best


def refuse_if_rising(problem: Problem, direction: Direction) -> None:
    """Raise ``InfeasibleError`` if Q′ is proved to grow along ``direction``, beyond rounding."""
    parts = np.concatenate(direction)
    slope = least_slope(problem, parts)
    if slope > _rounding(problem, parts * problem.row_importance[:, None]):
        raise infeasible(problem, parts, slope)


def is_rising(problem: Problem, direction: Direction) -> bool:
    """Whether ``direction`` proves that no densities meet the constraints exactly as given."""
    return least_slope(problem, _normalised(problem, direction)) > 0


def infeasible(problem: Problem, parts: Floats, slope: float, advice: str = "") -> InfeasibleError:
    """The error that names the constraints in a direction along which Q′ grows."""
    rows, columns = parts.nonzero()
    names = problem.classes + problem.groups
    pairs = tuple((names[r], problem.feature_names[c]) for r, c in zip(rows, columns, strict=True))
    listed = [
        f"{'class' if row < problem.n_classes else 'group'} {name!r} on {feature!r}"
        for row, (name, feature) in zip(rows[:10], pairs, strict=False)
    ]
    more = f" and {len(pairs) - 10} more" if len(pairs) > 10 else ""
    return InfeasibleError(
        "no densities have these means within these widths. "
        f"The constraints that cannot be met together: {', '.join(listed)}{more}{advice}",
        pairs,
        Direction(*np.split(frozen(parts), [problem.n_classes])),
        slope,
    )


def refuse_out_of_range(problem: Problem) -> None:
    """Raise ``InfeasibleError`` for a mean beyond its feature's range, which needs no program."""
    summary, ranges = problem.features.summary, problem.features.ranges
    has_mass = problem.row_counts[:, None] > 0
    below = constraints.residuals(problem, summary.lowest)
    above = -constraints.residuals(problem, summary.highest)
    beyond = (np.maximum(below, above) > constraints.hard_widths(problem)) & has_mass
    for row, column in np.argwhere(beyond)[:MAX_FACES]:
        weights = np.zeros(beyond.shape)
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
