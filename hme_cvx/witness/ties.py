"""Of the coefficients that give the same densities, those of least penalty.

Repeated features, a full set of categories or a limit's small support leave λ undetermined. The
optimal densities then certify only if the tie is broken as Q′ would break it.
"""

from typing import Any

import numpy as np

from hme_cvx.arrays import Floats
from hme_cvx.problem import Problem
from hme_cvx.witness import constraints
from hme_cvx.witness.hull import LP_OPTIONS

MAX_PROGRAM_ENTRIES = 500_000
MAX_DENSE_ENTRIES = 100_000
REWEIGHTINGS = 200
FORBIDDEN = 1e6  # the price of an entry with a vast width, against the dearest other


def cheapest_parts(problem: Problem, parts: Floats, unseen: list[Floats]) -> Floats:
    """Move ``parts`` along each class's ``unseen`` changes, and between classes and groups."""
    n_entries = sum(basis.size for basis in unseen)
    if not 0 < n_entries <= MAX_PROGRAM_ENTRIES:
        return parts
    importance = problem.row_importance[:, None]
    unit = np.where(problem.features.ranges > 0, problem.features.ranges, 1.0)
    weights, moves = (parts * importance * unit).ravel(), _moves(problem, unseen, unit)
    dropped = constraints.is_vast(problem)
    widths = np.where(dropped, 0.0, problem.widths)
    if problem.constraint == "gaussian":
        widths = np.sqrt(widths / importance)
    prices = widths / unit
    prices = np.where(dropped, FORBIDDEN, prices / (prices.max() or 1.0))
    if problem.constraint == "box":
        found = _by_program(weights, moves, prices.ravel())
    else:
        found = _by_least_squares(weights, moves, prices, constraints.is_round(problem))
    found = np.where(dropped, 0.0, found.reshape(parts.shape)) / unit
    better = constraints.penalty(problem, found) < constraints.penalty(problem, parts * importance)
    return found / importance if better else parts


def _moves(problem: Problem, unseen: list[Floats], unit: Floats) -> Any:
    """As columns, the changes of w that leave every density as it is, for features of range 1."""
    from scipy import sparse

    own = sparse.block_diag([sparse.coo_array(basis * unit[:, None]) for basis in unseen])
    own.resize((problem.widths.size, own.shape[1]))
    trades = sparse.coo_array(np.vstack([-problem.shares.T, np.eye(problem.n_groups)]))
    return sparse.hstack([own, sparse.kron(trades, sparse.eye_array(problem.n_features))], "csr")


def _by_program(weights: Floats, moves: Any, prices: Floats) -> Floats:
    from scipy import sparse
    from scipy.optimize import linprog

    size, n_moves = moves.shape
    result = linprog(
        np.concatenate([np.zeros(n_moves), prices, prices]),
        A_eq=sparse.hstack([-moves, sparse.eye_array(size), -sparse.eye_array(size)]),
        b_eq=weights,
        bounds=[(None, None)] * n_moves + [(0, None)] * (2 * size),
        options=LP_OPTIONS,
    )
    return weights + moves @ result.x[:n_moves] if result.success else weights


def _by_least_squares(weights: Floats, moves: Any, prices: Floats, is_round: bool) -> Floats:
    """Exact for a sum of squares; a sum of the rows' norms is reached by reweighting."""
    if moves.shape[0] * moves.shape[1] > MAX_DENSE_ENTRIES:
        return weights
    design, roots, found = moves.toarray(), prices.ravel(), weights
    for _ in range(REWEIGHTINGS if is_round else 1):
        found = weights - design @ np.linalg.lstsq(roots[:, None] * design, roots * weights)[0]
        costs = np.where(prices == FORBIDDEN, 0.0, prices) * found.reshape(prices.shape)
        norms = np.linalg.norm(costs, axis=1, keepdims=True)
        if not norms.any():
            break
        stiff = prices / np.sqrt(norms / norms.max() + 1e-12)
        roots = np.where(prices == FORBIDDEN, 1e3 * FORBIDDEN, stiff).ravel()
    return found
