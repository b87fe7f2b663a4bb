"""Linear relations among constraints, checked in whole numbers on every point of the support.

A relation says that one entry's residual follows from other entries'. It need not hold exactly
among numbers that were themselves rounded, such as x beside 0.1 x. One that holds to within 16
units in the last place of its largest term is accepted, and the entry's constraint is relaxed by
as much as the relation can err. This is the only way in which a problem is ever adjusted.
"""

from fractions import Fraction
from math import inf, lcm, nextafter

import numpy as np

from hme_cvx.arrays import Exact, Floats, Indices, Mask
from hme_cvx.certificate.witness import InvalidWitnessError, require
from hme_cvx.problem import Problem
from hme_cvx.problem.exact import LARGEST_WHOLE, fractions

ULPS = 16
SINGLE = 2**29  # a unit in the last place of single precision, in those of double precision
MATERIAL = 2**-10  # a relation may err by at most this share of the numbers that were rounded


class BrokenRelationError(InvalidWitnessError):
    """The features obey a relation and the means do not, so no densities on the support fit.

    Its argument is a lower bound on the size of the last entry's residual, with that one's sign.
    """


def relaxation(
    problem: Problem,
    entries: tuple[Indices, Indices, Indices],
    coef: Exact,
    support: Mask,
    sizes: Floats,
) -> float:
    """How far the last entry can be from where it is held, when the others are held exactly.

    Parameters
    ----------
    entries
        Their rows, their columns, and the multiples of their widths that they are held at.
    coef
        Fractions that give the last entry as a combination of the others.
    support
        The points that have mass, shape (n_classes, n_points).
    sizes
        Each class's typical size of each feature, which sets the rounding of its mean.

    Raises
    ------
    InvalidWitnessError
        If the relation errs by more than rounding.
    """
    kept = np.append(coef.nonzero()[0], -1)
    rows, columns, sides = (part[kept] for part in entries)
    coef = fractions(np.append(-coef[kept[:-1]], 1))
    widths = fractions(np.where(sides, problem.as_given("widths")[rows, columns], 0.0))
    all_means, single = problem.as_given("means"), problem.features.single[columns]
    # The last residual is Σ (E φ − φ(a)) over the classes, less the other entries' part.
    low = high = -(coef * sides * widths)[:-1].sum()
    largest, unit = float(abs(coef * widths).max()), 0
    if problem.given.widths is None:
        unit = _unit(widths.astype(float)[:, None], np.False_).max()
    for index, shares in _reach(problem, rows):
        points, terms = support[index].copy(), coef * shares
        if not any(terms[columns == column].sum() for column in set(columns.tolist())):
            continue  # φ is 0 for this class, as when one group is the union of others
        if problem.records is not None:
            points[problem.records[index]] = True
        values = problem.features.as_given(columns, points.nonzero()[0])
        units = _unit(values, single) * (terms != 0) * (problem.features.exact is None)
        least, most = _range(terms, values, units)
        if problem.records is not None:  # φ(a) is an average of φ too
            low, high = low + least - most, high + most - least
            continue
        means = all_means[index, columns]
        at_means = terms @ fractions(means)
        low, high = low + least - at_means, high + most - at_means
        typical = np.maximum(abs(problem.means[index, columns]), sizes[index, columns])
        largest = max(largest, float(abs(at_means)), (abs(terms).astype(float) * typical).max())
        rounded = _unit(means[:, None], single | problem.given.single_means) * (terms != 0)
        unit = max(unit, units.max(), rounded.max() * (problem.given.means is None))
    miss = max(low, -high, 0) - widths[-1]
    if not miss <= ULPS * int(unit) * float(np.spacing(largest)):
        raise BrokenRelationError(nextafter(float(miss), 0) * (1 if low > 0 else -1))
    excess = max(high, -low) - widths[-1]
    own_size = problem.features.magnitudes + abs(problem.features.origin)
    require(excess <= MATERIAL * (own_size[columns[-1]] + widths[-1]), "a relation is mostly error")
    return nextafter(float(excess), inf) if excess > 0 else 0.0


def _reach(problem: Problem, rows: Indices) -> list[tuple[int, Exact]]:
    """Each class that the rows reach, with its exact share of each."""
    members = np.zeros((len(rows), problem.n_classes), dtype=bool)
    own = rows < problem.n_classes
    members[own, rows[own]] = True
    members[~own] = problem.hierarchy.membership[rows[~own] - problem.n_classes]
    classes = (members.any(axis=0) & (problem.counts > 0)).nonzero()[0]
    counts = members[:, classes] * fractions(problem.as_given("counts")[classes])
    return list(zip(classes.tolist(), counts.T / counts.sum(axis=1), strict=True))


def _unit(values: Exact, single: Mask | np.bool_) -> Indices:
    """Each row's unit in the last place, in those of double precision; 0 for whole numbers."""
    values = np.asarray(values, dtype=float)
    is_whole = (values == np.rint(values)).all(axis=1)
    units = np.where(single, SINGLE, 1)
    return np.where(is_whole & (abs(values).max(axis=1) < LARGEST_WHOLE / units), 0, units)


def _range(terms: Exact, values: Exact, units: Indices) -> tuple[Fraction, Fraction]:
    """The least and the most of φ = Σ term × value over the points, if φ is nearly constant."""
    whole, denominators = _whole(values)
    scaled = terms / denominators
    common = lcm(*(term.denominator for term in scaled))
    tops = np.array([int(term * common) for term in scaled], dtype=object)
    if whole.dtype == float:
        # Doubles are exact for as long as every sum stays below 2⁵³.
        bounds = abs(whole).max(axis=1).astype(np.int64).astype(object) + 1
        is_safe = abs(tops) @ bounds < LARGEST_WHOLE
        tops, whole = (tops.astype(float), whole) if is_safe else (tops, whole.astype(np.int64))
    sums = tops @ whole
    least, most = (Fraction(int(end), common) for end in (sums.min(), sums.max()))
    if least != most:
        require(units.any(), "a relation among exact numbers is not exact")
        sizes = abs(terms.astype(float)[:, None] * values.astype(float))
        largest = np.maximum(sizes.max(axis=0), float(abs(least)) if least * most > 0 else 0.0)
        room = ULPS * units.max() * np.spacing(largest)
        offsets = ((sums - sums[room.argmin()]).astype(object) / common).astype(float)
        require((offsets - room).max() <= (offsets + room).min(), "a relation errs beyond rounding")
        require(most - least <= MATERIAL * sizes[units > 0].max(), "a relation is mostly error")
    return least, most


def _whole(values: Exact) -> tuple[Exact, Exact]:
    """Each row as whole numbers, and its denominator."""
    if values.dtype == object:
        table = fractions(values)
        denominators = np.array([lcm(*(x.denominator for x in row)) for row in table], dtype=object)
        return table * denominators[:, None] // 1, denominators
    if not _unit(values, np.False_).any():
        return values, np.ones(len(values), dtype=object)
    mantissas, exponents = np.frexp(values)
    lowest = exponents.min(axis=1, keepdims=True).clip(max=0)
    whole = np.ldexp(mantissas, 53).astype(np.int64).astype(object)
    return whole << (exponents - lowest).astype(object), 2 ** (53 - lowest[:, 0]).astype(object)
