"""``solve``, which runs a method, has its answers certified, and returns or raises.

A solve has three stages.

1. If the optimum may be a limit, linear programs find its support, and the problem is restricted to
   that support (facial reduction). They also detect given means that are infeasible.
2. The method proposes answers. For each, ``hme_cvx.witness`` searches for the evidence of a lower
   and an upper bound, and ``hme_cvx.certificate`` checks it. The first answer whose gap is within
   the tolerance is returned.
3. If double precision is not enough and the problem is small, ``hme_cvx.extended`` takes over.

``hme_cvx.problem`` defines the terms that are used here.

How to add a method
-------------------
1. Write a generator ``iterate(problem, request)`` that takes a ``Problem`` and a ``Request``, and
   yields an ``Answer`` whenever it has one that may pass. The last two classes are in
   ``hme_cvx.problem.answer``, and ``hme_cvx.solvers.sequential`` is an example. The method must
   allow for zeros in ``problem.base`` and for widths of 0 and infinity. It should measure the
   features from their origin, as ``problem.centred_means`` does.
2. Add its name to ``Method``, from which the command line also takes its choices.
3. Return the generator function from ``_load``.

A method does not decide whether it has succeeded. The driver stops asking for answers once one is
certified. A method that has nothing more to try returns, or raises ``ConvergenceError`` to say why.
It raises ``StalledError`` if more digits might help, and ``InputError`` for a family of constraints
that it does not take. It need not handle limits, because the first stage removes them.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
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
from hme_cvx.witness.infeasibility import proves_infeasible, refuse_out_of_range
from hme_cvx.witness.search import best_certificate

Method = Literal["newton", "primal", "dual", "sequential", "coordinate"]
Iterate = Callable[[Problem, Request], Iterator[Answer]]

TRIAL_STEPS = 30  # for records with zero widths; a longer run suggests a limit
MAX_REPAIRS = 3  # for Newton's answers to a small problem, before extended precision takes over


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

    If a method stalls on a small problem because double precision is not enough, the solve goes on
    in extended precision. The solution then has an exact ``proof``, and its ``method`` is
    ``"newton"``.

    Parameters
    ----------
    problem : Problem
        The problem to solve.
    method : {"newton", "primal", "dual", "sequential", "coordinate"}, optional
        ``"newton"`` is the fast solver, for box and Gaussian constraints. ``"primal"`` and
        ``"dual"`` solve P′ and Q′ in cvxpy, for any constraints. ``"sequential"`` is the paper's
        algorithm as published, and ``"coordinate"`` is a faster form of it with Newton's steps;
        both take box constraints. The default is ``"newton"``, or ``"primal"`` for ball and
        ellipsoid constraints.
    tol : float, default 1e-8
        The largest gap to accept between the upper and lower bounds on the optimal value.
    max_iter : int, optional
        The most steps to take. Each method has its own default.
    start : Solution, optional
        A solution with the same classes, groups and features, to start from. The cvxpy methods
        ignore it.
    record : bool, default False
        Whether to keep true bounds for every step in ``Solution.history``, which is slower. The
        cvxpy methods record only their final answers.
    progress : callable, optional
        A function that is called now and then with the step count and an estimate of the gap. The
        cvxpy methods never call it.

    Returns
    -------
    Solution
        The densities and coefficients, with a certificate whose gap is at most ``tol``.

    Raises
    ------
    InputError
        If an argument is wrong, or the method cannot take this problem's constraints or size.
    InfeasibleError
        If no densities meet the constraints. The error carries the evidence.
    ConvergenceError
        If no answer could be certified to within ``tol``. The error carries the best one.

    Examples
    --------
    >>> import hme_cvx
    >>> samples = {"coin": [1, 1, 1, 0]}
    >>> problem = hme_cvx.Problem.from_samples([[0], [1]], samples, class_widths=0.05)
    >>> solution = hme_cvx.solve(problem)
    >>> solution.density("coin").round(3).tolist()
    [0.3, 0.7]
    >>> solution.certificate.gap <= 1e-8
    True
    """
    require("problem", problem, Problem)
    was_named = method is not None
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
        is_default_conic = not was_named and method != "newton" and max_iter is None
        if (isinstance(error, StalledError) or is_default_conic) and is_small(problem):
            with suppress(ConvergenceError):
                solution = in_extended_precision(problem, tol, error.solution)
                if solution.certificate.gap <= tol:  # rounding the bounds to doubles widens it
                    return solution
        raise


def _load(method: Method) -> Iterate:
    """Import a method when it is needed, because cvxpy and scipy are slow to load."""
    if method in ("primal", "dual"):
        from hme_cvx.convex import methods

        return {"primal": methods.iterate_primal, "dual": methods.iterate_dual}[method]
    from hme_cvx.solvers import newton, sequential

    if method == "newton":
        return newton.iterate
    return partial(sequential.iterate, with_newton=method == "coordinate")


def _refuse_if_large(problem: Problem, method: Method) -> None:
    """Apply a method's limits on size now, since the search for a limit can take long."""
    if method in ("primal", "dual"):
        from hme_cvx.convex.symbols import refuse_if_large
    elif method in ("sequential", "coordinate"):
        from hme_cvx.solvers.sequential import refuse_if_large
    else:
        return  # Newton's method checks its own limits, in a trial run that precedes the search
    refuse_if_large(problem)


def default_method(problem: Problem) -> Method:
    """Choose Newton's method if it takes the problem's constraints, and otherwise P′ in cvxpy."""
    return "newton" if problem.constraint in ("box", "gaussian") else "primal"


def in_double_precision(problem: Problem, method: Method, request: Request) -> Solution:
    """Find the support of any limit, run the method on it, and have its answers certified.

    If a problem has records and no width is 0, the records meet every constraint strictly, so the
    optimum is not a limit. Otherwise the equalities that follow from others, to within rounding,
    are dropped, and linear programs look for a limit.

    The linear programs can cost more than the solve, so Newton's method gets a short trial run
    first. If its certificate finds feasible densities that are positive everywhere, it has ruled
    out a limit, and has shown that any given means are feasible.
    """
    _refuse_if_large(problem, method)
    with one_thread(problem.n_points * problem.n_features):
        if problem.records is not None and problem.widths.all():  # this cannot be a limit
            return _run(problem, problem, None, method, request)
        if problem.records is None:
            refuse_out_of_range(problem)
        reduced = replace(problem, widths=np.where(nearly_implied(problem), inf, problem.widths))
        solution = None
        if method == "newton":
            trial = request
            if problem.records is not None:
                trial = replace(request, max_iter=min(request.max_iter or TRIAL_STEPS, TRIAL_STEPS))
            with suppress(ConvergenceError):
                solution = _run(problem, reduced, None, method, trial, is_trial=True)
        if solution is not None and solution.certificate.has_interior:
            return solution
        if problem.records is None:
            request = replace(request, has_interior=False)
        face = find_face(reduced)
        if face is None:
            return solution or _run(problem, reduced, None, method, request)
        try:
            return _run(problem, reduced.restricted(face.support), face, method, request)
        except ConvergenceError:
            if solution is None:
                raise
            return solution


def _start(problem: Problem, start: Solution | None) -> Answer | None:
    """Check the ``start`` argument, and convert it to the form that methods take."""
    if start is None:
        return None
    sizes = problem.class_widths.shape, problem.group_widths.shape
    if not isinstance(start, Solution) or (start.class_coef.shape, start.group_coef.shape) != sizes:
        raise InputError("start must be a Solution with the problem's classes, groups and features")
    return Answer(start.class_coef, start.group_coef)


def _run(
    problem: Problem,
    reduced: Problem,
    face: Face | None,
    method: Method,
    request: Request,
    is_trial: bool = False,
) -> Solution:
    """Run a method until one of its answers is certified, or raise ``ConvergenceError``.

    To *repair* an answer is to search near its densities for feasible ones, which give the upper
    bound. An intermediate iterate is repaired only until that bound is finite.

    Parameters
    ----------
    problem : Problem
        The problem for which the answers are certified.
    reduced : Problem
        The problem that the method solves. It has the same optimum, but may have fewer
        constraints or fewer points.
    face : Face or None
        For a limit, its support and the direction that exposes it.
    method : str
        The method's name.
    request : Request
        Its options.
    is_trial : bool
        Whether this is the trial run, which only tries to rule out a limit cheaply. With given
        means it makes one repair, without a linear program. With records it makes none.
    """
    has_fallback = method == "newton" and is_small(problem)
    repairs_left = 1 if is_trial else MAX_REPAIRS if has_fallback else inf
    support = None if face is None else face.support
    best: Solution | None = None
    history: dict[int, Step] = {}
    failure = ConvergenceError("")
    try:
        for answer in _load(method)(reduced, request):
            parts = frozen(np.concatenate([answer.class_coef, answer.group_coef]))
            is_repaired = answer.worth_repair and not (is_trial and problem.records is not None)
            tol = inf if not answer.ready else request.tol if is_repaired else None
            candidate = Candidate(parts, None, support, answer.densities)
            certificate = best_certificate(problem, candidate, face, tol, not is_trial)
            if request.every_step:
                step = Step(answer.iterations, certificate.lower, certificate.upper)
                history[answer.iterations] = step
            if answer.ready and (best is None or certificate.gap < best.certificate.gap):
                best = Solution(certificate, method, answer.iterations, answer.status)
                if certificate.gap <= request.tol:
                    break
            repairs_left -= answer.ready and answer.worth_repair
            # Once the answer is optimal on its support, more steps cannot shrink the gap.
            is_solved = certificate.upper - certificate.enclosures.dual[0] <= request.tol / 10
            has_stalled = not repairs_left or (is_solved and answer.ready)
            if has_stalled and answer.iterations != request.max_iter:
                raise StalledError("It can get no further in double precision.")
    except ConvergenceError as error:
        failure = error
    except InfeasibleError as error:
        if proves_infeasible(problem, error.direction):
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
