"""Facial reduction: find the points on which the constraints force a probability of 0.

Linear programs find a direction along which Q′ is level and some points lose all their mass. With
hundreds of equalities those programs are dense and slow, so projections are tried first.
"""

import numpy as np

from hme_cvx.arrays import Floats, Mask
from hme_cvx.problem import Problem
from hme_cvx.witness import constraints
from hme_cvx.witness.face import Face, as_direction, limit_face
from hme_cvx.witness.hull import Hull
from hme_cvx.witness.infeasibility import refuse_out_of_range, refuse_outside_hull

MAX_FACES = 50
FEWEST_EQUALITIES = 100  # of one class; the linear programs are quick with fewer
MAX_ENTRIES = 50_000_000
MAX_PROJECTIONS = 500
FLAT = 1e-10  # of the largest singular value
PINNED = 1e-7


def find_face(problem: Problem) -> Face | None:
    """The optimum's support and a direction that exposes it, or None if that is the whole space.

    Raises
    ------
    InfeasibleError
        If no densities meet the constraints.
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
        refuse_outside_hull(hull, fall)

    total, support, best = np.zeros(widths.shape), hull.space, None
    multipliers = _by_projections(problem, free, support)
    if multipliers is not None:
        best = limit_face(problem, as_direction(problem, multipliers))
        if best is not None or not multipliers.any():
            return best
    for _ in range(MAX_FACES):
        # Push the points that are left as far below the top as they will go.
        centres = problem.features.moments(support / support.sum(axis=1, keepdims=True))
        rise = hull.entries(constraints.residuals(problem, centres))
        costs = np.concatenate([rise, -rise, -np.ones(len(hull.classes))])
        result = hull.minimise(costs, fall, 0.0, 1.0)
        if result is None or result.fun > -1e-12:
            break
        total = total + hull.multipliers(result.x)
        found = limit_face(problem, as_direction(problem, total))
        if found is None or found.support.sum() >= support.sum():
            break
        best, support = found, found.support
    return best


def _by_projections(problem: Problem, equal: Mask, spaces: Mask) -> Floats | None:
    """The direction w for the equalities ``equal``, or None if the short cut does not find it."""
    own, shared = np.split(equal, [problem.n_classes])
    most = int(own.sum(axis=1).max())
    if problem.records is None or not FEWEST_EQUALITIES <= most <= MAX_ENTRIES / problem.n_points:
        return None
    if ((problem.shares.T @ shared > 0) & ~own).any():  # a group says more than its members do
        return None
    multipliers = np.zeros(equal.shape)
    for index in np.flatnonzero(own.any(axis=1)):
        columns, points = np.flatnonzero(own[index]), np.flatnonzero(spaces[index])
        ranges = problem.features.ranges[columns]
        means = problem.centred_means[index, columns]
        table = (problem.features.columns(columns, points).T - means) / ranges
        found = _lowering(table, np.isin(points, problem.records[index]))
        if found is None:
            return None
        multipliers[index, columns] = found / ranges
    return multipliers


def _lowering(table: Floats, is_record: Mask) -> Floats | None:
    """A t for which ``table @ t`` is 0 at the records, and negative wherever it need not be 0."""
    left, strengths, right = np.linalg.svd(table, full_matrices=False)
    rank = int((strengths > FLAT * strengths[0]).sum())
    left, strengths, right = left[:, :rank], strengths[:rank], right[:rank]
    _, held, turn = np.linalg.svd(left[is_record], full_matrices=False)
    turn = turn[held > PINNED]
    level = left - left @ turn.T @ turn  # spans the scores that are 0 at the records
    loose = np.linalg.norm(level, axis=1) > PINNED
    scores = np.zeros(len(table))
    for _ in range(MAX_PROJECTIONS):
        coordinates = (np.minimum(scores, -1.0) * loose) @ level
        scores = level @ coordinates
        if (scores[loose] < -0.1).all():
            found: Floats = coordinates / strengths @ right
            return found / (np.abs(found).max() or 1.0)
    return None
