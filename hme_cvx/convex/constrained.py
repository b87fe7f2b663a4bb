"""P′ with the user's own convex constraints on the moments, as in the paper's section 7."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import ClassVar

import cvxpy as cp
import numpy as np
from scipy.special import xlogy

from hme_cvx.arrays import Floats
from hme_cvx.convex import conic
from hme_cvx.convex.primal import Primal
from hme_cvx.errors import ConvergenceError, InputError
from hme_cvx.problem import Problem

ConstraintMaker = Callable[[cp.Expression], Iterable[cp.Constraint] | cp.Constraint]


@dataclass(frozen=True, eq=False, repr=False)
class UncertifiedSolution:
    """The result of ``solve_constrained``. Nothing checks it but the conic solver itself.

    Attributes
    ----------
    problem : Problem
        The problem, without the added constraints.
    densities : ndarray of shape (n_classes, n_points)
        The fitted densities p(x | y).
    moments : ndarray of shape (n_classes, n_features)
        Their feature means.
    coef : ndarray of shape (n_classes, n_features)
        Their coefficients λ, which include the Lagrange multipliers of the added constraints.
    group_coef : ndarray of shape (n_groups, n_features)
        The groups' coefficients η.
    objective : float
        The objective of P′ at the densities.
    status : str
        The solver's name and the status that it gave.
    is_certified : bool
        Always False.
    certificate : None
        Always None, because the certificate does not cover the added constraints.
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


def solve_constrained(problem: Problem, constraints: ConstraintMaker) -> UncertifiedSolution:
    """Solve P′ with more constraints on the feature means. The answer is not certified.

    Parameters
    ----------
    problem : Problem
        The problem to which the constraints are added.
    constraints : callable
        A function that takes the feature means and returns a list of convex cvxpy constraints. The
        means are a cvxpy expression of shape (n_classes, n_features), in the user's units.

    Returns
    -------
    UncertifiedSolution
        The first answer that a conic solver reports as optimal.

    Raises
    ------
    InputError
        If a constraint is not convex, a solver finds that the constraints cannot all be met, or
        the problem is too large for a conic solver.
    ConvergenceError
        If no solver reports an optimum.

    Examples
    --------
    A die's mean must be within 0.5 of 4.5, and now also at least 4.25:

    >>> from hme_cvx import convex, examples
    >>> die = examples.die(4.5, width=0.5)
    >>> answer = convex.solve_constrained(die, lambda moments: [moments[0, 0] >= 4.25])
    >>> answer.moments.round(3).tolist()
    [[4.25]]
    """
    primal = Primal(problem)
    added = _read(constraints, primal.moments)
    primal.program = cp.Problem(primal.program.objective, primal.program.constraints + added)
    outcomes = []
    for solver in conic.solvers():
        outcome = conic.run(primal.program, solver)
        outcomes.append(outcome)
        if outcome.status == cp.OPTIMAL:
            return _solution(primal, str(outcome))
    said = "; ".join(map(str, outcomes))
    if any(outcome.status == cp.INFEASIBLE for outcome in outcomes):
        raise InputError(f"constraints cannot be met together with the problem's own ({said})")
    raise ConvergenceError(f"The conic solvers said: {said}.")


def _read(constraints: ConstraintMaker, moments: cp.Expression) -> list[cp.Constraint]:
    """Call the user's function, and check that it gives convex constraints."""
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
    # Compute the objective again, since cvxpy's is infinite if a probability is slightly negative.
    objective = s.c @ (xlogy(p, p) - p * s.log_q0).sum(axis=1)
    if problem.constraint == "gaussian":
        r = s.A @ (p @ s.f - s.a)
        objective += np.sum(s.c_rows * r**2 / np.where(s.beta > 0, s.beta, np.inf)) / 2
    moments = s.zero + s.unit * (p @ s.f)
    return UncertifiedSolution(
        problem, p, moments, primal.moment_multipliers, primal.group_coef, float(objective), status
    )
