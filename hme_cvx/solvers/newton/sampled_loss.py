"""The models of a large problem. Means use every point, but covariances come from samples."""

from typing import Self

import numpy as np

from hme_cvx.arrays import ALL, Floats, Indices, Mask
from hme_cvx.solvers.newton import tuning
from hme_cvx.solvers.newton.layout import Layout
from hme_cvx.solvers.newton.loss import Loss, first_length, overshoot, shortening
from hme_cvx.solvers.newton.space import Space
from hme_cvx.solvers.newton.system import times


class SampledLoss(Loss):
    """A covariance is corrected by BFGS after each move, and sampled again when it goes stale.

    Attributes
    ----------
    moments
        Each class's means of all features, at its own point.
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
            points = layout.to_slots(ALL, before.layout.to_features(ALL, before.points))
            super().__init__(space, layout, points, before.damping)
        self._sizes = np.full(
            n_classes, tuning.SAMPLE_POINTS + tuning.SAMPLE_POINTS_PER_FEATURE * n_slots
        )
        self._enlarged = np.zeros(n_classes, dtype=bool)
        self._drift = np.zeros(n_classes)  # the distance moved since the last sample
        self._relative_errors = np.ones(n_classes)  # the relative error of the last prediction
        self._were_precise = space.precise
        self._noise = 0.0

        # At λ = 0, classes with the same base measure have the same density.
        alike = not self.points.any() and space.problem.base is None and layout.columns is None
        classes = np.arange(1 if alike else n_classes)
        log_norms, moments = start or space.evaluate(
            classes, layout.to_features(classes, self.points[classes])
        )
        self._log_norms = np.resize(log_norms, n_classes)
        self.moments = np.resize(moments, layout.scaled.means.shape)
        self._means = layout.to_slots(ALL, self.moments).copy()
        covariances = self._sample(classes, 4 if alike else 1)
        self._covariances = np.resize(covariances, (n_classes, n_slots, n_slots))
        self._settle(coef)

    def follow(self, multipliers: Floats, accuracy: float, least_damping: float) -> None:
        coef = self.layout.coef(multipliers)
        change = coef - self.points
        predicted = times(self._models, change)
        curvature = np.abs(np.vecdot(change, predicted))
        undamped = predicted - self.damping[:, None] * change
        self.damping *= tuning.DAMPING_DECAY

        is_newly_precise = self.space.precise and not self._were_precise
        self._were_precise = self.space.precise
        self._noise = 0.0 if self.space.precise and not is_newly_precise else 1e-8
        due = (curvature > tuning.NOTICED_MOVE**2) | (
            np.abs(predicted).max(axis=1) * self._relative_errors > accuracy
        )
        classes = (due | is_newly_precise).nonzero()[0]
        if len(classes):
            change, curvature, before = change[classes], curvature[classes], self._means[classes]
            length = self._search(classes, change, curvature)
            if length.min() < 1:
                self._damp_short_moves(classes, change, curvature, length)
            steps, expected = length[:, None] * change, length[:, None] * undamped[classes]
            stale = self._learn(classes, steps, expected, self._means[classes] - before, accuracy)
            if len(stale := classes[stale | (length < 1) | np.isinf(self._sizes[classes])]):
                self._covariances[stale] = self._sample(stale)
        np.maximum(self.damping, least_damping, out=self.damping)
        self.error_estimate = float(
            (np.abs(self._settle(coef)).max(axis=1) * self._relative_errors).max()
        )

    def stop_sampling(self) -> None:
        """From now on, take exact covariances in double precision after every move."""
        self.space.precise = True
        self._sizes[:] = np.inf

    def _search(self, classes: Indices, change: Floats, curvature: Floats) -> Floats:
        """Move each class as far along ``change`` as is safe. Returns the share moved."""
        layout = self.layout
        length = first_length(curvature)
        left = np.arange(len(classes))
        for _ in range(tuning.MAX_BACKTRACKS):
            chosen, step = classes[left], length[left, None] * change[left]
            points, before = self.points[chosen] + step, self._means[chosen]
            log_norms, moments = self.space.evaluate(chosen, layout.to_features(chosen, points))
            means = layout.to_slots(chosen, moments)
            divergence = log_norms - self._log_norms[chosen] - np.vecdot(before, step)
            # For a small move, that difference is lost to rounding and the trapezium rule is good.
            trapezium = np.vecdot(means - before, step) / 2
            divergence = np.where(trapezium < 5e-4, trapezium, divergence) - self._noise
            excess = overshoot(divergence, length[left], curvature[left])
            safe = excess <= 1
            chosen = chosen[safe]
            self.points[chosen], self._log_norms[chosen] = points[safe], log_norms[safe]
            self.moments[chosen], self._means[chosen] = moments[safe], means[safe]
            left = left[~safe]
            if not len(left):
                break
            length[left] *= shortening(excess[~safe])
        length[left] = 0
        return length

    def _learn(
        self, classes: Indices, steps: Floats, expected: Floats, moved: Floats, accuracy: float
    ) -> Mask:
        """Compare how the means moved with what was expected. Says which to sample again."""
        observed, modelled = np.vecdot(steps, moved), np.vecdot(steps, expected)
        informative = np.minimum(observed, modelled) > self._noise + 1e-24
        errors = moved - expected
        relative_errors = np.sqrt(
            np.vecdot(errors, errors) / (np.vecdot(expected, expected) + 1e-300)
        )
        self._relative_errors[classes[informative]] = np.minimum(
            relative_errors[informative] + 0.03, 1
        )
        self._drift[classes] += np.sqrt(np.abs(observed))

        # BFGS, except along a direction so flat that the subtraction would be all rounding.
        pair, scales = np.array([moved, expected]).swapaxes(0, 1), np.array([observed, -modelled]).T
        scales[~informative | (modelled < 1e-7 * np.vecdot(steps, steps))] = np.inf
        self._covariances[classes] += pair.mT @ (pair / scales[:, :, None])

        # A poor prediction close to where the sample was taken is the sample's fault. Once the
        # sample is every point, only single precision is left to blame, and only very close.
        poor, drift = informative & (relative_errors > tuning.POOR_PREDICTION), self._drift[classes]
        close = np.where(self._sizes[classes] < self.space.problem.n_points, 0.1, 0.003)
        self._sizes[classes[poor & (drift < close)]] *= 2
        ending = (
            (observed < tuning.ENDGAME_MOVE**2)
            & ~self._enlarged[classes]
            & (accuracy < tuning.ENDGAME)
        )
        self._enlarged[classes[ending]] = True
        self._sizes[classes[ending]] *= 5 if steps.shape[1] < 64 else 2
        return poor | ending | (drift > tuning.STALE_MOVE)  # type: ignore[no-any-return]

    def _sample(self, classes: Indices, boost: int = 1) -> Floats:
        layout = self.layout
        self._drift[classes] = 0
        return self.space.covariances(
            classes,
            layout.to_features(classes, self.points[classes]),
            None if layout.columns is None else layout.columns[classes],
            self._means[classes],
            self._sizes[classes] * boost,
        )
