"""Short labelled tables for a terminal and for Jupyter, and a solution's explanation."""

from hme_cvx.certificate import Certificate
from hme_cvx.display import Report, Shown, Table
from hme_cvx.errors import InputError
from hme_cvx.explanation import Binding, Explanation
from hme_cvx.problem import Problem
from hme_cvx.problem.checks import require
from hme_cvx.solution import Solution

__all__ = ["Binding", "Explanation", "Report", "Table", "describe", "explain"]


def describe(subject: Problem | Solution | Certificate) -> Report:
    """A short labelled table, however large ``subject`` is."""
    if not isinstance(subject, Shown):
        raise InputError(
            f"subject must be a Problem, a Solution or a Certificate, not {type(subject).__name__}"
        )
    return subject._report()


def explain(solution: Solution) -> Explanation:
    """Which constraints bind, at what price, and what each class takes from its groups."""
    require("solution", solution, Solution)
    return solution.explain()
