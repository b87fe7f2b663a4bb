"""Newton steps on the ℓ1 penalty, with its kink smoothed.

|w| is replaced by Huber's function, a parabola where |w| < level · c. Its curvature outside is
taken from a separate estimate of its slope, kept in (−1, 1), as in the primal-dual method of
Chan, Golub and Mulet. An entry that overshoots zero then comes straight back. So steps
need not stop short of zero, as an interior-point method's must, and most are taken whole.
"""

import numpy as np

from hme_cvx.arrays import Floats, Mask
from hme_cvx.solvers.newton import tuning
from hme_cvx.solvers.newton.layout import Layout
from hme_cvx.solvers.newton.loss import Loss

PINNED = 1e40  # a diagonal this large holds an entry still


class Penalty:
    """Holds w, and moves it.

    Attributes
    ----------
    level
        The half-width of the parabola, in standard units of λ.
    change
        The largest change in r that the last step was to make.
    gap
        a rough estimate of the duality gap.
    """

    def __init__(self, layout: Layout, multipliers: Floats, level: float) -> None:
        self.layout, self.multipliers, self.level = layout, multipliers, level
        self._half_widths = level * layout.importance
        self._outside = np.abs(multipliers) > self._half_widths
        self._slopes = 0.99 * multipliers / np.maximum(self._half_widths, np.abs(multipliers))
        self._diagonal = np.where(layout.free, layout.ridge, PINNED)
        self._free = layout.free.astype(float)
        self._smooth = layout.widths == 0
        self._scale = float(layout.widths @ layout.importance) + 1e-300
        self._reduction_factor = 1.0
        self.change = self.gap = np.inf

    def step(self, loss: Loss, widths: Floats) -> None:
        multipliers, was_outside = self.multipliers, self._outside
        # An entry that was inside stays on the parabola for one step after it narrows.
        radius = np.where(was_outside, np.abs(multipliers), self._half_widths)
        sign = multipliers / radius
        curvature = (1 - self._slopes * sign * was_outside) / radius
        gradient = loss.residuals + self.layout.ridge * multipliers
        step = loss.solve(
            widths * curvature + self._diagonal, -(gradient + widths * sign) * self._free
        )
        step *= self._free
        response = loss.response(step)
        self.change, decrement = float(np.abs(response).max()), float(step.dot(response))
        self.gap = decrement + self.level * self._scale

        kept = (1 - tuning.SLOPE_STEP) * self._slopes
        self._slopes = kept + np.minimum(
            np.maximum(sign + curvature * step - kept, -tuning.SLOPE_STEP), tuning.SLOPE_STEP
        )
        self.multipliers = multipliers + step
        self._outside = np.abs(self.multipliers) > self._half_widths
        crossed = was_outside & (self.multipliers * multipliers < 0)
        # Reduce the smoothing slowly while the active set is still changing, or while a step gains
        # much more than the smoothing costs. Reduce it quickly once both have settled.
        unsettled = 0.3 * decrement / (self.level * self._scale)
        self._reduction_factor = max(tuning.FAST_REDUCTION, unsettled * min(self.change, 1.0))
        if np.count_nonzero(((self._outside != was_outside) | crossed) > self._smooth):
            self._reduction_factor = max(tuning.SLOW_REDUCTION, unsettled)
            loose = was_outside | self._outside
            along = decrement + float(self.layout.ridge.dot(step * step))
            length = self._length(
                multipliers, step, widths, loose, float(gradient.dot(step)), along
            )
            if length < 1:
                self.multipliers = multipliers + length * step
                self._outside = (np.abs(self.multipliers) > self._half_widths) & loose
                self._slopes[crossed] *= tuning.SLOPE_STEP
                self._reduction_factor = 1.0
        self._reduction_factor = min(self._reduction_factor, 1.0)

    def _length(
        self,
        start: Floats,
        step: Floats,
        widths: Floats,
        loose: Mask,
        slope: float,
        curvature: float,
    ) -> float:
        """The longest halving of a step that raises the objective by no more than the smoothing."""

        def huber(multipliers: Floats) -> float:
            radius = np.maximum(self._half_widths, np.abs(multipliers) * loose)
            return float(widths.dot(multipliers * multipliers / radius + radius)) / 2

        ceiling = huber(start) * (1 + 1e-14) + self.level * self._scale
        length = 1.0
        while length > 1e-12 and (
            length * slope + length**2 * curvature / 2 + huber(start + length * step) > ceiling
        ):
            length /= 2
        return length

    def reduce_smoothing(self, least: float) -> None:
        """Narrow the parabola by the factor that the last step chose, but not below ``least``."""
        self.level = max(self.level * self._reduction_factor, min(least, self.level))
        self._half_widths = self.level * self.layout.importance

    def with_zeros(self) -> Floats:
        """w with exact zeros."""
        return np.where(self._outside | self._smooth, self.multipliers, 0.0)

    def error(self, loss: Loss, widths: Floats) -> float:
        """Measure how far ``with_zeros()`` is from the conditions for an optimum."""
        multipliers = self.with_zeros()
        gradient = loss.residuals + loss.response(multipliers - self.multipliers)
        gradient += self.layout.ridge * multipliers + np.sign(multipliers) * widths
        return float(((np.abs(gradient) - widths * (multipliers == 0)) * self._free).max())
