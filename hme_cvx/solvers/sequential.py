"""The paper's algorithm (section 6): change one coefficient a step.

For a feature in [0, 1] with mean μ under a class's density, adding δ to its coefficient changes
the class's loss by at most −δ a + ln(1 + (e^δ − 1) μ). Each step minimises that bound, plus the
change in penalty, for every coefficient, and takes the one whose bound falls most.

The bound treats a feature as if it were only ever 0 or 1, so its step is far too short for one
with little spread. Newton's step for the same coefficient replaces it whenever that gains more.

A *row* is a class, whose coefficient is its own part of λ, or a group, whose coefficient is η.
"""

from collections.abc import Iterator

import numpy as np

from hme_cvx.arrays import Floats, Mask, Rows
from hme_cvx.errors import ConvergenceError, InputError
from hme_cvx.problem import Problem
from hme_cvx.problem.answer import Answer, Request
from hme_cvx.problem.checks import check_size

MAX_ITER = 100_000
MAX_ENTRIES = 50_000_000
EDGE = 1e-13  # a mean this near 0 or 1 counts as there
ROOT_STEPS = 60
LONGEST_MOVE = 300  # of a score, so that its exponential stays finite


def iterate(problem: Problem, request: Request) -> Iterator[Answer]:
    """Take steps, and now and then offer the coefficients to the certificate."""
    if problem.constraint != "box":
        other = "newton" if problem.constraint == "gaussian" else "dual"
        raise InputError(
            f"method 'sequential' takes only box constraints, not constraint "
            f"{problem.constraint!r}. Use method={other!r}"
        )
    fit = _Fit(problem, request.start)
    limit, next_offer, step = request.max_iter or MAX_ITER, 0, 0
    while True:
        changes, falls = fit.best_changes()
        row, feature = divmod(int(falls.argmax()), problem.n_features)
        stuck = not falls[row, feature] > 0
        ready = stuck or step in (next_offer, limit)
        if ready or request.every_step:
            parts = np.split(fit.parts / fit.unit, [problem.n_classes])
            yield Answer(parts[0], parts[1], iterations=step, ready=ready)
        if stuck:
            raise ConvergenceError("No single coefficient can be improved further.")
        if step == limit:
            raise ConvergenceError('Raise max_iter, or use the fast solver, method="newton".')
        if ready:
            next_offer = step + max(10, step // 10)  # a certificate costs about ten steps
            if request.progress:
                request.progress(step, float(falls.clip(0).sum()))
        fit.change(row, feature, fit.lengthened(row, feature, changes[row, feature]))
        step += 1


class _Fit:
    """The coefficients so far, with their densities and means, for features in [0, 1]."""

    def __init__(self, problem: Problem, start: Answer | None) -> None:
        check_size(
            "for sequential update, points × (features + classes)",
            problem.n_points * (problem.n_features + problem.n_classes),
            MAX_ENTRIES,
            'Use the fast solver, method="newton".',
        )
        values = problem.features.columns()
        lowest, ranges = values.min(axis=1), np.ptp(values, axis=1)
        self.unit = np.where(ranges > 0, ranges, 1.0)
        self.features = (values - lowest[:, None]) / self.unit[:, None]
        self.base = problem.base
        self.importance = problem.row_importance[:, None]
        self.free = np.isfinite(problem.widths) & (ranges > 0)
        self.widths = np.where(self.free, problem.widths / self.unit, 0.0)

        shares = np.vstack([np.eye(problem.n_classes), problem.shares])  # π̃(y|k)
        self.targets = shares @ ((problem.centred_means - lowest) / self.unit)
        self.reach = shares * self.importance / problem.importance  # π̃(y|k) / c(y|k)
        shares[~shares.any(axis=1), 0] = 1  # a group without records is never free to move
        self.links = _Links(shares, self.importance[:, 0], problem.importance)

        self.parts = np.zeros(problem.widths.shape)
        if start is not None:
            self.parts = np.vstack([start.class_coef, start.group_coef]) * self.unit * self.free
        self.means = np.empty(problem.means.shape)
        self.densities = np.empty((problem.n_classes, problem.n_points))
        self._refresh(slice(None))

    def change(self, row: int, feature: int, amount: float) -> None:
        self.parts[row, feature] += amount
        self._refresh(np.flatnonzero(self.reach[row]))

    def _refresh(self, classes: Rows) -> None:
        scores = (self.reach[:, classes].T @ self.parts) @ self.features
        if self.base is not None:
            scores += self.base.log(classes)
        masses = np.exp(scores - scores.max(axis=1, keepdims=True))
        masses /= masses.sum(axis=1, keepdims=True)
        self.densities[classes], self.means[classes] = masses, masses @ self.features.T

    def lengthened(self, row: int, feature: int, safe: float) -> float:
        """Newton's δ for one coefficient, or the bound's ``safe`` δ if that truly gains more."""
        links, members = self.links, self.links.rows == row
        classes, reach = links.classes[members], links.reach[members]
        shares, importance_within = links.shares[members, 0], links.importance_within[members, 0]
        part, width = self.parts[row, feature], self.widths[row, feature]
        densities, means = self.densities[classes], self.means[classes, feature]
        moves = reach * (self.features[feature] - means[:, None])

        slope = shares @ means - self.targets[row, feature]
        curvature = importance_within @ np.vecdot(densities, moves * moves)
        pull = curvature * part - slope
        if not curvature > EDGE:
            return safe
        newton = np.sign(pull) * max(abs(pull) - width, 0.0) / curvature - part
        changes = np.array([safe, newton])
        if np.abs(changes).max() * reach.max() > LONGEST_MOVE:
            return safe
        growth = np.log1p(np.vecdot(densities, np.expm1(changes[:, None, None] * moves)))
        rises = growth @ importance_within + slope * changes + width * _lengthening(part, changes)
        return float(changes[rises.argmin()])

    def best_changes(self) -> tuple[Floats, Floats]:
        """For each coefficient, the δ that minimises its bound, and how far the bound falls."""
        parts, widths, links = self.parts, self.widths, self.links
        means = self.means[links.classes].clip(EDGE, 1 - EDGE)
        logits = _logit(means)

        # The bound's slope at the kink says on which side of it the minimiser lies.
        residuals = links.moved_means(logits, -parts)[0] - self.targets
        binds = (np.abs(residuals) > widths) & self.free
        wanted = self.targets + np.copysign(widths, residuals)
        changes = np.where(binds, links.change_to_reach(logits, wanted, binds), -parts)

        rises = links.growth(means, changes) - changes * self.targets
        rises += widths * _lengthening(parts, changes)
        return changes, -self.importance * rises


class _Links:
    """Each row's classes, as one flat list. A class's own row has just itself."""

    def __init__(self, shares: Floats, row_importance: Floats, importance: Floats) -> None:
        self.rows, self.classes = shares.nonzero()
        self.starts = np.searchsorted(self.rows, np.arange(len(shares)))
        self.shares = shares[self.rows, self.classes, None]
        self.importance_within = (importance[self.classes] / row_importance[self.rows])[
            :, None
        ]  # c(y|k)
        self.reach = self.shares / self.importance_within

    def _sum(self, values: Floats) -> Floats:
        return np.add.reduceat(values, self.starts)

    def growth(self, means: Floats, changes: Floats) -> Floats:
        """The members' bounds on the change of ln Z, weighted by their importance."""
        moves = self.reach * changes[self.rows]
        capped = np.minimum(moves, 500)  # beyond this the bound is a straight line
        return self._sum(
            self.importance_within * (np.log1p(np.expm1(capped) * means) + (moves - capped))
        )

    def moved_means(self, logits: Floats, changes: Floats) -> tuple[Floats, Floats]:
        """The slope of ``growth``, which is each row's mean as the bound sees it, and its slope."""
        means = 1 / (1 + np.exp(np.minimum(-logits - self.reach * changes[self.rows], 500)))
        shared = self.shares * means
        return self._sum(shared), self._sum(shared * self.reach * (1 - means))

    def change_to_reach(self, logits: Floats, wanted: Floats, needed: Mask) -> Floats:
        """The δ at which ``moved_means`` is ``wanted``."""
        wanted = wanted.clip(EDGE, 1 - EDGE)
        # Each member alone has a closed form, and their group's root lies among theirs.
        alone = (_logit(wanted)[self.rows] - logits) / self.reach
        low, high = np.minimum.reduceat(alone, self.starts), np.maximum.reduceat(alone, self.starts)
        changes = np.clip(0.0, low, high)
        unsettled = needed & (low < high)
        for _ in range(ROOT_STEPS):
            if not unsettled.any():
                break
            means, slopes = self.moved_means(logits, changes)
            errors = means - wanted
            low, high = np.where(errors < 0, changes, low), np.where(errors > 0, changes, high)
            newton = changes - errors / (slopes + 1e-300)
            better = np.where((low <= newton) & (newton <= high), newton, (low + high) / 2)
            unsettled &= np.abs(better - changes) > 1e-4 * np.abs(better) + 1e-15
            changes = better
        return changes  # type: ignore[no-any-return]


def _lengthening(parts: Floats, changes: Floats) -> Floats:
    """|parts + changes| − |parts|, without losing the digits of a small change."""
    after = parts + changes
    return np.where(parts * after > 0, np.sign(parts) * changes, abs(after) - abs(parts))


def _logit(means: Floats) -> Floats:
    return np.log(means / (1 - means))
