"""Sums over the sample space, each with a bound on its rounding error.

A density here is exactly in proportion to the doubles that were computed for it, its *masses*.
So its moments and its relative entropy err only by the rounding of their sums. The masses of a
Gibbs density come from scores that are rounded upwards, and so also bound its normaliser.
"""

from collections.abc import Callable, Iterator
from math import isqrt, log
from typing import Any, NamedTuple

import numpy as np

from hme_cvx.arrays import ALL, Floats, Mask, Rows, blocks, class_chunks
from hme_cvx.certificate.ball import FUNCTION_UNITS, GROW, TINY, UNIT, Ball, exact, gamma
from hme_cvx.certificate.witness import require
from hme_cvx.errors import CertificateError
from hme_cvx.problem import Problem

SHORTEST_BLOCK = 512
FEATURES_AT_ONCE = 128  # a score summed in parts errs far less when there are thousands
HUGE_TABLE = 1 << 24  # entries; past this, a promise about ``Features.moments`` is taken up
NEGLIGIBLE_LOG = 64  # 2³¹ masses below exp(−64) add up to less than one rounding error

# For a block of points: the masses, and ln(mass / q0).
Masses = Callable[[slice], tuple[Floats, Floats]]


class Sums(NamedTuple):
    """For each class, with features measured from its centre.

    Attributes
    ----------
    totals
        The sum of the masses.
    moments
        The feature means.
    sizes
        About the means of the features' absolute values.
    divergences
        Σ p ln(p / q0).
    log_norms
        For a Gibbs density, ln Σ q0 exp(λ·f).
    """

    totals: Ball
    moments: Ball
    sizes: Floats
    divergences: Ball
    log_norms: Ball


class Space:
    """A problem's points, read through ``Features.columns``."""

    def __init__(self, problem: Problem, centred: bool = False) -> None:
        self.problem = problem
        # Centring would magnify the rounding of exact features.
        self.centres = problem.centred_means if centred and problem.features.exact is None else None
        self._chunks = class_chunks(problem.n_classes, problem.n_points)
        if self.centres is not None:
            self._chunks = [slice(index, index + 1) for index in range(problem.n_classes)]
        self._largest_log = 0.0
        if problem.base is not None:
            self._largest_log = float(
                abs(np.log(problem.base.weights[problem.base.weights > 0])).max()
            )
        # The error in ln(mass / q0), apart from a part in proportion to its size.
        self._log_error = gamma(3 * FUNCTION_UNITS * (1 + self._largest_log))

    def means(self) -> Ball:
        """a, from the records if there are any."""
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
        """For the densities in proportion to q0 exp(λ·f) on ``support``."""
        parts, used = [], self._used(coef)
        for classes in self._chunks:
            masses, tops, slack = self._gibbs(classes, coef, used, support)
            sums = self._sums(classes, masses, used)
            # Each score is too high by at most 2 slack·|f|, and by Jensen's inequality ln Z is too
            # high by at most the mean of that.
            excess = np.vecdot(slack, sums.sizes[:, used]) * GROW
            rounding = self._log_error + gamma(2 * NEGLIGIBLE_LOG + 2)
            logs = sums.totals.log() + tops
            # The largest mass is about 1 unless the scores were too large to add to ln q0.
            is_sound = (sums.totals.mid > 0.5) & (sums.totals.mid < 2 * self.problem.n_points)
            error = np.where(is_sound, logs.rad + excess + rounding, np.inf)
            parts.append(sums._replace(log_norms=Ball.rounded(logs.mid - excess, 1, error)))
        return _joined(parts)

    def of_table(self, table: Floats) -> Sums:
        """For the densities in proportion to the rows of ``table``."""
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
        """The densities that ``of_gibbs`` sums over, a few of the classes ``only`` at a time."""
        used, (first, last, _) = self._used(coef), only.indices(self.problem.n_classes)
        for chunk in self._chunks:
            classes = slice(max(chunk.start, first), min(chunk.stop, last))
            if classes.start >= classes.stop:
                continue
            mass = self._gibbs(classes, coef, used, support)[0](ALL)[0]
            yield classes, mass / mass.sum(axis=1, keepdims=True)

    def tops(self, coef: Ball) -> Floats:
        """At least each class's largest score λ·f on its sample space."""
        used, space = self._used(coef), self.problem.sample_space()
        scores = (np.where(space[c], self._scores(c, coef, used)[0], -np.inf) for c in self._chunks)
        tops: Floats = np.concatenate([part.max(axis=1) for part in scores]) + TINY
        return np.nextafter(tops, np.inf)

    def _used(self, coef: Ball) -> Rows:
        used = (coef.mid != 0).any(axis=0) | (coef.rad != 0).any(axis=0)
        return ALL if used.all() else used.nonzero()[0]

    def _columns(self, classes: slice, chosen: Rows, rows: slice) -> Floats:
        """Features with a relative error of at most one rounding."""
        values = self.problem.features.columns(chosen, rows)
        return (
            values if self.centres is None else values - self.centres[classes.start, chosen, None]
        )

    def _scores(self, classes: slice, coef: Ball, used: Rows) -> tuple[Floats, Floats]:
        """At least λ·f at every point for every λ in ``coef``, and the slack that ensures it."""
        mid, rad = coef.mid[classes][:, used], coef.rad[classes][:, used]
        n_used = mid.shape[1]
        depth = min(n_used, FEATURES_AT_ONCE) + n_used // FEATURES_AT_ONCE + 4
        slack = (rad + gamma(depth) * abs(mid)) * GROW + TINY * (mid != 0)
        scores = np.zeros((len(mid), self.problem.n_points))
        for rows in blocks(self.problem.n_points, max(mid.shape)):
            table = self._columns(classes, used, rows)
            for start in range(0, n_used, FEATURES_AT_ONCE):
                part = slice(start, start + FEATURES_AT_ONCE)
                if table[part].min() >= 0:
                    scores[:, rows] += (mid[:, part] + slack[:, part]) @ table[part]
                else:
                    scores[:, rows] += mid[:, part] @ table[part] + slack[:, part] @ abs(
                        table[part]
                    )
        return scores, slack

    def _gibbs(
        self, classes: slice, coef: Ball, used: Rows, support: Mask | None
    ) -> tuple[Masses, Floats, Floats]:
        """The masses q0 exp(score − top), each class's top, and the scores' slack."""
        logs, slack = self._scores(classes, coef, used)
        log_base = None if self.problem.base is None else self.problem.base.log(classes)
        if support is not None:
            log_base = np.where(support[classes], 0.0 if log_base is None else log_base, -np.inf)
        tops = (logs if log_base is None else logs + log_base).max(axis=1)
        logs -= tops[:, None]

        def masses(rows: slice) -> tuple[Floats, Floats]:
            part = logs[:, rows]
            return np.exp(part if log_base is None else part + log_base[:, rows]), part

        return masses, tops, slack

    def _sums(self, classes: slice, masses: Masses, used: Rows) -> Sums:
        """Sum in blocks, so that the error grows with the root of the number of points."""
        n_points, features = self.problem.n_points, self.problem.features
        is_huge = n_points * features.shape[1] > HUGE_TABLE and self.centres is None
        promise = features.moment_scales() if is_huge and used is not ALL else None
        chosen = ALL if promise is None else used
        zeros: list[Any] = [0.0] * 5
        step = max(SHORTEST_BLOCK, isqrt(n_points)) * (1 if promise is None else 8)
        total, weighted, moments, sizes, others = zeros
        for start in range(0, n_points, step):
            rows = slice(start, start + step)
            (mass, logs), values = masses(rows), self._columns(classes, chosen, rows).T
            total = total + np.add.reduce(mass, 1)
            weighted = weighted + np.vecdot(mass, logs)
            moments = moments + (block := mass @ values)
            sizes = sizes + (block if values.min(initial=0) == 0 else mass @ abs(values))
            if promise is not None:
                others = others + features.moments(mass, rows)
        depth = min(step, n_points) + n_points // step + 2
        totals, divisor = Ball.rounded(total, depth), total[:, None]
        sizes = (sizes + TINY) / divisor * GROW
        # The sum and the total each err by gamma(depth).
        means = Ball(moments / divisor, gamma(2 * depth + 1) * sizes)
        if promise is not None:
            scales = np.broadcast_to(promise[0], others.shape)
            every = Ball(others / divisor, gamma(2 * depth + promise[1] + 1) * scales + TINY)
            if (abs(every.mid[:, used] - means.mid) > every.rad[:, used] + means.rad).any():
                raise CertificateError("the features' moments disagree with their columns")
            every[:, used], own_sizes, sizes = means, sizes, scales.copy()
            means, sizes[:, used] = every, own_sizes
        log_totals = totals.log()
        # Σ p |ln(mass / q0)| is at most p's entropy, plus |ln total|, plus the largest |ln q0|.
        mean_size = log(n_points) + log_totals.size + self._largest_log
        error = gamma(2 * depth + FUNCTION_UNITS + 3) * mean_size + self._log_error + UNIT
        divergences = (
            Ball(weighted / total, np.where(total > TINY**0.5, error, np.inf)) - log_totals
        )
        return Sums(totals, means, sizes, divergences, log_totals)


def _joined(parts: list[Sums]) -> Sums:
    def join(field: tuple[Ball, ...]) -> Ball:
        return Ball(np.concatenate([x.mid for x in field]), np.concatenate([x.rad for x in field]))

    if len(parts) == 1:
        return parts[0]
    totals, moments, sizes, divergences, log_norms = zip(*parts, strict=True)
    return Sums(
        join(totals), join(moments), np.concatenate(sizes), join(divergences), join(log_norms)
    )
