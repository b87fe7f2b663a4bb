"""The coefficients that an answer leaves out. Any guess gives a true bound; these are good."""

import numpy as np

from hme_cvx.arrays import Exact, Floats, Indices, Mask, blocks
from hme_cvx.problem import Problem
from hme_cvx.problem.checks import check_size
from hme_cvx.witness import constraints
from hme_cvx.witness.hull import LP_OPTIONS

MAX_REGRESSION_FEATURES = 3000
REWEIGHTINGS = 3000
FORBIDDEN = 1e6  # the cost of an entry with a vast width, against the dearest other


def coef_from_densities(problem: Problem, densities: Floats) -> tuple[Floats, list[Floats]]:
    """Regress ln(p / q0) on the features, with an intercept and weights p, where p > 0.

    Returns:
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
    unseen: list[Floats] = []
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
        unseen.append(np.zeros((problem.n_features, len(used) - rank)))
        unseen[-1][used] = right[rank:].T
    return coef, unseen


def group_coef_from_coef(problem: Problem, coef: Floats) -> Floats:
    """The η that splits λ at the least penalty."""
    return _split(problem, coef)[0] / problem.group_importance[:, None]


def dearest_residuals(problem: Problem, coef: Floats, optimal: Floats) -> list[Exact]:
    """Exactly feasible residuals of the classes, which may show λ's least penalty to be large."""
    from hme_cvx.witness.extended.masses import feasible_residuals

    guesses = _split(problem, coef)[1], optimal
    return [feasible_residuals(problem, np.nan_to_num(guess)) for guess in guesses]


def class_coef_from_coef(problem: Problem, coef: Floats, group_coef: Floats) -> Floats:
    """What is left of λ after the groups' parts."""
    shared = problem.shares.T @ (group_coef * problem.group_importance[:, None])
    own = coef - shared / problem.importance[:, None]
    # Subtraction leaves dust where the part was zero, and a vast width would price it.
    dust = np.abs(own) <= 16 * constraints.EPSILON * np.abs(coef)
    is_vast = constraints.is_vast(problem)[: problem.n_classes]
    dust |= is_vast & (shared != 0) & (np.abs(own) <= 1e-9 * np.abs(coef).max(axis=0))
    dust |= np.isinf(problem.class_widths) & (np.abs(own) * problem.features.ranges < 1e-6)
    return np.where(dust, 0.0, own)


def disagreements(problem: Problem, coef: Floats, class_coef: Floats, group_coef: Floats) -> Mask:
    """Where λ is not the sum of its parts."""
    implied, ranges = class_coef_from_coef(problem, coef, group_coef), problem.features.ranges
    sizes = (np.abs(coef) + np.abs(class_coef)) * ranges
    apart: Mask = np.abs(implied - class_coef) * ranges > 1e-6 * (1 + sizes)
    return apart


def _split(problem: Problem, coef: Floats) -> tuple[Floats, Floats]:
    """θ of least penalty, and the multipliers of that minimum, which are the classes' residuals."""
    shared, residuals = np.zeros(problem.group_widths.shape), np.zeros(coef.shape)
    pull = coef * problem.importance[:, None]
    used = np.flatnonzero(pull.any(axis=0))
    if problem.n_groups and len(used):
        split = _split_by_program if problem.constraint == "box" else _split_by_least_squares
        with np.errstate(over="ignore", invalid="ignore"):
            shared[:, used], residuals[:, used] = split(problem, pull[:, used], used)
    return shared, residuals


def _split_by_program(problem: Problem, pull: Floats, used: Indices) -> tuple[Floats, Floats]:
    """Minimise Σ β|w| subject to Aᵀw = c λ: one small program for each feature, solved as one."""
    from scipy import sparse
    from scipy.optimize import linprog

    n_classes, size = problem.n_classes, np.abs(pull).max(axis=0)
    widths, vast = problem.widths[:, used], constraints.is_vast(problem)[:, used]
    # A vast width must not set the scale, or the others would fall below the program's tolerance.
    scale = np.where(vast, 0.0, widths).max(axis=0)
    scale = np.where(scale > 0, scale, problem.features.ranges[used] + 1e-300)
    costs = np.minimum(widths, FORBIDDEN * scale) / scale
    upper = np.where(np.isinf(widths), 0.0, np.inf)
    upper[:n_classes] = np.inf
    one = sparse.hstack([sparse.eye_array(n_classes), sparse.csr_array(problem.shares.T)])
    shared, residuals = np.zeros((problem.n_groups, len(used))), np.zeros(pull.shape)
    for part in blocks(pull.shape[1], len(widths), 4096):
        matrix = sparse.kron(sparse.eye_array(part.stop - part.start), one)
        limits = np.tile(upper[:, part].T.ravel(), 2)
        result = linprog(
            np.tile(costs[:, part].T.ravel(), 2),
            A_eq=sparse.hstack([matrix, -matrix]),
            b_eq=(pull / size)[:, part].T.ravel(),
            bounds=np.column_stack([np.zeros(len(limits)), limits]),
            method="highs-ds",
            options=LP_OPTIONS,
        )
        if result.success:
            positive, negative = result.x.reshape(2, -1, len(widths))
            shared[:, part] = (positive - negative).T[n_classes:] * size[part]
            residuals[:, part] = -result.eqlin.marginals.reshape(-1, n_classes).T * scale[part]
    return shared, residuals


def _split_by_least_squares(problem: Problem, pull: Floats, used: Indices) -> tuple[Floats, Floats]:
    """A Gaussian penalty is a sum of squares; a round one is the limit of reweighted ones."""
    design = np.vstack([problem.shares.T, -np.eye(problem.n_groups)])
    target = np.vstack([pull, np.zeros((problem.n_groups, pull.shape[1]))]).T
    dropped = constraints.is_vast(problem)[:, used]
    finite = np.where(dropped, 0.0, problem.widths[:, used])
    is_round = constraints.is_round(problem)
    stiffness = finite if is_round else np.sqrt(finite / problem.row_importance[:, None])
    norms = np.zeros((len(design), 1))
    for _ in range(REWEIGHTINGS if is_round else 1):
        roots = np.where(dropped, 1e6 * stiffness.max(axis=0) + 1e-150, stiffness).T
        inverse = np.linalg.pinv(roots[:, :, None] * design)
        shared = (inverse @ (roots * target)[:, :, None])[:, :, 0].T * ~dropped[problem.n_classes :]
        found = np.linalg.norm(finite * (target.T - design @ shared), axis=1, keepdims=True)
        before, norms = norms, found + 1e-14 * found.max() + 1e-300
        # A row's norm over its last one is the share of its width that the multipliers use.
        if not (norms > before * (1 + 1e-9)).any() and not norms.sum() < before.sum() * (1 - 1e-13):
            break
        stiffness = finite / np.sqrt(norms)
    return shared, -(roots.T**2 * (target.T - design @ shared))[: problem.n_classes]
