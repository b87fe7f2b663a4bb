"""Terms evaluated at a set of points, as the ``Features`` of a ``Problem``."""

from __future__ import annotations

from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from hme_cvx.arrays import ALL, Floats, Indices, Rows, frozen
from hme_cvx.modeling.features.terms import Kind, Terms
from hme_cvx.problem import Features, Summary

if TYPE_CHECKING:
    from hme_cvx.modeling.features.piecewise import Piecewise


MOST_DENSE_INDICATORS = 64  # with more categories, their columns are held as a sparse matrix


def _indicators(terms: Terms, values: Floats) -> Features:
    """Evaluate some category terms, each of which is 1 at few of the points."""
    from scipy.sparse import csc_array

    from hme_cvx.problem.sparse import SparseFeatures

    points: dict[int, Indices] = {}
    for variable in np.unique(terms.first).tolist():
        order, own = (
            values[variable].argsort(kind="stable"),
            np.flatnonzero(terms.first == variable),
        )
        starts, ends = (
            values[variable, order].searchsorted(terms.lo[own], side) for side in ("left", "right")
        )
        points |= {term: order[a:b] for term, a, b in zip(own.tolist(), starts, ends, strict=True)}
    columns = [points[term] for term in range(len(terms))]
    starts = np.cumsum([0, *map(len, columns)])
    parts = np.ones(starts[-1]), np.concatenate(columns), starts
    return SparseFeatures(csc_array(parts, shape=(values.shape[1], len(terms))))


def bins_of(terms: Terms) -> Piecewise | None:
    """The bins of the hinges and thresholds among ``terms``, if there are any."""
    if not terms.piecewise.any():
        return None
    from hme_cvx.modeling.features.piecewise import Piecewise  # scipy is slow to import

    return Piecewise(terms[terms.piecewise])


class TermFeatures(Features):
    """Features whose hinges, thresholds and many categories are formed only by ``columns``.

    Parameters
    ----------
    terms
        The features, in any order.
    values
        The variables at each point, finite, shape (n_variables, n_points).
    """

    def __init__(self, terms: Terms, values: Floats) -> None:
        self.terms = terms
        self.values = np.ascontiguousarray(values, dtype=float)
        self.shape = (values.shape[1], len(terms))
        self.origin = frozen(np.zeros(len(terms)))
        self._binned = np.flatnonzero(terms.piecewise)
        is_indicator = terms.kind == Kind.CATEGORY
        is_indicator &= is_indicator.sum() > MOST_DENSE_INDICATORS
        self._coded = np.flatnonzero(is_indicator)
        self._indicators = (
            _indicators(terms[self._coded], self.values) if is_indicator.any() else None
        )
        self.is_sparse = 2 * len(self._coded) > len(terms) and not len(self._binned)
        self._formed = np.flatnonzero(~terms.piecewise & ~is_indicator)
        self._table = frozen(terms[self._formed].evaluate(self.values))
        self._bins = bins_of(terms)
        self._located = None if self._bins is None else self._bins.locate(self.values)

    @cached_property
    def names(self) -> tuple[str, ...]:
        return self.terms.names

    def columns(self, chosen: Rows = ALL, rows: Rows = ALL) -> Floats:
        if len(self._formed) == self.shape[1] and isinstance(rows, slice):
            return self._table[chosen, rows]
        return self.terms[chosen].evaluate(self.values, rows)

    def scores(self, coef: Floats, rows: slice = ALL) -> Floats:
        result: Floats = coef[:, self._formed] @ self._table[:, rows]
        if self._bins is not None:
            result += (self._locations(rows) @ self._bins.lines(coef[:, self._binned])).T
        if self._indicators is not None:
            result += self._indicators.scores(coef[:, self._coded], rows)
        return result

    def moments(self, masses: Floats, rows: slice = ALL) -> Floats:
        result = np.empty((len(masses), self.shape[1]))
        result[:, self._formed] = masses @ self._table[:, rows].T
        if self._bins is not None:
            result[:, self._binned] = self._bins.sums(self._locations(rows), masses)
        if self._indicators is not None:
            result[:, self._coded] = self._indicators.moments(masses, rows)
        return result

    def moment_scales(self) -> tuple[Floats, int] | None:
        if self._bins is None:
            return None if self._indicators is None else (self.magnitudes, 2)
        # A reverse hinge subtracts offsets from the gaps between lower knots, so those count too.
        binned, scales = self.terms[self._binned], self.magnitudes.copy()
        lowest = np.full(len(self.values), np.inf)
        np.minimum.at(lowest, binned.first, binned.knots)
        below = (binned.knots - lowest[binned.first]) / np.abs(binned.divisors)
        scales[self._binned] += below * (binned.kind == Kind.REVERSE_HINGE)
        return 3 * scales, 2 * int(np.bincount(binned.first).max()) + 16

    def _locations(self, rows: slice) -> Any:
        whole = rows.indices(len(self)) == (0, len(self), 1)
        return self._located if whole else self._located[rows]  # type: ignore[index]

    @cached_property
    def summary(self) -> Summary:
        if len(self._formed) == self.shape[1]:
            return super().summary
        result = np.empty((4, self.shape[1]))
        if len(self._formed):
            result[:, self._formed] = TermFeatures(self.terms[self._formed], self.values).summary
        if self._indicators is not None:
            result[:, self._coded] = self._indicators.summary
        if self._bins is None:
            return Summary(*frozen(result))
        # Hinges and thresholds are monotone, so their extremes are at the variables' ends.
        ends = np.stack([self.values.min(axis=1), self.values.max(axis=1)], axis=1)
        lowest, highest = np.sort(self.terms[self._binned].evaluate(ends), axis=1).T
        mean = self._bins.sums(self._located, np.ones((1, len(self))))[0] / len(self)
        variance = self._bins.sums_of_squares(self._located) / len(self) - mean**2
        result[:, self._binned] = lowest, highest, mean, variance.clip(0) * (highest > lowest)
        return Summary(*frozen(result))
