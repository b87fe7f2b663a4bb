"""The dual problem Q′: maximise the log likelihood of Gibbs densities, less a penalty.

``dual_program`` states it as the paper does, in the notation of ``Symbols``. ``Dual`` adds the
other families of constraints, and holds a coefficient at 0 where there is no constraint.
"""

import cvxpy as cp
import numpy as np
from scipy.special import softmax

from hme_cvx.arrays import Floats
from hme_cvx.convex.model import Model
from hme_cvx.problem import Problem


def dual_program(
    f: list[Floats],
    log_q0: list[Floats],
    a: Floats,
    c: Floats,
    shares: Floats,
    beta: Floats,
    c_rows: Floats,
) -> cp.Problem:
    """State Q′. ``c_rows`` is a column that holds c(y) for each class, then c(k) for each group."""
    classes = range(len(c))
    A = np.vstack([np.eye(len(c)), shares])  # a row for each class, then one for each group

    lam = cp.Variable(a.shape, name="lambda")
    v = cp.Variable(beta.shape, name="v")  # each class's own part of λ, then each group's η
    lam_is_its_parts = lam == (A * c_rows / c).T @ v  # λ = own part + Σ η π̃(y|k) / c(y|k)

    log_z = cp.hstack([cp.log_sum_exp(f[y] @ lam[y] + log_q0[y]) for y in classes])
    log_likelihood = c @ (cp.sum(cp.multiply(lam, a), axis=1) - log_z)
    l1_penalty = cp.sum(cp.abs(cp.multiply(c_rows * beta, v)))
    return cp.Problem(cp.Maximize(log_likelihood - l1_penalty), [lam_is_its_parts])


class Dual(Model):
    """The dual problem Q′ of the paper's Theorem 1, as a cvxpy program.

    It maximises Σ c(y) [λ_y·a_y − ln Z_y] less a penalty on the coefficients. Solve ``program``
    with any solver that has exponential cones, and then read the answer from this object, in the
    user's units. Reading it raises ``ConvergenceError`` if the solver has not found one.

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

    Raises
    ------
    InputError
        If the problem is too large for a conic solver.

    Examples
    --------
    >>> from hme_cvx import convex, examples
    >>> dual = convex.Dual(examples.die(4.5))
    >>> value = dual.program.solve(solver="CLARABEL")
    >>> dual.coef.round(2).tolist()
    [[0.37]]
    """

    def __init__(self, problem: Problem) -> None:
        super().__init__(problem)
        s = self.symbols
        beta = s.beta * (problem.constraint == "box")  # another family has its own penalty
        paper = dual_program(*s.on_sample_spaces(), s.a, s.c, s.shares, beta, s.c_rows)
        self._lam, self._v = paper.var_dict["lambda"], paper.var_dict["v"]

        penalty = self._family.penalty(self._v, s.beta, s.c_rows) if s.beta.any() else 0
        held_at_zero = [self._v[s.dropped] == 0] if s.dropped.any() else []
        self.program = paper + cp.Problem(cp.Maximize(-penalty), held_at_zero)

    @property
    def densities(self) -> Floats:
        s = self.symbols
        scores = self._found(self._lam.value) @ s.f.T + s.log_q0
        return softmax(np.where(s.space, scores, -np.inf), axis=1)  # type: ignore[no-any-return]

    def _rescaled_parts(self) -> Floats:
        return self._found(self._v.value)
