"""One driver above every method: run it, certify what it finds, and return or raise."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from importlib import import_module
from numbers import Integral
from typing import Literal

from hme_cvx.certificate import Certificate, certify
from hme_cvx.certificate.face import face, find_direction, refuse_out_of_range
from hme_cvx.certificate.interior import rules_out_limit
from hme_cvx.errors import ConvergenceError, InputError
from hme_cvx.problem import Problem
from hme_cvx.problem.answer import Answer, Direction, Request
from hme_cvx.problem.checks import checked_tol, require
from hme_cvx.solution import Solution, Step
from hme_cvx.threads import one_thread

Method = Literal["newton", "primal", "dual", "sequential"]
Iterate = Callable[[Problem, Request], Iterator[Answer]]

# Named, not imported, because cvxpy and scipy are slow to load.
_METHODS = {
    "newton": ("solvers.newton", "iterate"),
    "sequential": ("solvers.sequential", "iterate"),
    "primal": ("convex.methods", "iterate_primal"),
    "dual": ("convex.methods", "iterate_dual"),
}


def solve(
    problem: Problem,
    method: Method | None = None,
    *,
    tol: float = 1e-8,
    max_iter: int | None = None,
    start: Solution | None = None,
    record: bool = False,
    progress: Callable[[int, float], object] | None = None,
) -> Solution:
    """Solve a problem, and prove that the answer is within ``tol`` of the optimum.

    Args:
        method: ``"newton"``, the fast solver; ``"primal"`` or ``"dual"``, P′ or Q′ in cvxpy; or
            ``"sequential"``, the paper's algorithm. The default is ``"newton"``, or ``"primal"``
            for ball and ellipsoid constraints.
        tol: the largest gap to accept.
        max_iter: the most steps to take; each method has its own default.
        start: a solution with the same classes, groups and features, to start from.
        record: keep true bounds for every step in ``Solution.history``. This is slower.
        progress: called now and then with the step count and an estimate of the gap.

    Raises:
        ConvergenceError: if the gap cannot be certified. It carries the best answer.
        InfeasibleError: if given means cannot be met. It carries the evidence.
    """
    require("problem", problem, Problem)
    method = method or ("newton" if problem.constraint in ("box", "gaussian") else "primal")
    if method not in tuple(_METHODS):
        raise InputError(f"method must be one of {tuple(_METHODS)}, not {method!r}")
    tol = checked_tol(tol)
    if max_iter is not None and (not isinstance(max_iter, Integral) or max_iter < 1):
        raise InputError(f"max_iter must be a positive whole number, not {max_iter!r}")
    if progress is not None and not callable(progress):
        raise InputError("progress must be a function of the step count and the estimated gap")
    request = Request(tol, max_iter, _start(problem, start), record, progress)

    with one_thread(problem.n_points * problem.n_features):
        if problem.records is None:
            return _from_means(problem, method, request)
        direction = None if problem.widths.all() else find_direction(problem)
        return _run(problem, direction, method, request)


def _from_means(problem: Problem, method: str, request: Request) -> Solution:
    """Given means may be infeasible, or a limit whatever the widths."""
    refuse_out_of_range(problem)
    solution = None
    if method == "newton":  # its answer usually rules both out, sooner than linear programs can
        with suppress(ConvergenceError):
            solution = _run(problem, None, method, request)
            if _is_no_limit(solution.certificate):
                return solution
    direction = find_direction(problem)
    if direction is None and solution is not None:
        return solution
    return _run(problem, direction, method, replace(request, has_interior=False))


def _is_no_limit(certificate: Certificate) -> bool:
    """Whether a certified answer shows that no probability is forced to 0."""
    problem = certificate.problem
    if not problem.widths.all():
        return rules_out_limit(certificate)
    if certificate.has_interior:
        return True
    # A tight answer sits too near the edge to show it, so see whether narrower widths can be met.
    narrower = replace(problem, widths=0.999 * problem.widths)
    return _run(narrower, None, "newton", Request(1e-6)).certificate.upper < float("inf")


def _start(problem: Problem, start: Solution | None) -> Answer | None:
    if start is None:
        return None
    if not isinstance(start, Solution) or (
        (start.class_coef.shape, start.group_coef.shape)
        != (problem.class_widths.shape, problem.group_widths.shape)
    ):
        raise InputError("start must be a Solution with the problem's classes, groups and features")
    return Answer(start.class_coef, start.group_coef)


def _run(problem: Problem, direction: Direction | None, method: str, request: Request) -> Solution:
    module, function = _METHODS[method]
    iterate: Iterate = getattr(import_module(f"hme_cvx.{module}"), function)
    space = problem if direction is None else problem.restricted(face(problem, direction).support)
    best: Solution | None = None
    history: dict[int, Step] = {}
    failure = ""
    try:
        for answer in iterate(space, request):
            certificate = certify(
                problem,
                class_coef=answer.class_coef,
                group_coef=answer.group_coef,
                densities=answer.densities,
                direction=direction,
                tol=request.tol if answer.ready and answer.worth_repair else float("inf"),
            )
            if request.every_step:
                step = Step(answer.iterations, certificate.lower, certificate.upper)
                history[answer.iterations] = step
            if answer.ready and (best is None or certificate.gap < best.certificate.gap):
                best = Solution(
                    certificate, method, answer.iterations, answer.status, (), answer.densities
                )
                if certificate.gap <= request.tol:
                    break
    except ConvergenceError as error:
        failure = str(error)
    if best is None:
        raise ConvergenceError(f"method {method!r} gave no answer. {failure}".strip())
    if history:
        best = replace(best, history=tuple(history.values()))
    if not best.certificate.gap <= request.tol:
        raise ConvergenceError(
            f"method {method!r} certified a gap of {best.certificate.gap:.3g} after "
            f"{best.iterations} steps, short of the tolerance {request.tol:g}. {failure}".strip(),
            best,
        )
    return best
