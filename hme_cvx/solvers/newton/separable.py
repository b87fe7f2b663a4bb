"""Runs of active-set steps, for one set of widths or for a path of them."""

from collections.abc import Iterator, Sequence
from math import ceil, sqrt

import numpy as np

from hme_cvx.arrays import Floats
from hme_cvx.problem import Problem
from hme_cvx.problem.answer import Answer, Request
from hme_cvx.solvers.newton import tuning
from hme_cvx.solvers.newton.active_set import ActiveSet
from hme_cvx.solvers.newton.scaled import Scaled
from hme_cvx.solvers.newton.space import Space, is_wide_and_sparse


class SeparableRun:
    """The solve of one separable problem, in the form that ``loop.Run`` describes."""

    is_slow = False

    def __init__(self, scaled: Scaled, request: Request) -> None:
        self._scaled, space = scaled, Space(scaled)
        coef = scaled.coef(scaled.multipliers(request.start))
        self._classes = ActiveSet(space, coef, request)
        if coef.any() and not scaled.is_likely(coef, self._classes.log_norms):
            self._classes = ActiveSet(space, 0 * coef, request)
        self._is_aimed = self._was_finished = False

    @property
    def gap(self) -> float:
        return float(self._scaled.problem.importance @ self._classes.gains)

    def step(self, strictness: float) -> bool:
        if not self._is_aimed:
            self._classes.aim(self._scaled.class_widths)
        elif self._was_finished:
            self._classes.doubt()
        self._is_aimed, self._was_finished = True, self._classes.step(strictness)
        return self._was_finished

    def multipliers(self, is_final: bool) -> Floats:
        return self._scaled.of_classes(self._classes.coef)


def along_path(problems: Sequence[Problem], request: Request) -> Iterator[dict[int, Answer]]:
    """Solve separable problems that differ only in their widths, each from the one before.

    With few classes, the path is cut into *lanes* that advance together, so that they share each
    pass over the points. Each round yields the lanes' answers, by their places in ``problems``. If
    the arithmetic breaks down, the remaining problems get no answer.
    """
    scaled, (n_classes, n_features) = Scaled(problems[0]), problems[0].means.shape
    if is_wide_and_sparse(problems[0]):
        return
    n_rounds = ceil(
        len(problems) / max(round(sqrt(len(problems) / n_classes) / tuning.LANE_COST), 1)
    )
    starts = range(0, len(problems), n_rounds)
    space = Space(scaled, len(starts))
    classes = ActiveSet(space, np.zeros((len(starts) * n_classes, n_features)), request)
    for offset in range(n_rounds):
        places = [min(start + offset, len(problems) - 1) for start in starts]
        lanes, steps = [scaled.with_widths(problems[place]) for place in places], 1
        try:
            with np.errstate(over="raise", invalid="raise", divide="raise"):
                classes.aim(np.concatenate([lane.class_widths for lane in lanes]))
                while not classes.step(1.0) and steps < tuning.MAX_ACTIVE_SET_STEPS:
                    steps += 1
        except (FloatingPointError, np.linalg.LinAlgError):
            return
        found = zip(places, lanes, classes.coef.reshape(len(lanes), n_classes, -1), strict=True)
        yield {
            place: lane.answer(lane.of_classes(coef), steps, ready=True, repair=False)
            for start, (place, lane, coef) in zip(starts, found, strict=True)
            if place == start + offset
        }
