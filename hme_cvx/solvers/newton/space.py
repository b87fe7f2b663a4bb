"""Sums over the points: the normalisers, means and covariances of Gibbs densities.

A *pass* computes such sums for some classes. To make passes cheaper, the early ones use a copy of
the features in single precision, and covariances are estimated from a sample of the points.
"""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import chain, islice

import numpy as np

from hme_cvx.arrays import (
    ALL,
    Floats,
    Indices,
    Rows,
    blocks,
    class_chunks,
    feature_blocks,
    sparse_product,
)
from hme_cvx.problem import Problem
from hme_cvx.solvers.newton import tuning
from hme_cvx.solvers.newton.scaled import Scaled
from hme_cvx.solvers.newton.working_set import NARROW
from hme_cvx.threads import COPY_WORK, in_parallel

HELD_ENTRIES = 1 << 22  # up to this many probabilities are kept from a pass, for the covariances
TABLE_ENTRIES = 1 << 26  # the single-precision copy of the features takes at most 256 MiB
TABLE_FEATURES = 512  # with more, the means come from Features, which can exploit their structure
FEATURES_PER_CLASS = 50  # a wider copy serves only the covariances, so it needs many classes to pay
POINTS_AT_ONCE = 1 << 14  # this bounds the memory of a pass whose probabilities are not kept
SMALL_WORK = 100_000  # up to this many products in a pass, exact sums are cheap enough
GOLDEN = (5**0.5 - 1) / 2  # the fractional parts of its multiples spread evenly over [0, 1)


def is_small(problem: Problem) -> bool:
    """Tell whether exact sums over all the points cost little more than the calls to numpy."""
    return problem.n_points * problem.means.size <= SMALL_WORK


def is_wide_and_sparse(problem: Problem) -> bool:
    """Tell whether covariances would cost more than conjugate gradients on the sparse features."""
    return (
        problem.features.is_sparse
        and problem.n_features**3 > tuning.CG_COST * problem.n_points
        and problem.n_classes * problem.n_points <= TABLE_ENTRIES
        and problem.n_groups**2 * (problem.n_features + tuning.CG_BLOCK**2) <= HELD_ENTRIES
    )


class Space:
    """The points of a problem, and the passes over them. Everything is in standard units.

    With several ``copies`` of the classes, class i of copy k has the index k × n_classes + i.

    Attributes
    ----------
    is_small : bool
        Whether a pass is so cheap that ``evaluate_small`` is used for everything.
    precise : bool
        Whether normalisers and means are computed in double precision. The solver sets it once the
        rounding of single precision would show. Covariances come from the single-precision copy,
        if there is one, until this is set and every point is asked for.
    """

    def __init__(self, scaled: Scaled, copies: int = 1) -> None:
        self.scaled = scaled
        self.problem = problem = scaled.problem
        n_points, n_features = problem.features.shape
        n_classes = copies * problem.n_classes
        widest = TABLE_FEATURES + FEATURES_PER_CLASS * n_classes
        fits = n_points * n_features <= TABLE_ENTRIES and n_features <= widest
        self.is_small = is_small(problem)
        fits &= not problem.features.is_sparse
        self._table: Floats | None = None
        if self.is_small:
            self._table = self._standardised(ALL, ALL)
        elif fits:
            # Samples of whole points are quicker by point, and a few features by feature.
            by_point = n_classes >= tuning.FEWEST_TOGETHER and n_features <= NARROW
            self._table = self._single_table(by_point)
        self.precise = self.is_small or not fits or n_features > TABLE_FEATURES
        self._keeps_masses = n_classes * n_points <= HELD_ENTRIES
        self._kept_masses: dict[int, Floats] = {}

    def evaluate_small(self, coef: Floats) -> tuple[Floats, Floats, Floats]:
        """Compute every class's ln Z, means and exact covariance, for a small problem."""
        assert self._table is not None
        masses, peaks = self._masses(ALL, coef, self._table)
        totals = np.add.reduce(masses, axis=1)
        masses /= totals[:, None]
        means = masses.dot(self._table.T)
        centred = self._table - means[:, :, None]
        return np.log(totals) + peaks, means, (centred * masses[:, None]) @ centred.mT

    def evaluate_densities(self, coef: Floats) -> tuple[Floats, Floats, Floats]:
        """Compute every class's ln Z, means and density, in double precision."""
        masses, peaks = self._masses(ALL, coef, None)
        totals = masses.sum(axis=1)
        masses /= totals[:, None]
        means = (self.problem.features.moments(masses) - self.scaled.centre) / self.scaled.unit
        return np.log(totals) + peaks, means, masses

    def evaluate(self, classes: Indices, coef: Floats) -> tuple[Floats, Floats]:
        """Compute some classes' ln Z and means, for λ of shape (len(classes), n_features)."""
        n_points = self.problem.n_points
        at_once = n_points if self._keeps_masses else min(n_points, POINTS_AT_ONCE)
        chunks, point_blocks = class_chunks(len(classes), at_once), [*blocks(n_points, 1, at_once)]
        if len(chunks) == 1 == len(point_blocks):
            return self._sums(classes, coef, ALL)
        log_norms, means = np.empty(len(coef)), np.empty(coef.shape)
        jobs = [(classes[chunk], coef[chunk], rows) for chunk in chunks for rows in point_blocks]
        sums = iter(in_parallel(lambda job: self._sums(*job), jobs, n_points * coef.size))
        for chunk in chunks:
            log_norm, mean = next(sums)
            for block_log_norm, block_mean in islice(sums, len(point_blocks) - 1):
                log_norm = np.logaddexp(log_norm, block_log_norm)
                mean += (block_mean - mean) * np.exp(block_log_norm - log_norm)[:, None]
            log_norms[chunk], means[chunk] = log_norm, mean
        return log_norms, means

    def evaluate_at_zero(self, n_classes: int) -> tuple[Floats, Floats]:
        """Evaluate classes that all have λ = 0 and one base measure, by a single pass."""
        shape = n_classes, self.problem.n_features
        found: tuple[Floats, Floats]
        if self.problem.base is None:  # standard units make the means 0
            found = np.full(1, np.log(self.problem.n_points)), np.zeros(shape)
            self._kept_masses[0] = np.ones(self.problem.n_points, np.float32)
        else:
            found = self.evaluate(np.arange(1), np.zeros((1, shape[1])))
        if self._keeps_masses:
            self._kept_masses = dict.fromkeys(range(n_classes), self._kept_masses[0])
        return np.resize(found[0], n_classes), np.resize(found[1], shape)

    def covariances(
        self,
        classes: Indices,
        coef: Floats,
        columns: Sequence[Indices] | Indices | None,
        means: Sequence[Floats] | Floats,
        sizes: Floats,
    ) -> Iterator[Floats]:
        """Estimate each class's covariance of its ``columns``, from about ``sizes`` points.

        ``coef`` and ``means`` must be those of each class's last evaluation, whose probabilities
        may have been kept.
        """

        def of_chunk(chunk: slice) -> list[Floats]:
            densities = self._densities(classes[chunk], coef[chunk])
            return [
                self.covariance(one, ALL if columns is None else columns[at], means[at], sizes[at])
                for at, one in enumerate(densities, chunk.start)
            ]

        chunks = class_chunks(len(classes), self.problem.n_points)
        work = self.problem.n_points * coef.size
        return chain.from_iterable(in_parallel(of_chunk, chunks, work))

    def _sums(self, classes: Indices, coef: Floats, rows: slice) -> tuple[Floats, Floats]:
        """Compute ln Z and the means as if the points ``rows`` were the whole space."""
        table = None if self.precise else self._table
        masses, peaks = self._masses(classes, coef, table, rows)
        totals = masses.sum(axis=1, keepdims=True).astype(float) + 1e-300
        if table is None:
            raw = self.problem.features.moments(masses, rows) / totals
            means = (raw - self.scaled.centre) / self.scaled.unit
        else:
            means = masses @ table[:, rows].T / totals
        if self._keeps_masses:
            self._kept_masses.update(zip(classes.tolist(), masses, strict=True))
        return np.log(totals[:, 0]) + peaks, means

    def _densities(self, classes: Indices, coef: Floats) -> Iterable[Floats]:
        """Give each class's unnormalised density, from the last pass if it was kept."""
        if self._keeps_masses:
            return [self._kept_masses[index] for index in classes.tolist()]
        return self._masses(
            classes, coef, self._table if coef.shape[1] <= TABLE_FEATURES else None
        )[0]

    def covariance(self, density: Floats, columns: Rows, means: Floats, size: float) -> Floats:
        """Estimate one class's covariance by importance sampling.

        The chance that a point is sampled is proportional to its probability times its leverage,
        but at most 1. Its term is divided by that chance, to make up for the points left out.
        """
        leverage, thresholds = self._sampling
        is_exact = size >= tuning.EXACT_SAMPLE * len(density)
        table = None if is_exact and self.precise else self._table
        density = density.astype(np.float32, copy=False) if table is not None else density
        cutoff = 0.0 if is_exact else float(density.dot(leverage) / size)
        rows = (density > cutoff * thresholds).nonzero()[0]
        masses = np.maximum(density.take(rows), cutoff / leverage.take(rows))
        roots = np.sqrt(masses / np.add.reduce(density))
        result = np.zeros((len(means), len(means)))
        for block in blocks(len(rows), len(means), 1 << 20):
            if table is None:
                values = self._standardised(columns, rows[block])
            else:
                values = _gathered(table, columns, rows[block])
            values -= means.astype(values.dtype)[:, None]
            values *= roots[block]
            result += values @ values.T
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
        if self.problem.features.is_sparse:  # few of a sparse table's points are outlying
            leverage[:] = 1
        for rows in blocks(n_points * (not self.problem.features.is_sparse), n_used, 1 << 20):
            values = self._standardised(used, rows) if self._table is None else self._table[:, rows]
            leverage[rows] = 1 + np.einsum("ij,ij->j", values, values) / len(values)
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
            scores = sparse_product(coef.astype(table.dtype, copy=False), table[:, rows])
        if self.problem.base is not None:
            owners = classes if isinstance(classes, slice) else classes % self.problem.n_classes
            scores += self.problem.base.log(owners, rows).astype(scores.dtype, copy=False)
        peaks = np.maximum.reduce(scores, axis=1, initial=-1e37)  # finite even if q0 is all 0 here
        scores -= peaks[:, None]
        if scores.dtype == np.float32:
            scores.clip(-60, 0, out=scores)  # avoids subnormal numbers, which are slow
        if table is None:
            peaks -= coef @ self.scaled.centre
        return np.exp(scores, out=scores), peaks

    def _standardised(self, columns: Rows, rows: Rows) -> Floats:
        """Return some features at some points in standard units, shape (n_columns, len(rows))."""
        values = self.problem.features.columns(columns, rows) - self.scaled.centre[columns, None]
        values *= 1 / self.scaled.unit[columns, None]
        return values

    def _single_table(self, by_point: bool) -> Floats:
        """Copy the features in single precision. They are centred first, to keep their digits."""
        features, centre, unit = self.problem.features, self.scaled.centre, self.scaled.unit
        table = np.empty(features.shape[::-1], np.float32, order="F" if by_point else "C")
        is_moderate = not by_point and (np.abs(np.log10(unit)) < 20).all()

        def fill(part: tuple[slice, slice]) -> None:
            if is_moderate:  # scaling in single precision is quicker
                values, chosen = features.columns(*part), part[0]
                np.subtract(values, centre[chosen, None], table[part], casting="same_kind")
                table[part] *= (1 / unit[chosen, None]).astype(np.float32)
            else:
                table[part] = self._standardised(*part)

        parts = [(chosen, ALL) for chosen in feature_blocks(*features.shape)]
        if by_point:
            parts = [(ALL, rows) for rows in blocks(*features.shape, 1 << 15)]
        in_parallel(fill, parts, COPY_WORK * table.size)
        return table


def _gathered(table: Floats, columns: Rows, rows: Indices) -> Floats:
    """Copy some features at some points, in the quickest way for the table's order in memory."""
    if table.flags.c_contiguous:
        if isinstance(columns, slice):
            return table.take(rows, axis=1, mode="clip")
        return np.asarray(table.take(columns[:, None] * table.shape[1] + rows, mode="clip"))
    if isinstance(columns, slice):
        return table.T.take(rows, axis=0, mode="clip").T
    return table.T.take(rows[:, None] * len(table) + columns, mode="clip").T
