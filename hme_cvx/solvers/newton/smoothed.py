"""A run of Newton steps on the smoothed penalty. It takes groups and Gaussian constraints."""

import numpy as np

from hme_cvx.arrays import Floats
from hme_cvx.problem.answer import Request
from hme_cvx.solvers.newton import moves, tuning, working_set
from hme_cvx.solvers.newton.loss import ExactLoss, Loss
from hme_cvx.solvers.newton.penalty import Penalty
from hme_cvx.solvers.newton.sampled_loss import SampledLoss
from hme_cvx.solvers.newton.scaled import Scaled
from hme_cvx.solvers.newton.space import Space, is_wide_and_sparse


class SmoothedRun:
    """The state of one solve.

    Attributes
    ----------
    penalty : Penalty
        The multipliers w, and the smoothing.
    loss : Loss
        The classes' quadratic models.
    steps : int
        The number of steps taken.
    """

    def __init__(self, scaled: Scaled, request: Request) -> None:
        self.scaled, self.request = scaled, request
        self.space = space = Space(scaled)
        self.steps = self._chosen_at = 0
        table, every = scaled.multipliers(request.start), np.arange(scaled.n_classes)
        is_implicit = not space.is_small and is_wide_and_sparse(scaled.problem)
        is_wide = table.shape[1] > working_set.NARROW and not space.is_small
        self._is_wide = (
            is_wide or (scaled.is_crowded and scaled.problem.constraint == "box")
        ) and not is_implicit
        # One evaluation of the start is used to test it, to choose a working set and for the loss.
        start = space.evaluate(every, scaled.coef(table)) if table.any() else None
        if start is not None and not scaled.is_likely(scaled.coef(table), start[0]):
            table[:], start = 0, None
        if self._is_wide:
            start = start or space.evaluate(every, scaled.coef(table))
            layout = working_set.choose(scaled, table, working_set.violations(scaled, start[1]))
        else:
            layout = working_set.whole(scaled)
        multipliers = table.take(layout.entries)
        if space.is_small and not self._is_wide:
            self.loss: Loss = ExactLoss(space, layout, multipliers)
        elif is_implicit:
            from hme_cvx.solvers.newton.implicit_loss import ImplicitLoss  # it is slow to load

            self.loss = ImplicitLoss(space, layout, multipliers)
        else:
            self.loss = SampledLoss(space, layout, multipliers, start=start)
        level = tuning.SMALL_COLD_LEVEL if space.is_small else tuning.COLD_LEVEL
        self.penalty = Penalty(layout, multipliers, tuning.WARM_LEVEL if table.any() else level)

    @property
    def is_slow(self) -> bool:
        """Whether progress is slow, but the answer is so close that a repair may certify it."""
        spent = self.steps - self._chosen_at
        return spent > 0 and spent % tuning.PATIENCE == 0 and self.penalty.gap < self.request.tol

    def step(self, strictness: float) -> bool:
        """Take one step, and return whether the answer should now pass or can get no better.

        The *goal* for the error in the residuals is the margin times ``strictness``. After a Newton
        step, the error is at best about the square of the step's change, so it is measured only
        once that square is small.
        """
        self.steps += 1
        penalty, loss, request = self.penalty, self.loss, self.request
        margin = float(moves.margins(np.abs(penalty.multipliers).sum(), request.tol))
        widths = penalty.layout.widths
        if request.has_interior:
            widths = np.maximum(widths - margin, tuning.LEAST_WIDTH * widths)
        penalty.step(loss, widths)
        if not self.space.precise:
            rounding = tuning.SCORE_ROUNDING * float(np.abs(loss.centres).max())
            self.space.precise = penalty.change < max(tuning.SINGLE_PRECISION_FLOOR, rounding)
        if self.steps == self._chosen_at + tuning.PATIENCE and isinstance(loss, SampledLoss):
            loss.stop_sampling()

        goal = max(margin * strictness, 1e-15)  # double precision cannot resolve less
        accuracy = max(tuning.GOAL_SHARE * goal, tuning.CHANGE_SHARE * penalty.change)
        damping = tuning.LEAST_WIDE_DAMPING if self._is_wide else tuning.LEAST_DAMPING
        loss.follow(penalty.multipliers, accuracy, damping * min(penalty.level, penalty.change))
        model_error = tuning.ERROR_SAFETY * loss.error_estimate
        is_near = penalty.change**2 < tuning.NEARLY_FINISHED * goal
        finished = self.space.precise and is_near and model_error < goal
        if finished and penalty.change > 1e-14:  # a smaller change is only rounding
            finished = penalty.error(loss, widths) + model_error < goal
        if self._is_wide and self._choose_again(finished):
            return False
        penalty.reduce_smoothing(tuning.LEAST_LEVEL * goal)
        return finished

    @property
    def gap(self) -> float:
        return self.penalty.gap

    def multipliers(self, is_final: bool) -> Floats:
        penalty = self.penalty
        return penalty.layout.table(penalty.with_zeros() if is_final else penalty.multipliers)

    def _choose_again(self, finished: bool) -> bool:
        """Choose a new working set if one is due, and return whether that was done.

        One is due if some constraint outside the set is violated, and either the set has been
        solved or the error that remains inside it is less than that violation. A set that has not
        been solved is kept for its first steps, and until the smoothing is light.
        """
        penalty, loss = self.penalty, self.loss
        assert isinstance(loss, SampledLoss)
        is_recent = self.steps < self._chosen_at + tuning.STEPS_PER_SET
        if not finished and (is_recent or penalty.level >= tuning.WARM_LEVEL):
            return False
        excess = working_set.violations(self.scaled, loss.moments)
        outside = float(np.delete(excess, penalty.layout.entries).max(initial=0.0))
        inside = max(penalty.change, tuning.VIOLATION_SAFETY * loss.error_estimate)
        if outside == 0 or not (finished or inside < outside):
            return False
        layout = working_set.choose(self.scaled, penalty.layout.table(penalty.with_zeros()), excess)
        multipliers = penalty.layout.table(penalty.multipliers).take(layout.entries)
        self.loss = SampledLoss(self.space, layout, multipliers, loss)
        level = min(tuning.WARM_LEVEL, tuning.LEVEL_PER_VIOLATION * outside)
        self.penalty = Penalty(layout, multipliers, max(penalty.level, level))
        self._chosen_at = self.steps
        return True
