"""P′ with the user's own convex constraints on the moments (section 7)."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, ClassVar

import cvxpy as cp
import numpy as np
from scipy.special import xlogy

from hme_cvx.arrays import Floats
from hme_cvx.convex import conic
from hme_cvx.convex.primal import Primal
from hme_cvx.errors import ConvergenceError, InputError
from hme_cvx.problem import Problem


@dataclass(frozen=True, eq=False, repr=False)
class UncertifiedSolution:
    """An answer that rests on the conic solver's word: the certificate cannot price it.

    Attributes
    ----------
    problem
        The problem, without the added constraints.
    densities
        Shape (n_classes, n_points).
    moments
        Their feature means, shape (n_classes, n_features).
    coef
        λ, with the prices of the added constraints in it.
    group_coef
        η.
    objective
        P′ at the densities.
    status
        What the solver said.
    """

    is_certified: ClassVar[bool] = False
    certificate: ClassVar[None] = None

    problem: Problem
    densities: Floats
    moments: Floats
    coef: Floats
    group_coef: Floats
    objective: float
    status: str

    def __repr__(self) -> str:
        return f"UncertifiedSolution(objective={self.objective:.9g}, status={self.status!r})"


def solve_constrained(
    problem: Problem, constraints: Callable[[Any], Iterable[Any]]
) -> UncertifiedSolution:
    """Solve P′ with more constraints. The answer is not certified.

    Parameters
    ----------
    constraints
        a function from the moments to a list of convex cvxpy constraints. The
        moments are a cvxpy expression of classes by features, in the user's units.

    Raises
    ------
    InputError
        If a constraint is not convex, or the solvers find that none can be met.
    ConvergenceError
        If no solver says that it found the optimum.
    """
    primal = Primal(problem)
    added = _read(constraints, primal.moments)
    program = cp.Problem(primal.program.objective, primal.program.constraints + added)
    primal.program = program
    outcomes = []
    for solver in conic.solvers():
        outcome = conic.run(program, solver)
        outcomes.append(outcome)
        if outcome.status == cp.OPTIMAL:
            return _solution(primal, str(outcome))
    said = "; ".join(map(str, outcomes))
    if any(outcome.status == cp.INFEASIBLE for outcome in outcomes):
        raise InputError(f"constraints cannot be met together with the problem's own ({said})")
    raise ConvergenceError(f"The conic solvers said: {said}.")


def _read(constraints: Any, moments: Any) -> list[Any]:
    wanted = "constraints must be a function from the moments to a list of cvxpy constraints"
    if not callable(constraints):
        raise InputError(wanted)
    given = constraints(moments)
    added = list(given) if isinstance(given, Iterable) else [given]
    for index, constraint in enumerate(added):
        if not isinstance(constraint, cp.Constraint):
            raise InputError(f"{wanted}, but it gave a {type(constraint).__name__}")
        if not constraint.is_dcp():
            raise InputError(f"constraints gave, at position {index}, one that is not convex")
    return added


def _solution(primal: Primal, status: str) -> UncertifiedSolution:
    problem, s, p = primal.problem, primal.symbols, primal.densities
    # The solver's own value is infinite if an entry of p is a hair below 0.
    objective = s.c @ (xlogy(p, p) - p * s.log_q0).sum(axis=1)
    if problem.constraint == "gaussian":
        r = s.A @ (p @ s.f - s.a)
        objective += np.sum(s.c_rows * r**2 / np.where(s.beta > 0, s.beta, np.inf)) / 2
    moments = s.zero + s.unit * (p @ s.f)
    return UncertifiedSolution(
        problem, p, moments, primal.moment_multipliers, primal.group_coef, float(objective), status
    )
