"""One driver above every method: run it, certify what it finds, and return or raise."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from math import inf
from typing import Literal, get_args

import numpy as np

from hme_cvx.arrays import frozen
from hme_cvx.certificate.witness import Candidate
from hme_cvx.errors import ConvergenceError, InfeasibleError, InputError, StalledError
from hme_cvx.extended import in_extended_precision, is_small
from hme_cvx.problem import Problem
from hme_cvx.problem.answer import Answer, Request
from hme_cvx.problem.checks import checked_tol, require, whole_number
from hme_cvx.solution import Solution, Step
from hme_cvx.threads import one_thread
from hme_cvx.witness.corrections import nearly_implied
from hme_cvx.witness.face import Face
from hme_cvx.witness.facial_reduction import find_face
from hme_cvx.witness.infeasibility import is_rising, refuse_out_of_range
from hme_cvx.witness.search import best_certificate

Method = Literal["newton", "primal", "dual", "sequential"]
Iterate = Callable[[Problem, Request], Iterator[Answer]]

REPAIRS = 3  # of Newton's answers to a small problem, after which more digits are quicker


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

    If double precision is not enough for a small problem, the default method and ``"newton"`` go
    on in extended precision. The solution then has an exact ``proof``.

    Parameters
    ----------
    method
        ``"newton"``, the fast solver; ``"primal"`` or ``"dual"``, P′ or Q′ in cvxpy; or
        ``"sequential"``, the paper's algorithm. The default is ``"newton"``, or ``"primal"``
        for ball and ellipsoid constraints.
    tol
        The largest gap to accept.
    max_iter
        The most steps to take; each method has its own default.
    start
        a solution with the same classes, groups and features, to start from.
    record
        Keep true bounds for every step in ``Solution.history``. This is slower.
    progress
        Called now and then with the step count and an estimate of the gap.

    Raises
    ------
    ConvergenceError
        If the gap cannot be certified. It carries the best answer.
    InfeasibleError
        If given means cannot be met. It carries the evidence.
    """
    require("problem", problem, Problem)
    is_chosen = method is not None
    method = method or default_method(problem)
    if method not in get_args(Method):
        raise InputError(f"method must be one of {get_args(Method)}, not {method!r}")
    tol = checked_tol(tol)
    max_iter = None if max_iter is None else whole_number("max_iter", max_iter, 1)
    if progress is not None and not callable(progress):
        raise InputError("progress must be a function of the step count and the estimated gap")
    request = Request(tol, max_iter, _start(problem, start), record, progress)

    try:
        return in_double_precision(problem, method, request)
    except ConvergenceError as error:
        is_default_conic = not is_chosen and method != "newton" and max_iter is None
        if (isinstance(error, StalledError) or is_default_conic) and is_small(problem):
            with suppress(ConvergenceError):
                solution = in_extended_precision(problem, tol, error.solution)
                if solution.certificate.gap <= tol:  # two doubles can be only so near
                    return solution
        raise


def _load(method: Method) -> Iterate:
    """Import a method when it is needed, because cvxpy and scipy are slow to load."""
    if method in ("primal", "dual"):
        from hme_cvx.convex import methods

        return {"primal": methods.iterate_primal, "dual": methods.iterate_dual}[method]
    from hme_cvx.solvers import newton, sequential

    return {"newton": newton.iterate, "sequential": sequential.iterate}[method]


def default_method(problem: Problem) -> Method:
    return "newton" if problem.constraint in ("box", "gaussian") else "primal"


def in_double_precision(problem: Problem, method: Method, request: Request) -> Solution:
    """Find any limit, run the method on its support, and have its answers checked."""
    with one_thread(problem.n_points * problem.n_features):
        if problem.records is not None and problem.widths.all():
            return _run(problem, problem, None, method, request)
        if problem.records is None:
            refuse_out_of_range(problem)
        reduced = replace(problem, widths=np.where(nearly_implied(problem), inf, problem.widths))
        solution = None
        if problem.records is None:  # given means may be infeasible, or a limit whatever the widths
            if method == "newton":  # its answer usually rules both out, sooner than programs can
                with suppress(ConvergenceError):
                    solution = _run(problem, reduced, None, method, request, is_trial=True)
            if solution is not None and solution.certificate.has_interior:
                return solution
            request = replace(request, has_interior=False)
        exposed = find_face(reduced)
        if exposed is None:
            return solution or _run(problem, reduced, None, method, request)
        try:
            return _run(problem, reduced.restricted(exposed.support), exposed, method, request)
        except ConvergenceError:
            if solution is None:
                raise
            return solution


def _start(problem: Problem, start: Solution | None) -> Answer | None:
    if start is None:
        return None
    if not isinstance(start, Solution) or (
        (start.class_coef.shape, start.group_coef.shape)
        != (problem.class_widths.shape, problem.group_widths.shape)
    ):
        raise InputError("start must be a Solution with the problem's classes, groups and features")
    return Answer(start.class_coef, start.group_coef)


def _run(
    problem: Problem,
    space: Problem,
    exposed: Face | None,
    method: Method,
    request: Request,
    is_trial: bool = False,
) -> Solution:
    """Run a method on ``space``, which has the same optimum, and certify it for ``problem``."""
    repairs_left = 1 if is_trial else REPAIRS if method == "newton" and is_small(problem) else inf
    support = None if exposed is None else exposed.support
    best: Solution | None = None
    history: dict[int, Step] = {}
    failure = ConvergenceError("")
    try:
        for answer in _load(method)(space, request):
            parts = frozen(np.concatenate([answer.class_coef, answer.group_coef]))
            tol = inf if not answer.ready else request.tol if answer.worth_repair else None
            candidate = Candidate(parts, None, support, answer.densities)
            certificate = best_certificate(problem, candidate, exposed, tol, not is_trial)
            if request.every_step:
                step = Step(answer.iterations, certificate.lower, certificate.upper)
                history[answer.iterations] = step
            if answer.ready and (best is None or certificate.gap < best.certificate.gap):
                best = Solution(certificate, method, answer.iterations, answer.status)
                if certificate.gap <= request.tol:
                    break
            repairs_left -= answer.ready and answer.worth_repair
            # More steps cannot help if all that is left is rounding on the way to a limit.
            is_solved = certificate.upper - certificate.enclosures.dual[0] <= request.tol / 10
            has_stalled = not repairs_left or (is_solved and answer.ready)
            if has_stalled and answer.iterations != request.max_iter:
                raise StalledError("It can get no further in double precision.")
    except ConvergenceError as error:
        failure = error
    except InfeasibleError as error:
        if is_rising(problem, error.direction):
            raise
        failure = ConvergenceError("The support that was guessed for a limit is too small.")
    if best is None:
        raise type(failure)(f"method {method!r} gave no answer. {failure}".strip())
    if history:
        best = replace(best, history=tuple(history.values()))
    if not best.certificate.gap <= request.tol:
        raise type(failure)(
            f"method {method!r} certified a gap of {best.certificate.gap:.3g} after "
            f"{best.iterations} steps, short of the tolerance {request.tol:g}. {failure}".strip(),
            best,
        )
    return best
