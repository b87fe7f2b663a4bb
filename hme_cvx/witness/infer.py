"""Infer the coefficients that an answer leaves out.

Any coefficients give a true lower bound, so a poor inference can only make the bound loose.
"""

import numpy as np

from hme_cvx.arrays import Exact, Floats, Mask, blocks
from hme_cvx.problem import Problem
from hme_cvx.problem.checks import check_size
from hme_cvx.witness import constraints
from hme_cvx.witness.multipliers import MAX_NULL_SPACE_ENTRIES, split_coef

MAX_REGRESSION_FEATURES = 3000


def coef_from_densities(problem: Problem, densities: Floats) -> tuple[Floats, list[Floats]]:
    """Recover λ by regressing ln(p / q0) on the features, with an intercept, where p > 0.

    Each point's squared error is multiplied by its probability p.

    Returns
    -------
    coef : ndarray of shape (n_classes, n_features)
        The fitted λ.
    null_spaces : list of ndarray of shape (n_features, n_null)
        For each class, a basis for the changes of λ that leave its density the same. The list is
        empty if they would be too large to use.
    """
    check_size(
        "the number of features to infer from densities",
        problem.n_features,
        MAX_REGRESSION_FEATURES,
        "Pass coef= as well.",
    )
    coef: Floats = np.zeros(problem.means.shape)
    constrained = np.isfinite(problem.class_widths)
    constrained |= problem.shares.T @ np.isfinite(problem.group_widths) > 0
    ranges = problem.features.ranges
    null_spaces: list[Floats] = []
    for index, density in enumerate(densities):
        used = np.flatnonzero(constrained[index] & (ranges > 0))
        points = np.flatnonzero(density)
        logs = np.log(density[points])
        if problem.base is not None:
            logs -= problem.base.log_weights[problem.base.row_of[index], points]
        # Use QR, a block at a time, since the normal equations would square the condition number.
        triangle: Floats = np.empty((0, len(used) + 2))
        for block in blocks(len(points), 1, max(4096, 4 * len(used))):
            rows = points[block]
            values = problem.features.columns(used, rows).T / ranges[used]
            table = np.column_stack([np.ones(len(rows)), values, logs[block]])
            table *= np.sqrt(density[rows, None])
            triangle = np.asarray(np.linalg.qr(np.vstack([triangle, table]), mode="r"))
        design, target = triangle[1:, 1:-1], triangle[1:, -1]
        # With few points, the null spaces would be far larger than the input.
        n_entries = sum(map(np.size, null_spaces)) + len(used) * (len(used) - len(design))
        has_room = len(null_spaces) == index and n_entries <= MAX_NULL_SPACE_ENTRIES
        left, singular, right = np.linalg.svd(design, full_matrices=has_room)
        rank = int((singular > 1e-10).sum())
        right /= ranges[used]
        coef[index, used] = (target @ left[:, :rank] / singular[:rank]) @ right[:rank]
        if has_room:
            null_spaces.append(np.zeros((problem.n_features, len(used) - rank)))
            null_spaces[-1][used] = right[rank:].T
    return coef, null_spaces if len(null_spaces) == len(coef) else []


def group_coef_from_coef(problem: Problem, coef: Floats) -> Floats:
    """Find the η that splits λ between the classes and the groups with the least penalty."""
    return split_coef(problem, coef)[0]


def dual_residuals(problem: Problem, coef: Floats, optimal: Floats) -> list[Exact]:
    """Propose exactly feasible residuals for the classes, to bound λ's least penalty from below.

    One comes from the dual solution of the split of λ, and the other from ``optimal``, an estimate
    of the optimum's residuals. ``certificate.proof.penalty_lower_bound`` turns each into a bound.
    """
    from hme_cvx.witness.extended.masses import feasible_residuals

    guesses = split_coef(problem, coef)[1], optimal
    return [feasible_residuals(problem, np.nan_to_num(guess)) for guess in guesses]


def class_coef_from_coef(problem: Problem, coef: Floats, group_coef: Floats) -> Floats:
    """Subtract the groups' parts from λ, to leave each class's own part."""
    shared = problem.shares.T @ (group_coef * problem.group_importance[:, None])
    own = coef - shared / problem.importance[:, None]
    # Subtraction leaves rounding error where the part was 0, which a huge width would penalise.
    is_zero = np.abs(own) <= 16 * constraints.EPSILON * np.abs(coef)
    never_binds = constraints.never_binds(problem)[: problem.n_classes]
    is_zero |= never_binds & (shared != 0) & (np.abs(own) <= 1e-9 * np.abs(coef).max(axis=0))
    is_zero |= np.isinf(problem.class_widths) & (np.abs(own) * problem.features.ranges < 1e-6)
    return np.where(is_zero, 0.0, own)


def disagreements(problem: Problem, coef: Floats, class_coef: Floats, group_coef: Floats) -> Mask:
    """Mark where λ differs from the sum of its parts by more than a tolerance."""
    implied, ranges = class_coef_from_coef(problem, coef, group_coef), problem.features.ranges
    sizes = (np.abs(coef) + np.abs(class_coef)) * ranges
    apart: Mask = np.abs(implied - class_coef) * ranges > 1e-6 * (1 + sizes)
    return apart
