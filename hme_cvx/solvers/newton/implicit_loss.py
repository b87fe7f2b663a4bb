"""The quadratic models of a problem with many sparse features, whose covariances are never formed.

Multiplying by a covariance takes only a pass over the nonzero entries of the table. So Newton's
equations are solved by conjugate gradients, and the cost grows in proportion to the features.
"""

from collections.abc import Callable, Iterator

import numpy as np
from scipy.sparse.linalg import LinearOperator, cg

from hme_cvx.arrays import Floats, Indices
from hme_cvx.solvers.newton import tuning
from hme_cvx.solvers.newton.loss import ExactLoss
from hme_cvx.solvers.newton.penalty import PINNED
from hme_cvx.solvers.newton.system import times


class ImplicitLoss(ExactLoss):
    """Exact models, whose ``_covariances`` hold each class's density, which implies the matrix."""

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
        """Invert the system as if each indicator were uncorrelated with all other features."""
        layout, scaled = self.layout, self.layout.scaled
        table = np.full(scaled.fixed.shape, PINNED)
        table.put(layout.entries, diagonal)
        inverses = []
        for columns, covariances in self._blocks():
            damped = covariances + self.damping[:, None, None] * np.eye(columns.shape[1])
            hessians = damped / layout.class_importance[:, None]
            own_diagonal = table[:, columns].swapaxes(0, 1)
            inverses.append((columns, _inverse(hessians, own_diagonal, scaled.problem.shares)))

        def solve(vector: Floats) -> Floats:
            right = layout.table(vector)
            for columns, inverse in inverses:
                right[:, columns] = inverse(right[:, columns].swapaxes(0, 1)).swapaxes(0, 1)
            return right.take(layout.entries)

        return LinearOperator((len(diagonal), len(diagonal)), solve, dtype=float)

    def _blocks(self) -> Iterator[tuple[Indices, Floats]]:
        """Yield sets of equal blocks of features, (n_blocks, size), and the classes' covariances.

        A variance is at most (mean − lowest)(highest − mean), with equality for an indicator. The
        other features form one block if they are few, and otherwise that bound is scaled for them.
        """
        scaled, n = self.layout.scaled, self.layout.scaled.n_classes
        low, high = (
            (end - scaled.centre) / scaled.unit for end in scaled.problem.features.summary[:2]
        )
        is_joint = -low * high > 1.001
        is_joint &= is_joint.sum() <= tuning.CG_BLOCK
        variances = ((self._means - low) * (high - self._means)).clip(0) / (1e-300 - low * high)
        yield np.flatnonzero(~is_joint)[:, None], variances.T[~is_joint, :, None, None]
        if len(joint := np.flatnonzero(is_joint)):
            size = tuning.SAMPLE_POINTS + tuning.FINAL_GROWTH * tuning.SAMPLE_POINTS_PER_SLOT * len(
                joint
            )
            densities, means = self._covariances, self._means[:, joint]
            found = [
                self.space.covariance(densities[at], joint, means[at], size) for at in range(n)
            ]
            yield joint[None], np.array([found])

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


def _inverse(hessians: Floats, diagonal: Floats, shares: Floats) -> Callable[[Floats], Floats]:
    """Invert A H Aᵀ + D for many blocks of features at once, by the elimination in ``system``.

    ``hessians`` has the shape (n_blocks, n_classes, size, size). ``diagonal``, and the tables that
    the result takes and returns, have the shape (n_blocks, n_rows, size).
    """
    (n_blocks, n, size, _), n_shared = hessians.shape, len(shares) * hessians.shape[2]
    own = np.linalg.inv(hessians + diagonal[:, :n, :, None] * np.eye(size))
    passed = hessians @ own
    terms = passed * diagonal[:, :n, None]
    schur = np.einsum("ky,byij,ly->bkilj", shares, terms, shares).reshape(
        n_blocks, n_shared, n_shared
    )
    groups = np.linalg.inv(
        schur + diagonal[:, n:].reshape(n_blocks, n_shared, 1) * np.eye(n_shared)
    )

    def solve(right: Floats) -> Floats:
        left_over = right[:, n:] - shares @ times(passed, right[:, :n])
        shared = times(groups, left_over.reshape(n_blocks, n_shared)).reshape(left_over.shape)
        classes = times(own, right[:, :n] - times(hessians, shares.T @ shared))
        return np.concatenate([classes, shared], axis=1)

    return solve
