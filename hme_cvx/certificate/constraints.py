"""The hierarchy and the four families of constraints, in arithmetic with error bounds."""

from math import fsum

import numpy as np

from hme_cvx.arrays import Floats, Indices
from hme_cvx.certificate.ball import GROW, TINY, UNIT, Ball, exact, stacked
from hme_cvx.problem import Problem

BISECTIONS = 64


class Constraints:
    """What links the classes to the rows, and what each row's widths allow and cost.

    Attributes
    ----------
    importance
        c for each class, then each group.
    members
        The classes that have a share of each group, shape (n_groups, n_classes).
    shares
        W, shape (n_groups, n_classes).
    hard_widths
        The most that each residual may be. A Gaussian term limits nothing.
    """

    def __init__(self, problem: Problem) -> None:
        self.problem, self._n_classes = problem, problem.n_classes
        members = problem.hierarchy.membership
        self.members = members & (problem.counts > 0)
        sizes = members.sum(axis=1)
        # Each weight is at most two roundings from a multiple of the exact one.
        own = problem.importance / fsum(problem.importance)
        self.importance = Ball.rounded(
            np.concatenate([own, members @ own]), np.concatenate([np.full(len(own), 6), sizes + 6])
        )
        counts = members * problem.counts
        totals = counts.sum(axis=1, keepdims=True)
        self.shares = Ball.rounded(counts / np.where(totals > 0, totals, 1.0), sizes[:, None] + 2)
        self.is_gaussian = problem.constraint == "gaussian"
        self.is_ellipsoidal = problem.constraint in ("ball", "ellipsoid")
        self.hard_widths = problem.widths
        if self.is_gaussian:
            self.hard_widths = np.where(problem.widths > 0, np.inf, 0.0)

    def coef(self, parts: Floats) -> Ball:
        """λ: each class's own part, plus each of its groups' η times share × c(k) / c(y)."""
        own, shared = parts[: self._n_classes], parts[self._n_classes :]
        if not shared.any():
            return exact(own)
        multipliers = self.importance[self._n_classes :, None] * shared
        coef = self.shares.T @ multipliers / self.importance[: self._n_classes, None] + own
        coef.rad *= parts.any(axis=0)  # a feature that no row uses has a coefficient of exactly 0
        return coef

    def residuals(self, own: Ball) -> Ball:
        """r for every row, from each class's own."""
        return stacked(own, self.shares @ own) if len(self.shares.mid) else own

    def weighted(self, values: Ball) -> Ball:
        """Σ c × value, over the classes or over all rows."""
        return self.importance[: len(values.mid)] @ values

    def log_ratios(self, masses: Ball, classes: Indices, points: Indices) -> Ball:
        """ln(mass / q0) at some classes' points."""
        base = self.problem.base
        if base is None:
            return masses.log()
        return masses.log() - Ball.rounded(base.weights[base.row_of[classes], points]).log()

    def penalty(self, parts: Floats, far: bool = False) -> Ball | None:
        """What Q′ subtracts or, if ``far``, its growth along ``parts``; None if infinite."""
        widths = np.where(parts == 0, 0.0, self.hard_widths if far else self.problem.widths)
        if np.isinf(widths).any():
            return None
        costs = Ball.rounded(widths * abs(parts), 2)
        if self.is_gaussian:
            costs = costs * (abs(parts) / 2)
        return self.weighted(costs.norm() if self.is_ellipsoidal else costs.sum())

    def soft_cost(self, residuals: Ball) -> Ball:
        """The Gaussian terms of P′."""
        widths = self.problem.widths
        inverses = Ball.rounded(0.5 / np.where(widths > 0, widths, np.inf), 2)
        return self.weighted((residuals * inverses * residuals).sum())

    def usage(self, residuals: Ball) -> Floats:
        """At least each residual's share of its own width; infinite for a width of 0."""
        usage: Floats = residuals.size / self.hard_widths * (1 + 4 * UNIT)
        return usage + TINY * np.isfinite(self.hard_widths)

    def largest(self, usage: Floats) -> float:
        """At least the share of its room that the fullest constraint uses. Feasible means ≤ 1."""
        if self.is_ellipsoidal:
            joint = np.count_nonzero(usage, axis=1) > 1
            return float(np.where(joint, exact(usage).norm().high, usage.max(axis=1)).max())
        return float(usage.max())

    def violation(self, residuals: Ball) -> tuple[float, float]:
        """Bounds on the least t for which moves of t × each range make the residuals feasible."""
        units, widths = self.problem.features.units, self.hard_widths
        ends = []
        for sizes, sign in ((abs(residuals.mid) - residuals.rad, -1), (residuals.size, 1)):
            sizes = sizes * (1 + sign * 8 * UNIT)
            low = high = max(float(((sizes - widths) / units).max()), 0.0)
            if self.is_ellipsoidal:  # the box around an ellipsoid gives the least that it can be
                joint = np.where(widths > 0, widths, np.inf)
                high = max(float((sizes / units).max()), low)
                for _ in range(BISECTIONS):
                    middle = (low + high) / 2
                    norms = exact(np.maximum(sizes - middle * units, 0.0) / joint).norm()
                    is_met = (norms.high if sign > 0 else norms.low).max() <= 1
                    low, high = (low, middle) if is_met else (middle, high)
            ends.append(high * GROW if sign > 0 else low / GROW)
        return ends[0], ends[1]
