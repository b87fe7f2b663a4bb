"""Quadratic models of the smooth part of −Q′, one for each class.

A class's model is built at its own point, which moves towards the λ of the current w with its own
step length. So a class that must take short steps does not hold back the others, and a class
that has converged is not evaluated again.
"""

from abc import ABC, abstractmethod
from contextlib import suppress

import numpy as np

from hme_cvx.arrays import ALL, Floats, Rows
from hme_cvx.solvers.newton import system, tuning
from hme_cvx.solvers.newton.layout import Layout
from hme_cvx.solvers.newton.space import Space
from hme_cvx.solvers.newton.system import times


class Loss(ABC):
    """The models, and what they say at the current w.

    Attributes
    ----------
    points
        The λ at which each class's model is built, by class and slot.
    damping
        Levenberg's term in each model. A covariance cannot see the points that have
        no probability yet, and a long step can hand them all of it.
    residuals
        The models' r.
    error_estimate
        An estimate of their largest error.
    """

    residuals: Floats
    _means: Floats
    _log_norms: Floats
    _covariances: Floats

    def __init__(self, space: Space, layout: Layout, points: Floats, damping: Floats) -> None:
        self.space, self.layout, self.points, self.damping = space, layout, points, damping
        self.error_estimate = np.inf
        self._identity = np.eye(points.shape[1])
        # This much on the diagonal keeps repeated features and redundant groups solvable.
        self._ridge = layout.to_entries(np.full(points.shape, 1e-13) / layout.class_importance)

    @abstractmethod
    def follow(self, multipliers: Floats, accuracy: float, least_damping: float) -> None:
        """Move the models towards w, far enough that r is good to about ``accuracy``."""

    def response(self, step: Floats) -> Floats:
        """The models' change in r for a change in w."""
        return self.layout.to_entries(times(self._models, self.layout.coef(step)))

    def solve(self, diagonal: Floats, right: Floats) -> Floats:
        """The dw for which ``response(dw) + diagonal · dw = right``."""
        hessians = self._models / self.layout.class_importance[:, None]
        for attempt in range(12):
            with suppress(system.NotPositiveError):
                ridge = self._ridge * 30**attempt if attempt else self._ridge
                return system.solve(self.layout, hessians, diagonal + ridge, right)
        raise FloatingPointError("Newton's equations cannot be solved")

    def _settle(self, coef: Floats) -> Floats:
        """Set the residuals at λ, and return the part of the means that is extrapolated."""
        self._models = self._covariances
        if np.count_nonzero(self.damping):
            self._models = self._models + self.damping[:, None, None] * self._identity
        guessed = times(self._models, coef - self.points)
        self.residuals = self.layout.to_entries(self._means + guessed - self.layout.means)
        return guessed

    def _damp_short_moves(
        self, classes: Rows, change: Floats, curvature: Floats, length: Floats
    ) -> None:
        """Where a move was cut short, add some of the damping that would have kept it short."""
        needed = (
            curvature / (np.vecdot(change, change) + 1e-300) * (1 / np.maximum(length, 1e-3) - 1)
        )
        raised = np.minimum(
            self.damping[classes] / tuning.DAMPING_DECAY + 0.3 * needed, tuning.MAX_DAMPING
        )
        self.damping[classes] = np.where(length < 1, raised, self.damping[classes])


def first_length(curvature: Floats) -> Floats:
    """The share of a move to try first. ``curvature`` is the variance of the change in scores."""
    return tuning.LONGEST_MOVE / np.sqrt(np.maximum(curvature, tuning.LONGEST_MOVE**2))


def overshoot(divergence: Floats, length: Floats, curvature: Floats) -> Floats:
    """Above 1 where a move fails Armijo's test, given the relative entropy that it caused."""
    return divergence / (tuning.ARMIJO * length * curvature + 1e-12)


def shortening(excess: Floats) -> Floats:
    return 1 / np.sqrt(np.minimum(np.maximum(excess, 2), 25))


class ExactLoss(Loss):
    """For a small problem: every class is evaluated at every step, with its exact covariance."""

    def __init__(self, space: Space, layout: Layout, multipliers: Floats) -> None:
        super().__init__(space, layout, layout.coef(multipliers), np.zeros(len(layout.own)))
        self._log_norms, self._means, self._covariances = space.evaluate_small(self.points)
        self._settle(self.points)

    def follow(self, multipliers: Floats, accuracy: float, least_damping: float) -> None:
        coef = self.layout.coef(multipliers)
        change = coef - self.points
        curvature = np.vecdot(change, times(self._models, change))
        slope = np.vecdot(change, self._means)
        length = first_length(curvature)
        for _ in range(tuning.MAX_BACKTRACKS):
            points = self.points + length[:, None] * change
            found = self.space.evaluate_small(points)
            excess = overshoot(found[0] - self._log_norms - length * slope, length, curvature)
            if not np.count_nonzero(excess > 1):
                self.points = points
                self._log_norms, self._means, self._covariances = found
                break
            length = np.where(excess <= 1, length, length * shortening(excess))
        self.damping *= tuning.DAMPING_DECAY
        lagging = np.count_nonzero(length < 1)
        if lagging:
            self._damp_short_moves(ALL, change, curvature, length)
        guessed = self._settle(coef)
        self.error_estimate = float(np.abs(guessed).max()) if lagging else 0.0
