"""Linear relations among entries, checked in exact arithmetic at every point of the support.

A relation says that one entry's residual is a linear combination of other entries' residuals. It
need not hold exactly among data that were themselves rounded, such as x and 0.1 x. A relation that
holds to within 16 units in the last place of its largest term is accepted, and the dependent entry
is relaxed by the most that the relation can err. The units are those of the precision in which the
data came. Every adjustment of a problem starts here, and ``equalities`` passes it on to groups.
"""

from fractions import Fraction
from math import inf, lcm, nextafter

import numpy as np

from hme_cvx.arrays import Exact, Floats, Indices, Mask
from hme_cvx.certificate.witness import InvalidWitnessError, require
from hme_cvx.problem import Problem
from hme_cvx.problem.exact import LARGEST_WHOLE, fractions

ULPS = 16  # units in the last place by which a relation among rounded data may err
SINGLE = 2**29  # a unit in the last place of single precision, in those of double precision
ERROR_SHARE = 2**-10  # a relation may err by at most this fraction of the size of its data


class BrokenRelationError(InvalidWitnessError):
    """The features obey a relation that the means break, so no density on the support is feasible.

    Its argument is a lower bound on the dependent entry's violation, with the sign of its residual.
    """


def relaxation(
    problem: Problem,
    entries: tuple[Indices, Indices, Indices],
    coef: Exact,
    support: Mask,
    sizes: Floats,
) -> float:
    """Bound the violation of the last entry, given that the other entries are held exactly.

    For each class, the relation defines a function φ of the features: the last entry's function,
    less the stated combination of the others'. If the relation is exact, φ is constant on the
    support, so its mean is the same under every density. Otherwise its range there bounds its mean.

    Parameters
    ----------
    problem : Problem
        The problem, whose data are read without rounding.
    entries : tuple of three ndarrays of int, each of shape (n_entries,)
        The entries' rows, their columns, and the multiples of their widths at which they are held.
    coef : ndarray of shape (n_entries − 1,)
        The exact coefficients that give the last entry as a combination of the others.
    support : ndarray of bool, shape (n_classes, n_points)
        The points that have mass.
    sizes : ndarray of shape (n_classes, n_features)
        The typical size of each feature, which sets how much rounding a given mean may carry.

    Returns
    -------
    float
        How far the last entry's absolute residual can exceed the size at which it is held.

    Raises
    ------
    InvalidWitnessError
        If the relation errs by more than the rounding of the data explains. The subclass
        ``BrokenRelationError`` means that the features obey it but the means do not.
    """
    kept = np.append(coef.nonzero()[0], -1)
    rows, columns, sides = (part[kept] for part in entries)
    coef = fractions(np.append(-coef[kept[:-1]], 1))
    widths = fractions(np.where(sides, problem.as_given("widths")[rows, columns], 0.0))
    all_means, single = problem.as_given("means"), problem.features.single[columns]
    # [low, high] encloses the last residual: the other entries' part, plus each class's E φ − φ(a).
    low = high = -(coef * sides * widths)[:-1].sum()
    largest, unit = float(abs(coef * widths).max()), 0
    if problem.given.widths is None:
        unit = _rounding_unit(widths.astype(float)[:, None], np.False_).max()
    for index, shares in _exact_shares(problem, rows):
        points, terms = support[index].copy(), coef * shares
        if not any(terms[columns == column].sum() for column in set(columns.tolist())):
            continue  # φ is 0 for this class, as when one group is the union of others
        if problem.records is not None:
            points[problem.records[index]] = True
        values = problem.features.as_given(columns, points.nonzero()[0])
        units = _rounding_unit(values, single) * (terms != 0) * (problem.features.exact is None)
        least, most = _range(terms, values, units)
        if problem.records is not None:  # φ(a) is then a mean of φ, so it has the same bounds
            low, high = low + least - most, high + most - least
            continue
        means = all_means[index, columns]
        at_means = terms @ fractions(means)
        low, high = low + least - at_means, high + most - at_means
        typical = np.maximum(abs(problem.means[index, columns]), sizes[index, columns])
        largest = max(largest, float(abs(at_means)), (abs(terms).astype(float) * typical).max())
        rounded = _rounding_unit(means[:, None], single | problem.given.single_means) * (terms != 0)
        unit = max(unit, units.max(), rounded.max() * (problem.given.means is None))
    shortfall = max(low, -high, 0) - widths[-1]
    if not shortfall <= ULPS * int(unit) * float(np.spacing(largest)):
        raise BrokenRelationError(nextafter(float(shortfall), 0) * (1 if low > 0 else -1))
    excess = max(high, -low) - widths[-1]
    size = (problem.features.magnitudes + abs(problem.features.origin))[columns[-1]] + widths[-1]
    require(excess <= ERROR_SHARE * size, "a relation is mostly error")
    return nextafter(float(excess), inf) if excess > 0 else 0.0


def _exact_shares(problem: Problem, rows: Indices) -> list[tuple[int, Exact]]:
    """List the classes that have a share of any of the rows, each with its exact shares."""
    members = np.zeros((len(rows), problem.n_classes), dtype=bool)
    own = rows < problem.n_classes
    members[own, rows[own]] = True
    members[~own] = problem.hierarchy.membership[rows[~own] - problem.n_classes]
    classes = (members.any(axis=0) & (problem.counts > 0)).nonzero()[0]
    counts = members[:, classes] * fractions(problem.as_given("counts")[classes])
    return list(zip(classes.tolist(), counts.T / counts.sum(axis=1), strict=True))


def _rounding_unit(values: Exact, single: Mask | np.bool_) -> Indices:
    """Return the rounding that each line of ``values`` may carry, relative to double precision.

    It is 1 for doubles, ``SINGLE`` for single precision, and 0 for whole numbers that are small
    enough to be exact.
    """
    values = np.asarray(values, dtype=float)
    is_whole = (values == np.rint(values)).all(axis=1)
    units = np.where(single, SINGLE, 1)
    return np.where(is_whole & (abs(values).max(axis=1) < LARGEST_WHOLE / units), 0, units)


def _range(terms: Exact, values: Exact, units: Indices) -> tuple[Fraction, Fraction]:
    """Return the exact minimum and maximum of φ = Σ term × value over the points.

    Raises ``InvalidWitnessError`` unless φ is constant to within the rounding that ``units``
    allows.
    """
    whole, denominators = _as_integers(values)
    scaled = terms / denominators
    common = lcm(*(term.denominator for term in scaled))
    coef = np.array([int(term * common) for term in scaled], dtype=object)
    if whole.dtype == float:
        # Doubles are exact for as long as every sum stays below 2⁵³.
        bounds = abs(whole).max(axis=1).astype(np.int64).astype(object) + 1
        is_safe = abs(coef) @ bounds < LARGEST_WHOLE
        coef, whole = (coef.astype(float), whole) if is_safe else (coef, whole.astype(np.int64))
    sums = coef @ whole
    least, most = (Fraction(int(end), common) for end in (sums.min(), sums.max()))
    if least != most:
        require(units.any(), "a relation among exact numbers is not exact")
        sizes = abs(terms.astype(float)[:, None] * values.astype(float))
        largest = np.maximum(sizes.max(axis=0), float(abs(least)) if least * most > 0 else 0.0)
        tol = ULPS * units.max() * np.spacing(largest)
        offsets = ((sums - sums[tol.argmin()]).astype(object) / common).astype(float)
        require((offsets - tol).max() <= (offsets + tol).min(), "a relation errs beyond rounding")
        require(most - least <= ERROR_SHARE * sizes[units > 0].max(), "a relation is mostly error")
    return least, most


def _as_integers(values: Exact) -> tuple[Exact, Exact]:
    """Write each line of ``values`` exactly as integers over a denominator, and return both."""
    if values.dtype == object:
        table = fractions(values)
        denominators = np.array([lcm(*(x.denominator for x in row)) for row in table], dtype=object)
        return table * denominators[:, None] // 1, denominators
    if not _rounding_unit(values, np.False_).any():
        return values, np.ones(len(values), dtype=object)
    mantissas, exponents = np.frexp(values)
    lowest = exponents.min(axis=1, keepdims=True).clip(max=0)
    whole = np.ldexp(mantissas, 53).astype(np.int64).astype(object)
    return whole << (exponents - lowest).astype(object), 2 ** (53 - lowest[:, 0]).astype(object)
