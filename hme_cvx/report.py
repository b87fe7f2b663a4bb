"""Readable summaries of problems, solutions and certificates, for a terminal or for Jupyter."""

from hme_cvx.certificate import Certificate
from hme_cvx.display import Report, Shown, Table
from hme_cvx.errors import InputError
from hme_cvx.explanation import Binding, Explanation
from hme_cvx.problem import Problem
from hme_cvx.problem.checks import require
from hme_cvx.solution import Solution

__all__ = ["Binding", "Explanation", "Report", "Table", "describe", "explain"]


def describe(subject: Problem | Solution | Certificate) -> Report:
    """Summarise an object in tables that stay short, however large the object is.

    Parameters
    ----------
    subject : Problem, Solution or Certificate
        The object to summarise.

    Returns
    -------
    Report
        The tables that ``print(subject)`` shows.

    Raises
    ------
    InputError
        If ``subject`` is of a type that has no summary.
    """
    if not isinstance(subject, Shown):
        raise InputError(
            f"subject must be a Problem, a Solution or a Certificate, not {type(subject).__name__}"
        )
    return subject._report()


def explain(solution: Solution) -> Explanation:
    """Find which constraints bind, and what each class's groups add to its coefficients.

    Parameters
    ----------
    solution : Solution
        The result of ``solve``.

    Returns
    -------
    Explanation
        The same as ``solution.explain()``.

    Raises
    ------
    InputError
        If ``solution`` is not a ``Solution``.
    """
    require("solution", solution, Solution)
    return solution.explain()
