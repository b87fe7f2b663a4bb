"""Quadratic models of the loss, which is the smooth part of −Q′. There is one for each class.

A class's model is a Taylor expansion about its own coefficients, its *centre*. After each step in
w, every centre makes a *move* towards the λ of the new w, with its own line search. So a class that
must move slowly does not hold back the others. The residuals at w are extrapolated from the
centres, which also lets ``SampledLoss`` skip the classes that have converged.

The *curvature* of a move d is dᵀ (covariance + damping) d. Without damping, that is the variance of
the change that the move makes in the class's scores.
"""

from abc import ABC, abstractmethod
from contextlib import suppress

import numpy as np

from hme_cvx.arrays import ALL, Floats, Rows
from hme_cvx.solvers.newton import system, tuning
from hme_cvx.solvers.newton.layout import Layout
from hme_cvx.solvers.newton.moves import first_length, overshoot, shortening
from hme_cvx.solvers.newton.space import Space
from hme_cvx.solvers.newton.system import times


class Loss(ABC):
    """The classes' quadratic models, and the residuals that they predict at the current w.

    Attributes
    ----------
    centres : ndarray of shape (n_classes, n_slots)
        The λ about which each class's model is expanded.
    damping : ndarray of shape (n_classes,)
        The multiple of the identity that is added to each covariance, as in Levenberg's method. A
        covariance ignores points that have almost no probability yet, and an undamped step can
        move all of the probability onto them.
    residuals : ndarray
        The predicted residual r of each entry in the layout, which is the gradient of the loss.
    error_estimate : float
        An estimate of the largest error in ``residuals``.
    """

    residuals: Floats
    _means: Floats
    _log_norms: Floats
    _covariances: Floats

    def __init__(self, space: Space, layout: Layout, centres: Floats, damping: Floats) -> None:
        self.space, self.layout, self.centres, self.damping = space, layout, centres, damping
        self.error_estimate = np.inf
        least_curvature = np.full(centres.shape, tuning.REGULARISATION) / layout.class_importance
        self._regularisation = layout.to_entries(least_curvature)

    @abstractmethod
    def follow(self, multipliers: Floats, accuracy: float, least_damping: float) -> None:
        """Move the centres towards the λ of a new w, and update the residuals.

        A subclass may skip a class whose predicted means are already good to about ``accuracy``,
        and may keep the damping from falling below ``least_damping``.
        """

    def response(self, step: Floats) -> Floats:
        """Predict the change in r for a step in w, which is the Hessian times the step."""
        return self.layout.to_entries(self._curved(self.layout.coef(step)))

    def solve(self, diagonal: Floats, right: Floats) -> Floats:
        """Find the dw for which ``response(dw) + diagonal · dw = right``.

        Repeated features and redundant groups make the system singular, so a tiny regularisation is
        added to its diagonal. That is increased each time that the factorisation fails.
        """
        hessians = self._models / self.layout.class_importance[:, None]
        for attempt in range(tuning.MAX_FACTORISATIONS):
            with suppress(system.NotPositiveError):
                added = self._regularisation * tuning.REGULARISATION_GROWTH**attempt
                return system.solve(self.layout, hessians, diagonal + added, right)
        raise FloatingPointError("Newton's equations cannot be solved")

    def _add_damping(self) -> None:
        self._models = self._covariances
        if np.count_nonzero(self.damping):
            self._models = self._models.copy()
            size = self._models.shape[1]
            self._models.reshape(len(self._models), -1)[:, :: size + 1] += self.damping[:, None]

    def _curved(self, changes: Floats) -> Floats:
        """Multiply a change in each class's λ by that class's damped covariance."""
        return times(self._models, changes)

    def _extrapolate(self, coef: Floats) -> Floats:
        """Set the residuals to the models' prediction at the coefficients ``coef``.

        Returns the predicted change in each class's means from its centre to ``coef``.
        """
        self._add_damping()
        extrapolated = self._curved(coef - self.centres)
        self.residuals = self.layout.to_entries(self._means + extrapolated - self.layout.means)
        return extrapolated

    def _damp(self, classes: Rows, change: Floats, curvature: Floats, length: Floats) -> None:
        """Raise the damping of each class whose move was cut short by the line search.

        This undoes the step's decay of the damping, and adds a fraction of the amount that would
        have made the move that short to begin with.
        """
        damping, squared_norm = self.damping[classes], np.vecdot(change, change) + 1e-300
        needed = curvature / squared_norm * (1 / np.maximum(length, 1e-3) - 1)
        raised = damping / tuning.DAMPING_DECAY + tuning.DAMPING_GROWTH * needed
        self.damping[classes] = np.where(length < 1, raised.clip(max=tuning.MAX_DAMPING), damping)


class ExactLoss(Loss):
    """The models of a small problem, whose exact covariances are computed at every step."""

    def __init__(self, space: Space, layout: Layout, multipliers: Floats) -> None:
        super().__init__(space, layout, layout.coef(multipliers), np.zeros(len(layout.own)))
        self._log_norms, self._means, self._covariances = self._evaluate(self.centres)
        self._extrapolate(self.centres)

    def follow(self, multipliers: Floats, accuracy: float, least_damping: float) -> None:
        coef = self.layout.coef(multipliers)
        change = coef - self.centres
        curvature = np.vecdot(change, self._curved(change))
        slope = np.vecdot(change, self._means)
        length = first_length(curvature)
        for _ in range(tuning.MAX_BACKTRACKS):
            centres = self.centres + length[:, None] * change
            found = self._evaluate(centres)
            excess = overshoot(found[0] - self._log_norms - length * slope, length, curvature)
            if not np.count_nonzero(excess > 1):
                self.centres = centres
                self._log_norms, self._means, self._covariances = found
                break
            length = np.where(excess <= 1, length, length * shortening(excess))
        self.damping *= tuning.DAMPING_DECAY
        n_short = np.count_nonzero(length < 1)
        if n_short:
            self._damp(ALL, change, curvature, length)
        extrapolated = self._extrapolate(coef)
        self.error_estimate = float(np.abs(extrapolated).max()) if n_short else 0.0

    def _evaluate(self, centres: Floats) -> tuple[Floats, Floats, Floats]:
        return self.space.evaluate_small(centres)
