"""Passes over the sample space: normalisers, means and covariances of Gibbs densities."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from hme_cvx.arrays import ALL, Floats, Indices, Rows, blocks, class_chunks
from hme_cvx.solvers.newton.scaled import Scaled

HELD_ENTRIES = 1 << 22  # the most probabilities kept from a pass for the covariances after it
TABLE_ENTRIES = 1 << 26  # the largest single-precision copy of the features
TABLE_FEATURES = 512  # past this, the features' own passes are quicker than the copy's
POINTS_AT_ONCE = 1 << 14
SMALL_WORK = 100_000  # below this many products in a pass, shortcuts cost more than they save
GOLDEN = (5**0.5 - 1) / 2


class Space:
    """Coefficients are in standard units. Means are in single precision until ``precise`` is set;
    covariances stay so, unless every point is asked for."""

    def __init__(self, scaled: Scaled) -> None:
        self.scaled = scaled
        self.problem = problem = scaled.problem
        n_points, n_features = problem.features.shape
        # A wider copy serves only the covariances, and so pays only with many classes.
        widest = TABLE_FEATURES + 50 * problem.n_classes
        fits = n_points * n_features <= TABLE_ENTRIES and n_features <= widest
        self.is_small = fits and n_points * scaled.means.size <= SMALL_WORK
        self._table: Floats | None = None
        if self.is_small:
            self._table = self._standardised(ALL, ALL)
        elif fits:
            self._table = np.empty((n_points, n_features), np.float32)
            for rows in blocks(n_points, n_features, 1 << 15 if n_features < 100 else 1 << 20):
                self._table[rows] = self._standardised(ALL, rows)
        self.precise = self.is_small or not fits or n_features > TABLE_FEATURES
        self._holds = problem.n_classes * n_points <= HELD_ENTRIES
        self._held: dict[int, Floats] = {}

    def evaluate_small(self, coef: Floats) -> tuple[Floats, Floats, Floats]:
        """Every class's ln Z, means and exact covariance, in a few array operations."""
        assert self._table is not None
        masses, peaks = self._masses(ALL, coef, self._table)
        totals = np.add.reduce(masses, axis=1)
        masses /= totals[:, None]
        means = masses.dot(self._table)
        centred = self._table.T - means[:, :, None]
        return np.log(totals) + peaks, means, (centred * masses[:, None]) @ centred.mT

    def evaluate(self, classes: Indices, coef: Floats) -> tuple[Floats, Floats]:
        """ln Z and the feature means, for λ of shape (len(classes), n_features)."""
        log_norms, means = np.empty(len(coef)), np.empty(coef.shape)
        n_points = self.problem.n_points
        at_once = n_points if self._holds else min(n_points, POINTS_AT_ONCE)
        for chunk in class_chunks(len(classes), at_once):
            parts = (
                self._sums(classes[chunk], coef[chunk], r) for r in blocks(n_points, 1, at_once)
            )
            log_norm, mean = next(parts)
            for log_part, part_mean in parts:
                log_norm = np.logaddexp(log_norm, log_part)
                mean += (part_mean - mean) * np.exp(log_part - log_norm)[:, None]
            log_norms[chunk], means[chunk] = log_norm, mean
        return log_norms, means

    def covariances(
        self, classes: Indices, coef: Floats, columns: Indices | None, means: Floats, sizes: Floats
    ) -> Floats:
        """Each class's covariance of its ``columns``, at the λ that it was last evaluated at.

        About ``sizes`` points are used. A point's chance is in proportion to its probability and
        to how far out it lies, and it is weighted to make up for that chance.
        """
        result = np.empty((len(classes), means.shape[1], means.shape[1]))
        for place, density in enumerate(self._densities(classes, coef)):
            chosen = ALL if columns is None else columns[place]
            result[place] = self._covariance(density, chosen, means[place], float(sizes[place]))
        return result

    def _sums(self, classes: Indices, coef: Floats, rows: slice) -> tuple[Floats, Floats]:
        """ln Z and the means over some of the points."""
        table = None if self.precise else self._table
        masses, peaks = self._masses(classes, coef, table, rows)
        totals = masses.sum(axis=1, keepdims=True).astype(float) + 1e-300
        if table is None:
            raw = self.problem.features.moments(masses, rows) / totals
            means = (raw - self.scaled.centre) / self.scaled.unit
        else:
            means = masses @ table[rows] / totals
        if self._holds:
            self._held.update(zip(classes.tolist(), masses, strict=True))
        return np.log(totals[:, 0]) + peaks, means

    def _densities(self, classes: Indices, coef: Floats) -> Iterator[Floats]:
        if self._holds:
            yield from (self._held[index] for index in classes.tolist())
            return
        table = self._table if coef.shape[1] <= TABLE_FEATURES else None
        for chunk in class_chunks(len(classes), self.problem.n_points):
            yield from self._masses(classes[chunk], coef[chunk], table)[0]

    def _covariance(self, density: Floats, columns: Rows, means: Floats, size: float) -> Floats:
        leverage, thresholds = self._sampling
        # Asking for many more points than there are is asking for full precision.
        everything = size >= 4 * len(density)
        table = None if everything and self.precise else self._table
        density = density.astype(np.float32, copy=False) if table is not None else density
        level = 0.0 if everything else float(density.dot(leverage)) / size
        rows = (density > level * thresholds).nonzero()[0]
        masses = np.maximum(density.take(rows), level / leverage.take(rows))
        roots = np.sqrt(masses / np.add.reduce(density))
        result = np.zeros((len(means), len(means)))
        for block in blocks(len(rows), len(means), 1 << 20):
            if table is None:
                values = self._standardised(columns, rows[block])
            elif isinstance(columns, slice):
                values = table.take(rows[block], axis=0)
            else:
                values = table.take(rows[block, None] * table.shape[1] + columns)
            values -= means.astype(values.dtype)
            values *= roots[block, None]
            result += values.T @ values
        if table is not None:
            result.ravel()[:: len(means) + 1] *= 1 + 5e-7  # rounding must not leave it indefinite
        return result

    @cached_property
    def _sampling(self) -> tuple[Floats, Floats]:
        """How far out each point lies, and an evenly spread threshold for keeping it."""
        n_points, n_features = self.problem.features.shape
        leverage = np.empty(n_points, np.float32)
        some = np.linspace(0, n_features - 1, min(n_features, 128)).astype(np.intp)
        for rows in blocks(n_points, len(some), 1 << 20):
            values = self._standardised(some, rows) if self._table is None else self._table[rows]
            leverage[rows] = 1 + np.einsum("ij,ij->i", values, values) / values.shape[1]
        spread = np.arange(1, n_points + 1) * GOLDEN
        return leverage, (spread - np.floor(spread)).astype(np.float32) / leverage

    def _masses(
        self, classes: Rows, coef: Floats, table: Floats | None, rows: slice = ALL
    ) -> tuple[Floats, Floats]:
        """Densities scaled to a peak of 1, and the log of that scale."""
        if table is None:
            coef = coef / self.scaled.unit
            scores = self.problem.features.scores(coef, rows)
        else:
            scores = coef.astype(table.dtype, copy=False) @ table[rows].T
        if self.problem.base is not None:
            scores += self.problem.base.log(classes, rows).astype(scores.dtype, copy=False)
        peaks = np.maximum.reduce(scores, axis=1, initial=-1e37)  # the base may remove them all
        scores -= peaks[:, None]
        if scores.dtype == np.float32:
            scores.clip(-60, 0, out=scores)  # denormal numbers are slow
        if table is None:
            peaks -= coef @ self.scaled.centre
        return np.exp(scores, out=scores), peaks

    def _standardised(self, columns: Rows, rows: Rows) -> Floats:
        values = self.problem.features.columns(columns, rows) - self.scaled.centre[columns, None]
        values *= 1 / self.scaled.unit[columns, None]
        return values.T
