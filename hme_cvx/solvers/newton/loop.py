"""The solver's main loop: take steps, and offer an answer when it should pass its certificate."""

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
    """Offer an answer whenever the quadratic models say that it should pass."""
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
            yield run.answer(
                np.zeros(len(run.penalty.multipliers))
            )  # at least this has true bounds
            raise StalledError(f"Its arithmetic broke down: {error}.") from None
        if request.progress is not None:
            request.progress(run.steps, run.penalty.gap)
        if finished or run.steps == last or run.is_slow:
            offers += finished
            yield run.answer(run.penalty.with_zeros(), repair=offers > 2 or not finished)
        elif request.every_step:
            yield run.answer(run.penalty.multipliers, ready=False)
    if run.steps != request.max_iter:
        raise StalledError("It can get no further in double precision.")


class Run:
    """The state of one solve."""

    def __init__(self, scaled: Scaled, request: Request) -> None:
        self.scaled, self.request = scaled, request
        self.space = space = Space(scaled)
        self.steps = self._chosen_at = 0
        table, every = scaled.multipliers(request.start), np.arange(scaled.n_classes)
        self._is_wide = table.shape[1] > working_set.NARROW and not space.is_small
        # One pass at the start serves the test of its likelihood, the working set and the loss.
        start = space.evaluate(every, scaled.coef(table)) if table.any() else None
        if start is not None and not self._is_likely(scaled.coef(table), start[0]):
            table[:], start = 0, None
        if self._is_wide:
            start = start or space.evaluate(every, scaled.coef(table))
            layout = working_set.choose(scaled, table, working_set.violations(scaled, start[1]))
        else:
            layout = working_set.whole(scaled)
        multipliers = table.take(layout.entries)
        self.loss: Loss
        if space.is_small:
            self.loss, level = ExactLoss(space, layout, multipliers), tuning.SMALL_COLD_LEVEL
        else:
            self.loss, level = (
                SampledLoss(space, layout, multipliers, start=start),
                tuning.COLD_LEVEL,
            )
        self.penalty = Penalty(layout, multipliers, tuning.WARM_LEVEL if table.any() else level)

    @property
    def is_slow(self) -> bool:
        """Slow, but close enough that the certificate's repair may finish the job."""
        spent = self.steps - self._chosen_at
        return spent > 0 and spent % tuning.PATIENCE == 0 and self.penalty.gap < self.request.tol

    def step(self, strictness: float) -> bool:
        """Take one step. True if the answer should now pass, or can get no better."""
        self.steps += 1
        penalty, loss, request = self.penalty, self.loss, self.request
        # Aiming this far inside each constraint costs less than the tolerance, and keeps the
        # densities feasible in spite of the error that remains.
        size = float(np.abs(penalty.multipliers).sum())
        if size > 1e30:
            raise FloatingPointError("the coefficients grow without bound")
        margin = tuning.MARGIN_SHARE * min(request.tol, tuning.LOOSEST_TOL) / max(size, 1.0)
        widths = penalty.layout.widths
        if request.has_interior:
            widths = np.maximum(widths - margin, 0.75 * widths)
        penalty.step(loss, widths)
        if not self.space.precise:
            floor = max(tuning.SINGLE_PRECISION_FLOOR, 3e-7 * float(np.abs(loss.points).max()))
            self.space.precise = penalty.change < floor
        if self.steps == self._chosen_at + tuning.PATIENCE and isinstance(loss, SampledLoss):
            loss.stop_sampling()

        goal = max(margin * strictness, 1e-15)
        damping = min(penalty.level, penalty.change) * (
            tuning.LEAST_WIDE_DAMPING if self._is_wide else tuning.LEAST_DAMPING
        )
        loss.follow(penalty.multipliers, max(0.3 * goal, 0.01 * penalty.change), damping)
        # The error in r must fit inside the margin. After a Newton step it is at best about the
        # square of that step, so it is measured only then. A step at rounding level ends the run.
        finished = (
            self.space.precise and penalty.change**2 < 3 * goal and 2 * loss.error_estimate < goal
        )
        if finished and penalty.change > 1e-14:
            finished = penalty.error(loss, widths) + 2 * loss.error_estimate < goal
        if self._is_wide and self._choose_again(finished):
            return False
        penalty.reduce_smoothing(1e-6 * goal)
        return finished

    def answer(self, multipliers: Floats, *, ready: bool = True, repair: bool = False) -> Answer:
        table = self.penalty.layout.table(multipliers)
        return self.scaled.answer(table, self.steps, ready=ready, repair=repair)

    def _is_likely(self, coef: Floats, log_norms: Floats) -> bool:
        """Whether a start explains the records about as well as the base measure does."""
        scaled, base = self.scaled, self.scaled.problem.base
        totals = scaled.problem.n_points if base is None else base.weights.sum(axis=1)[base.row_of]
        return bool(
            (
                np.vecdot(coef, scaled.means) - log_norms + np.log(totals) > -tuning.UNLIKELY_START
            ).all()
        )

    def _choose_again(self, finished: bool) -> bool:
        """Change the working set once the error inside it is less than the error outside."""
        penalty, loss = self.penalty, self.loss
        assert isinstance(loss, SampledLoss)
        if not finished and (
            self.steps < self._chosen_at + 2 or penalty.level >= tuning.WARM_LEVEL
        ):
            return False
        excess = working_set.violations(self.scaled, loss.moments)
        outside = float(np.delete(excess, penalty.layout.entries).max(initial=0.0))
        if outside == 0 or not (
            finished or max(penalty.change, 10 * loss.error_estimate) < outside
        ):
            return False
        layout = working_set.choose(self.scaled, penalty.layout.table(penalty.with_zeros()), excess)
        multipliers = penalty.layout.table(penalty.multipliers).take(layout.entries)
        self.loss = SampledLoss(self.space, layout, multipliers, loss)
        self.penalty = Penalty(
            layout, multipliers, max(penalty.level, min(tuning.WARM_LEVEL, 0.3 * outside))
        )
        self._chosen_at = self.steps
        return True
