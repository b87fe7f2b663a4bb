"""P′ and Q′ as methods for the driver: each solver in turn, until an answer is certified."""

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
    """Answers whose densities are P′'s variables, and whose coefficients are its multipliers."""
    return _answers(Primal(problem), request)


def iterate_dual(problem: Problem, request: Request) -> Iterator[Answer]:
    """Answers whose coefficients are Q′'s variables."""
    return _answers(Dual(problem), request)


def _answers(model: Model, request: Request) -> Iterator[Answer]:
    outcomes = []
    for solver in conic.solvers():
        outcome = conic.run(model.program, solver, request.max_iter)
        outcomes.append(str(outcome))
        if outcome.has_answer:
            with suppress(ConvergenceError):  # numbers that are not finite
                densities = model.densities if isinstance(model, Primal) else None
                for tidy in (True, False):
                    parts = model.parts(tidy=tidy)
                    yield Answer(*parts, densities, outcome.iterations, status=str(outcome))
    refuse_infeasible(model.problem)
    raise ConvergenceError(
        f"The conic solvers said: {'; '.join(outcomes)}. {other_method(model.problem)}"
    )
