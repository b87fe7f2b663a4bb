"""The methods ``"primal"`` and ``"dual"``, in the form that ``hme_cvx.driver`` runs."""

from collections.abc import Iterator
from contextlib import suppress

from hme_cvx.convex import conic
from hme_cvx.convex.dual import Dual
from hme_cvx.convex.evidence import refuse_infeasible
from hme_cvx.convex.model import Model
from hme_cvx.convex.primal import Primal
from hme_cvx.convex.symbols import other_method
from hme_cvx.errors import ConvergenceError
from hme_cvx.problem import Problem
from hme_cvx.problem.answer import Answer, Request


def iterate_primal(problem: Problem, request: Request) -> Iterator[Answer]:
    """Solve P′. Its variables give the densities, and its multipliers give the coefficients."""
    return _answers(Primal(problem), request)


def iterate_dual(problem: Problem, request: Request) -> Iterator[Answer]:
    """Solve Q′. Its variables give the coefficients."""
    return _answers(Dual(problem), request)


def _answers(model: Model, request: Request) -> Iterator[Answer]:
    """Yield the answer of each conic solver in turn, until the driver has certified one.

    Each answer is yielded first with the tiny coefficients of slack constraints set to 0, and then
    as the solver left it.
    """
    outcomes = []
    for solver in conic.solvers():
        outcome = conic.run(model.program, solver, request.max_iter)
        outcomes.append(str(outcome))
        if outcome.has_answer:
            with suppress(ConvergenceError):  # raised if the solver's numbers are unusable
                densities = model.densities if isinstance(model, Primal) else None
                for tidy in (True, False):
                    parts = model.parts(tidy=tidy)
                    yield Answer(*parts, densities, outcome.iterations, status=str(outcome))
    refuse_infeasible(model.problem)
    said = "; ".join(outcomes)
    raise ConvergenceError(f"The conic solvers said: {said}. {other_method(model.problem)}")
