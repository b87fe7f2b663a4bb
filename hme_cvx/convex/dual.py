"""Q′: the Gibbs densities of most likelihood, less a penalty on their coefficients."""

import cvxpy as cp
import numpy as np
from scipy.special import softmax

from hme_cvx.arrays import Floats
from hme_cvx.convex.model import Model
from hme_cvx.problem import Problem


class Dual(Model):
    """Maximise Σ c(y) [λ_y·a_y − ln Z_y] less the penalty, as in the paper's Theorem 1."""

    def __init__(self, problem: Problem) -> None:
        super().__init__(problem)
        s = self.symbols
        n_classes = len(s.c)

        lam = cp.Variable(s.a.shape, name="lambda")
        v = lam
        if problem.n_groups:
            eta = cp.Variable(problem.group_widths.shape, name="eta")
            eta.value = np.zeros(eta.shape)  # if every width is 0, η never enters the program
            share_of_records = s.A[n_classes:]  # π̃(y|k)
            share_of_importance = s.c / s.c_rows[n_classes:]  # c(y|k)
            own = lam - (share_of_records / share_of_importance).T @ eta
            v = cp.vstack([own, eta])

        if s.space.all():
            log_z = cp.log_sum_exp(lam @ s.f.T + s.log_q0, axis=1)
        else:  # footnote 2: each class sums over its own space
            log_z = cp.hstack(
                [cp.log_sum_exp(s.f[x] @ lam[y] + s.log_q0[y, x]) for y, x in enumerate(s.space)]
            )
        log_likelihood = s.c @ (cp.sum(cp.multiply(lam, s.a), axis=1) - log_z)
        penalty = self._family.penalty(v, s.beta, s.c_rows) if s.beta.any() else 0

        self.program = cp.Problem(
            cp.Maximize(log_likelihood - penalty),
            [v[s.dropped] == 0] if s.dropped.any() else [],  # an infinite width, an infinite price
        )
        self._lam, self._v = lam, v

    @property
    def densities(self) -> Floats:
        s = self.symbols
        scores = self._found(self._lam.value) @ s.f.T + s.log_q0
        return softmax(np.where(s.space, scores, -np.inf), axis=1)  # type: ignore[no-any-return]

    def _rescaled_parts(self) -> Floats:
        return self._found(self._v.value)
