"""``solve_path``, which solves one problem at many widths and certifies each answer.

Without groups, the answers come from one run of the active-set method, and are checked together.
With groups, or where an answer does not pass, ``solve`` starts from the answer before.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from hme_cvx.arrays import frozen
from hme_cvx.certificate.bounds import check_together
from hme_cvx.driver import solve
from hme_cvx.errors import InputError
from hme_cvx.problem import Problem
from hme_cvx.problem.answer import Answer, Request
from hme_cvx.problem.checks import MAX_MAGNITUDE, checked_tol, require
from hme_cvx.solution import Solution
from hme_cvx.threads import one_thread
from hme_cvx.widths import Rule

CLASSES_AT_ONCE = 32  # answers are checked in batches of about this many classes


def solve_path(
    problem: Problem,
    scales: Iterable[float | Rule],
    *,
    tol: float = 1e-8,
    max_iter: int | None = None,
) -> list[Solution]:
    """Solve a problem at each of several scales of its widths.

    This is quicker than solving them one by one, because each answer starts the next, and they
    share their passes over the points. It is quickest if neighbouring scales are close.

    Parameters
    ----------
    problem : Problem
        The problem, whose widths are those at the scale 1.
    scales : sequence of float or of callable
        The factors on the widths. In place of a factor, give a rule such as ``widths.safe(0.5)``.
    tol : float, default 1e-8
        The gap to certify at each scale.
    max_iter : int, optional
        A limit on the steps at each scale.

    Returns
    -------
    list of Solution
        One for each scale, in the order given. Each has its own ``problem`` and certificate.

    Raises
    ------
    InputError
        If an argument is wrong.
    InfeasibleError, ConvergenceError
        As for ``solve``, at any scale.

    Examples
    --------
    >>> import hme_cvx
    >>> samples = {"coin": [1, 1, 1, 0]}
    >>> problem = hme_cvx.Problem.from_samples([[0], [1]], samples, class_widths=0.05)
    >>> path = hme_cvx.solve_path(problem, [10, 3, 1])
    >>> [round(float(one.density("coin")[1]), 3) for one in path]
    [0.5, 0.6, 0.7]
    """
    require("problem", problem, Problem)
    tol = checked_tol(tol)
    if not np.iterable(scales) or isinstance(scales, str) or not (scales := list(scales)):
        raise InputError("scales must be a list of one or more numbers or rules")
    problems = [
        problem.with_widths(one) if callable(one) else problem.scaled(one) for one in scales
    ]
    # Wide constraints are the easiest, so they come first.
    order = np.argsort(
        [-np.minimum(one.widths, MAX_MAGNITUDE).sum(where=one.widths < np.inf) for one in problems],
        kind="stable",
    )
    problems, found = [problems[at] for at in order], dict[int, Solution]()
    with one_thread(problem.n_points * problem.n_features):
        if max_iter is None:
            found.update(_together(problems, tol))
        for at, one in enumerate(problems):
            if at not in found or not found[at].certificate.gap <= tol:
                start = found.get(at, found.get(at - 1))
                found[at] = solve(one, tol=tol, max_iter=max_iter, start=start)
    return [found[at] for at in order.argsort().tolist()]


def _together(problems: Sequence[Problem], tol: float) -> Iterator[tuple[int, Solution]]:
    """Solve those of the problems that have no groups' constraints and cannot be limits."""
    first = problems[0]
    if first.records is None or first.constraint != "box":
        return
    varies = first.features.ranges > 0
    places = [
        at
        for at, one in enumerate(problems)
        if one.widths[:, varies].all() and np.isinf(one.group_widths).all()
    ]
    if not places:
        return
    from hme_cvx.solvers.newton.separable import along_path  # scipy is slow to load

    batch: dict[int, Answer] = {}
    for answers in along_path([problems[at] for at in places], Request(tol)):
        batch |= {places[at]: answer for at, answer in answers.items()}
        if len(batch) * first.n_classes >= CLASSES_AT_ONCE:
            yield from _checked(problems, batch)
            batch = {}
    if batch:
        yield from _checked(problems, batch)


def _checked(
    problems: Sequence[Problem], batch: dict[int, Answer]
) -> Iterator[tuple[int, Solution]]:
    parts = [frozen(np.concatenate([one.class_coef, one.group_coef])) for one in batch.values()]
    certificates = check_together([problems[at] for at in batch], parts)
    for (at, answer), certificate in zip(batch.items(), certificates, strict=True):
        yield at, Solution(certificate, "newton", answer.iterations)
