"""Evidence that no densities come within a ball or an ellipsoid of given means.

The linear programs of the certificate see only the box around each ellipsoid, and so miss means
that are out of reach by less than a corner.
"""

import cvxpy as cp
import numpy as np

from hme_cvx.convex import conic
from hme_cvx.convex.families import Ellipsoid
from hme_cvx.convex.symbols import Symbols
from hme_cvx.problem import Problem
from hme_cvx.problem.answer import Direction
from hme_cvx.witness.infeasibility import refuse_if_rising


def refuse_infeasible(problem: Problem) -> None:
    """Raise ``InfeasibleError`` if a direction is found along which Q′ grows without bound."""
    if problem.records is not None or problem.constraint not in ("ball", "ellipsoid"):
        return
    s = Symbols.of(problem)
    if not s.beta.any():
        return
    w = cp.Variable(s.beta.shape)
    pull = s.A.T @ w
    # Far along a direction, each ln Z grows as its best point's score.
    tops = cp.hstack([cp.max((s.f[x] - s.a[y]) @ pull[y]) for y, x in enumerate(s.space)])
    slope = -cp.sum(tops) - Ellipsoid().penalty(w, s.beta, np.ones(s.c_rows.shape))
    # A budget on Σ|w| makes the evidence sparse, so that it names few constraints.
    limits = [cp.sum(cp.abs(w)) <= 1, cp.multiply(s.dropped, w) == 0]
    program = cp.Problem(cp.Maximize(slope), limits if s.dropped.any() else limits[:1])
    for solver in conic.solvers():
        if conic.run(program, solver).has_answer and np.isfinite(w.value).all():
            for dust in (1e-6, 0.0):
                kept = np.where((np.abs(w.value) > dust) & ~s.dropped, w.value, 0.0)
                parts = np.split(kept / s.c_rows / s.unit, [problem.n_classes])
                refuse_if_rising(problem, Direction(*parts))
