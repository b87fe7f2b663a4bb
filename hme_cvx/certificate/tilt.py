"""Move densities onto their binding constraints.

Mixing with an anchor costs in proportion to the violation. After a tilt, what is lost is in
proportion to its square. Any tilt gives a true bound, so nothing here needs to be right.
"""

from collections.abc import Iterator

import numpy as np

from hme_cvx.arrays import Floats, Mask, blocks
from hme_cvx.certificate import constraints
from hme_cvx.certificate.densities import Densities

MAX_TILTS = 8
MAX_COLUMNS = 1500  # of one class's covariance


def tilts(densities: Densities, weights: Floats) -> Iterator[Densities]:
    """Newton steps from ``densities``, whose constraints are priced at about ``weights``."""
    problem = densities.problem
    hard = constraints.hard_widths(problem)
    allowance = constraints.allowance(problem)
    inner = hard - np.minimum(
        allowance / 2, hard / 4, where=np.isfinite(hard), out=np.zeros(hard.shape)
    )
    limited = np.isfinite(hard) & (problem.features.ranges > 0)
    # A constraint binds if taking its price away would push its residual over the edge.
    give = 0.01 * problem.features.summary.variance / problem.row_importance[:, None]
    for _ in range(MAX_TILTS):
        residual = constraints.residuals(problem, densities.sums.moments)
        released = residual - give * weights
        binding = limited & (
            (hard == 0)
            | (constraints.usage(problem, released, hard + 1e-300) > 1)
            | (constraints.usage(problem, residual, hard + 1e-300) > 1)
        )
        if constraints.is_round(problem):
            used = constraints.usage(problem, residual, inner + 1e-300)
            target = residual / np.maximum(used, 1e-300) * (hard > 0)
        else:
            side = np.where(np.abs(residual) > hard, residual, released)
            target = np.copysign(inner, side)
        step = _newton_step(densities, binding, (target - residual)[binding])
        if step is None:
            return
        weights = weights + step
        densities = densities.tilted(constraints.total_coef(problem, step))
        yield densities


def _newton_step(densities: Densities, binding: Mask, wanted: Floats) -> Floats | None:
    """The change of w, on the binding entries, that changes their residuals by ``wanted``."""
    from scipy import sparse
    from scipy.sparse.linalg import splu

    problem = densities.problem
    rows, columns = binding.nonzero()
    ranges = problem.features.ranges
    reach = sparse.vstack([sparse.eye_array(problem.n_classes), sparse.csr_array(problem.shares)])
    reach = sparse.csr_array(sparse.csr_array(reach)[rows].T)
    if not len(rows):
        return None
    covariances, maps = [], []
    for classes, values, _ in densities.chunks():
        for index, density in enumerate(values, classes.start):
            links = slice(reach.indptr[index], reach.indptr[index + 1])
            entries = reach.indices[links]
            used, slots = np.unique(columns[entries], return_inverse=True)
            if len(used) > MAX_COLUMNS:
                return None
            covariance = np.zeros((len(used), len(used)))
            for points in blocks(problem.n_points, len(used)) if len(used) else ():
                spread = problem.features.columns(used, points)
                spread = spread - densities.sums.moments[index, used, None]
                spread *= np.sqrt(density[points])
                covariance += spread @ spread.T
            covariances.append(covariance / problem.importance[index])
            shares = reach.data[links] / ranges[columns[entries]]
            maps.append(sparse.csr_array((shares, (slots, entries)), (len(used), len(rows))))
    to_classes = sparse.vstack(maps)
    curvature = to_classes.T @ sparse.block_diag(covariances, "csr") @ to_classes
    ridge = 1e-13 * curvature.diagonal() + 1e-16 / problem.row_importance[rows]
    try:
        factor = splu(sparse.csc_array(curvature + sparse.diags_array(ridge)), "MMD_AT_PLUS_A", 0)
    except RuntimeError:
        return None
    solution = factor.solve(wanted / ranges[columns])
    if not np.isfinite(solution).all():
        return None
    step = np.zeros(binding.shape)
    step[binding] = solution / ranges[columns]
    return step / (1 + max(float(solution @ (curvature @ solution)), 0.0))
