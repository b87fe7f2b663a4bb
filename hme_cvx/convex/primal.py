"""P′: the densities of most entropy whose moments are near the records'."""

import cvxpy as cp
import numpy as np
from scipy import sparse

from hme_cvx.arrays import Floats
from hme_cvx.convex.model import Model
from hme_cvx.errors import ConvergenceError
from hme_cvx.problem import Problem


class Primal(Model):
    """Minimise Σ c(y) Σ p ln(p / q0), subject to the paper's Eqs. 1 to 3.

    Attributes:
        p: the conditional densities p(x | y), a cvxpy expression of classes by points.
        moments: E_p[f | y] in the user's units, a cvxpy expression of classes by features.
    """

    def __init__(self, problem: Problem) -> None:
        super().__init__(problem)
        s = self.symbols
        classes, _ = s.space.nonzero()

        # A variable held at 0 would leave the solver no interior, so those points get none.
        mass = cp.Variable(len(classes), name="p")
        scatter = sparse.eye_array(s.space.size, format="csc")[:, s.space.ravel()]
        p = cp.reshape(scatter @ mass, s.space.shape, order="C")
        # As variables of their own, these keep the dense block of features out of the groups.
        moments = cp.Variable(s.a.shape, name="moments")
        r = cp.Variable(s.beta.shape, name="r")

        relative_entropy = s.c[classes] @ (-cp.entr(mass) - cp.multiply(s.log_q0[s.space], mass))
        normalised = cp.sum(p, axis=1) == 1  # Eq. 1
        self._moments_are = moments == p @ s.f
        self._residuals_are = r == s.A @ (moments - s.a)  # the left sides of Eqs. 2 and 3
        cost, within = self._family.limit(r, s.beta, s.c_rows) if s.beta.any() else (0, [])
        if (exact := (s.beta == 0) & ~s.dropped).any():
            within.append(r[exact] == 0)

        self.program = cp.Problem(
            cp.Minimize(relative_entropy + cost),
            [normalised, self._moments_are, self._residuals_are, *within],
        )
        self.p = p
        self.moments = moments @ sparse.diags_array(s.unit) + np.tile(s.zero, (len(s.c), 1))

    @property
    def densities(self) -> Floats:
        # Solvers leave entries a hair below 0.
        p = self._found(self.p.value).clip(0)
        if not p.any(axis=1).all():
            raise ConvergenceError(f"the densities have no mass: status {self.program.status}")
        return p / p.sum(axis=1, keepdims=True)  # type: ignore[no-any-return]

    @property
    def moment_prices(self) -> Floats:
        """λ as the multipliers of the moments, which also price any constraint added on them."""
        s = self.symbols
        return self._found(self._moments_are.dual_value) / s.c[:, None] / s.unit

    def _rescaled_parts(self) -> Floats:
        return self._found(self._residuals_are.dual_value) / self.symbols.c_rows
