"""The families of constraints of the paper's section 7: their terms in P′ and penalties in Q′.

Each table has a row for each class and then each group. ``r`` holds the residuals, ``beta`` the
widths, and ``v`` the parts, which are each class's own part of λ stacked on η. ``c`` is the rows'
importance, as a column. The families ignore a width of 0, which is either an equality or a dropped
constraint. ``Primal`` and ``Dual`` handle those themselves.
"""

from typing import Any

import cvxpy as cp
import numpy as np

from hme_cvx.arrays import Floats


class Family:
    """The terms that a family of constraints adds to the paper's programs.

    This base class is the box family. The programs already hold a box, so it adds nothing.
    """

    def primal_terms(self, r: Any, beta: Floats, c: Floats) -> tuple[Any, list[Any]]:
        """Return the term to add to the objective of P′, and the constraints to add to P′."""
        return 0, []

    def penalty(self, v: Any, beta: Floats, c: Floats) -> Any:
        """Return the term that Q′ subtracts from the log likelihood."""
        return 0

    def slack(self, r: Floats, beta: Floats) -> Floats:
        """Measure how far each residual's constraint is from binding."""
        return beta - np.abs(r)


class Gaussian(Family):
    """A cost of c r² / 2β in P′ in place of a constraint, which gives a Gaussian prior in Q′."""

    def primal_terms(self, r: Any, beta: Floats, c: Floats) -> tuple[Any, list[Any]]:
        return cp.sum_squares(cp.multiply(np.sqrt(c * _reciprocal(beta)), r)) / 2, []

    def penalty(self, v: Any, beta: Floats, c: Floats) -> Any:
        return cp.sum_squares(cp.multiply(np.sqrt(c * beta), v)) / 2

    def slack(self, r: Floats, beta: Floats) -> Floats:
        return np.zeros(r.shape)


class Ellipsoid(Family):
    """The constraint ‖r / β‖₂ ≤ 1 on each row. A ball is the case of equal widths in a row."""

    def primal_terms(self, r: Any, beta: Floats, c: Floats) -> tuple[Any, list[Any]]:
        rows = np.flatnonzero(beta.any(axis=1))
        return 0, [cp.norm(cp.multiply(_reciprocal(beta), r)[rows], 2, axis=1) <= 1]

    def penalty(self, v: Any, beta: Floats, c: Floats) -> Any:
        rows = np.flatnonzero(beta.any(axis=1))
        return c[rows, 0] @ cp.norm(cp.multiply(beta, v)[rows], 2, axis=1)

    def slack(self, r: Floats, beta: Floats) -> Floats:
        used = np.linalg.norm(r * _reciprocal(beta), axis=1, keepdims=True)
        return beta * (1 - used)  # type: ignore[no-any-return]


FAMILIES = {"box": Family(), "gaussian": Gaussian(), "ball": Ellipsoid(), "ellipsoid": Ellipsoid()}


def _reciprocal(beta: Floats) -> Floats:
    """Return 1 / β, or 0 where β is 0."""
    return 1 / np.where(beta > 0, beta, np.inf)
