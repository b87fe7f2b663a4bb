"""Turn densities that nearly meet the constraints into fractions that meet them exactly."""

import numpy as np
from flint import fmpq

from hme_cvx.arrays import Exact, Floats, Indices, Mask
from hme_cvx.problem import Problem
from hme_cvx.witness.components import components, without_implied
from hme_cvx.witness.constraints import is_ellipsoidal
from hme_cvx.witness.extended.rational import (
    Rational,
    array,
    fraction,
    matrix,
    rational,
    solve_exactly,
)

MAX_ROUNDS = 6
SLIGHT = fmpq(1, 1000)  # a violation below this fraction of its width is repaired by mixing
TIER = 10  # masses within this many bits of one another are equally good to adjust


def feasible_masses(data: Rational, masses: Exact) -> Exact | None:
    """Adjust integer masses until their densities are exactly feasible, or return None.

    Equalities are restored by an exact linear solve. If there are records, whose residuals are 0, a
    slightly broken inequality is repaired by mixing them in. Any other broken inequality is held as
    one more equality.
    """
    problem = data.problem
    total = max(masses.sum(axis=1))
    masses = masses.copy()
    masses[np.arange(len(masses)), masses.argmax(axis=1)] += total - masses.sum(axis=1)
    start = data.residuals(masses, total)
    held, targets = problem.widths == 0, np.zeros(problem.widths.shape, dtype=object)
    for _ in range(MAX_ROUNDS):
        repaired = _corrected(data, masses, held, targets, (targets - start) * total)
        if repaired is None:
            return None
        residuals = data.residuals(repaired, total) if held.any() else start
        usage = _usage(data, residuals)
        broken = usage > 1
        if not broken.any():
            return repaired
        if problem.records is None:
            targets[broken] = residuals[broken] / usage[broken]
        elif not (broken := usage > 1 + SLIGHT).any():
            return _mixed(data, repaired, ((usage.max() - 1) * total).ceil())
        held = held | broken
    return None


def feasible_residuals(problem: Problem, residuals: Floats) -> Exact:
    """Adjust the classes' nearly feasible residuals until every row's are exactly feasible."""
    data, n_classes = Rational(problem), problem.n_classes
    is_zero = problem.widths == 0
    own = rational(np.where(is_zero[:n_classes], 0.0, residuals))
    for column in np.flatnonzero(is_zero[n_classes:].any(axis=0)):
        shares = data.shares[n_classes:][is_zero[n_classes:, column]]
        movable = np.flatnonzero(~is_zero[:n_classes, column])
        movable = movable[np.argsort(-problem.class_widths[movable, column])]
        found = solve_exactly(shares[:, movable], shares @ own[:, column, None])
        assert found is not None  # the residuals themselves are one solution
        own[movable[found[0]], column] -= found[1][:, 0]
    usage = _usage(data, array(matrix(data.shares) * matrix(own)))
    own /= np.maximum(usage.max(axis=0 if problem.constraint == "box" else None), 1)
    return np.vectorize(fraction, otypes=[object])(own)  # type: ignore[no-any-return]


def _usage(data: Rational, residuals: Exact) -> Exact:
    """Bound each entry's ratio abs(r) / β from above, by a fraction that exceeds 1 only if it does.

    Equalities and entries without a hard limit get 0.
    """
    limited = (data.widths > 0) & (data.problem.constraint != "gaussian")
    usage = np.abs(residuals) / np.where(limited, data.widths, 1) * limited
    if is_ellipsoidal(data.problem):
        joint = limited & (limited.sum(axis=1, keepdims=True) > 1)
        # (1 + x²) / 2 is at least x, and is above 1 only if x is.
        usage = np.where(joint, (1 + (usage**2).sum(axis=1, keepdims=True)) / 2, usage)
    return usage


def _mixed(data: Rational, masses: Exact, extra: int) -> Exact:
    """Give each class ``extra`` more mass, distributed like its records."""
    masses = masses.copy()
    for row, records in zip(masses, data.problem.records or (), strict=True):
        for point, count in zip(*np.unique(records, return_counts=True), strict=True):
            row[point] += fmpq(extra * int(count), len(records))
    return masses


def _corrected(
    data: Rational, masses: Exact, held: Mask, targets: Exact, changes: Exact
) -> Exact | None:
    """Move mass between heavy points so that the ``held`` sums change by exactly ``changes``.

    Returns None if there is no solution, or if the one found makes a mass negative.
    """
    result, heaviest = masses.copy(), masses.argmax(axis=1)
    needed = without_implied(data.problem, held, targets != 0)
    for classes, rows, columns in components(data.problem, needed):
        owners, points = _heavy_first(data, masses, classes)
        count, found = len(rows) + len(classes) + 10, None
        while found is None:
            owner, point = owners[:count], points[:count]
            moves = data.features[point] - data.features[heaviest[owner]]
            table = moves[:, columns].T * data.shares[np.ix_(rows, owner)]
            found = solve_exactly(table, changes[rows, columns][:, None])
            if found is None and count >= len(points):
                return None
            count *= 8
        for at, amount in zip(found[0], found[1][:, 0], strict=True):
            result[owner[at], point[at]] += amount
            result[owner[at], heaviest[owner[at]]] -= amount
    return None if (result < 0).any() else result


def _heavy_first(data: Rational, masses: Exact, classes: Indices) -> tuple[Indices, Indices]:
    """List some classes' points from heavy to light, as their classes and their indices.

    Neighbouring points often have nearly equal features, so those of similar mass are shuffled.
    """
    places, points = data.space[classes].nonzero()
    tiers = np.array([-mass.bit_length() for mass in masses[classes[places], points]])
    tiers = np.where(
        tiers, (tiers - tiers.min()) // TIER, len(masses[0]) + tiers.max() - tiers.min()
    )
    order = np.lexsort([np.random.default_rng(0).random(len(points)), tiers])
    return classes[places[order]], points[order]
