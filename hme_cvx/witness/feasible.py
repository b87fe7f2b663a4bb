"""Find a feasible point for a problem with given means, and mix other densities with it.

Where there are records, their empirical distribution plays this role and needs no search.
"""

from contextlib import suppress
from dataclasses import replace

import numpy as np

from hme_cvx.arrays import Floats
from hme_cvx.errors import ConvergenceError, InputError
from hme_cvx.problem import Problem
from hme_cvx.problem.answer import Request
from hme_cvx.witness import constraints
from hme_cvx.witness.densities import Densities
from hme_cvx.witness.hull import Hull

MAX_MULTIPLIER = 1e6
NEWTON_STEPS = 60
MOST_FOR_A_PROGRAM = 200  # with more constraints, Newton's method is tried first


def feasible_point(problem: Problem, otherwise: Floats) -> Floats | None:
    """Find the densities that minimise the largest ratio of a residual to its width.

    They are the dual solution of a linear program, and None is returned if that fails. A class that
    is in no hard constraint keeps its density in ``otherwise``. With many constraints the program
    is slow, so any densities that are well inside the widths will do.
    """
    widths = constraints.hard_widths(problem)
    if constraints.is_ellipsoidal(problem):
        widths = widths / np.sqrt(problem.n_features)  # a box inscribed in the ellipsoid
    can_bind = constraints.can_bind(problem)
    if can_bind.sum() > MOST_FOR_A_PROGRAM and (found := _by_newton(problem, widths)) is not None:
        return found
    hull = Hull(problem, can_bind)
    if not hull.classes:
        return None
    sides, heights = np.tile(hull.entries(widths), 2), np.ones(len(hull.classes))
    costs, budget = np.concatenate([0 * sides, heights]), np.concatenate([sides, 0 * heights])
    result = hull.minimise(costs, budget, 1.0, MAX_MULTIPLIER if sides.any() else 1.0)
    if result is None:
        return None
    duals, masses = iter(-result.ineqlin.marginals), otherwise.copy()
    for index, points in hull.points.items():
        masses[index] = 0.0
        masses[index, points] = [max(next(duals), 0.0) for _ in points]
    return masses / masses.sum(axis=1, keepdims=True) if masses.any(axis=1).all() else None


def _by_newton(problem: Problem, widths: Floats) -> Floats | None:
    """Solve the problem roughly at half of its widths, and return the densities if they fit."""
    from hme_cvx.solvers import newton

    if not widths.all():
        return None
    narrowed = replace(problem, widths=widths / 2, constraint="box")
    with suppress(ConvergenceError, InputError):
        answer = next(newton.iterate(narrowed, Request(max_iter=NEWTON_STEPS)))
        parts = np.concatenate([answer.class_coef, answer.group_coef])
        coef = constraints.total_coef(problem, parts * problem.row_importance[:, None])
        densities = Densities(problem, coef)
        if (np.abs(constraints.residuals(problem, densities.moments)) < 0.75 * widths).all():
            return densities.table()
    return None


def mixed(problem: Problem, masses: Floats, inside: Floats, margins: Floats) -> Floats:
    """Mix ``masses`` with just enough of the feasible point ``inside`` to meet the inequalities.

    The mixture aims ``margins`` inside each width, to leave room for the check's rounding.
    """
    hard = constraints.hard_widths(problem)
    inner = np.where(hard > 2 * margins, hard - margins, np.inf)
    both = (constraints.residuals(problem, problem.features.moments(p)) for p in (masses, inside))
    used, start = (constraints.usage(problem, residual, inner) for residual in both)
    over = used > np.maximum(start, 1.0)
    share = float(((1 - start[over]) / (used[over] - start[over])).min(initial=1.0).clip(0))
    return share * masses + (1 - share) * inside
