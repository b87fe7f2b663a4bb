"""Sums over the points: the normalisers, means and covariances of Gibbs densities.

A *pass* computes such sums for some classes. To make passes cheaper, the early ones use a copy of
the features in single precision, and covariances are estimated from a sample of the points.
"""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from hme_cvx.arrays import ALL, Floats, Indices, Rows, blocks, class_chunks
from hme_cvx.solvers.newton import tuning
from hme_cvx.solvers.newton.scaled import Scaled

HELD_ENTRIES = 1 << 22  # up to this many probabilities are kept from a pass, for the covariances
TABLE_ENTRIES = 1 << 26  # the single-precision copy of the features takes at most 256 MiB
TABLE_FEATURES = 512  # with more, the means come from Features, which can exploit their structure
FEATURES_PER_CLASS = 50  # a wider copy serves only the covariances, so it needs many classes to pay
POINTS_AT_ONCE = 1 << 14  # this bounds the memory of a pass whose probabilities are not kept
SMALL_WORK = 100_000  # up to this many products in a pass, exact sums are cheap enough
GOLDEN = (5**0.5 - 1) / 2  # the fractional parts of its multiples spread evenly over [0, 1)


class Space:
    """The points of a problem, and the passes over them. Everything is in standard units.

    Attributes
    ----------
    is_small : bool
        Whether a pass is so cheap that ``evaluate_small`` is used for everything.
    precise : bool
        Whether normalisers and means are computed in double precision. The solver sets it once the
        rounding of single precision would show. Covariances come from the single-precision copy,
        if there is one, until this is set and every point is asked for.
    """

    def __init__(self, scaled: Scaled) -> None:
        self.scaled = scaled
        self.problem = problem = scaled.problem
        n_points, n_features = problem.features.shape
        widest = TABLE_FEATURES + FEATURES_PER_CLASS * problem.n_classes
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
        self._keeps_masses = problem.n_classes * n_points <= HELD_ENTRIES
        self._kept_masses: dict[int, Floats] = {}

    def evaluate_small(self, coef: Floats) -> tuple[Floats, Floats, Floats]:
        """Compute every class's ln Z, means and exact covariance, for a small problem."""
        assert self._table is not None
        masses, peaks = self._masses(ALL, coef, self._table)
        totals = np.add.reduce(masses, axis=1)
        masses /= totals[:, None]
        means = masses.dot(self._table)
        centred = self._table.T - means[:, :, None]
        return np.log(totals) + peaks, means, (centred * masses[:, None]) @ centred.mT

    def evaluate(self, classes: Indices, coef: Floats) -> tuple[Floats, Floats]:
        """Compute some classes' ln Z and means, for λ of shape (len(classes), n_features)."""
        log_norms, means = np.empty(len(coef)), np.empty(coef.shape)
        n_points = self.problem.n_points
        at_once = n_points if self._keeps_masses else min(n_points, POINTS_AT_ONCE)
        point_blocks = list(blocks(n_points, 1, at_once))
        for chunk in class_chunks(len(classes), at_once):
            sums = (self._sums(classes[chunk], coef[chunk], rows) for rows in point_blocks)
            log_norm, mean = next(sums)
            for block_log_norm, block_mean in sums:
                log_norm = np.logaddexp(log_norm, block_log_norm)
                mean += (block_mean - mean) * np.exp(block_log_norm - log_norm)[:, None]
            log_norms[chunk], means[chunk] = log_norm, mean
        return log_norms, means

    def covariances(
        self, classes: Indices, coef: Floats, columns: Indices | None, means: Floats, sizes: Floats
    ) -> Floats:
        """Estimate each class's covariance of its ``columns``, from about ``sizes`` points.

        ``coef`` and ``means`` must be those of each class's last evaluation, whose probabilities
        may have been kept.
        """
        result = np.empty((len(classes), means.shape[1], means.shape[1]))
        for place, density in enumerate(self._densities(classes, coef)):
            chosen = ALL if columns is None else columns[place]
            result[place] = self._covariance(density, chosen, means[place], float(sizes[place]))
        return result

    def _sums(self, classes: Indices, coef: Floats, rows: slice) -> tuple[Floats, Floats]:
        """Compute ln Z and the means as if the points ``rows`` were the whole space."""
        table = None if self.precise else self._table
        masses, peaks = self._masses(classes, coef, table, rows)
        totals = masses.sum(axis=1, keepdims=True).astype(float) + 1e-300
        if table is None:
            raw = self.problem.features.moments(masses, rows) / totals
            means = (raw - self.scaled.centre) / self.scaled.unit
        else:
            means = masses @ table[rows] / totals
        if self._keeps_masses:
            self._kept_masses.update(zip(classes.tolist(), masses, strict=True))
        return np.log(totals[:, 0]) + peaks, means

    def _densities(self, classes: Indices, coef: Floats) -> Iterator[Floats]:
        """Yield each class's unnormalised density, from the last pass if it was kept."""
        if self._keeps_masses:
            yield from (self._kept_masses[index] for index in classes.tolist())
            return
        table = self._table if coef.shape[1] <= TABLE_FEATURES else None
        for chunk in class_chunks(len(classes), self.problem.n_points):
            yield from self._masses(classes[chunk], coef[chunk], table)[0]

    def _covariance(self, density: Floats, columns: Rows, means: Floats, size: float) -> Floats:
        """Estimate one class's covariance by importance sampling.

        The chance that a point is sampled is proportional to its probability times its leverage,
        but at most 1. Its term is divided by that chance, to make up for the points left out.
        """
        leverage, thresholds = self._sampling
        is_exact = size >= tuning.EXACT_SAMPLE * len(density)
        table = None if is_exact and self.precise else self._table
        density = density.astype(np.float32, copy=False) if table is not None else density
        cutoff = 0.0 if is_exact else float(density.dot(leverage)) / size
        rows = (density > cutoff * thresholds).nonzero()[0]
        masses = np.maximum(density.take(rows), cutoff / leverage.take(rows))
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
            result.ravel()[:: len(means) + 1] *= 1 + tuning.DIAGONAL_INFLATION
        return result

    @cached_property
    def _sampling(self) -> tuple[Floats, Floats]:
        """Each point's leverage, and the threshold that decides whether it is sampled.

        The leverage is 1 plus the mean square of the point's features, so it is large for outlying
        points, which add most to a covariance. The threshold is a number in [0, 1) divided by the
        leverage. Those numbers are spread evenly and are not random, so a solve is repeatable.
        """
        n_points, n_features = self.problem.features.shape
        leverage = np.empty(n_points, np.float32)
        n_used = min(n_features, tuning.LEVERAGE_FEATURES)
        used = np.linspace(0, n_features - 1, n_used).astype(np.intp)
        for rows in blocks(n_points, n_used, 1 << 20):
            values = self._standardised(used, rows) if self._table is None else self._table[rows]
            leverage[rows] = 1 + np.einsum("ij,ij->i", values, values) / values.shape[1]
        multiples = np.arange(1, n_points + 1) * GOLDEN
        return leverage, (multiples - np.floor(multiples)).astype(np.float32) / leverage

    def _masses(
        self, classes: Rows, coef: Floats, table: Floats | None, rows: slice = ALL
    ) -> tuple[Floats, Floats]:
        """Compute q0 exp(λ·f) divided by each class's largest value, and the log of that value.

        The scores come from ``table``, or from the problem's own features if it is None.
        """
        if table is None:
            coef = coef / self.scaled.unit
            scores = self.problem.features.scores(coef, rows)
        else:
            scores = coef.astype(table.dtype, copy=False) @ table[rows].T
        if self.problem.base is not None:
            scores += self.problem.base.log(classes, rows).astype(scores.dtype, copy=False)
        peaks = np.maximum.reduce(scores, axis=1, initial=-1e37)  # finite even if q0 is all 0 here
        scores -= peaks[:, None]
        if scores.dtype == np.float32:
            scores.clip(-60, 0, out=scores)  # avoids subnormal numbers, which are slow
        if table is None:
            peaks -= coef @ self.scaled.centre
        return np.exp(scores, out=scores), peaks

    def _standardised(self, columns: Rows, rows: Rows) -> Floats:
        """Return some features at some points in standard units, shape (len(rows), n_columns)."""
        values = self.problem.features.columns(columns, rows) - self.scaled.centre[columns, None]
        values *= 1 / self.scaled.unit[columns, None]
        return values.T
