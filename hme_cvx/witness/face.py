"""The face of a direction: the points that keep their mass as λ runs off along it."""

from typing import NamedTuple

import numpy as np

from hme_cvx.arrays import Floats, Mask, blocks, frozen
from hme_cvx.certificate.bounds import dual_bounds
from hme_cvx.certificate.relations import SINGLE, ULPS
from hme_cvx.problem import Problem
from hme_cvx.problem.answer import Direction
from hme_cvx.witness import constraints

DUST = 1e-12  # of a direction's largest entry, for features of range 1
ON_FACE = 1e-9  # of a score's terms: a point this near the top stays in the support
LEVEL = 1e-12  # of the terms of the scores on the support: a slope this small is rounding
NEGLIGIBLE = 1e-10  # a mass that the constraints may leave off a limit's support
DEPTHS = (34, 24, 17)  # how far the log of the mass off the support is pushed down


class Face(NamedTuple):
    """Where the Gibbs densities end up, far along a direction.

    Attributes
    ----------
    support
        Shape (n_classes, n_points).
    deficits
        How far below its class's best each point scores, the same shape.
    is_level
        Whether Q′ seems neither to rise nor to fall there, as it does for a limit.
    """

    direction: Direction
    support: Mask
    deficits: Floats
    is_level: bool


def face(problem: Problem, direction: Direction) -> Face:
    """Follow a direction, whoever found it."""
    features, space = problem.features, problem.sample_space()
    multipliers = normalised(problem, direction) * problem.row_importance[:, None]
    strengths = np.abs(multipliers) * (features.ranges + DUST * np.abs(features.origin))
    multipliers = np.where(strengths < DUST * strengths.max(), 0.0, multipliers)
    coef = constraints.total_coef(problem, multipliers)
    scores = np.where(space, features.scores(coef), -np.inf)
    # Sizes are taken point by point, so that a far point cannot hide a slope among near ones.
    used, sizes = np.flatnonzero(multipliers.any(axis=0)), np.empty(scores.shape)
    terms = constraints.total_coef(problem, np.abs(multipliers))[:, used]
    for rows in blocks(problem.n_points, len(used)):
        sizes[:, rows] = terms @ np.abs(features.columns(used, rows))
    best = np.arange(problem.n_classes), scores.argmax(axis=1)
    deficits = scores[best][:, None] - scores
    support = deficits <= ON_FACE * (sizes + sizes[best][:, None])
    for row, records in zip(support, problem.records or (), strict=False):
        row[records] = True
    penalty = constraints.hard_penalty(problem, multipliers)
    slope = problem.importance @ (np.vecdot(coef, problem.centred_means) - scores[best]) - penalty
    level = LEVEL * problem.importance @ (sizes * support).max(axis=1)
    if problem.records is not None:  # the records are strictly inside every positive width
        is_level = penalty == 0 and slope >= -level
    else:
        # Means a little inside the top keep some mass on the next points down.
        leak = NEGLIGIBLE * np.where(support, np.inf, deficits).min()
        rounding = rounding_slope(problem, multipliers)
        is_level = (
            penalty < np.inf and -min(max(level, rounding), leak) <= slope <= level + rounding
        )
    return Face(as_direction(problem, multipliers), frozen(support), deficits, bool(is_level))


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


def normalised(problem: Problem, direction: Direction) -> Floats:
    """The direction's parts, scaled by a power of 2 so that its scores are of a modest size."""
    parts = np.concatenate(direction)
    powers = np.frexp(parts)[1] + np.frexp(problem.features.magnitudes)[1]
    scaled: Floats = np.ldexp(parts, 1 - powers[parts != 0].max() if parts.any() else 0)
    return scaled


def rounding_slope(problem: Problem, multipliers: Floats) -> float:
    """The slope that means rounded in their last places can give a direction that is level."""
    means = np.abs(problem.means)
    sizes = np.concatenate([means, problem.shares @ means])
    sizes += np.where(multipliers == 0, 0.0, constraints.hard_widths(problem))
    units = np.where(problem.features.single | problem.given.single_means, SINGLE, 1)
    return float(ULPS * constraints.EPSILON * (np.abs(multipliers) * sizes * units).sum())


def as_direction(problem: Problem, multipliers: Floats) -> Direction:
    parts = multipliers / problem.row_importance[:, None]
    frozen(parts)
    return Direction(parts[: problem.n_classes], parts[problem.n_classes :])
