"""Feasible densities to mix with: the further inside the constraints, the better."""

from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from hme_cvx.arrays import Floats, Indices
from hme_cvx.certificate import constraints
from hme_cvx.certificate.hull import Hull
from hme_cvx.problem import Problem

LARGEST_PRICE = 1e6


class Anchor(NamedTuple):
    """Each row's residuals, and each class's Σ p ln(p / q0).

    A class that no hard constraint reaches has no anchor: its divergence is NaN, and its
    residuals mean nothing.
    """

    residuals: Floats
    divergences: Floats


_anchors: WeakKeyDictionary[Problem, Anchor | None] = WeakKeyDictionary()


def anchor(problem: Problem) -> Anchor | None:
    """The records' own distribution or, for given means, a linear program's."""
    if problem not in _anchors:
        find = _from_program if problem.records is None else _from_records
        _anchors[problem] = find(problem)
    return _anchors[problem]


def _divergence(problem: Problem, index: int, points: Indices, mass: Floats) -> float:
    logs = np.log(mass)
    if problem.base is not None:
        logs -= problem.base.log_weights[problem.base.row_of[index], points]
    return float(mass @ logs)


def _from_records(problem: Problem) -> Anchor:
    divergences = np.full(problem.n_classes, np.nan)
    for index, rows in enumerate(problem.records or ()):
        if len(rows):
            points, counts = np.unique(rows, return_counts=True)
            divergences[index] = _divergence(problem, index, points, counts / len(rows))
    return Anchor(np.zeros(problem.widths.shape), divergences)


def _from_program(problem: Problem) -> Anchor | None:
    """The dual of this program finds the densities that use the least share of any width."""
    widths = constraints.hard_widths(problem)
    if constraints.is_round(problem):
        widths = widths / np.sqrt(problem.n_features)  # a box that fits inside
    hull = Hull(problem, np.isfinite(widths))
    if not hull.classes:
        return None
    sides, heights = np.tile(hull.entries(widths), 2), np.ones(len(hull.classes))
    costs, budget = np.concatenate([0 * sides, heights]), np.concatenate([sides, 0 * heights])
    result = hull.minimise(costs, budget, 1.0, LARGEST_PRICE if sides.any() else 1.0)
    if result is None:
        return None
    prices = iter(-result.ineqlin.marginals)
    moments = problem.centred_means.copy()
    divergences = np.full(problem.n_classes, np.nan)
    for index in hull.classes:
        mass = np.array([next(prices) for _ in hull.points[index]])
        points, mass = np.array(hull.points[index])[mass > 0], mass[mass > 0]
        mass /= mass.sum()
        moments[index] = problem.features.columns(rows=points) @ mass
        divergences[index] = _divergence(problem, index, points, mass)
    return Anchor(constraints.residuals(problem, moments), divergences)
