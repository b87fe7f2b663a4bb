"""The solver's main loop, which takes steps and decides when to offer an answer to the driver.

The certificate's upper bound needs densities that meet the constraints. So the solver narrows each
width by a small *margin*, and stops once its estimate of the error in the residuals is less than
that margin. The densities should then be feasible as they stand, and need no repair.
"""

from collections.abc import Iterator

import numpy as np

from hme_cvx.arrays import Floats
from hme_cvx.errors import InputError, StalledError
from hme_cvx.problem import Problem
from hme_cvx.problem.answer import Answer, Request
from hme_cvx.solvers.newton import tuning, working_set
from hme_cvx.solvers.newton.loss import ExactLoss, Loss
from hme_cvx.solvers.newton.penalty import Penalty
from hme_cvx.solvers.newton.sampled_loss import SampledLoss
from hme_cvx.solvers.newton.scaled import Scaled
from hme_cvx.solvers.newton.space import Space


def iterate(problem: Problem, request: Request) -> Iterator[Answer]:
    """Run Newton's method, and yield an answer whenever it is expected to pass the certificate.

    If the driver asks for another, the last one did not pass, so the solver aims for a smaller
    error. It also yields an answer after its last step, and now and then if progress is slow.
    """
    if problem.constraint not in ("box", "gaussian"):
        raise InputError(
            f"method 'newton' does not take {problem.constraint} constraints; "
            "use 'primal' or 'dual'"
        )
    run = Run(Scaled(problem), request)
    if request.every_step:
        yield run.answer(run.penalty.multipliers, ready=False)
    offers, last = 0, request.max_iter or tuning.MAX_STEPS
    while run.steps < last and offers < tuning.MAX_OFFERS:
        try:
            with np.errstate(over="raise", invalid="raise", divide="raise"):
                finished = run.step(strictness=tuning.TIGHTENING**offers)
        except FloatingPointError as error:
            yield run.answer(np.zeros(len(run.penalty.multipliers)))  # w = 0 still gives bounds
            raise StalledError(f"Its arithmetic broke down: {error}.") from None
        if request.progress is not None:
            request.progress(run.steps, run.penalty.gap)
        if finished or run.steps == last or run.is_slow:
            offers += finished
            repair = offers > tuning.OFFERS_WITHOUT_REPAIR or not finished
            yield run.answer(run.penalty.with_zeros(), repair=repair)
        elif request.every_step:
            yield run.answer(run.penalty.multipliers, ready=False)
    if run.steps != request.max_iter:
        raise StalledError("It can get no further in double precision.")


class Run:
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
        self._is_wide = table.shape[1] > working_set.NARROW and not space.is_small
        # One evaluation of the start is used to test it, to choose a working set and for the loss.
        start = space.evaluate(every, scaled.coef(table)) if table.any() else None
        if start is not None and not self._is_likely(scaled.coef(table), start[0]):
            table[:], start = 0, None
        if self._is_wide:
            start = start or space.evaluate(every, scaled.coef(table))
            layout = working_set.choose(scaled, table, working_set.violations(scaled, start[1]))
        else:
            layout = working_set.whole(scaled)
        multipliers = table.take(layout.entries)
        if space.is_small:
            self.loss: Loss = ExactLoss(space, layout, multipliers)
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

        Narrowing the widths by a margin raises the optimum by about the margin times Σ|w|, so the
        margin is chosen to make that a fraction of the tolerance. The *goal* for the error in the
        residuals is the margin times ``strictness``. After a Newton step, the error is at best
        about the square of the step's change, so it is measured only once that square is small.
        """
        self.steps += 1
        penalty, loss, request = self.penalty, self.loss, self.request
        size = float(np.abs(penalty.multipliers).sum())
        if size > 1e30:
            raise FloatingPointError("the coefficients grow without bound")
        margin = tuning.MARGIN_SHARE * min(request.tol, tuning.LOOSEST_TOL) / max(size, 1.0)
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

    def answer(self, multipliers: Floats, *, ready: bool = True, repair: bool = False) -> Answer:
        """Convert a flat vector of multipliers to an answer for the driver."""
        table = self.penalty.layout.table(multipliers)
        return self.scaled.answer(table, self.steps, ready=ready, repair=repair)

    def _is_likely(self, coef: Floats, log_norms: Floats) -> bool:
        """Tell whether a start fits each class's records not much worse than its base measure."""
        scaled, base = self.scaled, self.scaled.problem.base
        totals = scaled.problem.n_points if base is None else base.weights.sum(axis=1)[base.row_of]
        log_ratios = np.vecdot(coef, scaled.means) - log_norms + np.log(totals)
        return bool((log_ratios > -tuning.UNLIKELY_START).all())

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
