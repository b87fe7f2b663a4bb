"""Facial reduction: find the points at which the constraints force a probability of 0.

Linear programs find a level direction along which some points lose all their mass. With hundreds of
equalities those programs are dense and slow, so alternating projections are tried first.
"""

import numpy as np

from hme_cvx.arrays import Floats, Mask
from hme_cvx.problem import Problem
from hme_cvx.witness import constraints
from hme_cvx.witness.components import without_implied
from hme_cvx.witness.corrections import equalities
from hme_cvx.witness.face import Face, as_direction, limit_face
from hme_cvx.witness.hull import Hull
from hme_cvx.witness.infeasibility import refuse_out_of_range, refuse_outside_hull

MAX_FACES = 50
FEWEST_EQUALITIES = 100  # in one class, for projections; with fewer, linear programs are quick
MAX_ENTRIES = 50_000_000  # equalities × points, for projections
MAX_PROJECTIONS = 500
RANK_TOL = 1e-10  # a singular value counts as 0 below this fraction of the largest
SUBSPACE_TOL = 1e-7  # a projection of a unit vector counts as 0 below this length


def find_face(problem: Problem) -> Face | None:
    """Find the optimum's support and a direction that exposes it.

    Returns
    -------
    Face or None
        None if no point is found to be forced to 0.

    Raises
    ------
    InfeasibleError
        If a direction proves that no densities meet the constraints.
    """
    widths = constraints.hard_widths(problem)
    if problem.records is None:
        refuse_out_of_range(problem)
        free = constraints.can_bind(problem)
    else:  # the records' own distribution is strictly inside every positive width
        free = without_implied(problem, equalities(problem))
    if not free.any() or not (hull := Hull(problem, free)).classes:
        return None
    minus_slope = np.concatenate([np.tile(hull.entries(widths), 2), np.ones(len(hull.classes))])
    if problem.records is None:
        refuse_outside_hull(hull, minus_slope)

    total, support, best = np.zeros(widths.shape), hull.space, None
    multipliers = _by_projections(problem, free, support)
    if multipliers is not None:
        best = limit_face(problem, as_direction(problem, multipliers))
        if best is not None or not multipliers.any():
            return best
    for _ in range(MAX_FACES):
        # Among level directions, put the remaining points' mean score furthest below the highest.
        centres = problem.features.moments(support / support.sum(axis=1, keepdims=True))
        residuals = hull.entries(constraints.residuals(problem, centres))
        costs = np.concatenate([residuals, -residuals, -np.ones(len(hull.classes))])
        result = hull.minimise(costs, minus_slope, 0.0, 1.0)
        if result is None or result.fun > -1e-12:
            break
        total = total + hull.multipliers(result.x)
        found = limit_face(problem, as_direction(problem, total))
        if found is None or found.support.sum() >= support.sum():
            break
        best, support = found, found.support
    return best


def _by_projections(problem: Problem, equal: Mask, spaces: Mask) -> Floats | None:
    """Find a direction's multipliers on the equalities ``equal``, one class at a time.

    Returns None if this method does not apply or does not converge.
    """
    own, shared = np.split(equal, [problem.n_classes])
    most = int(own.sum(axis=1).max())
    if problem.records is None or not FEWEST_EQUALITIES <= most <= MAX_ENTRIES / problem.n_points:
        return None
    if ((problem.shares.T @ shared > 0) & ~own).any():  # a group's equality couples its members
        return None
    multipliers = np.zeros(equal.shape)
    for index in np.flatnonzero(own.any(axis=1)):
        columns, points = np.flatnonzero(own[index]), np.flatnonzero(spaces[index])
        ranges = problem.features.ranges[columns]
        means = problem.centred_means[index, columns]
        table = (problem.features.columns(columns, points).T - means) / ranges
        found = _exposing_vector(table, np.isin(points, problem.records[index]))
        if found is None:
            return None
        multipliers[index, columns] = found / ranges
    return multipliers


def _exposing_vector(table: Floats, is_record: Mask) -> Floats | None:
    """Find t for which ``table @ t`` is 0 at the records, and negative wherever it need not be 0.

    The scores are projected alternately onto those that are 0 at the records and those that are at
    most −1 at the other points. Returns None if that does not converge.
    """
    left, singular, right = np.linalg.svd(table, full_matrices=False)
    rank = int((singular > RANK_TOL * singular[0]).sum())
    left, singular, right = left[:, :rank], singular[:rank], right[:rank]
    _, cosines, at_records = np.linalg.svd(left[is_record], full_matrices=False)
    at_records = at_records[cosines > SUBSPACE_TOL]
    basis = left - left @ at_records.T @ at_records  # spans the scores that are 0 at the records
    can_fall = np.linalg.norm(basis, axis=1) > SUBSPACE_TOL
    scores = np.zeros(len(table))
    for _ in range(MAX_PROJECTIONS):
        coordinates = (np.minimum(scores, -1.0) * can_fall) @ basis
        scores = basis @ coordinates
        if (scores[can_fall] < -0.1).all():
            found: Floats = coordinates / singular @ right
            return found / (np.abs(found).max() or 1.0)
    return None
