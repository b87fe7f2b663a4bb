"""Our own solution, to compare with where an answer's bounds cannot decide."""

from contextlib import suppress
from functools import lru_cache

from hme_cvx.driver import default_method, in_double_precision
from hme_cvx.errors import ConvergenceError
from hme_cvx.extended import in_extended_precision, is_small
from hme_cvx.problem import Problem
from hme_cvx.problem.answer import Request
from hme_cvx.solution import Solution

DEFAULT_TOL = 1e-6
LOOSEST, TIGHTEST = 1e-10, 1e-12  # gaps to ask for; rounding allows little less


@lru_cache(maxsize=2)  # one verdict tries several readings of an answer to the same problem
def reference(problem: Problem, tol: float) -> Solution:
    """The best solution that we can find. Its bounds are true, even if it misses its aim.

    Raises
    ------
    InfeasibleError
        If the problem has no solution.
    """
    request = Request(max(min(tol / 100, LOOSEST), TIGHTEST))
    try:
        return in_double_precision(problem, default_method(problem), request)
    except ConvergenceError as error:
        near: Solution | None = error.solution
        if is_small(problem) and not error.gap <= tol / 100:
            with suppress(ConvergenceError):
                return in_extended_precision(problem, tol / 100, near)
        if near is None:
            raise
        return near


def sharpened(best: Solution) -> Solution:
    """The same small problem, solved as given with all the digits that two doubles can show."""
    if best.proof is None or best.certificate.gap > TIGHTEST:
        with suppress(ConvergenceError):
            return in_extended_precision(best.problem, 0.0, best)
    return best
