"""Tilt densities onto their active constraints, by Newton's method.

Mixing with a feasible point loosens the upper bound in proportion to the violation, whereas a tilt
loosens it only in proportion to the square of the violation.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np

from hme_cvx.arrays import Floats, Mask, blocks
from hme_cvx.witness import constraints
from hme_cvx.witness.densities import Densities

MAX_TILTS = 10
MAX_RELEASES = 6
MAX_COLUMNS = 1500  # features in one class's covariance matrix


def tilts(densities: Densities, multipliers: Floats, margins: Floats) -> Iterator[Densities]:
    """Yield the densities after each Newton step, aiming ``margins`` inside the widths."""
    problem = densities.problem
    hard = constraints.hard_widths(problem)
    inner = np.maximum(hard - margins, 0.75 * hard)
    limited = np.isfinite(hard) & (problem.features.ranges > 0)
    # A constraint is taken to bind if setting its multiplier to 0 is predicted to break it.
    sensitivity = 0.01 * problem.features.summary.variance / problem.row_importance[:, None]
    for _ in range(MAX_TILTS):
        residual = constraints.residuals(problem, densities.moments)
        predicted = residual - sensitivity * multipliers
        broken = constraints.usage(problem, residual, hard + 1e-300) > 1
        would_break = constraints.usage(problem, predicted, hard + 1e-300) > 1
        binding = limited & ((hard == 0) | broken | would_break)
        if constraints.is_ellipsoidal(problem):
            used = constraints.usage(problem, residual, inner + 1e-300)
            target = residual / np.maximum(used, 1e-300) * (hard > 0)
            sides = np.zeros(hard.shape)
        else:
            target = np.copysign(inner, np.where(broken, residual, predicted))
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
    """Solve for the change of the binding multipliers that changes their residuals by ``wanted``.

    The step is damped so that its norm in the curvature is at most 1. Returns None if no entry
    binds, or if the linear system is too large or cannot be solved.
    """
    from scipy import sparse
    from scipy.sparse.linalg import splu

    if not binding.any() or (curvature := _curvature(densities, binding)) is None:
        return None
    rows, columns = binding.nonzero()
    ranges = densities.problem.features.ranges[columns]
    ridge = 1e-13 * curvature.diagonal() + 1e-16 / densities.problem.row_importance[rows]
    curvature = sparse.csc_array(curvature + sparse.diags_array(ridge))
    system = curvature
    if constraints.is_ellipsoidal(densities.problem):
        system = sparse.csc_array(curvature + _penalty_curvature(densities, binding, multipliers))
    wanted, current, sides = wanted[binding] / ranges, multipliers[binding] * ranges, sides[binding]
    active = np.ones(len(rows), dtype=bool)
    for _ in range(MAX_RELEASES):
        solution = np.zeros(len(rows))
        try:
            factors = splu(system[active][:, active], "MMD_AT_PLUS_A", 0)
            solution[active] = factors.solve(wanted[active])
        except RuntimeError:
            return None
        # A group's constraint and all its members' cannot generally be active together. Release
        # those whose multipliers would have the wrong sign.
        wrong = active & ((current + solution) * sides > 0)
        active &= ~wrong
        if not wrong.any() or not active.any():
            break
    if not np.isfinite(solution).all():
        return None
    step = np.zeros(binding.shape)
    step[binding] = solution / ranges
    return step / max(float(solution @ (curvature @ solution)), 1.0) ** 0.5  # type: ignore[no-any-return]


def _curvature(densities: Densities, binding: Mask) -> Any:
    """Compute the Jacobian of the binding residuals in their multipliers, for features of range 1.

    It is the Hessian of Σ c ln Z. Returns None if a class has more than ``MAX_COLUMNS`` binding
    features.
    """
    from scipy import sparse

    problem = densities.problem
    rows, columns = binding.nonzero()
    covariances, maps = [], []
    for classes, values in densities.chunks():
        for index, density in enumerate(values, classes.start):
            entries, shares = constraints.class_entries(problem, index, rows)
            used, slots = np.unique(columns[entries], return_inverse=True)
            if len(used) > MAX_COLUMNS:
                return None
            covariance = np.zeros((len(used), len(used)))
            for points in blocks(problem.n_points, len(used)) if len(used) else ():
                centred = problem.features.columns(used, points)
                centred = centred - densities.moments[index, used, None]
                centred *= np.sqrt(density[points])
                covariance += centred @ centred.T
            covariances.append(sparse.coo_array(covariance / problem.importance[index]))
            shares = shares / problem.features.ranges[columns[entries]]
            maps.append(sparse.csr_array((shares, (slots, entries)), (len(used), len(rows))))
    to_classes = sparse.vstack(maps)
    return to_classes.T @ sparse.block_diag(covariances, "csr") @ to_classes


def _penalty_curvature(densities: Densities, binding: Mask, multipliers: Floats) -> Any:
    """Compute the Hessian of an ellipsoid's penalty ‖β∘w‖, for the binding entries.

    It lets a residual move along the ellipsoid's surface, so that only the normal component of the
    step is prescribed.
    """
    from scipy import sparse

    problem, parts = densities.problem, []
    residual = constraints.residuals(problem, densities.moments)
    for row in np.flatnonzero(binding.any(axis=1)):
        active = binding[row]
        widths = problem.widths[row, active]
        axes = widths / problem.features.ranges[active]
        normal = residual[row, active] / np.where(widths > 0, widths, np.inf)
        normal /= np.linalg.norm(normal) + 1e-300
        floor = 1e-6 * problem.row_importance[row] * np.linalg.norm(axes) + 1e-300
        norm = max(np.linalg.norm(widths * multipliers[row, active]), floor)
        parts.append(np.outer(axes, axes) * (np.eye(len(axes)) - np.outer(normal, normal)) / norm)
    return sparse.block_diag([sparse.coo_array(part) for part in parts], "csc")
