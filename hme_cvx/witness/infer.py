"""The coefficients that an answer leaves out. Any guess gives a true bound; these are good."""

import numpy as np

from hme_cvx.arrays import Exact, Floats, Mask, blocks
from hme_cvx.problem import Problem
from hme_cvx.problem.checks import check_size
from hme_cvx.witness import constraints
from hme_cvx.witness.multipliers import split_coef

MAX_REGRESSION_FEATURES = 3000


def coef_from_densities(problem: Problem, densities: Floats) -> tuple[Floats, list[Floats]]:
    """Regress ln(p / q0) on the features, with an intercept and weights p, where p > 0.

    Returns
    -------
        λ; and for each class, as columns, the changes of λ that its density cannot show.
    """
    check_size(
        "the number of features to infer from densities",
        problem.n_features,
        MAX_REGRESSION_FEATURES,
        "Pass coef= as well.",
    )
    coef: Floats = np.zeros(problem.means.shape)
    priced = np.isfinite(problem.class_widths)
    priced |= problem.shares.T @ np.isfinite(problem.group_widths) > 0
    ranges = problem.features.ranges
    null_spaces: list[Floats] = []
    for index, density in enumerate(densities):
        used = np.flatnonzero(priced[index] & (ranges > 0))
        points = np.flatnonzero(density)
        logs = np.log(density[points])
        if problem.base is not None:
            logs -= problem.base.log_weights[problem.base.row_of[index], points]
        # QR a block at a time, since the normal equations would square the conditioning.
        triangle: Floats = np.empty((0, len(used) + 2))
        for block in blocks(len(points), 1, max(4096, 4 * len(used))):
            rows = points[block]
            values = problem.features.columns(used, rows).T / ranges[used]
            table = np.column_stack([np.ones(len(rows)), values, logs[block]])
            table *= np.sqrt(density[rows, None])
            triangle = np.asarray(np.linalg.qr(np.vstack([triangle, table]), mode="r"))
        design, target = triangle[1:, 1:-1], triangle[1:, -1]
        left, strengths, right = np.linalg.svd(design)
        rank = int((strengths > 1e-10).sum())
        right /= ranges[used]
        coef[index, used] = (target @ left[:, :rank] / strengths[:rank]) @ right[:rank]
        null_spaces.append(np.zeros((problem.n_features, len(used) - rank)))
        null_spaces[-1][used] = right[rank:].T
    return coef, null_spaces


def group_coef_from_coef(problem: Problem, coef: Floats) -> Floats:
    """The η that splits λ at the least penalty."""
    return split_coef(problem, coef)[0]


def dual_residuals(problem: Problem, coef: Floats, optimal: Floats) -> list[Exact]:
    """Exactly feasible residuals of the classes, which may show λ's least penalty to be large."""
    from hme_cvx.witness.extended.masses import feasible_residuals

    guesses = split_coef(problem, coef)[1], optimal
    return [feasible_residuals(problem, np.nan_to_num(guess)) for guess in guesses]


def class_coef_from_coef(problem: Problem, coef: Floats, group_coef: Floats) -> Floats:
    """What is left of λ after the groups' parts."""
    shared = problem.shares.T @ (group_coef * problem.group_importance[:, None])
    own = coef - shared / problem.importance[:, None]
    # Subtraction leaves dust where the part was zero, and a vast width would price it.
    dust = np.abs(own) <= 16 * constraints.EPSILON * np.abs(coef)
    never_binds = constraints.never_binds(problem)[: problem.n_classes]
    dust |= never_binds & (shared != 0) & (np.abs(own) <= 1e-9 * np.abs(coef).max(axis=0))
    dust |= np.isinf(problem.class_widths) & (np.abs(own) * problem.features.ranges < 1e-6)
    return np.where(dust, 0.0, own)


def disagreements(problem: Problem, coef: Floats, class_coef: Floats, group_coef: Floats) -> Mask:
    """Where λ is not the sum of its parts."""
    implied, ranges = class_coef_from_coef(problem, coef, group_coef), problem.features.ranges
    sizes = (np.abs(coef) + np.abs(class_coef)) * ranges
    apart: Mask = np.abs(implied - class_coef) * ranges > 1e-6 * (1 + sizes)
    return apart
