"""The quadratic models of a problem with many sparse features, whose covariances are never formed.

Multiplying by a covariance takes only a pass over the nonzero entries of the table. So Newton's
equations are solved by conjugate gradients, and the cost grows in proportion to the features.
"""

import numpy as np
from scipy.sparse.linalg import LinearOperator, cg

from hme_cvx.arrays import Floats
from hme_cvx.solvers.newton import tuning
from hme_cvx.solvers.newton.loss import ExactLoss
from hme_cvx.solvers.newton.penalty import PINNED
from hme_cvx.solvers.newton.system import times


class ImplicitLoss(ExactLoss):
    """Exact models, for which each class's density is kept in place of its covariance."""

    def solve(self, diagonal: Floats, right: Floats) -> Floats:
        diagonal, shape = diagonal + self._regularisation, (len(right), len(right))
        matrix = LinearOperator(
            shape, lambda step: self.response(step) + diagonal * step, dtype=float
        )
        step, _ = cg(
            matrix,
            right,
            rtol=tuning.CG_TOL,
            maxiter=tuning.MAX_CG_STEPS,
            M=self._preconditioner(diagonal),
        )
        return np.asarray(step)

    def _preconditioner(self, diagonal: Floats) -> LinearOperator:
        """Invert the system as if the features were uncorrelated, which separates it by feature."""
        layout, scaled, n = self.layout, self.layout.scaled, self.layout.scaled.n_classes
        # A variance is at most (mean − lowest)(highest − mean), with equality for an indicator.
        summary, shares = scaled.problem.features.summary, scaled.problem.shares
        low, high = ((end - scaled.centre) / scaled.unit for end in summary[:2])
        variances = ((self._means - low) * (high - self._means)).clip(0) / (1e-300 - low * high)
        curvatures = (variances + self.damping[:, None]) / layout.class_importance
        table = np.full(scaled.fixed.shape, PINNED)
        table.put(layout.entries, diagonal)
        own = curvatures + table[:n]
        schur = np.einsum("ky,yj,ly->jkl", shares, curvatures * table[:n] / own, shares)
        inverses = np.linalg.inv(schur + table[n:].T[:, :, None] * np.eye(len(shares)))

        def solve(vector: Floats) -> Floats:
            right = layout.table(vector)
            shared = times(inverses, (right[n:] - shares @ (curvatures * right[:n] / own)).T).T
            classes = (right[:n] - curvatures * (shares.T @ shared)) / own
            return np.concatenate([classes, shared]).take(layout.entries)

        return LinearOperator((len(diagonal), len(diagonal)), solve, dtype=float)

    def _evaluate(self, centres: Floats) -> tuple[Floats, Floats, Floats]:
        return self.space.evaluate_densities(centres)

    def _add_damping(self) -> None:
        """Do nothing, because ``_curved`` adds the damping to each product."""

    def _curved(self, changes: Floats) -> Floats:
        scaled, densities = self.layout.scaled, self._covariances
        scores = scaled.problem.features.scores(changes / scaled.unit)
        scores -= np.vecdot(scores, densities)[:, None]
        products = scaled.problem.features.moments(scores * densities) / scaled.unit
        return products + self.damping[:, None] * changes
