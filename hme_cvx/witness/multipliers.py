"""Choose among non-unique multipliers, by minimising the penalty.

The multipliers w = c · (own parts, η) are not unique. A coefficient can move between a group and
its members without changing λ, and repeated features let λ change without changing a density.
Any choice gives a true lower bound, but only the choice of least penalty gives a tight one.
"""

from typing import Any

import numpy as np

from hme_cvx.arrays import Floats, Indices, blocks
from hme_cvx.problem import Problem
from hme_cvx.witness import constraints
from hme_cvx.witness.hull import LP_OPTIONS

FORBIDDEN = 1e6  # the cost of a constraint that never binds, where the largest other cost is 1
MAX_NULL_SPACE_ENTRIES = 500_000
MAX_DENSE_ENTRIES = 100_000
MAX_REWEIGHTINGS = 3000


def split_coef(problem: Problem, coef: Floats) -> tuple[Floats, Floats]:
    """Split λ between the classes and the groups with the least penalty.

    Returns
    -------
    group_coef : ndarray of shape (n_groups, n_features)
        The groups' coefficients η.
    residuals : ndarray of shape (n_classes, n_features)
        The dual solution of this minimisation, which has the form of residuals for the classes.
    """
    multipliers, residuals = np.zeros((2, *problem.widths.shape))
    multipliers[: len(coef)] = coef * problem.importance[:, None]
    used = np.flatnonzero(multipliers.any(axis=0))
    if problem.n_groups and len(used):
        found = _least_penalty(problem, multipliers[:, used], used, _transfers(problem))
        multipliers[:, used], residuals[:, used] = found
    return multipliers[len(coef) :] / problem.group_importance[:, None], residuals[: len(coef)]


def cheapest_parts(problem: Problem, parts: Floats, null_spaces: list[Floats]) -> Floats:
    """Lower the penalty of ``parts``, given each class's changes of λ that keep its density."""
    from scipy import sparse

    if not 0 < sum(basis.size for basis in null_spaces) <= MAX_NULL_SPACE_ENTRIES:
        return parts
    n_rows, n_features = parts.shape
    own = [
        sparse.kron(basis * problem.features.units[:, None], sparse.eye_array(n_rows, 1, k=-row))
        for row, basis in enumerate(null_spaces)
    ]
    moves = sparse.hstack([*own, sparse.kron(sparse.eye_array(n_features), _transfers(problem))])
    if problem.constraint != "box" and moves.shape[0] * moves.shape[1] > MAX_DENSE_ENTRIES:
        return parts
    before = parts * problem.row_importance[:, None]
    after = _least_penalty(problem, before, np.arange(n_features), moves)[0]
    after[constraints.never_binds(problem)] = 0.0
    is_better = constraints.penalty(problem, after) < constraints.penalty(problem, before)
    return after / problem.row_importance[:, None] if is_better else parts


def _transfers(problem: Problem) -> Any:
    """Return, as columns, the changes of one feature's w that move it from members to a group."""
    from scipy import sparse

    return sparse.coo_array(np.vstack([-problem.shares.T, np.eye(problem.n_groups)]))


def _least_penalty(problem: Problem, start: Floats, used: Indices, moves: Any) -> list[Floats]:
    """Minimise the penalty of w = ``start + moves @ z``, and return w and the dual solution.

    ``moves`` acts on w flattened feature by feature, with features scaled to have range 1. If it
    covers only one feature, each feature is a separate problem with the same moves.
    """
    units, is_forbidden = problem.features.units[used], constraints.never_binds(problem)[:, used]
    costs = np.where(is_forbidden, 0.0, problem.widths[:, used])
    if problem.constraint == "gaussian":
        costs = np.sqrt(costs / problem.row_importance[:, None])
    # An infinite width on a group holds η at 0, and the class's own part is then what is left.
    is_fixed = np.isinf(problem.widths[:, used])
    is_fixed[: problem.n_classes] = False
    tables: tuple[Any, ...] = start * units, costs / units, is_forbidden, is_fixed
    by_problem = (table.T.reshape(-1, moves.shape[0]) for table in tables)
    with np.errstate(over="ignore", invalid="ignore"):
        if problem.constraint == "box":
            found = _by_linear_program(moves, *by_problem)
        else:
            found = _by_least_squares(problem, moves.toarray(), *by_problem)
    multipliers, residuals = (table.reshape(start.T.shape).T for table in found)
    return [np.where(is_fixed, 0.0, multipliers / units), residuals * units]


def _by_linear_program(
    moves: Any, start: Floats, costs: Floats, is_forbidden: Any, is_fixed: Any
) -> Floats:
    """Minimise Σ cost · |w|, with variables z and the positive and negative parts of w."""
    from scipy import sparse
    from scipy.optimize import linprog

    size, n_moves = moves.shape
    # Each problem is scaled by itself, so that none falls below the program's tolerance.
    sizes, scales = (np.abs(x).max(axis=1, keepdims=True) + 1e-300 for x in (start, costs))
    costs = np.where(is_forbidden, FORBIDDEN, costs / scales)
    free, upper = np.full((len(start), n_moves), np.inf), np.where(is_fixed, 0.0, np.inf)
    equations = sparse.hstack([-moves, sparse.eye_array(size), -sparse.eye_array(size)])
    objective = np.hstack([np.zeros(free.shape), costs, costs])
    bounds = np.dstack([np.hstack([-free, 0 * costs, 0 * costs]), np.hstack([free, upper, upper])])
    found = np.array([start, 0 * start])
    for part in blocks(len(start), size, 4096):
        result = linprog(
            objective[part].ravel(),
            A_eq=sparse.kron(sparse.eye_array(part.stop - part.start), equations),
            b_eq=(start / sizes)[part].ravel(),
            bounds=bounds[part].reshape(-1, 2),
            method="highs-ds",
            options=LP_OPTIONS,
        )
        if result.success:
            positive, negative = np.hsplit(result.x.reshape(-1, n_moves + 2 * size)[:, n_moves:], 2)
            found[0, part] = (positive - negative) * sizes[part]
            found[1, part] = -result.eqlin.marginals.reshape(-1, size) * scales[part]
    return found


def _by_least_squares(
    problem: Problem, moves: Floats, start: Floats, costs: Floats, is_forbidden: Any, _: Any
) -> Floats:
    """Minimise a Gaussian penalty, or a sum of norms by iteratively reweighted least squares."""
    n_rows, scales, norms = len(problem.widths), costs, np.zeros(1)
    for _ in range(MAX_REWEIGHTINGS if constraints.is_ellipsoidal(problem) else 1):
        largest = scales.max(axis=1, keepdims=True) + 1e-150
        roots = np.where(is_forbidden, FORBIDDEN * largest, scales)
        steps = np.linalg.pinv(roots[:, :, None] * moves) @ (roots * start)[:, :, None]
        found = start - steps[:, :, 0] @ moves.T
        latest = np.linalg.norm((costs * found).reshape(-1, n_rows), axis=0)
        before, norms = norms, latest + 1e-14 * latest.max() + 1e-300
        # The dual solution is feasible once no row's norm grows from one iteration to the next.
        if not (norms > before * (1 + 1e-9)).any() and not norms.sum() < before.sum() * (1 - 1e-13):
            break
        scales = (costs.reshape(-1, n_rows) / np.sqrt(norms)).reshape(costs.shape)
    return np.array([found, -(roots**2) * found])
