"""The quadratic models of a large problem, whose covariances are estimated from samples.

The means are always sums over every point, so sampling changes the rate of convergence but not the
point to which the solver converges. ``loss`` defines a model's centre, and a move.
"""

from typing import Self

import numpy as np

from hme_cvx.arrays import ALL, Floats, Indices, Mask
from hme_cvx.solvers.newton import tuning
from hme_cvx.solvers.newton.layout import Layout
from hme_cvx.solvers.newton.loss import Loss
from hme_cvx.solvers.newton.moves import (
    first_length,
    move_divergence,
    overshoot,
    secant,
    shortening,
)
from hme_cvx.solvers.newton.space import Space
from hme_cvx.solvers.newton.system import times


class SampledLoss(Loss):
    """Models whose covariances get a BFGS update after each move, and a new sample when stale.

    Parameters
    ----------
    space : Space
        The points.
    layout : Layout
        The entries that are solved for.
    multipliers : ndarray
        The current w, in that layout.
    before : SampledLoss, optional
        The models for the previous working set, whose centres and damping are carried over.
    start : tuple of ndarray, optional
        Every class's ln Z and means at the first centres, if they have just been computed.

    Attributes
    ----------
    moments : ndarray of shape (n_classes, n_features)
        Each class's means of all features, at its centre.
    """

    def __init__(
        self,
        space: Space,
        layout: Layout,
        multipliers: Floats,
        before: Self | None = None,
        start: tuple[Floats, Floats] | None = None,
    ) -> None:
        n_classes, n_slots = layout.own.shape
        coef = layout.coef(multipliers)
        if before is None:
            damping = np.full(n_classes, tuning.MAX_DAMPING * (not multipliers.any()))
            super().__init__(space, layout, coef.copy(), damping)
        else:
            centres = layout.to_slots(ALL, before.layout.to_features(ALL, before.centres))
            super().__init__(space, layout, centres, before.damping)
        sample_size = tuning.SAMPLE_POINTS + tuning.SAMPLE_POINTS_PER_FEATURE * n_slots
        sample_size *= 1 if layout.columns is None else tuning.WORKING_SET_SAMPLE
        self._sizes = np.full(n_classes, sample_size)
        self._enlarged = np.zeros(n_classes, dtype=bool)  # whether the final sample has been taken
        self._distances = np.zeros(n_classes)  # the distance moved since the last sample
        self._relative_errors = np.ones(n_classes)  # the relative error of the last prediction
        self._were_precise = space.precise
        self._rounding = 0.0

        # At λ = 0, classes with the same base measure have the same density.
        alike = not self.centres.any() and space.problem.base is None and layout.columns is None
        classes = np.arange(1 if alike else n_classes)
        centres = layout.to_features(classes, self.centres[classes])
        log_norms, moments = start or space.evaluate(classes, centres)
        self._log_norms = np.resize(log_norms, n_classes)
        self.moments = np.resize(moments, layout.scaled.means.shape)
        self._means = layout.to_slots(ALL, self.moments).copy()
        covariances = self._sample(classes, tuning.COMMON_SAMPLE if alike else 1)
        self._covariances = np.resize(covariances, (n_classes, n_slots, n_slots))
        self._extrapolate(coef)

    def follow(self, multipliers: Floats, accuracy: float, least_damping: float) -> None:
        coef = self.layout.coef(multipliers)
        change = coef - self.centres
        predicted = times(self._models, change)
        curvature = np.abs(np.vecdot(change, predicted))
        undamped = predicted - self.damping[:, None] * change
        self.damping *= tuning.DAMPING_DECAY

        is_newly_precise = self.space.precise and not self._were_precise
        self._rounding = 0.0 if self._were_precise else tuning.SINGLE_ROUNDING
        self._were_precise = self.space.precise
        due = (curvature > tuning.NOTICED_MOVE**2) | (self._errors(predicted) > accuracy)
        classes = (due | is_newly_precise).nonzero()[0]
        if len(classes):
            change, curvature, before = change[classes], curvature[classes], self._means[classes]
            length = self._line_search(classes, change, curvature)
            if length.min() < 1:
                self._damp(classes, change, curvature, length)
            steps, expected = length[:, None] * change, length[:, None] * undamped[classes]
            moved = self._means[classes] - before
            stale = self._update_covariances(classes, steps, expected, moved, accuracy)
            if len(stale := classes[stale | (length < 1) | np.isinf(self._sizes[classes])]):
                self._covariances[stale] = self._sample(stale)
        np.maximum(self.damping, least_damping, out=self.damping)
        self.error_estimate = float(self._errors(self._extrapolate(coef)).max())

    def stop_sampling(self) -> None:
        """From now on, take exact covariances in double precision after every move."""
        self.space.precise = True
        self._sizes[:] = np.inf

    def _errors(self, predicted: Floats) -> Floats:
        """Estimate each class's largest error in a predicted change of its means."""
        return np.abs(predicted).max(axis=1) * self._relative_errors  # type: ignore[no-any-return]

    def _line_search(self, classes: Indices, change: Floats, curvature: Floats) -> Floats:
        """Move each class's centre along ``change``, backtracking until it passes Armijo's test.

        Returns the fraction of each move that was made.
        """
        layout = self.layout
        length = first_length(curvature)
        left = np.arange(len(classes))
        for _ in range(tuning.MAX_BACKTRACKS):
            chosen, step = classes[left], length[left, None] * change[left]
            centres, before = self.centres[chosen] + step, self._means[chosen]
            log_norms, moments = self.space.evaluate(chosen, layout.to_features(chosen, centres))
            means = layout.to_slots(chosen, moments)
            divergence = move_divergence(log_norms - self._log_norms[chosen], before, means, step)
            excess = overshoot(divergence - self._rounding, length[left], curvature[left])
            safe = excess <= 1
            chosen = chosen[safe]
            self.centres[chosen], self._log_norms[chosen] = centres[safe], log_norms[safe]
            self.moments[chosen], self._means[chosen] = moments[safe], means[safe]
            left = left[~safe]
            if not len(left):
                break
            length[left] *= shortening(excess[~safe])
        length[left] = 0
        return length

    def _update_covariances(
        self, classes: Indices, steps: Floats, expected: Floats, moved: Floats, accuracy: float
    ) -> Mask:
        """Update the covariances after a move, and return which classes need a new sample.

        ``steps`` is the change in the centres, ``expected`` is the change in the means that the
        covariances predicted, and ``moved`` is the change that took place.

        A class needs a new sample if its prediction was poor, if it has moved far since its last
        sample, or if it has just settled and so gets its larger, final sample. A poor prediction
        near the place of the last sample shows that the sample was too small, so its size doubles.
        """
        corrections, observed, relative_errors = secant(steps, expected, moved, self._rounding)
        informative = ~np.isnan(relative_errors)
        assumed = np.minimum(relative_errors + tuning.ERROR_ALLOWANCE, 1)
        self._relative_errors[classes[informative]] = assumed[informative]
        self._distances[classes] += np.sqrt(np.abs(observed))
        self._covariances[classes] += corrections

        poor = relative_errors > tuning.POOR_PREDICTION
        is_partial = self._sizes[classes] < self.space.problem.n_points
        near = self._distances[classes] < np.where(is_partial, tuning.NEAR, tuning.VERY_NEAR)
        self._sizes[classes[poor & near]] *= 2
        is_settled = (observed < tuning.FINAL_MOVE**2) & (accuracy < tuning.FINAL_ACCURACY)
        final = is_settled & ~self._enlarged[classes]
        self._enlarged[classes[final]] = True
        is_narrow = steps.shape[1] < tuning.FEW_SLOTS
        self._sizes[classes[final]] *= tuning.FINAL_GROWTH if is_narrow else 2
        return poor | final | (self._distances[classes] > tuning.STALE_MOVE)

    def _sample(self, classes: Indices, boost: int = 1) -> Floats:
        """Estimate some classes' covariances afresh, with ``boost`` times their sample sizes."""
        self._distances[classes] = 0
        centres = self.layout.to_features(classes, self.centres[classes])
        columns = None if self.layout.columns is None else self.layout.columns[classes]
        sizes = self._sizes[classes] * boost
        found = self.space.covariances(classes, centres, columns, self._means[classes], sizes)
        return np.array([*found])
