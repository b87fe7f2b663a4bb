"""The optimality conditions in plain numpy, written apart from the package's certificate."""

from typing import NamedTuple

import numpy as np
from scipy.optimize import linprog
from scipy.special import logsumexp, rel_entr


class Conditions(NamedTuple):
    """All are 0 at the optimum, and only there."""

    duality: float  # |P′ at the densities − Q′ at the coefficients|
    feasibility: float  # the most by which a constraint is broken, over the feature's range
    slackness: float  # the most that any constraint's price and slack multiply to


def _rows(problem):
    """A = [I; W], and each row's importance as a column."""
    members = np.vstack([np.eye(problem.n_classes), problem.hierarchy.membership])
    records = members * problem.counts
    return records / records.sum(axis=1, keepdims=True), members @ problem.importance[:, None]


def _base(problem):
    shape = problem.n_classes, problem.n_points
    return np.ones(shape) if problem.base is None else np.asarray(problem.base)


def _hard_widths(problem):
    if problem.constraint == "gaussian":
        return np.where(problem.widths > 0, np.inf, 0)
    return problem.widths


def _by_constraint(problem, table):
    """Sum a table of rows by features over each constraint: a row if round, else an entry."""
    return table.sum(axis=1) if problem.constraint in ("ball", "ellipsoid") else table


def _hard_penalties(problem, w):
    return np.sqrt(_by_constraint(problem, (np.where(w != 0, _hard_widths(problem), 0) * w) ** 2))


def conditions(problem, densities, class_coef, group_coef, support=True):
    """Measure an answer. For a limit, Q′ is taken on its ``support``."""
    f, c, beta, q0 = (
        np.asarray(problem.features),
        problem.importance,
        problem.widths,
        _base(problem),
    )
    A, c_rows = _rows(problem)
    r = A @ (densities @ f - problem.means)
    w = c_rows * np.vstack([class_coef, group_coef])
    divisor = np.where(beta > 0, beta, np.inf)
    if problem.constraint == "gaussian":
        costs = c_rows * r**2 / divisor / 2
        penalties = np.where(w != 0, beta, 0) * w**2 / c_rows / 2
        allowed = np.where(beta > 0, r, 0)
    else:
        costs, penalties = 0, _hard_penalties(problem, w)
        used = np.sqrt(_by_constraint(problem, (r / divisor) ** 2)).reshape(len(r), -1)
        allowed = np.where(np.isinf(beta), r, r * (beta > 0) / np.maximum(used, 1))

    coef = A.T @ w / c[:, None]
    with np.errstate(divide="ignore"):
        log_z = logsumexp(coef @ f.T + np.log(q0 * support), axis=1)
    primal = c @ rel_entr(densities, q0).sum(axis=1) + np.sum(costs)
    dual = c @ ((coef * problem.means).sum(axis=1) - log_z) - penalties.sum()
    ranges = np.ptp(f, axis=0)
    return Conditions(
        abs(primal - dual),
        (np.abs(r - allowed) / np.where(ranges > 0, ranges, 1)).max(),
        # For a box this is |w| (β + r sign w): a price is paid only at the edge that it guards.
        np.abs(penalties + costs + _by_constraint(problem, w * r)).max(),
    )


def slope(problem, direction):
    """How fast Q′ grows far along ``direction``. If it is positive, P′ is infeasible."""
    A, c_rows = _rows(problem)
    w = c_rows * np.vstack(direction)
    pull = A.T @ w
    scores = np.where(_base(problem) > 0, pull @ np.asarray(problem.features).T, -np.inf)
    tops = scores.max(axis=1).sum()
    return (pull * problem.means).sum() - tops - _hard_penalties(problem, w).sum()


def support_by_program(problem):
    """Where some densities within the box of the widths are positive, by one linear program.

    Over z = s + v, with 0 ≤ s ≤ 1, v ≥ 0 and t ≥ 1, maximise Σs where z / t is feasible.
    """
    f, space = np.asarray(problem.features), _base(problem) > 0
    unit = np.where(np.ptp(f, axis=0) > 0, np.ptp(f, axis=0), 1)
    A, widths = _rows(problem)[0], (_hard_widths(problem) / unit).ravel()
    classes, points = space.nonzero()
    offsets = (f[points] - problem.means[classes]) / unit
    r = (A[:, None, classes] * offsets.T).reshape(len(widths), -1)[np.isfinite(widths)]
    limits = widths[np.isfinite(widths), None]
    totals, size = np.eye(len(space))[:, classes], len(classes)
    result = linprog(
        np.append(-np.ones(size), np.zeros(size + 1)),
        A_ub=np.block([[r, r, -limits], [-r, -r, -limits]]),
        b_ub=np.zeros(2 * len(r)),
        A_eq=np.hstack([totals, totals, -np.ones((len(space), 1))]),
        b_eq=np.zeros(len(space)),
        bounds=[(0, 1)] * size + [(0, None)] * size + [(1, None)],
    )
    space[space] = result.x[:size] > 0.5
    return space
