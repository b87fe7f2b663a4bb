"""From densities that nearly meet the constraints to fractions that meet them exactly."""

import numpy as np
from flint import fmpq

from hme_cvx.arrays import Exact, Floats, Indices, Mask
from hme_cvx.problem import Problem
from hme_cvx.witness.components import components, without_implied
from hme_cvx.witness.extended.rational import (
    Rational,
    array,
    fraction,
    matrix,
    rational,
    solve_exactly,
)

MAX_ROUNDS = 6
SLIGHT = fmpq(1, 1000)  # a violation below this share of its width is mended by mixing
TIER = 10  # masses within this many bits of one another are equally good to adjust


def feasible_masses(data: Rational, masses: Exact) -> Exact | None:
    """Adjust whole-number masses until their densities are exactly feasible, if that is easy.

    Equalities are restored by an exact linear solve. A slightly broken inequality is mended by
    mixing in the records, whose residuals are 0. Any other becomes one more equality.
    """
    problem = data.problem
    total = max(masses.sum(axis=1))
    masses = masses.copy()
    masses[np.arange(len(masses)), masses.argmax(axis=1)] += total - masses.sum(axis=1)
    start = residuals = data.residuals(masses, total)
    held, targets = problem.widths == 0, np.zeros(problem.widths.shape, dtype=object)
    for _ in range(MAX_ROUNDS):
        mended: Exact | None = masses
        if held.any():
            mended = _corrected(data, masses, held, targets, (targets - start) * total)
            if mended is None:
                return None
            residuals = data.residuals(mended, total)
        assert mended is not None
        usage = _usage(data, residuals)
        broken = usage > 1
        if not broken.any():
            return mended
        if problem.records is None:
            targets[broken] = residuals[broken] / usage[broken]
        elif not (broken := usage > 1 + SLIGHT).any():
            return _mixed(data, mended, ((usage.max() - 1) * total).ceil())
        held = held | broken
    return None


def feasible_residuals(problem: Problem, residuals: Floats) -> Exact:
    """Adjust the classes' nearly feasible residuals until every row's are exactly feasible."""
    data, n_classes = Rational(problem), problem.n_classes
    is_zero = problem.widths == 0
    own = rational(np.where(is_zero[:n_classes], 0.0, residuals))
    for column in np.flatnonzero(is_zero[n_classes:].any(axis=0)):
        reach = data.reach[n_classes:][is_zero[n_classes:, column]]
        movable = np.flatnonzero(~is_zero[:n_classes, column])
        movable = movable[np.argsort(-problem.class_widths[movable, column])]
        found = solve_exactly(reach[:, movable], reach @ own[:, column, None])
        assert found is not None  # the residuals themselves are one solution
        own[movable[found[0]], column] -= found[1][:, 0]
    usage = _usage(data, array(matrix(data.reach) * matrix(own)))
    own /= np.maximum(usage.max(axis=0 if problem.constraint == "box" else None), 1)
    return np.vectorize(fraction, otypes=[object])(own)  # type: ignore[no-any-return]


def _usage(data: Rational, residuals: Exact) -> Exact:
    """At least the share of its width that each entry's constraint uses."""
    limited = (data.widths > 0) & (data.problem.constraint != "gaussian")
    usage = np.abs(residuals) / np.where(limited, data.widths, 1) * limited
    if data.problem.constraint in ("ball", "ellipsoid"):
        joint = limited & (limited.sum(axis=1, keepdims=True) > 1)
        # (1 + x²) / 2 is at least x, and is above 1 only if x is.
        usage = np.where(joint, (1 + (usage**2).sum(axis=1, keepdims=True)) / 2, usage)
    return usage


def _mixed(data: Rational, masses: Exact, extra: int) -> Exact:
    """Give each class ``extra`` more mass, spread as its records are."""
    masses = masses.copy()
    for row, records in zip(masses, data.problem.records or (), strict=True):
        for point, count in zip(*np.unique(records, return_counts=True), strict=True):
            row[point] += fmpq(extra * int(count), len(records))
    return masses


def _corrected(
    data: Rational, masses: Exact, held: Mask, targets: Exact, changes: Exact
) -> Exact | None:
    """Move mass between heavy points so that the ``held`` sums change by exactly ``changes``."""
    result, heaviest = masses.copy(), masses.argmax(axis=1)
    needed = without_implied(data.problem, held, targets != 0)
    for classes, rows, columns in components(data.problem, needed):
        owners, points = _heavy_first(data, masses, classes)
        count, found = len(rows) + len(classes) + 10, None
        while found is None:
            owner, point = owners[:count], points[:count]
            moves = data.features[point] - data.features[heaviest[owner]]
            table = moves[:, columns].T * data.reach[np.ix_(rows, owner)]
            found = solve_exactly(table, changes[rows, columns][:, None])
            if found is None and count >= len(points):
                return None
            count *= 8
        for at, amount in zip(found[0], found[1][:, 0], strict=True):
            result[owner[at], point[at]] += amount
            result[owner[at], heaviest[owner[at]]] -= amount
    return None if (result < 0).any() else result


def _heavy_first(data: Rational, masses: Exact, classes: Indices) -> tuple[Indices, Indices]:
    """Some classes' points. Neighbours have nearly equal features, so each tier is shuffled."""
    places, points = data.space[classes].nonzero()
    tiers = np.array([-mass.bit_length() for mass in masses[classes[places], points]])
    tiers = np.where(
        tiers, (tiers - tiers.min()) // TIER, len(masses[0]) + tiers.max() - tiers.min()
    )
    order = np.lexsort([np.random.default_rng(0).random(len(points)), tiers])
    return classes[places[order]], points[order]
