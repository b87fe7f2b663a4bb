"""Sums of hinges and thresholds, without their columns.

The knots cut a variable's axis into bins. On each bin, any weighted sum of its hinges and
thresholds is a line: level + slope × (v − start). So a point needs two numbers for each variable,
however many knots there are, and cumulative sums lead from coefficients to lines and back.

Tables here have shape (n_variables, n_bins, n), padded with empty bins. Bin b lies above b knots,
and its start is the last of them; bin 0 starts at the first knot.
"""

from typing import Any

import numpy as np
from scipy.sparse import csr_array

from hme_cvx.arrays import Floats
from hme_cvx.modeling.features.terms import Kind, Terms


class Piecewise:
    """The bins of some hinge and threshold terms."""

    def __init__(self, terms: Terms) -> None:
        self._variables, owner = np.unique(terms.first, return_inverse=True)
        knots = terms.knots
        self._knots = [np.unique(knots[owner == index]) for index in range(len(self._variables))]
        self._shape = (len(self._variables), max(map(len, self._knots)) + 1)
        self._gaps = np.zeros((*self._shape, 1))
        edge = np.empty(len(terms), dtype=np.intp)
        for index, own in enumerate(self._knots):
            self._gaps[index, 1 : len(own), 0] = np.diff(own)
            edge[owner == index] = own.searchsorted(knots[owner == index])
        # The bin at which a term starts: above its knot, or below it for a reverse hinge.
        edge += terms.kind != Kind.REVERSE_HINGE
        shape = (3, *self._shape)
        self._slots = np.ravel_multi_index((terms.kind - Kind.HINGE, owner, edge), shape)
        self._divisors = terms.divisors[:, None]
        self._placement = csr_array(
            (1 / terms.divisors, (self._slots, np.arange(len(terms)))),
            shape=(np.prod(shape), len(terms)),
        )

    def locate(self, values: Floats) -> Any:
        """Give each point a sparse row: 1 at its bins' levels and v − start at their slopes."""
        n_variables, n_bins = self._shape
        n_points = values.shape[1]
        entries = np.ones((n_points, n_variables, 2))
        places = np.empty(entries.shape, dtype=np.int32)
        for index, (variable, knots) in enumerate(zip(self._variables, self._knots, strict=True)):
            bins = knots.searchsorted(values[variable])
            entries[:, index, 1] = values[variable] - knots[np.maximum(bins - 1, 0)]
            places[:, index, 0] = bins + index * n_bins
        places[:, :, 1] = places[:, :, 0] + n_variables * n_bins
        starts = np.arange(n_points + 1, dtype=np.int32) * (2 * n_variables)
        return csr_array(
            (entries.ravel(), places.ravel(), starts), shape=(n_points, 2 * n_variables * n_bins)
        )

    def lines(self, coef: Floats) -> Floats:
        """Turn ``coef``, (n, n_terms), into each bin's level and slope, for ``located @ lines``."""
        forward, reverse, steps = (self._placement @ coef.T).reshape(3, *self._shape, len(coef))
        slopes = forward.cumsum(axis=1)
        falls = _from_above(reverse)
        rises = slopes * self._gaps
        steps[:, 1:] += rises[:, :-1]
        levels = steps.cumsum(axis=1) + _from_above(falls * self._gaps)
        return np.concatenate([levels, slopes - falls]).reshape(-1, len(coef))

    def sums(self, located: Any, masses: Floats) -> Floats:
        """Sum each term against some masses, from shape (n, n_points) to (n, n_terms)."""
        mass, offset = (located.T @ masses.T).reshape(2, *self._shape, len(masses))
        above, forward = _ramp_sums(self._gaps, mass, offset)
        _, reverse = _mirrored(self._gaps, mass, self._gaps * mass - offset)
        return (self._pick(forward, reverse, above) / self._divisors).T

    def sums_of_squares(self, located: Any) -> Floats:
        """Each term's square, summed over the located points."""
        mass, offset = located.sum(axis=0).reshape(2, *self._shape, 1)
        _, square = (located * located).sum(axis=0).reshape(2, *self._shape, 1)
        gaps = self._gaps
        above, _, forward = _ramp_sums(gaps, mass, offset, square)
        mirrored_square = square - 2 * gaps * offset + gaps**2 * mass
        *_, reverse = _mirrored(gaps, mass, gaps * mass - offset, mirrored_square)
        return (self._pick(forward, reverse, above) / self._divisors**2)[:, 0]

    def _pick(self, *by_kind: Floats) -> Floats:
        return np.concatenate(by_kind).reshape(-1, by_kind[0].shape[-1])[self._slots]


def _from_above(table: Floats) -> Floats:
    """Add to each bin's entry those of all higher bins."""
    return table[:, ::-1].cumsum(axis=1)[:, ::-1]


def _next_bin(table: Floats) -> Floats:
    return np.concatenate([table[:, 1:], np.zeros_like(table[:, :1])], axis=1)


def _ramp_sums(
    gaps: Floats, mass: Floats, offset: Floats, square: Floats | None = None
) -> list[Floats]:
    """Sums of 1, d and d² within each bin, to sums over that bin and all higher ones.

    d is measured from the bin's start. Every addend is positive, so no digits cancel.
    """
    masses = _from_above(mass)
    carried = gaps * _next_bin(masses)
    offsets = _from_above(offset + carried)
    if square is None:
        return [masses, offsets]
    return [masses, offsets, _from_above(square + gaps * (carried + 2 * _next_bin(offsets)))]


def _mirrored(*tables: Floats) -> list[Floats]:
    """Apply ``_ramp_sums`` down the axis, with d measured from each bin's upper knot."""
    return [sums[:, ::-1] for sums in _ramp_sums(*(table[:, ::-1] for table in tables))]
