"""Active-set Newton steps, for classes that share no constraint. Each is then a lasso problem.

A class's move minimises its quadratic model plus the exact ℓ1 penalty. The signs are fixed first:
a nonzero coefficient keeps its own, and a zero one takes the sign that its violation calls for.
One pass over the points tests every class's move, and gives the gradients for the next moves.

A model covers only the class's *slots*, which hold its nonzero coefficients and its most violated
constraints. Its covariance is sampled when the slots change or it has gone stale, and otherwise
gets a BFGS update. So it carries over from one set of widths to the next, along a path.
"""

from typing import Any

import numpy as np

from hme_cvx.arrays import Floats, Indices, Mask
from hme_cvx.problem.answer import Request
from hme_cvx.solvers.newton import moves, tuning, working_set
from hme_cvx.solvers.newton.signed_step import signed_steps
from hme_cvx.solvers.newton.space import Space
from hme_cvx.solvers.newton.system import times


class ActiveSet:
    """The state of some independent classes, in standard units.

    Each table of features has a spare last column, whose width is infinite. Unused slots point to
    it, so that every class can have the same number of slots.

    Parameters
    ----------
    space : Space
        The points. It may have several copies of the classes, each for other widths.
    coef : ndarray of shape (n_classes, n_features)
        The λ to start from.
    request : Request
        The tolerance, and whether the widths may be narrowed.
    """

    def __init__(self, space: Space, coef: Floats, request: Request) -> None:
        self._space, self._request, (n, n_features) = space, request, coef.shape
        every, base = np.arange(n), space.problem.base
        self._coef, self._targets = (
            _padded(coef),
            _padded(np.resize(space.scaled.means, coef.shape)),
        )
        self._has_every_slot = n_features <= tuning.ALL_SLOTS
        self._slots = np.tile(np.arange(n_features * self._has_every_slot), (n, 1))
        self._covariances = np.zeros((n, *2 * self._slots.shape[1:]))
        self._boosts = np.ones(n)  # the factors on the sample sizes
        self._distances = np.full(n, np.inf)  # how far each has moved since its last sample
        self._is_settled, self._is_precise = np.zeros(n, bool), np.full(n, space.precise)
        self._needs_double = self._is_precise.copy()  # whether single precision is ruled out
        # The planned moves: the share to try, and the predicted gain and largest change in a mean.
        self._moves, self._lengths = np.zeros(self._coef.shape), np.ones(n)
        self._gains, self._changes = np.zeros(n), np.zeros(n)
        self._errors = np.ones(n)  # the error in the residuals r that each move will leave
        self._goals = np.ones(n)  # the error in r that is allowed
        self._relative_errors = np.ones(n)  # the relative error of each model's last prediction

        are_alike = not coef.any() and (base is None or len(base.weights) == 1)
        found = space.evaluate_at_zero(n) if are_alike else space.evaluate(every, coef)
        self.log_norms, self._means = found[0], _padded(found[1])
        if are_alike and self._has_every_slot:
            self._sample(every[:1], tuning.COMMON_SAMPLE if n > 1 else 1)
            self._covariances[:], self._distances[:] = self._covariances[0], 0

    @property
    def coef(self) -> Floats:
        """λ, with each class's planned move made unless it has been found too long."""
        is_trusted = (self._lengths == 1) & (self._errors < np.inf)
        return np.where(is_trusted[:, None], self._coef + self._moves, self._coef)[:, :-1]

    @property
    def gains(self) -> Floats:
        """The fall in each class's objective that its planned move is predicted to give."""
        return self._gains

    def aim(self, widths: Floats) -> None:
        """Plan the first moves for new widths, in which infinity fixes a coefficient at 0."""
        self._widths = _padded(widths, np.inf)
        self._widths[np.isinf(self._widths) & (self._coef != 0)] = tuning.RETURNING_WIDTH
        self._plan(np.arange(len(widths)))

    def step(self, strictness: float) -> bool:
        """Make the moves that still need a test, plan the next, and say if all are now final.

        A move is final once the error that it will leave is less than ``strictness`` times the
        margin by which the widths were narrowed. It is then made without a pass to test it.
        """
        live = (self._errors >= np.maximum(strictness * self._goals, 1e-15)).nonzero()[0]
        if len(live) and len(live := self._move(live)):
            self._plan(live)
        return bool((self._errors < np.maximum(strictness * self._goals, 1e-15)).all())

    def doubt(self) -> None:
        """Have every planned move tested, because the answer failed its certificate."""
        self._errors[:], self._needs_double[:] = np.inf, True

    def _move(self, live: Indices) -> Indices:
        """Try some classes' moves. Shorten those that fail, and return the classes that moved."""
        lengths, before = self._lengths[live], self._means[live]
        steps: Floats = lengths[:, None] * self._moves[live]
        coef = self._coef[live] + steps
        floor = np.maximum(tuning.ACTIVE_SET_FLOOR, tuning.SCORE_ROUNDING * abs(coef).max(axis=1))
        is_precise = np.minimum(self._changes[live], 10 * self._errors[live]) < floor
        is_precise |= self._needs_double[live]
        rounding = tuning.SINGLE_ROUNDING * ~(is_precise & self._is_precise[live])
        log_norms, means = np.empty(len(live)), np.zeros(coef.shape)
        for self._space.precise, part in ((False, ~is_precise), (True, is_precise)):
            if np.count_nonzero(part):
                log_norms[part], means[part, :-1] = self._space.evaluate(
                    live[part], coef[part, :-1]
                )
        divergence = moves.move_divergence(log_norms - self.log_norms[live], before, means, steps)
        excess = moves.overshoot(divergence - rounding, lengths, self._gains[live])
        found: list[Any] = [
            live,
            coef,
            log_norms,
            means,
            is_precise,
            steps,
            means - before,
            rounding,
        ]
        if np.count_nonzero(failed := ~(excess <= 1)):
            self._lengths[live[failed]] *= moves.shortening(excess[failed])
            self._errors[live[failed]] = np.inf
            # A small move may fail from rounding alone, so its start is evaluated again in double.
            is_small = lengths * self._changes[live] < tuning.SUSPECT_CHANGE
            suspects = live[failed & is_small & ~self._is_precise[live]]
            self._needs_double[suspects], self._lengths[suspects] = True, 0.0
            found = [one[~failed] for one in found]
        live = np.asarray(found[0])
        self._coef[live], self.log_norms[live], self._means[live] = found[1:4]
        self._is_precise[live] = found[4]
        steps, moved = self._in_slots(live, *found[5:7])
        self._learn(live, steps, moved, found[7])
        return live

    def _learn(self, live: Indices, steps: Floats, moved: Floats, rounding: Floats) -> None:
        """Update the covariances after a move, and mark those that need a new sample.

        That is so after a poor prediction, and when a class first settles. A poor prediction near
        the place of the last sample shows that the sample was too small.
        """
        covariances = self._covariances[live]
        corrections, observed, errors = moves.secant(
            steps, times(covariances, steps), moved, rounding
        )
        self._covariances[live] = covariances + corrections
        assumed = np.minimum(errors + tuning.ACTIVE_ERROR_ALLOWANCE, 1)
        self._relative_errors[live] = np.where(errors >= 0, assumed, self._relative_errors[live])
        distances = self._distances[live] + np.sqrt(np.abs(observed))
        is_poor = errors > tuning.POOR_PREDICTION
        settles = (observed < tuning.SETTLED_MOVE**2) & ~self._is_settled[live]
        if np.count_nonzero(is_due := is_poor | settles):
            self._boosts[live[is_poor & (distances < tuning.NEAR)]] *= 2
            self._needs_double[live[is_poor & (distances < tuning.VERY_NEAR)]] = True
            self._boosts[live[settles]] *= tuning.FINAL_GROWTH
            self._is_settled[live[settles]], distances[is_due] = True, np.inf
        self._distances[live] = distances

    def _plan(self, live: Indices) -> None:
        """Choose some classes' next moves, and predict the error in r that each will leave."""
        coef: Floats = self._coef[live]
        widths: Floats = self._widths[live]
        self._goals[live] = margins = moves.margins(np.abs(coef).sum(axis=1), self._request.tol)
        if self._request.has_interior:
            widths = np.maximum(widths - margins[:, None], tuning.LEAST_WIDTH * widths)
        residuals: Floats = self._means[live] - self._targets[live]
        excess: Floats = np.abs(residuals) - widths
        is_stale = self._distances[live] > tuning.STALE_ACTIVE_MOVE
        if not self._has_every_slot:
            is_stale |= self._is_violated_outside(live, excess)
        if np.count_nonzero(is_stale):
            if not self._has_every_slot:
                self._choose(live[is_stale], excess[is_stale], widths[is_stale])
            self._sample(live[is_stale])

        coef, widths, residuals, excess = self._in_slots(live, coef, widths, residuals, excess)
        is_free = (coef != 0) | (excess > 0)
        signs = np.sign(np.where(coef != 0, coef, -residuals)) * (widths > 0)
        is_free |= widths == 0
        slopes = (residuals + signs * np.where(is_free, widths, 0.0)) * is_free
        # A covariance ignores the points that have almost no probability yet, so it is damped.
        damping = tuning.DAMPING_PER_SLOPE * np.abs(slopes).max(axis=1, keepdims=True, initial=0)
        damping = np.minimum(damping, tuning.MAX_DAMPING) + tuning.LEAST_CURVATURE
        models = self._covariances[live]
        models.reshape(len(live), -1)[:, :: coef.shape[1] + 1] += damping
        steps = signed_steps(models, slopes, coef, signs, is_free)
        damped = damping * steps
        response = times(models, steps) - damped
        self._gains[live] = gains = np.maximum(-np.vecdot(slopes, steps), 0.0)
        self._changes[live] = changes = np.abs(response).max(axis=1, initial=0)
        self._lengths[live] = moves.first_length(gains)
        self._moves[live] = 0.0
        self._moves[live[:, None], self._slots[live]] = steps
        left = np.where(coef + steps == 0, np.abs(residuals + response) - widths, np.abs(damped))
        errors = tuning.ERROR_SAFETY * changes * self._relative_errors[live]
        errors += tuning.SINGLE_ERROR * ~self._is_precise[live]
        self._errors[live] = errors + left.max(axis=1, initial=0)

    def _in_slots(self, live: Indices, *tables: Floats) -> list[Floats]:
        """Pick the slots out of tables of some classes by all features."""
        if self._has_every_slot:
            return [table[:, :-1] for table in tables]
        places = self._slots[live] + self._coef.shape[1] * np.arange(len(live))[:, None]
        return [table.take(places) for table in tables]

    def _is_violated_outside(self, live: Indices, excess: Floats) -> Mask:
        is_violated = excess > 0
        is_violated[np.arange(len(live))[:, None], self._slots[live]] = False
        return np.asarray(is_violated.any(axis=1))

    def _choose(self, classes: Indices, excess: Floats, widths: Floats) -> None:
        """Give some classes new slots: those that they keep, and the most violated of the rest."""
        spare, (n, n_slots) = excess.shape[1] - 1, self._slots.shape
        is_kept = (self._coef[classes] != 0) | (widths == 0)
        ratios = excess / np.where((widths > 0) & (widths < np.inf), widths, 1.0)
        in_use, n_violated = is_kept.sum(axis=1), ((excess > 0) & ~is_kept).sum(axis=1)
        n_new = np.minimum(tuning.NEW_ENTRIES + in_use // 8, 2 * n_violated + tuning.SPARE_SLOTS)
        sizes = np.minimum(in_use + n_new, spare)
        if (most := int(sizes.max())) > n_slots:
            working_set.check_slots(n, most)
            slots, covariances = np.full((n, most), spare), np.zeros((n, most, most))
            slots[:, :n_slots], covariances[:, :n_slots, :n_slots] = self._slots, self._covariances
            self._slots, self._covariances, n_slots = slots, covariances, most
        ranks = working_set.ranks(ratios[:, :-1], is_kept[:, :-1])
        order = ranks.argsort(axis=1)[:, :n_slots]
        self._slots[classes] = np.where(np.arange(n_slots) < sizes[:, None], order, spare)

    def _sample(self, classes: Indices, boost: int = 1) -> None:
        """Estimate some classes' covariances afresh, with ``boost`` times their sample sizes."""
        slots, spare = self._slots[classes], self._coef.shape[1] - 1
        counts = (slots < spare).sum(axis=1)
        sizes = tuning.SAMPLE_POINTS + tuning.SAMPLE_POINTS_PER_SLOT * counts
        columns, means = None, self._means[classes, :-1]
        if not self._has_every_slot:
            columns = [row[:count] for row, count in zip(slots, counts, strict=True)]
            means = [row.take(own) for row, own in zip(means, columns, strict=True)]  # type: ignore[assignment]
            self._covariances[classes] = 0.0
        self._space.precise = bool(self._is_precise[classes].all())
        coef, sizes = self._coef[classes, :-1], sizes * self._boosts[classes] * boost
        found = self._space.covariances(classes, coef, columns, means, sizes)
        for index, covariance in zip(classes.tolist(), found, strict=True):
            self._covariances[index, : len(covariance), : len(covariance)] = covariance
        self._distances[classes] = 0


def _padded(table: Floats, value: float = 0.0) -> Floats:
    return np.concatenate([table, np.full((len(table), 1), value)], axis=1)
