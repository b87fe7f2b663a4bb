"""The conic solvers, in the order that they are tried."""

import warnings
from importlib.util import find_spec
from typing import Any, NamedTuple

import cvxpy as cp


class Solver(NamedTuple):
    name: str
    iteration_option: str
    options: dict[str, Any]


class Outcome(NamedTuple):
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
    """ECOS first, where it is installed, then Clarabel."""
    return (ECOS, CLARABEL) if find_spec("ecos") else (CLARABEL,)


def run(program: Any, solver: Solver, max_iter: int | None = None) -> Outcome:
    """Solve ``program``. A solver that gives up has the status ``solver_error``."""
    options = {**solver.options, solver.iteration_option: int(max_iter or MAX_ITER)}
    for variable in program.variables():
        variable.value = None  # cvxpy would choke on a NaN left by the last solver
    with warnings.catch_warnings():
        # The status says this too, and the certificate has the last word.
        warnings.filterwarnings("ignore", "Solution may be inaccurate")
        warnings.filterwarnings("ignore", category=RuntimeWarning)
        try:
            program.solve(solver=solver.name.upper(), warm_start=False, **options)
        except cp.SolverError:
            return Outcome(solver.name, cp.SOLVER_ERROR, 0)
    return Outcome(solver.name, program.status, program.solver_stats.num_iters or 0)
