"""The hierarchy and the four families of constraints, in ball arithmetic.

Each family says how a row's widths β limit its residual r in P′, and what penalty the row's part v
pays in Q′. Penalties and Gaussian terms are multiplied by the row's importance. In every family, a
width of 0 is an equality.

=============== =============================== ==========
family          in P′                           penalty
=============== =============================== ==========
box             abs(r) ≤ β                      β·abs(v)
ball, ellipsoid ‖r / β‖ ≤ 1                     ‖β v‖
gaussian        Σ r² / 2β joins the objective   Σ β v² / 2
=============== =============================== ==========
"""

from copy import copy
from math import fsum

import numpy as np

from hme_cvx.arrays import Floats, Indices
from hme_cvx.certificate.ball import GROW, TINY, UNIT, Ball, exact, stacked
from hme_cvx.problem import Problem

BISECTIONS = 64


class Constraints:
    """The linear maps between classes and rows, and each row's constraint and penalty.

    Attributes
    ----------
    importance : Ball of shape (n_rows,)
        The importance c of each row, normalised so that the classes' sum is 1.
    members : ndarray of bool, shape (n_groups, n_classes)
        The classes that belong to each group and have records.
    shares : Ball of shape (n_groups, n_classes)
        Each class's share of each group's records.
    hard_widths : ndarray of shape (n_rows, n_features)
        The limit on each residual. It is infinite for a Gaussian term, which is a soft constraint.
    """

    def __init__(self, problem: Problem) -> None:
        self._n_classes = problem.n_classes
        members = problem.hierarchy.membership
        self.members = members & (problem.counts > 0)
        sizes = members.sum(axis=1)
        # Each stored importance is within two roundings of a common multiple of the exact one.
        own = problem.importance / fsum(problem.importance)
        self.importance = Ball.rounded(
            np.concatenate([own, members @ own]), np.concatenate([np.full(len(own), 6), sizes + 6])
        )
        counts = members * problem.counts
        totals = counts.sum(axis=1, keepdims=True)
        self.shares = Ball.rounded(counts / np.where(totals > 0, totals, 1.0), sizes[:, None] + 2)
        self._read_widths(problem)

    def with_widths(self, problem: Problem) -> "Constraints":
        """Give the constraints of a problem that differs from this one only in its widths."""
        other = copy(self)
        other._read_widths(problem)
        return other

    def _read_widths(self, problem: Problem) -> None:
        self.problem = problem
        self.is_gaussian = problem.constraint == "gaussian"
        self.is_ellipsoidal = problem.constraint in ("ball", "ellipsoid")
        self.hard_widths = problem.widths
        if self.is_gaussian:
            self.hard_widths = np.where(problem.widths > 0, np.inf, 0.0)

    def coef(self, parts: Floats) -> Ball:
        """Compute λ: a class's own part, plus each of its groups' η times share × c(k) / c(y)."""
        own, shared = parts[: self._n_classes], parts[self._n_classes :]
        if not shared.any():
            return exact(own)
        multipliers = self.importance[self._n_classes :, None] * shared
        coef = self.shares.T @ multipliers / self.importance[: self._n_classes, None] + own
        coef.rad *= parts.any(axis=0)  # a feature that no row uses has a coefficient of exactly 0
        return coef

    def residuals(self, own: Ball) -> Ball:
        """Stack the classes' residuals ``own`` on those that they imply for the groups."""
        return stacked(own, self.shares @ own) if len(self.shares.mid) else own

    def weighted_sum(self, values: Ball) -> Ball:
        """Compute Σ c × value, given a value for each class or for each row."""
        return self.importance[: len(values.mid)] @ values

    def log_ratios(self, masses: Ball, classes: Indices, points: Indices) -> Ball:
        """Compute ln(mass / q0) at the pairs ``(classes[i], points[i])``."""
        base = self.problem.base
        if base is None:
            return masses.log()
        return masses.log() - Ball.rounded(base.weights[base.row_of[classes], points]).log()

    def penalty(self, parts: Floats, recession: bool = False) -> Ball | None:
        """Compute the penalty in Q′, or return None if it is infinite.

        With ``recession``, compute instead the limit of penalty(t × parts) / t as t grows.
        """
        widths = np.where(parts == 0, 0.0, self.hard_widths if recession else self.problem.widths)
        if np.isinf(widths).any():
            return None
        costs = Ball.rounded(widths * abs(parts), 2)
        if self.is_gaussian:
            costs = costs * (abs(parts) / 2)
        return self.weighted_sum(costs.norm() if self.is_ellipsoidal else costs.sum())

    def gaussian_terms(self, residuals: Ball) -> Ball:
        """Compute Σ c r² / 2β, which Gaussian constraints add to the objective of P′."""
        widths = self.problem.widths
        inverses = Ball.rounded(0.5 / np.where(widths > 0, widths, np.inf), 2)
        return self.weighted_sum((residuals * inverses * residuals).sum())

    def usage(self, residuals: Ball) -> Floats:
        """Bound each ratio abs(r) / β from above. The bound is infinite for a width of 0."""
        usage: Floats = residuals.magnitude / self.hard_widths * (1 + 4 * UNIT)
        return usage + TINY * np.isfinite(self.hard_widths)

    def max_usage(self, usage: Floats) -> float:
        """Bound the usage of the tightest constraint from above. At most 1 means feasible.

        An ellipsoid is one constraint on a whole row, and its usage is the norm of its entries'.
        """
        if self.is_ellipsoidal:
            joint = np.count_nonzero(usage, axis=1) > 1
            return float(np.where(joint, exact(usage).norm().high, usage.max(axis=1)).max())
        return float(usage.max())

    def violation(self, residuals: Ball) -> tuple[float, float]:
        """Bound the violation of the constraints from below and from above.

        The violation is the least t for which the residuals become feasible if each may move
        towards 0 by t times its feature's range.
        """
        units, widths = self.problem.features.units, self.hard_widths
        ends = []
        for sizes, sign in ((abs(residuals.mid) - residuals.rad, -1), (residuals.magnitude, 1)):
            sizes = sizes * (1 + sign * 8 * UNIT)
            low = high = max(float(((sizes - widths) / units).max()), 0.0)
            if self.is_ellipsoidal:  # bisect, with the enclosing box's violation as the lower end
                joint = np.where(widths > 0, widths, np.inf)
                high = max(float((sizes / units).max()), low)
                for _ in range(BISECTIONS):
                    middle = (low + high) / 2
                    norms = exact(np.maximum(sizes - middle * units, 0.0) / joint).norm()
                    is_met = (norms.high if sign > 0 else norms.low).max() <= 1
                    low, high = (low, middle) if is_met else (middle, high)
            ends.append(high * GROW if sign > 0 else low / GROW)
        return ends[0], ends[1]
