"""The solver's main loop, which takes steps and decides when to offer an answer to the driver.

The certificate's upper bound needs densities that meet the constraints. So the solver narrows each
width by a small *margin*, and stops once its estimate of the error in the residuals is less than
that margin. The densities should then be feasible as they stand, and need no repair.
"""

from collections.abc import Iterator
from contextlib import suppress
from typing import Protocol

import numpy as np

from hme_cvx.arrays import Floats
from hme_cvx.errors import InputError, StalledError
from hme_cvx.problem import Problem
from hme_cvx.problem.answer import Answer, Request
from hme_cvx.solvers.newton import tuning
from hme_cvx.solvers.newton.scaled import Scaled
from hme_cvx.solvers.newton.separable import SeparableRun
from hme_cvx.solvers.newton.smoothed import SmoothedRun
from hme_cvx.solvers.newton.space import is_small, is_wide_and_sparse


class Run(Protocol):
    """One way to take steps."""

    @property
    def gap(self) -> float:
        """A rough estimate of the duality gap."""

    @property
    def is_slow(self) -> bool:
        """Whether progress is slow, but the answer is so close that a repair may certify it."""

    def step(self, strictness: float) -> bool:
        """Take a step, and say whether the error is now below ``strictness`` times the margin."""

    def multipliers(self, is_final: bool) -> Floats:
        """Give the table of w, with exact zeros if it ``is_final``."""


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
    scaled, steps, last = Scaled(problem), 0, request.max_iter or tuning.MAX_STEPS
    if _suits_active_set(scaled, request):
        # If it stalls, the smoothed steps start afresh. They are slower here, but more cautious.
        with suppress(StalledError):
            most = min(last, tuning.MAX_ACTIVE_SET_STEPS)
            for answer in _answers(SeparableRun(scaled, request), scaled, request, 0, most):
                steps = answer.iterations
                yield answer
    if steps < last:
        yield from _answers(SmoothedRun(scaled, request), scaled, request, steps, last)


def _suits_active_set(scaled: Scaled, request: Request) -> bool:
    """Choose active-set steps wherever they apply, apart from three cases that smoothing wins.

    Those are a small problem, one that needs conjugate gradients, and a cold start of many classes
    with few features. In the last, both kinds need about as many steps, and a smoothed one is
    cheaper.
    """
    problem = scaled.problem
    if not scaled.is_separable or is_small(problem) or is_wide_and_sparse(problem):
        return False
    is_many = problem.n_classes >= tuning.FEWEST_TOGETHER
    return not (is_many and problem.n_features <= tuning.ALL_SLOTS and request.start is None)


def _answers(run: Run, scaled: Scaled, request: Request, steps: int, last: int) -> Iterator[Answer]:
    """Take the steps after ``steps``, up to ``last``, and yield their answers."""
    if request.every_step and not steps:
        yield scaled.answer(run.multipliers(False), steps, ready=False, repair=False)
    offers = 0
    while steps < last and offers < tuning.MAX_OFFERS:
        steps += 1
        try:
            with np.errstate(over="raise", invalid="raise", divide="raise"):
                finished = run.step(strictness=tuning.TIGHTENING**offers)
        except (FloatingPointError, np.linalg.LinAlgError) as error:
            zeros = np.zeros(scaled.fixed.shape)  # w = 0 still gives bounds
            yield scaled.answer(zeros, steps, ready=True, repair=False)
            raise StalledError(f"Its arithmetic broke down: {error}.") from None
        if request.progress is not None:
            request.progress(steps, run.gap)
        if finished or steps == last or run.is_slow:
            offers += finished
            repair = offers > tuning.OFFERS_WITHOUT_REPAIR or not finished
            yield scaled.answer(run.multipliers(True), steps, ready=True, repair=repair)
        elif request.every_step:
            yield scaled.answer(run.multipliers(False), steps, ready=False, repair=False)
    if steps != request.max_iter:
        raise StalledError("It can get no further in double precision.")
