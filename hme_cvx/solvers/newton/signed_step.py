"""The exact step of a lasso whose signs are fixed.

The step d minimises slope·d + dᵀ H d / 2, where no coefficient may pass zero against its sign. A
sign of 0 leaves a coefficient free. Often the plain Newton step already obeys the signs. Otherwise
some coefficients must be *stopped* at zero, and block principal pivoting finds which. Each pivot
stops those that passed zero, and frees those that were stopped but pull the permitted way.
"""

import numpy as np
from scipy.linalg import lapack

from hme_cvx.arrays import Floats, Mask
from hme_cvx.solvers.newton import tuning
from hme_cvx.solvers.newton.system import times


def signed_steps(
    hessians: Floats, slopes: Floats, coef: Floats, signs: Floats, is_free: Mask
) -> Floats:
    """Find each class's step. Only the entries marked ``is_free`` move, and the others are 0."""
    steps, left = np.zeros(coef.shape), np.arange(len(coef))
    # Small systems cost less together than the calls that would solve them one by one.
    is_moving, identity = is_free, np.eye(coef.shape[1])
    for _ in range(tuning.BLOCK_PIVOTS if coef.shape[1] <= tuning.ALL_SLOTS else 0):
        if len(left) < tuning.FEWEST_TOGETHER:
            break
        matrices, start, slope = hessians[left], coef[left], slopes[left]
        stopped = np.where(is_moving, 0.0, -start)
        right = np.where(is_moving, -slope - times(matrices, stopped), stopped)
        system = np.where(is_moving[:, :, None] & is_moving[:, None], matrices, identity)
        steps[left] = step = np.linalg.solve(system, right[..., None])[..., 0]
        tests = np.where(is_moving, start + step, slope + times(matrices, step))
        is_wrong = (tests * signs[left] < 0) & is_free[left]
        is_left = is_wrong.any(axis=1)
        left, is_moving = left[is_left], (is_moving ^ is_wrong)[is_left]
    for index in left.tolist():
        if len(free := is_free[index].nonzero()[0]):
            parts = (table[index].take(free) for table in (slopes, coef, signs))
            steps[index, free] = _signed_step(hessians[index].take(free, 0).take(free, 1), *parts)
    return steps


def _signed_step(hessian: Floats, slope: Floats, coef: Floats, signs: Floats) -> Floats:
    for attempt in range(tuning.MAX_FACTORISATIONS):
        upper, failed = lapack.dpotrf(hessian)
        if not failed:
            break
        added = tuning.LEAST_CURVATURE * tuning.REGULARISATION_GROWTH**attempt
        hessian.ravel()[:: len(hessian) + 1] += added
    else:
        raise FloatingPointError("Newton's equations cannot be solved")
    step: Floats = lapack.dpotrs(upper, -slope)[0]
    end = coef + step
    if (end * signs).min() >= 0:
        return step
    inverse = lapack.dtrtri(upper)[0] * signs[:, None]
    forces = _stopping_forces(inverse @ inverse.T, end * signs)
    end += lapack.dpotrs(upper, forces * signs)[0]
    return np.where((forces > 0) | (end * signs < 0), 0.0, end) - coef


def _stopping_forces(responses: Floats, sizes: Floats) -> Floats:
    """Find the least forces ≥ 0 for which ``sizes + responses @ forces`` ≥ 0.

    Few coefficients are stopped, so this dual form has small systems. Block pivots can cycle, so if
    they stop reducing the number of wrong entries, Murty's rule takes one entry at a time.
    """
    is_stopped, fewest, tries_left = sizes < 0, len(sizes) + 1, 0
    for _ in range(tuning.PIVOTS_PER_ENTRY * len(sizes)):
        stopped, forces, tests = is_stopped.nonzero()[0], np.zeros(len(sizes)), sizes
        if len(stopped):
            rows = responses.take(stopped, 0)
            forces[stopped] = found = lapack.dposv(rows.take(stopped, 1), -sizes.take(stopped))[1]
            tests = sizes + found @ rows
            tests[stopped] = found
        if not len(wrong := (tests < 0).nonzero()[0]):
            return forces
        if len(wrong) < fewest:
            fewest, tries_left = len(wrong), tuning.BLOCK_PIVOTS
        tries_left -= 1
        is_stopped[wrong if tries_left >= 0 else wrong[-1]] ^= True
    raise FloatingPointError("the active set cycles")
