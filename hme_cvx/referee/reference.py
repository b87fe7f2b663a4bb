"""The reference solution, with which an answer is compared when its own bounds are too loose."""

from contextlib import suppress
from functools import lru_cache

from hme_cvx.driver import default_method, in_double_precision
from hme_cvx.errors import ConvergenceError
from hme_cvx.extended import in_extended_precision, is_small
from hme_cvx.problem import Problem
from hme_cvx.problem.answer import Request
from hme_cvx.solution import Solution

DEFAULT_TOL = 1e-6
LOOSEST_GAP, TIGHTEST_GAP = 1e-10, 1e-12  # doubles can rarely certify a smaller gap


@lru_cache(maxsize=2)  # the hints measure several corrected answers to the same problem
def reference(problem: Problem, tol: float) -> Solution:
    """Solve the problem accurately enough to judge answers at the tolerance ``tol``.

    If the gap that is asked for cannot be certified, the best solution found is returned. Its
    bounds are still true.

    Raises
    ------
    InfeasibleError
        If the problem has no solution.
    ConvergenceError
        If the solver gives no answer at all.
    """
    request = Request(max(min(tol / 100, LOOSEST_GAP), TIGHTEST_GAP))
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


def refined(best: Solution) -> Solution:
    """Solve a small problem again in extended precision, without any adjustment for rounding.

    ``best`` is returned as it is if it already has a tight exact proof, or if no proof is found.

    Raises
    ------
    InfeasibleError
        If the problem has no solution exactly as given.
    """
    if best.proof is None or best.certificate.gap > TIGHTEST_GAP:
        with suppress(ConvergenceError):
            return in_extended_precision(best.problem, 0.0, best)
    return best
