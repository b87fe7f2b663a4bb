"""Move densities onto their binding constraints.

Mixing with feasible densities costs in proportion to the violation. After a tilt, what is lost is
in proportion to its square. Any tilt gives a true bound, so nothing here needs to be right.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np

from hme_cvx.arrays import Floats, Mask, blocks
from hme_cvx.witness import constraints
from hme_cvx.witness.densities import Densities

MAX_TILTS = 10
MAX_RELEASES = 6
MAX_COLUMNS = 1500  # of one class's covariance


def tilts(densities: Densities, multipliers: Floats, margins: Floats) -> Iterator[Densities]:
    """The densities after each of a few Newton steps, which aim ``margins`` inside the widths."""
    problem = densities.problem
    hard = constraints.hard_widths(problem)
    inner = np.maximum(hard - margins, 0.75 * hard)
    limited = np.isfinite(hard) & (problem.features.ranges > 0)
    # A constraint binds if taking its price away would push its residual over the edge.
    give = 0.01 * problem.features.summary.variance / problem.row_importance[:, None]
    for _ in range(MAX_TILTS):
        residual = constraints.residuals(problem, densities.moments)
        released = residual - give * multipliers
        broken = constraints.usage(problem, residual, hard + 1e-300) > 1
        priced = constraints.usage(problem, released, hard + 1e-300) > 1
        binding = limited & ((hard == 0) | broken | priced)
        if constraints.is_ellipsoidal(problem):
            used = constraints.usage(problem, residual, inner + 1e-300)
            target = residual / np.maximum(used, 1e-300) * (hard > 0)
            sides = np.zeros(hard.shape)
        else:
            target = np.copysign(inner, np.where(broken, residual, released))
            sides = np.sign(target)
        step = _newton_step(densities, binding, target - residual, multipliers, sides)
        if step is None:
            return
        multipliers = np.where(binding & (step == 0), 0.0, multipliers + step)
        densities = densities.tilted(constraints.total_coef(problem, step))
        yield densities


def _newton_step(
    densities: Densities, binding: Mask, wanted: Floats, multipliers: Floats, sides: Floats
) -> Floats | None:
    """The change of w, on the binding entries, that changes their residuals by ``wanted``."""
    from scipy import sparse
    from scipy.sparse.linalg import splu

    curvature = _curvature(densities, binding) if binding.any() else None
    if curvature is None:
        return None
    rows, columns = binding.nonzero()
    ranges = densities.problem.features.ranges[columns]
    ridge = 1e-13 * curvature.diagonal() + 1e-16 / densities.problem.row_importance[rows]
    curvature = sparse.csc_array(curvature + sparse.diags_array(ridge))
    system = curvature
    if constraints.is_ellipsoidal(densities.problem):
        system = sparse.csc_array(curvature + _sliding(densities, binding, multipliers))
    wanted, prices, sides = wanted[binding] / ranges, multipliers[binding] * ranges, sides[binding]
    held = np.ones(len(rows), dtype=bool)
    for _ in range(MAX_RELEASES):
        solution = np.zeros(len(rows))
        try:
            solution[held] = splu(system[held][:, held], "MMD_AT_PLUS_A", 0).solve(wanted[held])
        except RuntimeError:
            return None
        # A group and all its members cannot be held at once. A price of the wrong sign shows
        # which to let go.
        wrong = held & ((prices + solution) * sides > 0)
        held &= ~wrong
        if not wrong.any() or not held.any():
            break
    if not np.isfinite(solution).all():
        return None
    step = np.zeros(binding.shape)
    step[binding] = solution / ranges
    return step / max(float(solution @ (curvature @ solution)), 1.0) ** 0.5  # type: ignore[no-any-return]


def _curvature(densities: Densities, binding: Mask) -> Any:
    """How each binding residual answers to each binding price, with features of range 1."""
    from scipy import sparse

    problem = densities.problem
    rows, columns = binding.nonzero()
    reach = sparse.vstack([sparse.eye_array(problem.n_classes), sparse.csr_array(problem.shares)])
    reach = sparse.csr_array(sparse.csr_array(reach)[rows].T)
    covariances, maps = [], []
    for classes, values in densities.chunks():
        for index, density in enumerate(values, classes.start):
            links = slice(reach.indptr[index], reach.indptr[index + 1])
            entries = reach.indices[links]
            used, slots = np.unique(columns[entries], return_inverse=True)
            if len(used) > MAX_COLUMNS:
                return None
            covariance = np.zeros((len(used), len(used)))
            for points in blocks(problem.n_points, len(used)) if len(used) else ():
                spread = problem.features.columns(used, points)
                spread = spread - densities.moments[index, used, None]
                spread *= np.sqrt(density[points])
                covariance += spread @ spread.T
            covariances.append(sparse.coo_array(covariance / problem.importance[index]))
            shares = reach.data[links] / problem.features.ranges[columns[entries]]
            maps.append(sparse.csr_array((shares, (slots, entries)), (len(used), len(rows))))
    to_classes = sparse.vstack(maps)
    return to_classes.T @ sparse.block_diag(covariances, "csr") @ to_classes


def _sliding(densities: Densities, binding: Mask, multipliers: Floats) -> Any:
    """How freely a residual slides along its ellipsoid: only the step across it is prescribed."""
    from scipy import sparse

    problem, parts = densities.problem, []
    residual = constraints.residuals(problem, densities.moments)
    for row in np.flatnonzero(binding.any(axis=1)):
        held = binding[row]
        widths = problem.widths[row, held]
        axes = widths / problem.features.ranges[held]
        normal = residual[row, held] / np.where(widths > 0, widths, np.inf)
        normal /= np.linalg.norm(normal) + 1e-300
        floor = 1e-6 * problem.row_importance[row] * np.linalg.norm(axes) + 1e-300
        price = max(np.linalg.norm(widths * multipliers[row, held]), floor)
        parts.append(np.outer(axes, axes) * (np.eye(len(axes)) - np.outer(normal, normal)) / price)
    return sparse.block_diag([sparse.coo_array(part) for part in parts], "csc")
