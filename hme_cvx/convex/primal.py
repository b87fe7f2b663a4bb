"""The primal problem P′: maximise entropy, with feature means near those of the records.

``primal_program`` states it as the paper does, in the notation of ``Symbols``. ``Primal`` adds
equalities and the other families of constraints, and converts the answer to the user's units.
"""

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
    """The primal problem P′, as a cvxpy program.

    It minimises Σ c(y) Σ p ln(p / q0), subject to the paper's Eqs. 1 to 3. Solve ``program`` with
    any solver that has exponential cones, and then read the answer from this object, in the user's
    units. Reading it raises ``ConvergenceError`` if the solver has not found one.

    Parameters
    ----------
    problem : Problem
        The problem to state.

    Attributes
    ----------
    program : cvxpy.Problem
        The program, whose optimal value is V*.
    problem : Problem
        The problem that it states.
    symbols : Symbols
        The program's data, in which the features are rescaled to [0, 1].
    p : cvxpy.Expression of shape (n_classes, n_points)
        The densities p(x | y).
    moments : cvxpy.Expression of shape (n_classes, n_features)
        Their feature means, in the user's units.

    Raises
    ------
    InputError
        If the problem is too large for a conic solver.

    Examples
    --------
    >>> from hme_cvx import convex, examples
    >>> primal = convex.Primal(examples.coin(heads=7, tosses=10, width=0.1))
    >>> value = primal.program.solve(solver="CLARABEL")
    >>> primal.densities.round(2).tolist()
    [[0.4, 0.6]]
    """

    def __init__(self, problem: Problem) -> None:
        super().__init__(problem)
        s = self.symbols
        # Where a constraint is not a box of positive width, the box is made too wide to bind.
        is_boxed = (s.beta > 0) & (problem.constraint == "box")
        beta = np.where(is_boxed, s.beta, s.never_binding)
        paper = primal_program(*s.on_sample_spaces(), s.a, s.c, s.shares, beta)
        _, self._moment_equations, self._residual_equations, _ = paper.constraints
        r, moments = paper.var_dict["r"], paper.var_dict["moments"]

        cost, added = self._family.primal_terms(r, s.beta, s.c_rows) if s.beta.any() else (0, [])
        if (is_equality := (s.beta == 0) & ~s.dropped).any():  # |r| ≤ 0 would have no interior
            added.append(r[is_equality] == 0)
        self.program = paper + cp.Problem(cp.Minimize(cost), added)

        masses = cp.hstack([paper.var_dict[f"p{y}"] for y in range(problem.n_classes)])
        scatter = sparse.eye_array(s.space.size, format="csc")[:, s.space.ravel()]
        self.p = cp.reshape(scatter @ masses, s.space.shape, order="C")
        self.moments = moments @ sparse.diags_array(s.unit) + np.tile(s.zero, (len(s.c), 1))

    @property
    def densities(self) -> Floats:
        p = self._found(self.p.value).clip(0)  # a solver may leave slightly negative values
        if not p.any(axis=1).all():
            raise ConvergenceError(f"the densities have no mass: status {self.program.status}")
        return p / p.sum(axis=1, keepdims=True)  # type: ignore[no-any-return]

    @property
    def moment_multipliers(self) -> Floats:
        """λ, read from the Lagrange multipliers of the equations that define ``moments``.

        The shape is (n_classes, n_features). Unlike ``coef``, this includes the effect of any
        constraint that has been added on the moments.
        """
        s = self.symbols
        return self._found(self._moment_equations.dual_value) / s.c[:, None] / s.unit

    def _rescaled_parts(self) -> Floats:
        return self._found(self._residual_equations.dual_value) / self.symbols.c_rows
