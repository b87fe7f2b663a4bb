"""The face that a direction exposes, which is the set of points that keep their mass far along it.

For a limit, this gives the support of the optimum, and finite coefficients for the lower bound.
"""

from typing import NamedTuple

import numpy as np

from hme_cvx.arrays import Floats, Mask, blocks, frozen
from hme_cvx.certificate.bounds import dual_bounds
from hme_cvx.certificate.relations import SINGLE, ULPS
from hme_cvx.problem import Problem
from hme_cvx.problem.answer import Direction
from hme_cvx.witness import constraints

ZERO_ENTRY = 1e-12  # an entry of a direction counts as 0 below this fraction of the largest
ON_FACE = 1e-9  # a score counts as the highest if it is within this fraction of the scores' terms
LEVEL = 1e-12  # a slope counts as 0 below this fraction of the scores' terms on the support
NEGLIGIBLE = 1e-10  # the constraints may leave this much mass outside a limit's support
DEPTHS = (34, 24, 17)  # the mass outside the support is reduced to exp(−depth), trying each in turn


class Face(NamedTuple):
    """The points on which the Gibbs densities concentrate, far along a direction.

    Attributes
    ----------
    direction : Direction
        The direction, rescaled and with its negligible entries set to 0.
    support : ndarray of bool, shape (n_classes, n_points)
        The points of highest score, together with any records.
    deficits : ndarray of shape (n_classes, n_points)
        How far each point's score is below the highest in its class.
    is_level : bool
        Whether the asymptotic slope of Q′ is 0 to within a tolerance, as it is for a limit.
    """

    direction: Direction
    support: Mask
    deficits: Floats
    is_level: bool


def face(problem: Problem, direction: Direction) -> Face:
    """Find the face that any direction exposes, and test whether the direction is level."""
    features, space = problem.features, problem.sample_space()
    multipliers = normalised(problem, direction) * problem.row_importance[:, None]
    effects = np.abs(multipliers) * (features.ranges + ZERO_ENTRY * np.abs(features.origin))
    multipliers = np.where(effects < ZERO_ENTRY * effects.max(), 0.0, multipliers)
    coef = constraints.total_coef(problem, multipliers)
    scores = np.where(space, features.scores(coef), -np.inf)
    # Tolerances are set point by point, so that an outlier cannot hide the others' differences.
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
    tol = LEVEL * problem.importance @ (sizes * support).max(axis=1)
    if problem.records is not None:  # the records are strictly inside every positive width
        is_level = penalty == 0 and slope >= -tol
    else:
        # Means just short of the face give a negative slope, and leave some mass off the face.
        leak_slope = NEGLIGIBLE * np.where(support, np.inf, deficits).min()
        rounding = rounding_slope(problem, multipliers)
        lowest = -min(max(tol, rounding), leak_slope)
        is_level = penalty < np.inf and lowest <= slope <= tol + rounding
    return Face(as_direction(problem, multipliers), frozen(support), deficits, bool(is_level))


def limit_face(problem: Problem, direction: Direction | None) -> Face | None:
    """Return the direction's face if the direction is level and the face omits some points."""
    found = None if direction is None else face(problem, direction)
    if found is None or not found.is_level or (found.support == problem.sample_space()).all():
        return None
    return found


def far_along(problem: Problem, parts: Floats, exposed: Face) -> Floats:
    """Move ``parts`` along the face's direction until Q′ has nearly reached its limit.

    Going further leaves less mass outside the face but adds rounding error, so a few distances are
    tried and the best lower bound is kept.
    """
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
    """Return the direction's parts, scaled by a power of 2 so that its largest term is about 1."""
    parts = np.concatenate(direction)
    powers = np.frexp(parts)[1] + np.frexp(problem.features.magnitudes)[1]
    scaled: Floats = np.ldexp(parts, 1 - powers[parts != 0].max() if parts.any() else 0)
    return scaled


def rounding_slope(problem: Problem, multipliers: Floats) -> float:
    """Estimate how much the rounding of given means and widths can change a direction's slope."""
    means = np.abs(problem.means)
    sizes = np.concatenate([means, problem.shares @ means])
    sizes += np.where(multipliers == 0, 0.0, constraints.hard_widths(problem))
    units = np.where(problem.features.single | problem.given.single_means, SINGLE, 1)
    return float(ULPS * constraints.EPSILON * (np.abs(multipliers) * sizes * units).sum())


def as_direction(problem: Problem, multipliers: Floats) -> Direction:
    """Convert multipliers w to a ``Direction``, whose parts are w / c."""
    parts = frozen(multipliers / problem.row_importance[:, None])
    return Direction(parts[: problem.n_classes], parts[problem.n_classes :])
