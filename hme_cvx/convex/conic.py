"""The conic solvers that are tried on a cvxpy program, with their options.

Their tolerances are tighter than the default ones, because an answer has to pass the certificate.
"""

import warnings
from importlib.util import find_spec
from typing import Any, NamedTuple

import cvxpy as cp


class Solver(NamedTuple):
    """A conic solver's name, the name of its option for the most iterations, and its options."""

    name: str
    iteration_option: str
    options: dict[str, Any]


class Outcome(NamedTuple):
    """The name of the solver that ran, the cvxpy status that it gave, and its iteration count."""

    solver: str
    status: str
    iterations: int

    def __str__(self) -> str:
        return f"{self.solver}: {self.status}"

    @property
    def has_answer(self) -> bool:
        return self.status in cp.settings.SOLUTION_PRESENT


MAX_ITER = 500
ECOS = Solver("ECOS", "max_iters", dict.fromkeys(("abstol", "reltol", "feastol"), 1e-10))
CLARABEL = Solver(
    "Clarabel",
    "max_iter",
    {**dict.fromkeys(("tol_gap_abs", "tol_gap_rel", "tol_feas"), 1e-11), "max_step_fraction": 0.8},
)


def solvers() -> tuple[Solver, ...]:
    """List the solvers in the order to try them: ECOS, if it is installed, and then Clarabel."""
    return (ECOS, CLARABEL) if find_spec("ecos") else (CLARABEL,)


def run(program: cp.Problem, solver: Solver, max_iter: int | None = None) -> Outcome:
    """Solve ``program``. A solver that gives up has the status ``solver_error``."""
    options = {**solver.options, solver.iteration_option: int(max_iter or MAX_ITER)}
    for variable in program.variables():
        variable.value = None  # a NaN left by the last solver would make cvxpy raise an error
    with warnings.catch_warnings():
        # An inaccurate answer shows in the status and in the certificate, so it needs no warning.
        warnings.filterwarnings("ignore", "Solution may be inaccurate")
        warnings.filterwarnings("ignore", category=RuntimeWarning)
        try:
            program.solve(solver=solver.name.upper(), warm_start=False, **options)
        except cp.SolverError:
            return Outcome(solver.name, cp.SOLVER_ERROR, 0)
    return Outcome(solver.name, program.status, program.solver_stats.num_iters or 0)
