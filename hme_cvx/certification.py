"""From an answer in any form to its certificate."""

from contextlib import suppress
from numbers import Real
from typing import Any

import numpy as np

from hme_cvx.arrays import Floats, frozen
from hme_cvx.certificate import Certificate
from hme_cvx.certificate.witness import Candidate
from hme_cvx.errors import InfeasibleError, InputError
from hme_cvx.problem import Problem, checks
from hme_cvx.problem.answer import Direction
from hme_cvx.problem.checks import require
from hme_cvx.problem.densities import read_densities
from hme_cvx.witness import infer
from hme_cvx.witness.face import limit_face
from hme_cvx.witness.facial_reduction import find_face
from hme_cvx.witness.multipliers import cheapest_parts
from hme_cvx.witness.search import best_certificate

MAX_SCORE = 1e150


def certify(
    problem: Problem,
    *,
    coef: Any = None,
    group_coef: Any = None,
    class_coef: Any = None,
    densities: Any = None,
    direction: tuple[Any, Any] | None = None,
    tol: float = 1e-8,
) -> Certificate:
    """Bound the optimum from both sides, using anyone's answer, in double precision.

    Give ``coef`` with or without ``group_coef``; or ``class_coef`` and ``group_coef``; or
    ``densities``, with or without coefficients. What is left out is inferred. If ``densities``
    are given, it is they that are judged, and coefficients serve only the lower bound.

    Parameters
    ----------
    coef
        λ, shape (n_classes, n_features).
    group_coef
        η, shape (n_groups, n_features).
    class_coef
        Each class's own part of λ, shape (n_classes, n_features).
    densities
        Shape (n_classes, n_points); each row sums to 1.
    direction
        For a limit, the (class_coef, group_coef) of a ray that exposes its support.
        One along which Q′ is not level is ignored.
    tol
        Stop tightening the upper bound once the gap is this small.
    """
    require("problem", problem, Problem)
    given = None if densities is None else read_densities(problem, "densities", densities)
    if not isinstance(tol, float | Real) or not tol >= 0:
        raise InputError(f"tol must be a number, zero or more, not {tol!r}")
    if coef is None and class_coef is None and given is None:
        raise InputError("certify needs coef, class_coef or densities")
    exposed = None
    if direction is not None:
        exposed = limit_face(problem, _read_direction(problem, direction))
    elif given is not None and not given.all():
        with suppress(InfeasibleError):  # the upper bound will be infinite
            exposed = find_face(problem)
    support = None if exposed is None else exposed.support
    if given is not None and coef is None and class_coef is None:
        space = problem if support is None else problem.restricted(support)
        coef, null_spaces = infer.coef_from_densities(
            space, given if support is None else given * support
        )
        candidate = read_coefficients(problem, coef, None, group_coef)
        if group_coef is None:
            candidate = Candidate(frozen(cheapest_parts(problem, candidate.parts, null_spaces)))
    else:
        candidate = read_coefficients(problem, coef, class_coef, group_coef)
    candidate = candidate._replace(support=support, densities=given)
    return best_certificate(problem, candidate, exposed, float(tol))


def _table(problem: Problem, argument: str, value: Any, names: tuple[str, ...]) -> Floats:
    value = checks.by_labels(argument, value, names, problem.feature_names)
    table = checks.as_floats(argument, value)
    if len(names) == 1:
        table = np.atleast_2d(table)
    table = checks.numbers(argument, table, (len(names), problem.n_features))
    huge = np.abs(table) / MAX_SCORE * (problem.features.magnitudes + 1e-100) > 1
    checks.refuse_where(argument, table, huge, "small enough to compute with")
    return table


def _read_direction(problem: Problem, direction: Any) -> Direction:
    if not isinstance(direction, tuple | list) or len(direction) != 2:
        raise InputError("direction must be a pair, (class_coef, group_coef)")
    shared = np.zeros(problem.group_widths.shape) if direction[1] is None else direction[1]
    return Direction(
        frozen(_table(problem, "direction.class_coef", direction[0], problem.classes)),
        frozen(_table(problem, "direction.group_coef", shared, problem.groups)),
    )


def read_coefficients(problem: Problem, coef: Any, class_coef: Any, group_coef: Any) -> Candidate:
    """Check the coefficients that were given, and infer the parts that were not."""
    if group_coef is not None:
        group_coef = _table(problem, "group_coef", group_coef, problem.groups)
    if coef is not None:
        coef = _table(problem, "coef", coef, problem.classes)
    if class_coef is None:
        if group_coef is None:
            group_coef = infer.group_coef_from_coef(problem, coef)
        class_coef = infer.class_coef_from_coef(problem, coef, group_coef)
        parts = frozen(np.concatenate([class_coef, group_coef]))
        return Candidate(
            parts, None if np.array_equal(class_coef, coef) and not group_coef.any() else coef
        )
    class_coef = _table(problem, "class_coef", class_coef, problem.classes)
    if group_coef is None:
        if problem.n_groups:
            raise InputError("class_coef needs group_coef beside it, since there are groups")
        group_coef = np.empty((0, problem.n_features))
    if coef is not None:
        apart = infer.disagreements(problem, coef, class_coef, group_coef)
        checks.refuse_where("coef", coef, apart, "the sum of class_coef and the groups' parts")
    return Candidate(frozen(np.concatenate([class_coef, group_coef])))
