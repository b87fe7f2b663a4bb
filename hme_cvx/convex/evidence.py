"""A conic program that detects infeasible means under ball or ellipsoid constraints.

The linear programs of ``hme_cvx.witness`` replace each ellipsoid by the box around it. They
therefore miss a problem in which some densities lie inside the boxes, but none inside the
ellipsoids. This program looks for a direction along which Q′ grows without bound, which proves that
the problem is infeasible.
"""

import cvxpy as cp
import numpy as np

from hme_cvx.convex import conic
from hme_cvx.convex.families import Ellipsoid
from hme_cvx.convex.symbols import Symbols
from hme_cvx.problem import Problem
from hme_cvx.problem.answer import Direction
from hme_cvx.witness.infeasibility import raise_if_unbounded


def refuse_infeasible(problem: Problem) -> None:
    """Raise ``InfeasibleError`` if a direction is found along which Q′ grows without bound."""
    if problem.records is not None or problem.constraint not in ("ball", "ellipsoid"):
        return
    s = Symbols.of(problem)
    if not s.beta.any():
        return
    w = cp.Variable(s.beta.shape)
    c_lambda = s.A.T @ w  # each class's λ times its importance
    # Far along a direction, each ln Z grows at the rate of its highest score.
    best = cp.hstack([cp.max((s.f[x] - s.a[y]) @ c_lambda[y]) for y, x in enumerate(s.space)])
    slope = -cp.sum(best) - Ellipsoid().penalty(w, s.beta, np.ones(s.c_rows.shape))
    # Bounding Σ|w| favours a sparse direction, so that the error names few constraints.
    constraints = [cp.sum(cp.abs(w)) <= 1, cp.multiply(s.dropped, w) == 0]
    program = cp.Problem(cp.Maximize(slope), constraints if s.dropped.any() else constraints[:1])
    for solver in conic.solvers():
        if conic.run(program, solver).has_answer and np.isfinite(w.value).all():
            for threshold in (1e-6, 0.0):  # first try it with the tiny multipliers set to 0
                kept = np.where((np.abs(w.value) > threshold) & ~s.dropped, w.value, 0.0)
                parts = np.split(kept / s.c_rows / s.unit, [problem.n_classes])
                raise_if_unbounded(problem, Direction(*parts))
