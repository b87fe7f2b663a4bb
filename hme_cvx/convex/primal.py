"""P′: the densities of most entropy whose feature means are near those of the records."""

import cvxpy as cp
import numpy as np
from scipy import sparse

from hme_cvx.arrays import Floats
from hme_cvx.convex.model import Model
from hme_cvx.errors import ConvergenceError
from hme_cvx.problem import Problem


def primal_program(
    f: list[Floats], log_q0: list[Floats], a: Floats, c: Floats, shares: Floats, beta: Floats
) -> cp.Problem:
    """State P′. Class y has the features ``f[y]`` and the base measure ``exp(log_q0[y])``."""
    classes = range(len(c))
    A = np.vstack([np.eye(len(c)), shares])  # a row for each class, then one for each group

    p = [cp.Variable(len(f[y]), name=f"p{y}") for y in classes]  # p(x | y)
    moments = cp.Variable(a.shape, name="moments")
    r = cp.Variable(beta.shape, name="r")  # the residuals

    relative_entropy = cp.hstack([-cp.sum(cp.entr(p[y])) - log_q0[y] @ p[y] for y in classes])
    constraints = [
        cp.hstack([cp.sum(p[y]) for y in classes]) == 1,  # Eq. 1
        moments == cp.vstack([p[y] @ f[y] for y in classes]),
        r == A @ (moments - a),
        cp.abs(r) <= beta,  # Eq. 2 for the classes, and Eq. 3 for the groups
    ]
    return cp.Problem(cp.Minimize(c @ relative_entropy), constraints)


class Primal(Model):
    """Minimise Σ c(y) Σ p ln(p / q0), subject to the paper's Eqs. 1 to 3.

    Attributes
    ----------
    p
        The conditional densities p(x | y), a cvxpy expression of classes by points.
    moments
        E_p[f | y] in the user's units, a cvxpy expression of classes by features.
    """

    def __init__(self, problem: Problem) -> None:
        super().__init__(problem)
        s = self.symbols
        # Where a constraint is not a box of positive width, the box is made too wide to bind.
        is_boxed = (s.beta > 0) & (problem.constraint == "box")
        beta = np.where(is_boxed, s.beta, s.never_binding)
        paper = primal_program(*s.on_sample_spaces(), s.a, s.c, s.shares, beta)
        _, self._moments_are, self._residuals_are, _ = paper.constraints
        r, moments = paper.var_dict["r"], paper.var_dict["moments"]

        cost, limits = self._family.limits(r, s.beta, s.c_rows) if s.beta.any() else (0, [])
        if (is_equality := (s.beta == 0) & ~s.dropped).any():  # as a box, it has no interior
            limits.append(r[is_equality] == 0)
        self.program = paper + cp.Problem(cp.Minimize(cost), limits)

        masses = cp.hstack([paper.var_dict[f"p{y}"] for y in range(problem.n_classes)])
        scatter = sparse.eye_array(s.space.size, format="csc")[:, s.space.ravel()]
        self.p = cp.reshape(scatter @ masses, s.space.shape, order="C")
        self.moments = moments @ sparse.diags_array(s.unit) + np.tile(s.zero, (len(s.c), 1))

    @property
    def densities(self) -> Floats:
        # Solvers leave entries a hair below 0.
        p = self._found(self.p.value).clip(0)
        if not p.any(axis=1).all():
            raise ConvergenceError(f"the densities have no mass: status {self.program.status}")
        return p / p.sum(axis=1, keepdims=True)  # type: ignore[no-any-return]

    @property
    def moment_multipliers(self) -> Floats:
        """λ as the multipliers of the moments, which also price any constraint added on them."""
        s = self.symbols
        return self._found(self._moments_are.dual_value) / s.c[:, None] / s.unit

    def _rescaled_parts(self) -> Floats:
        return self._found(self._residuals_are.dual_value) / self.symbols.c_rows
