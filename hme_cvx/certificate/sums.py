"""Sums over the sample space, each with a bound on its rounding error.

A density is defined to be exactly proportional to its masses, which are doubles. Its moments and
its relative entropy are therefore unaffected by errors in computing the masses. The masses of a
Gibbs density come from scores λ·f that are rounded upwards, so their sum also bounds the
normaliser Z.
"""

from collections.abc import Callable, Iterator
from math import isqrt, log
from typing import Any, NamedTuple

import numpy as np

from hme_cvx.arrays import ALL, Floats, Mask, Rows, blocks, class_chunks
from hme_cvx.certificate.ball import FUNCTION_UNITS, GROW, TINY, UNIT, Ball, exact, gamma, stacked
from hme_cvx.certificate.witness import require
from hme_cvx.errors import CertificateError
from hme_cvx.problem import Problem
from hme_cvx.threads import in_parallel

SHORTEST_BLOCK = 512
FEATURES_AT_ONCE = 128  # summing a score in blocks reduces its error when features are many
HUGE_TABLE = 1 << 24  # points × features; above this, ``Features.moments`` may be used
NEGLIGIBLE_LOG = 64  # 2³¹ masses below exp(−64) add up to less than one rounding error

# A function from a block of points to their masses and their ln(mass / q0).
Masses = Callable[[slice], tuple[Floats, Floats]]


class Sums(NamedTuple):
    """The sums for each class's density. If ``Space`` is centred, so are the features here.

    Attributes
    ----------
    totals : Ball of shape (n_classes,)
        The sum of the masses.
    moments : Ball of shape (n_classes, n_features)
        The feature means.
    abs_moments : ndarray of shape (n_classes, n_features)
        The means of the features' absolute values, which set the size of the rounding errors. Where
        ``Features.moments`` supplied a mean, this is the scale of that method's error bound.
    divergences : Ball of shape (n_classes,)
        The relative entropy Σ p ln(p / q0).
    log_norms : Ball of shape (n_classes,)
        ln Z = ln Σ q0 exp(λ·f) for a Gibbs density, and otherwise the logarithm of ``totals``.
    """

    totals: Ball
    moments: Ball
    abs_moments: Floats
    divergences: Ball
    log_norms: Ball


class Space:
    """A problem's sample space, whose features are read through ``Features.columns``.

    To check several answers in one pass, ``of_gibbs`` takes their λ stacked as ``copies`` of the
    classes. A centred space has only one copy.

    Attributes
    ----------
    centres : ndarray of shape (n_classes, n_features), or None
        If ``centred``, the values that are subtracted from each class's features and means. They
        are its rounded means, but any values would do, since the shift cancels in P′ and in Q′.
    """

    def __init__(self, problem: Problem, centred: bool = False, copies: int = 1) -> None:
        assert copies == 1 or not centred
        self.problem = problem
        # Centring would magnify the rounding of exact features.
        self.centres = problem.centred_means if centred and problem.features.exact is None else None
        self._chunks = class_chunks(copies * problem.n_classes, problem.n_points)
        self._owners = np.tile(np.arange(problem.n_classes), copies)
        if self.centres is not None:
            self._chunks = [slice(index, index + 1) for index in range(problem.n_classes)]
        weights = np.ones(1) if problem.base is None else problem.base.weights
        self._max_log_base = float(abs(np.log(weights[weights > 0])).max())
        # This is the absolute error of ln(mass / q0). Its relative error is added in ``_sums``.
        self._log_error = gamma(3 * FUNCTION_UNITS * (1 + self._max_log_base))

    def means(self) -> Ball:
        """Enclose the target means a, recomputing them from the records if there are any."""
        problem = self.problem
        if problem.records is None:
            means = Ball.rounded(problem.means, problem.given.means is not None)
            if problem.features.origin.any():
                means = means - problem.features.origin
            return means if self.centres is None else means - self.centres
        counts = np.array([len(rows) for rows in problem.records])
        filled, rows = counts.nonzero()[0], np.concatenate(problem.records)
        means = exact(np.zeros(problem.means.shape))
        for chosen in blocks(problem.n_features, len(rows)):
            values = problem.features.columns(chosen, rows)
            if self.centres is not None:
                values = values - self.centres[:, chosen].T.repeat(counts, axis=1)
            means[filled, chosen] = (Ball.rounded(values).sums(counts[filled]) / counts[filled]).T
        return means

    def of_gibbs(self, coef: Ball, support: Mask | None = None) -> Sums:
        """Take the sums for the densities proportional to q0 exp(λ·f) on ``support``."""
        used = self._used(coef)

        def of_chunk(classes: slice) -> Sums:
            masses, shifts, margin = self._gibbs(classes, coef, used, support)
            sums = self._sums(classes, masses, used)
            # Each score is too high by at most 2 margin·|f|. By Jensen's inequality, ln Z is too
            # high by at most the mean of that.
            excess = np.vecdot(margin, sums.abs_moments[:, used]) * GROW
            rounding = self._log_error + gamma(2 * NEGLIGIBLE_LOG + 2)
            logs = sums.totals.log() + shifts
            # The largest mass is about 1 unless the scores were too large to add to ln q0.
            is_sound = (sums.totals.mid > 0.5) & (sums.totals.mid < 2 * self.problem.n_points)
            error = np.where(is_sound, logs.rad + excess + rounding, np.inf)
            return sums._replace(log_norms=Ball.rounded(logs.mid - excess, 1, error))

        return _joined(in_parallel(of_chunk, self._chunks, coef.mid.size * self.problem.n_points))

    def of_table(self, table: Floats) -> Sums:
        """Take the sums for the densities proportional to the rows of ``table``.

        Raises
        ------
        InvalidWitnessError
            If a row is not a positive multiple of a density on its class's sample space.
        """
        problem = self.problem
        require(table.min() >= 0, "a mass is negative")
        require(table.any(axis=1).all(), "a class has no mass")
        require(problem.base is None or not table[~problem.sample_space()].any(), "off the space")

        def masses_of(classes: slice) -> Masses:
            def masses(rows: slice) -> tuple[Floats, Floats]:
                mass = table[classes, rows]
                logs = np.log(np.where(mass > 0, mass, 1.0))
                if problem.base is not None:
                    logs -= np.where(mass > 0, problem.base.log(classes, rows), 0.0)
                return mass, logs

            return masses

        return _joined([self._sums(classes, masses_of(classes), ALL) for classes in self._chunks])

    def densities(
        self, coef: Ball, support: Mask | None = None, only: slice = ALL
    ) -> Iterator[tuple[slice, Floats]]:
        """Yield the densities that ``of_gibbs`` sums over, in chunks of the classes ``only``."""
        used, (first, last, _) = self._used(coef), only.indices(self.problem.n_classes)
        for chunk in self._chunks:
            classes = slice(max(chunk.start, first), min(chunk.stop, last))
            if classes.start >= classes.stop:
                continue
            mass = self._gibbs(classes, coef, used, support)[0](ALL)[0]
            yield classes, mass / mass.sum(axis=1, keepdims=True)

    def max_scores(self, coef: Ball) -> Floats:
        """Bound each class's largest score λ·f on its sample space from above."""
        used, space = self._used(coef), self.problem.sample_space()
        scores = (np.where(space[c], self._scores(c, coef, used)[0], -np.inf) for c in self._chunks)
        maxima: Floats = np.concatenate([part.max(axis=1) for part in scores]) + TINY
        return np.nextafter(maxima, np.inf)

    def _used(self, coef: Ball) -> Rows:
        """Select the features whose coefficient may be non-zero for some class."""
        used = (coef.mid != 0).any(axis=0) | (coef.rad != 0).any(axis=0)
        return ALL if used.all() else used.nonzero()[0]

    def _columns(self, classes: slice, chosen: Rows, rows: slice) -> Floats:
        """Read features, centred if required, with a relative error of at most one rounding."""
        values, centres = self.problem.features.columns(chosen, rows), self.centres
        return values if centres is None else values - centres[classes.start, chosen, None]

    def _scores(self, classes: slice, coef: Ball, used: Rows) -> tuple[Floats, Floats]:
        """Bound the score λ·f from above at every point, for every λ in ``coef``.

        Returns the scores mid·f + margin·abs(f), and the margin. The margin covers both the radius
        of λ and the rounding of the sum.
        """
        mid, rad = coef.mid[classes][:, used], coef.rad[classes][:, used]
        n_used = mid.shape[1]
        depth = min(n_used, FEATURES_AT_ONCE) + n_used // FEATURES_AT_ONCE + 4
        margin = (rad + gamma(depth) * abs(mid)) * GROW + TINY * (mid != 0)
        scores = np.zeros((len(mid), self.problem.n_points))
        for rows in blocks(self.problem.n_points, max(mid.shape)):
            table = self._columns(classes, used, rows)
            for start in range(0, n_used, FEATURES_AT_ONCE):
                part = slice(start, start + FEATURES_AT_ONCE)
                if (values := table[part]).min() >= 0:
                    scores[:, rows] += (mid[:, part] + margin[:, part]) @ values
                else:
                    scores[:, rows] += mid[:, part] @ values + margin[:, part] @ abs(values)
        return scores, margin

    def _gibbs(
        self, classes: slice, coef: Ball, used: Rows, support: Mask | None
    ) -> tuple[Masses, Floats, Floats]:
        """Return the masses q0 exp(score − shift), each class's shift, and the scores' margin.

        The shift makes the largest mass about 1, which prevents overflow.
        """
        logs, margin = self._scores(classes, coef, used)
        log_base = (
            None if self.problem.base is None else self.problem.base.log(self._owners[classes])
        )
        if support is not None:
            log_base = np.where(support[classes], 0.0 if log_base is None else log_base, -np.inf)
        shifts = (logs if log_base is None else logs + log_base).max(axis=1)
        logs -= shifts[:, None]

        def masses(rows: slice) -> tuple[Floats, Floats]:
            part = logs[:, rows]
            return np.exp(part if log_base is None else part + log_base[:, rows]), part

        return masses, shifts, margin

    def _sums(self, classes: slice, masses: Masses, used: Rows) -> Sums:
        """Sum in blocks, so that the error grows only with the square root of the number of points.

        If the table is huge and its class bounds the error of ``Features.moments``, that method
        supplies the means of the features that are not ``used``. Its means of the used features are
        compared with those from the columns, as a test of that bound.
        """
        n_points, features = self.problem.n_points, self.problem.features
        is_huge = n_points * features.shape[1] > HUGE_TABLE and self.centres is None
        error_bound = features.moment_scales() if is_huge and used is not ALL else None
        chosen = ALL if error_bound is None else used
        step = max(SHORTEST_BLOCK, isqrt(n_points)) * (1 if error_bound is None else 8)
        n_chosen = features.shape[1] if isinstance(chosen, slice) else len(chosen)
        step = min(step, HUGE_TABLE // max(n_chosen, 1) + 1)  # this bounds the memory of a block
        zeros: list[Any] = [0.0] * 5
        total, log_sum, moments, abs_moments, fast_moments = zeros
        for start in range(0, n_points, step):
            rows = slice(start, start + step)
            (mass, logs), values = masses(rows), self._columns(classes, chosen, rows).T
            total = total + np.add.reduce(mass, 1)
            log_sum = log_sum + np.vecdot(mass, logs)
            moments = moments + (block := mass @ values)
            abs_moments = abs_moments + (
                block if values.min(initial=0) == 0 else mass @ abs(values)
            )
            if error_bound is not None:
                fast_moments = fast_moments + features.moments(mass, rows)
        depth = min(step, n_points) + n_points // step + 2
        totals, divisor = Ball.rounded(total, depth), total[:, None]
        abs_moments = (abs_moments + TINY) / divisor * GROW
        # The sum and the total each err by gamma(depth).
        means = Ball(moments / divisor, gamma(2 * depth + 1) * abs_moments)
        if error_bound is not None:
            scales = np.broadcast_to(error_bound[0], fast_moments.shape)
            radii = gamma(2 * depth + error_bound[1] + 1) * scales + TINY
            all_means, all_abs = Ball(fast_moments / divisor, radii), scales.copy()
            if (abs(all_means.mid[:, used] - means.mid) > radii[:, used] + means.rad).any():
                raise CertificateError("the features' moments disagree with their columns")
            all_means[:, used], all_abs[:, used] = means, abs_moments
            means, abs_moments = all_means, all_abs
        log_totals = totals.log()
        # Σ p |ln(mass / q0)| is at most p's entropy, plus |ln total|, plus the largest |ln q0|.
        mean_size = log(n_points) + log_totals.magnitude + self._max_log_base
        error = gamma(2 * depth + FUNCTION_UNITS + 3) * mean_size + self._log_error + UNIT
        mean_log = Ball(log_sum / total, np.where(total > TINY**0.5, error, np.inf))
        return Sums(totals, means, abs_moments, mean_log - log_totals, log_totals)


def _joined(chunks: list[Sums]) -> Sums:
    """Concatenate the sums of consecutive chunks of classes, field by field."""
    if len(chunks) == 1:
        return chunks[0]
    fields = zip(*chunks, strict=True)
    return Sums._make(stacked(*x) if isinstance(x[0], Ball) else np.concatenate(x) for x in fields)
