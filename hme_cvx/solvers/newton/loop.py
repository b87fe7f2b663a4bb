"""The solver's main loop."""

from collections.abc import Iterator

import numpy as np

from hme_cvx.arrays import Floats
from hme_cvx.errors import InputError, StalledError
from hme_cvx.problem import Problem
from hme_cvx.problem.answer import Answer, Request
from hme_cvx.solvers.newton import working_set
from hme_cvx.solvers.newton.loss import ExactLoss, Loss
from hme_cvx.solvers.newton.penalty import Penalty
from hme_cvx.solvers.newton.sampled_loss import SampledLoss
from hme_cvx.solvers.newton.scaled import Scaled
from hme_cvx.solvers.newton.space import Space

MAX_STEPS = 500
MAX_OFFERS = 10
PATIENCE = 50  # steps before sampling stops, and between offers of an unfinished answer
SINGLE_PRECISION_FLOOR = 1e-5
COLD_LEVEL = 0.2
WARM_LEVEL = 0.03


def iterate(problem: Problem, request: Request) -> Iterator[Answer]:
    """Offer an answer whenever the models say that it should pass."""
    if problem.constraint not in ("box", "gaussian"):
        raise InputError(
            f"method 'newton' does not take {problem.constraint} constraints; "
            "use 'primal' or 'dual'"
        )
    run = Run(Scaled(problem), request)
    if request.every_step:
        yield run.answer(run.penalty.weights, ready=False)
    offers, last = 0, request.max_iter or MAX_STEPS
    while run.steps < last and offers < MAX_OFFERS:
        try:
            with np.errstate(over="raise", invalid="raise", divide="raise"):
                finished = run.step(strictness=0.3**offers)
        except FloatingPointError as error:
            yield run.answer(np.zeros(len(run.penalty.weights)))  # at least this has true bounds
            raise StalledError(f"Its arithmetic broke down: {error}.") from None
        if request.progress is not None:
            request.progress(run.steps, run.penalty.gap)
        if finished or run.steps == last or run.is_crawling:
            offers += finished
            yield run.answer(run.penalty.rounded(), repair=offers > 2 or not finished)
        elif request.every_step:
            yield run.answer(run.penalty.weights, ready=False)
    if run.steps != request.max_iter:
        raise StalledError("It can get no further in double precision.")


class Run:
    """The state of one solve."""

    def __init__(self, scaled: Scaled, request: Request) -> None:
        self.scaled, self.request = scaled, request
        self.space = space = Space(scaled)
        self.steps = self._chosen_at = 0
        table = scaled.weights(request.start)
        if table.any() and not self._is_likely(table):
            table[:] = 0
        self._is_wide = table.shape[1] > working_set.NARROW and not space.is_small
        if self._is_wide:
            moments = space.evaluate(np.arange(scaled.n_classes), scaled.coef(table))[1]
            layout = working_set.choose(scaled, table, working_set.violations(scaled, moments))
        else:
            layout = working_set.whole(scaled)
        weights = table.take(layout.entries)
        self.loss: Loss = (ExactLoss if space.is_small else SampledLoss)(space, layout, weights)
        level = WARM_LEVEL if table.any() else 0.1 if space.is_small else COLD_LEVEL
        self.penalty = Penalty(layout, weights, level)

    @property
    def is_crawling(self) -> bool:
        """Slow, but close enough that the certificate's repair may finish the job."""
        spent = self.steps - self._chosen_at
        return spent > 0 and spent % PATIENCE == 0 and self.penalty.gap < self.request.tol

    def step(self, strictness: float) -> bool:
        """Take one step. True if the answer should now pass, or can get no better."""
        self.steps += 1
        penalty, loss, request = self.penalty, self.loss, self.request
        # Aiming this far inside each constraint costs less than the tolerance, and keeps the
        # densities feasible in spite of the error that remains.
        size = float(np.abs(penalty.weights).sum())
        if size > 1e30:
            raise FloatingPointError("the coefficients grow without bound")
        margin = 0.4 * min(request.tol, 1e-5) / max(size, 1.0)
        widths = penalty.layout.widths
        if request.has_interior:
            widths = np.maximum(widths - margin, 0.75 * widths)
        penalty.step(loss, widths)
        if not self.space.precise:
            floor = max(SINGLE_PRECISION_FLOOR, 3e-7 * float(np.abs(loss.points).max()))
            self.space.precise = penalty.change < floor
        if self.steps == self._chosen_at + PATIENCE and isinstance(loss, SampledLoss):
            loss.stop_sampling()

        goal = max(margin * strictness, 1e-15)
        damping = min(penalty.level, penalty.change) * (0.05 if self._is_wide else 0.01)
        loss.follow(penalty.weights, max(0.3 * goal, 0.01 * penalty.change), damping)
        # The error in r must fit inside the margin. After a Newton step it is at best about the
        # square of that step, so it is measured only then. A step at rounding level ends the run.
        finished = self.space.precise and penalty.change**2 < 3 * goal and 2 * loss.doubt < goal
        if finished and penalty.change > 1e-14:
            finished = penalty.error(loss, widths) + 2 * loss.doubt < goal
        if self._is_wide and self._choose_again(finished):
            return False
        penalty.narrow(1e-6 * goal)
        return finished

    def answer(self, weights: Floats, *, ready: bool = True, repair: bool = False) -> Answer:
        table = self.penalty.layout.table(weights)
        return self.scaled.answer(table, self.steps, ready=ready, repair=repair)

    def _is_likely(self, weights: Floats) -> bool:
        """Whether a start explains the records about as well as q0. A wild one can strand a
        density on a single point, where there is no curvature to lead it back."""
        scaled, base = self.scaled, self.scaled.problem.base
        coef = scaled.coef(weights)
        log_norms = self.space.evaluate(np.arange(scaled.n_classes), coef)[0]
        totals = scaled.problem.n_points if base is None else base.weights.sum(axis=1)[base.row_of]
        return bool((np.vecdot(coef, scaled.means) - log_norms + np.log(totals) > -5).all())

    def _choose_again(self, finished: bool) -> bool:
        """Change the working set once the error inside it is less than the error outside."""
        penalty, loss = self.penalty, self.loss
        assert isinstance(loss, SampledLoss)
        if not finished and (self.steps < self._chosen_at + 2 or penalty.level >= WARM_LEVEL):
            return False
        excess = working_set.violations(self.scaled, loss.moments)
        outside = float(np.delete(excess, penalty.layout.entries).max(initial=0.0))
        if outside == 0 or not (finished or max(penalty.change, 10 * loss.doubt) < outside):
            return False
        layout = working_set.choose(self.scaled, penalty.layout.table(penalty.rounded()), excess)
        weights = penalty.layout.table(penalty.weights).take(layout.entries)
        self.loss = SampledLoss(self.space, layout, weights, loss)
        self.penalty = Penalty(layout, weights, max(penalty.level, min(WARM_LEVEL, 0.3 * outside)))
        self._chosen_at = self.steps
        return True
