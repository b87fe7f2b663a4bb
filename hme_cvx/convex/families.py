"""Section 7's other families of constraints: each one's terms in P′, and its penalty in Q′.

Tables have a row for each class and group. ``r`` holds the residuals, ``v`` each class's own part
of λ stacked on η, and ``c`` the rows' importance as a column. A width of 0 is an equality, which
``Primal`` states by itself and which costs nothing in Q′.
"""

from typing import Any

import cvxpy as cp
import numpy as np

from hme_cvx.arrays import Floats


class Family:
    """What a family adds to P′ and Q′. The paper's box is in them already, so it adds nothing."""

    def limits(self, r: Any, beta: Floats, c: Floats) -> tuple[Any, list[Any]]:
        """State what joins the objective of P′, and its constraints, where β is positive."""
        return 0, []

    def penalty(self, v: Any, beta: Floats, c: Floats) -> Any:
        """State what Q′ subtracts from the log likelihood."""
        return 0

    def slack(self, r: Floats, beta: Floats) -> Floats:
        """Measure how far each residual's constraint is from binding."""
        return beta - np.abs(r)


class Gaussian(Family):
    """No limit, but a cost of c r² / 2β, and a Gaussian prior."""

    def limits(self, r: Any, beta: Floats, c: Floats) -> tuple[Any, list[Any]]:
        return cp.sum_squares(cp.multiply(np.sqrt(c * _reciprocal(beta)), r)) / 2, []

    def penalty(self, v: Any, beta: Floats, c: Floats) -> Any:
        return cp.sum_squares(cp.multiply(np.sqrt(c * beta), v)) / 2

    def slack(self, r: Floats, beta: Floats) -> Floats:
        return np.zeros(r.shape)


class Ellipsoid(Family):
    """‖r / β‖₂ ≤ 1 for each row. A ball is an ellipsoid, once the features are rescaled."""

    def limits(self, r: Any, beta: Floats, c: Floats) -> tuple[Any, list[Any]]:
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
    return 1 / np.where(beta > 0, beta, np.inf)
