"""Newton steps on the multipliers w, with the kink in the penalty smoothed.

|w| is replaced by Huber's function, which is a parabola where |w| is less than ``level`` times the
row's importance, and is linear outside. The entries outside the parabola are the *active set*.

Huber's function has no curvature outside the parabola, so a plain Newton step would send an entry
far past zero. Instead, as in the primal-dual method of Chan, Golub and Mulet, each entry keeps a
separate estimate s of the slope of |w|, in (−1, 1). Its curvature is taken to be
(1 − s sign w) / |w|, which is small while s agrees with the sign of w. The curvature is large just
after w has crossed zero, which brings the entry back towards zero. So steps need not stop short of
zero, as those of an interior-point method must.
"""

import numpy as np

from hme_cvx.arrays import Floats, Mask
from hme_cvx.solvers.newton import tuning
from hme_cvx.solvers.newton.layout import Layout
from hme_cvx.solvers.newton.loss import Loss

PINNED = 1e40  # this curvature keeps an entry that is fixed at 0 from moving


class Penalty:
    """The current multipliers w, together with the state of the smoothing.

    Attributes
    ----------
    multipliers : ndarray
        w, as a flat vector in the order of ``layout``.
    level : float
        The smoothing level, which is the half-width of the parabola in standard units of λ. The
        smoothing changes the objective by at most half of ``level`` times Σ β c.
    change : float
        The largest change in a residual that the models predicted for the last full step.
    gap : float
        A rough estimate of the duality gap, from the last step and the smoothing level.
    """

    def __init__(self, layout: Layout, multipliers: Floats, level: float) -> None:
        self.layout, self.multipliers, self.level = layout, multipliers, level
        self._half_widths = level * layout.importance
        self._outside = np.abs(multipliers) > self._half_widths
        radius = np.maximum(self._half_widths, np.abs(multipliers))
        self._slopes = tuning.FIRST_SLOPE * multipliers / radius
        self._diagonal = np.where(layout.free, layout.ridge, PINNED)
        self._free = layout.free.astype(float)
        self._has_no_kink = layout.widths == 0
        self._total_width = float(layout.widths @ layout.importance) + 1e-300
        self._reduction_factor = 1.0
        self.change = self.gap = np.inf

    def step(self, loss: Loss, widths: Floats) -> None:
        """Take one Newton step for the given widths, and choose how much to reduce the smoothing.

        The smoothing is reduced slowly while the active set is still changing, or while a step
        gains much more than the smoothing costs. It is reduced quickly once both have settled. A
        step that changes the active set may be shortened, and the smoothing then stays as it is.

        The gain is measured by the squared Newton decrement of the loss, dwᵀ (A H Aᵀ) dw.
        """
        start, was_outside = self.multipliers, self._outside
        # An entry that was inside the parabola stays on it for one more step after it narrows.
        radius = np.where(was_outside, np.abs(start), self._half_widths)
        derivative = start / radius
        curvature = (1 - self._slopes * derivative * was_outside) / radius
        gradient = loss.residuals + self.layout.ridge * start
        right = -(gradient + widths * derivative) * self._free
        step = loss.solve(widths * curvature + self._diagonal, right) * self._free
        response = loss.response(step)
        self.change, decrement = float(np.abs(response).max()), float(step.dot(response))
        self.gap = decrement + self.level * self._total_width

        # Take a Newton step in the slope estimates too, clipped so that they stay inside (−1, 1).
        kept = (1 - tuning.SLOPE_STEP) * self._slopes
        wanted = derivative + curvature * step
        self._slopes = kept + (wanted - kept).clip(-tuning.SLOPE_STEP, tuning.SLOPE_STEP)

        end = start + step
        self._outside = np.abs(end) > self._half_widths
        crossed = was_outside & (end * start < 0)
        gain_ratio = tuning.SMOOTHING_PER_GAIN * decrement / (self.level * self._total_width)
        factor = max(tuning.FAST_REDUCTION, gain_ratio * min(self.change, 1.0))
        if np.count_nonzero(((self._outside != was_outside) | crossed) & ~self._has_no_kink):
            factor = max(tuning.SLOW_REDUCTION, gain_ratio)
            may_be_outside, slope = was_outside | self._outside, float(gradient.dot(step))
            step_curvature = decrement + float(self.layout.ridge.dot(step * step))
            length = self._step_length(step, widths, may_be_outside, slope, step_curvature)
            if length < 1:
                end, factor = start + length * step, 1.0
                self._outside = (np.abs(end) > self._half_widths) & may_be_outside
                self._slopes[crossed] *= tuning.SLOPE_STEP
        self.multipliers, self._reduction_factor = end, min(factor, 1.0)

    def _step_length(
        self, step: Floats, widths: Floats, may_be_outside: Mask, slope: float, curvature: float
    ) -> float:
        """Find the longest of the fractions 1, 1/2, 1/4 and so on of a step that is acceptable.

        The modelled objective may rise, but by no more than ``level`` times Σ β c. ``slope`` and
        ``curvature`` are the derivatives of its smooth part along the step. An entry that is not in
        ``may_be_outside`` is treated as being on the parabola throughout.
        """

        def huber(multipliers: Floats) -> float:
            radius = np.maximum(self._half_widths, np.abs(multipliers) * may_be_outside)
            return float(widths.dot(multipliers * multipliers / radius + radius)) / 2

        start, length = self.multipliers, 1.0
        ceiling = huber(start) * (1 + 1e-14) + self.level * self._total_width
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
        """Return w with exact zeros for the entries that are inside the parabola of a kink."""
        return np.where(self._outside | self._has_no_kink, self.multipliers, 0.0)

    def error(self, loss: Loss, widths: Floats) -> float:
        """Estimate the largest violation of the optimality conditions at ``with_zeros()``.

        For a box, these are r = −β sign w where w is not 0, and |r| ≤ β where it is.
        """
        multipliers = self.with_zeros()
        gradient = loss.residuals + loss.response(multipliers - self.multipliers)
        gradient += self.layout.ridge * multipliers + np.sign(multipliers) * widths
        return float(((np.abs(gradient) - widths * (multipliers == 0)) * self._free).max())
