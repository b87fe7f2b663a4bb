"""Proof, without a linear program, that a problem with equalities has no limit.

A density q with means μ and covariance C gives q (1 + d·C⁻¹(f − μ)), whose means are μ + d. If that
is positive for a d that meets the constraints, they force no probability to 0.
"""

import numpy as np

from hme_cvx.arrays import Floats
from hme_cvx.certificate import constraints
from hme_cvx.certificate.bounds import Certificate
from hme_cvx.certificate.densities import Densities

MAX_ENTRIES = 10_000_000  # of the table of features
FLAT = 1e-12  # of the largest singular value
TRIMS = 5
MARGIN = 1e-11  # of each feature's range: the proof must survive this much rounding


def rules_out_limit(certificate: Certificate) -> bool:
    """Whether the answer's Gibbs densities can be made feasible and stay positive."""
    problem = certificate.problem
    if constraints.is_round(problem) or problem.n_points * problem.n_features > MAX_ENTRIES:
        return False
    own_widths, group_widths = np.split(constraints.hard_widths(problem), [problem.n_classes])
    residuals = certificate.residuals[: problem.n_classes]
    targets = residuals.clip(-own_widths, own_widths)
    if (np.abs(problem.shares @ targets) > group_widths).any():
        return False
    used = np.flatnonzero(problem.features.ranges)
    ranges = problem.features.ranges[used]
    table = problem.features.columns(used).T / ranges
    moves = (targets - residuals)[:, used] / ranges
    base, spans = problem.base, {}
    for classes, densities, _ in Densities(problem, certificate.coef).chunks():
        for index, density in enumerate(densities, classes.start):
            row = 0 if base is None else base.row_of[index]
            points = slice(None) if base is None else base.weights[row] > 0
            if row not in spans:
                spans[row] = _span(table[points])
            span = spans[row]
            move = moves[index] @ span
            if np.linalg.norm(moves[index] - span @ move) > MARGIN / 100:  # no density moves so
                return False
            if not _stays_positive(table[points] @ span, density[points], move):
                return False
    return True


def _span(table: Floats) -> Floats:
    """As columns, the directions in which the points vary."""
    _, strengths, right = np.linalg.svd(table - table.mean(axis=0), full_matrices=False)
    return right[strengths > FLAT * strengths.max(initial=0)].T  # type: ignore[no-any-return]


def _stays_positive(points: Floats, density: Floats, move: Floats) -> bool:
    """Far points of little mass may be left out: inside the others' hull is inside the whole."""
    target = density @ points + move
    for _ in range(TRIMS):
        density = density / density.sum()
        mean = density @ points
        centred = points - mean
        variances, axes = np.linalg.eigh(centred.T @ (centred * density[:, None]))
        if variances.min(initial=1) < MARGIN:
            return False
        responses = centred @ axes / variances
        changes = np.abs(responses @ ((target - mean) @ axes))
        kept = changes + MARGIN * np.linalg.norm(responses, axis=1) < 0.5
        if kept.all() or not density[kept].any():
            return bool(kept.all())
        points, density = points[kept], density[kept]
    return False
