"""Our own solution, to compare with where an answer's bounds cannot decide."""

from functools import lru_cache

from hme_cvx.driver import solve
from hme_cvx.errors import ConvergenceError
from hme_cvx.problem import Problem
from hme_cvx.solution import Solution

DEFAULT_TOL = 1e-6
LOOSEST, TIGHTEST = 1e-10, 1e-12  # gaps to ask for; rounding allows little less


@lru_cache(maxsize=2)  # one verdict tries several readings of an answer to the same problem
def reference(problem: Problem, tol: float) -> Solution:
    """The best solution that we can find. Its bounds are true, even if it misses its aim.

    Raises:
        InfeasibleError: if the problem has no solution.
    """
    try:
        return solve(problem, tol=max(min(tol / 100, LOOSEST), TIGHTEST))
    except ConvergenceError as error:
        if isinstance(error.solution, Solution):
            return error.solution
        raise
