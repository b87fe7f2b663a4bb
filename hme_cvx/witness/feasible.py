"""For given means, feasible densities to mix with, as far inside the constraints as may be."""

import numpy as np

from hme_cvx.arrays import Floats
from hme_cvx.problem import Problem
from hme_cvx.witness import constraints
from hme_cvx.witness.hull import Hull

LARGEST_PRICE = 1e6


def feasible_point(problem: Problem, otherwise: Floats) -> Floats | None:
    """The densities that use the least share of any width, from the dual of a linear program.

    A class that no hard constraint reaches keeps its density in ``otherwise``.
    """
    widths = constraints.hard_widths(problem)
    if constraints.is_ellipsoidal(problem):
        widths = widths / np.sqrt(problem.n_features)  # a box that fits inside
    hull = Hull(problem, constraints.can_bind(problem))
    if not hull.classes:
        return None
    sides, heights = np.tile(hull.entries(widths), 2), np.ones(len(hull.classes))
    costs, budget = np.concatenate([0 * sides, heights]), np.concatenate([sides, 0 * heights])
    result = hull.minimise(costs, budget, 1.0, LARGEST_PRICE if sides.any() else 1.0)
    if result is None:
        return None
    multipliers, masses = iter(-result.ineqlin.marginals), otherwise.copy()
    for index in hull.classes:
        masses[index] = 0.0
        masses[index, hull.points[index]] = [
            max(next(multipliers), 0.0) for _ in hull.points[index]
        ]
    return masses / masses.sum(axis=1, keepdims=True) if masses.any(axis=1).all() else None


def mixed(problem: Problem, masses: Floats, inside: Floats, margins: Floats) -> Floats:
    """``masses`` with as little of ``inside`` as brings them within every positive width."""
    hard = constraints.hard_widths(problem)
    room = np.where(hard > 2 * margins, hard - margins, np.inf)
    used, start = (
        constraints.usage(
            problem, constraints.residuals(problem, problem.features.moments(p)), room
        )
        for p in (masses, inside)
    )
    over = used > np.maximum(start, 1.0)
    share = float(((1 - start[over]) / (used[over] - start[over])).min(initial=1.0).clip(0))
    return share * masses + (1 - share) * inside
