"""``certify``, which bounds the optimum from an answer in any form, whoever computed it.

This module reads the answer and infers whatever it leaves out. ``hme_cvx.witness`` then searches
for a witness, which is the evidence for both bounds, and ``hme_cvx.certificate`` checks it.
"""

from __future__ import annotations

from contextlib import suppress
from numbers import Real
from typing import Any

import numpy as np

from hme_cvx.arrays import ByName, Floats, frozen
from hme_cvx.certificate import Certificate
from hme_cvx.certificate.witness import Candidate
from hme_cvx.errors import InfeasibleError, InputError
from hme_cvx.problem import Problem, checks
from hme_cvx.problem.answer import Direction
from hme_cvx.problem.densities import read_densities
from hme_cvx.witness import infer
from hme_cvx.witness.face import limit_face
from hme_cvx.witness.facial_reduction import find_face
from hme_cvx.witness.multipliers import cheapest_parts
from hme_cvx.witness.search import best_certificate

MAX_SCORE = 1e150  # the most for a coefficient times its feature, so that its square stays finite


def certify(
    problem: Problem,
    *,
    coef: ByName | None = None,
    group_coef: ByName | None = None,
    class_coef: ByName | None = None,
    densities: ByName | None = None,
    direction: tuple[ByName, ByName | None] | None = None,
    tol: float = 1e-8,
) -> Certificate:
    """Bound the optimum from both sides, using anyone's answer, in double precision.

    Give ``coef``, with or without ``group_coef``; or ``class_coef`` and ``group_coef``; or
    ``densities``, with or without coefficients. Whatever is left out is inferred. If ``densities``
    are given, the certificate describes them, and the coefficients serve only the lower bound.

    Each table may also be a mapping from the names of the classes, or groups, to their rows.

    Parameters
    ----------
    problem : Problem
        The problem that the answer is for.
    coef : array_like of shape (n_classes, n_features), optional
        Each class's coefficients λ.
    group_coef : array_like of shape (n_groups, n_features), optional
        Each group's coefficients η.
    class_coef : array_like of shape (n_classes, n_features), optional
        Each class's own part of λ, which is what remains without its groups' contributions.
    densities : array_like of shape (n_classes, n_points), optional
        Each class's density, which must sum to 1 to within 1e-4.
    direction : pair of array_like, optional
        For a solution that is a limit, the ``class_coef`` and ``group_coef`` of the direction in
        which its coefficients go to infinity, as in ``Solution.direction``. It is ignored unless
        the slope of Q′ tends to 0 along it.
    tol : float, default 1e-8
        The search for a tighter upper bound stops once the gap is this small.

    Returns
    -------
    Certificate
        True bounds on the optimum. A poor answer raises no error, but gets a large ``gap``, which
        is infinite if no feasible densities were found.

    Raises
    ------
    InputError
        If no answer is given, a table is malformed, or the coefficients contradict each other.
    CertificateError
        If the bounds cross, which means a fault in hme-cvx or in a subclass of ``Features``.

    Examples
    --------
    A coin showed heads in 7 of 10 tosses, so the optimal coefficient is ln(7 / 3).

    >>> import math
    >>> import hme_cvx
    >>> coin = hme_cvx.examples.coin(heads=7, tosses=10)
    >>> hme_cvx.certify(coin, coef=[[math.log(7 / 3)]]).gap < 1e-8
    True
    >>> wrong = hme_cvx.certify(coin, coef=[[0.0]])
    >>> round(wrong.lower, 3), round(wrong.upper, 3)
    (-0.693, -0.611)
    """
    checks.require("problem", problem, Problem)
    given = None if densities is None else read_densities(problem, "densities", densities)
    if not isinstance(tol, float | Real) or not tol >= 0:
        raise InputError(f"tol must be a number, zero or more, not {tol!r}")
    if coef is None and class_coef is None and given is None:
        raise InputError("certify needs coef, class_coef or densities")
    face = None
    if direction is not None:
        face = limit_face(problem, _read_direction(problem, direction))
    elif given is not None and not given.all():
        with suppress(InfeasibleError):  # the upper bound will be infinite
            face = find_face(problem)
    support = None if face is None else face.support
    if given is not None and coef is None and class_coef is None:
        restricted = problem if support is None else problem.restricted(support)
        on_support = given if support is None else given * support
        coef, null_spaces = infer.coef_from_densities(restricted, on_support)
        candidate = read_coefficients(problem, coef, None, group_coef)
        if group_coef is None:
            candidate = Candidate(frozen(cheapest_parts(problem, candidate.parts, null_spaces)))
    else:
        candidate = read_coefficients(problem, coef, class_coef, group_coef)
    candidate = candidate._replace(support=support, densities=given)
    return best_certificate(problem, candidate, face, float(tol))


def _read_table(problem: Problem, argument: str, value: Any, names: tuple[str, ...]) -> Floats:
    """Read a table of coefficients that has a row for each of ``names``."""
    value = checks.by_labels(argument, value, names, problem.feature_names)
    table = checks.as_floats(argument, value)
    if len(names) == 1:
        table = np.atleast_2d(table)
    table = checks.numbers(argument, table, (len(names), problem.n_features))
    is_too_large = np.abs(table) / MAX_SCORE * (problem.features.magnitudes + 1e-100) > 1
    checks.refuse_where(argument, table, is_too_large, "small enough to compute with")
    return table


def _read_direction(problem: Problem, direction: Any) -> Direction:
    """Read a pair of tables as a direction. None in place of the groups' table means zeros."""
    if not isinstance(direction, tuple | list) or len(direction) != 2:
        raise InputError("direction must be a pair, (class_coef, group_coef)")
    shared = np.zeros(problem.group_widths.shape) if direction[1] is None else direction[1]
    return Direction(
        frozen(_read_table(problem, "direction.class_coef", direction[0], problem.classes)),
        frozen(_read_table(problem, "direction.group_coef", shared, problem.groups)),
    )


def read_coefficients(problem: Problem, coef: Any, class_coef: Any, group_coef: Any) -> Candidate:
    """Check the coefficients that were given, and infer the parts that were not."""
    if group_coef is not None:
        group_coef = _read_table(problem, "group_coef", group_coef, problem.groups)
    if coef is not None:
        coef = _read_table(problem, "coef", coef, problem.classes)
    if class_coef is None:
        if group_coef is None:
            group_coef = infer.group_coef_from_coef(problem, coef)
        class_coef = infer.class_coef_from_coef(problem, coef, group_coef)
        parts = frozen(np.concatenate([class_coef, group_coef]))
        parts_are_exact = np.array_equal(class_coef, coef) and not group_coef.any()
        return Candidate(parts, None if parts_are_exact else coef)
    class_coef = _read_table(problem, "class_coef", class_coef, problem.classes)
    if group_coef is None:
        if problem.n_groups:
            raise InputError("class_coef needs group_coef beside it, since there are groups")
        group_coef = np.empty((0, problem.n_features))
    if coef is not None:
        apart = infer.disagreements(problem, coef, class_coef, group_coef)
        checks.refuse_where("coef", coef, apart, "the sum of class_coef and the groups' parts")
    return Candidate(frozen(np.concatenate([class_coef, group_coef])))
