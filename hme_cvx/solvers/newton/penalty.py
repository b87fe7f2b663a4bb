"""Newton steps on the ℓ1 penalty, with its kink rounded off.

|w| is replaced by Huber's function, a parabola where |w| < level · c. Its curvature outside is
taken from a separate estimate of its slope, kept in (−1, 1), as in the primal-dual method of
Chan, Golub and Mulet. An entry that overshoots zero then comes straight back. So steps
need not stop short of zero, as an interior-point method's must, and most are taken whole.
"""

import numpy as np

from hme_cvx.arrays import Floats, Mask
from hme_cvx.solvers.newton.layout import Layout
from hme_cvx.solvers.newton.loss import Loss

PINNED = 1e40  # a diagonal this large holds an entry still
SLOPE_STEP = 0.9  # a slope goes at most this share of the way to ±1 in one step


class Penalty:
    """Holds w, and moves it.

    Attributes:
        level: the half-width of the parabola, in standard units of λ.
        change: the largest change in r that the last step was to make.
        gap: a rough estimate of the duality gap.
    """

    def __init__(self, layout: Layout, weights: Floats, level: float) -> None:
        self.layout, self.weights, self.level = layout, weights, level
        self._zone = level * layout.importance
        self._outside = np.abs(weights) > self._zone
        self._slopes = 0.99 * weights / np.maximum(self._zone, np.abs(weights))
        self._diagonal = np.where(layout.free, layout.ridge, PINNED)
        self._free = layout.free.astype(float)
        self._smooth = layout.widths == 0
        self._scale = float(layout.widths @ layout.importance) + 1e-300
        self._pace = 1.0
        self.change = self.gap = np.inf

    def step(self, loss: Loss, widths: Floats) -> None:
        weights, was_outside = self.weights, self._outside
        # An entry that was inside stays on the parabola for one step after it narrows.
        radius = np.where(was_outside, np.abs(weights), self._zone)
        sign = weights / radius
        bend = (1 - self._slopes * sign * was_outside) / radius
        gradient = loss.residuals + self.layout.ridge * weights
        step = loss.solve(widths * bend + self._diagonal, -(gradient + widths * sign) * self._free)
        step *= self._free
        response = loss.response(step)
        self.change, promise = float(np.abs(response).max()), float(step.dot(response))
        self.gap = promise + self.level * self._scale

        kept = (1 - SLOPE_STEP) * self._slopes
        self._slopes = kept + np.minimum(
            np.maximum(sign + bend * step - kept, -SLOPE_STEP), SLOPE_STEP
        )
        self.weights = weights + step
        self._outside = np.abs(self.weights) > self._zone
        crossed = was_outside & (self.weights * weights < 0)
        # The pace is the factor by which the parabola will narrow. It holds while steps still
        # gain much more than the rounding costs, and races once no entry changes its piece.
        unsettled = 0.3 * promise / (self.level * self._scale)
        self._pace = max(1e-4, unsettled * min(self.change, 1.0))
        if np.count_nonzero(((self._outside != was_outside) | crossed) > self._smooth):
            self._pace = max(0.2, unsettled)
            loose = was_outside | self._outside
            curvature = promise + float(self.layout.ridge.dot(step * step))
            length = self._length(
                weights, step, widths, loose, float(gradient.dot(step)), curvature
            )
            if length < 1:
                self.weights = weights + length * step
                self._outside = (np.abs(self.weights) > self._zone) & loose
                self._slopes[crossed] *= SLOPE_STEP
                self._pace = 1.0
        self._pace = min(self._pace, 1.0)

    def _length(
        self, start: Floats, step: Floats, widths: Floats, loose: Mask, slope: float, bend: float
    ) -> float:
        """The longest halving of a step that raises the objective by no more than the rounding."""

        def huber(weights: Floats) -> float:
            radius = np.maximum(self._zone, np.abs(weights) * loose)
            return float(widths.dot(weights * weights / radius + radius)) / 2

        ceiling = huber(start) * (1 + 1e-14) + self.level * self._scale
        length = 1.0
        while length > 1e-12 and (
            length * slope + length**2 * bend / 2 + huber(start + length * step) > ceiling
        ):
            length /= 2
        return length

    def narrow(self, least: float) -> None:
        """Shrink the parabola, at a pace set by how the last step went."""
        self.level = max(self.level * self._pace, min(least, self.level))
        self._zone = self.level * self.layout.importance

    def rounded(self) -> Floats:
        """w with exact zeros."""
        return np.where(self._outside | self._smooth, self.weights, 0.0)

    def error(self, loss: Loss, widths: Floats) -> float:
        """How far the models' r, at the rounded w, is from the conditions for an optimum."""
        weights = self.rounded()
        gradient = loss.residuals + loss.response(weights - self.weights)
        gradient += self.layout.ridge * weights + np.sign(weights) * widths
        return float(((np.abs(gradient) - widths * (weights == 0)) * self._free).max())
