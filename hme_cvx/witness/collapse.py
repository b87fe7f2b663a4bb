"""A short cut to the limit in which many equalities leave each class little but its records.

With hundreds of equalities the linear programs are dense and slow, but there is then usually a
direction that lowers every point that the records do not pin. Projections find it.
"""

import numpy as np

from hme_cvx.arrays import Floats, Mask
from hme_cvx.problem import Problem

FEWEST_EQUALITIES = 100  # of one class; the linear programs are quick with fewer
MAX_ENTRIES = 50_000_000
MAX_PROJECTIONS = 500
FLAT = 1e-10  # of the largest singular value
PINNED = 1e-7


def collapsing_weights(problem: Problem, equal: Mask, spaces: Mask) -> Floats | None:
    """The direction w for the equalities ``equal``, or None if the short cut does not find it."""
    own, shared = np.split(equal, [problem.n_classes])
    most = int(own.sum(axis=1).max())
    if problem.records is None or not FEWEST_EQUALITIES <= most <= MAX_ENTRIES / problem.n_points:
        return None
    if ((problem.shares.T @ shared > 0) & ~own).any():  # a group says more than its members do
        return None
    weights = np.zeros(equal.shape)
    for index in np.flatnonzero(own.any(axis=1)):
        columns, points = np.flatnonzero(own[index]), np.flatnonzero(spaces[index])
        ranges = problem.features.ranges[columns]
        means = problem.centred_means[index, columns]
        table = (problem.features.columns(columns, points).T - means) / ranges
        found = _lowering(table, np.isin(points, problem.records[index]))
        if found is None:
            return None
        weights[index, columns] = found / ranges
    return weights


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
