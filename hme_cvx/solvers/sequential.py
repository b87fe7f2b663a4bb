"""Sequential update (Dudík and Schapire, 2006), the algorithm of the paper's experiments.

The coefficients are the parts: each class's own part of λ, and each group's η. A *row* is a class
or a group. The features are rescaled to [0, 1].

If a feature has the mean μ under a class's density, and the mean a over its records, then adding δ
to its coefficient raises the class's loss by at most −δ a + ln(1 + (e^δ − 1) μ). Each step
minimises that bound, plus the change in the penalty, for every coefficient. It then changes the
coefficient whose bound gains most.

The bound treats a feature as if it were only ever 0 or 1, so its step is far too short for one
with little spread. The method "sequential" takes that step as published. The method "coordinate"
replaces it by Newton's step for the same coefficient, whenever that gains more.
"""

from collections.abc import Iterator

import numpy as np

from hme_cvx.arrays import Floats, Mask, Rows
from hme_cvx.errors import ConvergenceError, InputError
from hme_cvx.problem import Problem
from hme_cvx.problem.answer import Answer, Request
from hme_cvx.problem.checks import check_size

MAX_ITER = 100_000  # a step changes only one coefficient, so thousands of steps are normal
MAX_ENTRIES = 50_000_000  # the features and the densities are held in full, in at most 400 MB
EDGE = 1e-13  # means are kept this far from 0 and 1, so that their logits are finite
ROOT_STEPS = 60  # enough for bisection alone to narrow an interval to the rounding of its ends
ROOT_TOLERANCE = 1e-4  # a relative error; the bound is flat at its minimum, so this loses little
MAX_EXPONENT = 500  # exponents are capped at this, so that their exponentials stay finite
LONGEST_MOVE = 300  # the largest change of a score to try, so that its exponential stays finite


def iterate(problem: Problem, request: Request, with_newton: bool = False) -> Iterator[Answer]:
    """Take steps, and yield the coefficients to be certified at growing intervals."""
    if problem.constraint != "box":
        other = "newton" if problem.constraint == "gaussian" else "dual"
        raise InputError(
            f"sequential update takes only box constraints, not constraint "
            f"{problem.constraint!r}. Use method={other!r}"
        )
    fit = _Fit(problem, request.start)
    limit, next_offer, step = request.max_iter or MAX_ITER, 0, 0
    while True:
        changes, gains = fit.best_changes()
        row, feature = divmod(int(gains.argmax()), problem.n_features)
        stuck = not gains[row, feature] > 0
        ready = stuck or step in (next_offer, limit)
        if ready or request.every_step:
            parts = np.split(fit.parts / fit.unit, [problem.n_classes])
            yield Answer(parts[0], parts[1], iterations=step, ready=ready)
        if stuck:
            raise ConvergenceError("No single coefficient can be improved further.")
        if step == limit:
            raise ConvergenceError('Raise max_iter, or use the fast solver, method="newton".')
        if ready:
            next_offer = step + max(10, step // 10)  # a certificate costs several steps
            if request.progress:
                request.progress(step, float(gains.clip(0).sum()))
        change = changes[row, feature]
        fit.change(row, feature, fit.better_change(row, feature, change) if with_newton else change)
        step += 1


class _Fit:
    """The current coefficients, with their densities and means, for features in [0, 1].

    Attributes
    ----------
    parts : ndarray of shape (n_rows, n_features)
        The coefficients. Dividing them by ``unit`` gives the user's units.
    targets : ndarray of shape (n_rows, n_features)
        The feature means of each row's records.
    free : ndarray of bool, shape (n_rows, n_features)
        False where a coefficient stays 0, because its width is infinite or its feature constant.
    factors : ndarray of shape (n_rows, n_classes)
        The factor by which each row's coefficients enter each class's λ.
    """

    def __init__(self, problem: Problem, start: Answer | None) -> None:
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
        self.factors = shares * self.importance / problem.importance  # π̃(y|k) / c(y|k)
        shares[~shares.any(axis=1), 0] = 1  # every row needs a link, even a group without records
        self.links = _Links(shares, self.importance[:, 0], problem.importance)

        self.parts = np.zeros(problem.widths.shape)
        if start is not None:
            self.parts = np.vstack([start.class_coef, start.group_coef]) * self.unit * self.free
        self.means = np.empty(problem.means.shape)
        self.densities = np.empty((problem.n_classes, problem.n_points))
        self._refresh(slice(None))

    def change(self, row: int, feature: int, amount: float) -> None:
        """Add ``amount`` to one coefficient, and update the classes that depend on it."""
        self.parts[row, feature] += amount
        self._refresh(np.flatnonzero(self.factors[row]))

    def _refresh(self, classes: Rows) -> None:
        """Compute some classes' densities and means from the current coefficients."""
        scores = (self.factors[:, classes].T @ self.parts) @ self.features
        if self.base is not None:
            scores += self.base.log(classes)
        masses = np.exp(scores - scores.max(axis=1, keepdims=True))
        masses /= masses.sum(axis=1, keepdims=True)
        self.densities[classes], self.means[classes] = masses, masses @ self.features.T

    def better_change(self, row: int, feature: int, safe: float) -> float:
        """Choose between the bound's ``safe`` change of one coefficient and Newton's change.

        Newton's change minimises a quadratic model plus the penalty, by soft thresholding. The one
        that lowers the true objective more is returned.
        """
        links, members = self.links, self.links.rows == row
        classes, factors = links.classes[members], links.factors[members]
        shares, importance_within = links.shares[members, 0], links.importance_within[members, 0]
        part, width = self.parts[row, feature], self.widths[row, feature]
        densities, means = self.densities[classes], self.means[classes, feature]
        moves = factors * (self.features[feature] - means[:, None])

        slope = shares @ means - self.targets[row, feature]
        curvature = importance_within @ np.vecdot(densities, moves * moves)
        unpenalised = curvature * part - slope
        if not curvature > EDGE:
            return safe
        newton = np.sign(unpenalised) * max(abs(unpenalised) - width, 0.0) / curvature - part
        changes = np.array([safe, newton])
        if np.abs(changes).max() * factors.max() > LONGEST_MOVE:
            return safe
        rises = np.log1p(np.vecdot(densities, np.expm1(changes[:, None, None] * moves)))
        costs = rises @ importance_within + slope * changes + width * _abs_change(part, changes)
        return float(changes[costs.argmin()])

    def best_changes(self) -> tuple[Floats, Floats]:
        """Find the change δ that minimises each coefficient's bound, and the gain it guarantees."""
        parts, widths, links = self.parts, self.widths, self.links
        means = self.means[links.classes].clip(EDGE, 1 - EDGE)
        logits = _logit(means)

        # The bound's slope at a coefficient of 0 gives the sign of the best one, or shows it is 0.
        residuals = links.moved_means(logits, -parts)[0] - self.targets
        binds = (np.abs(residuals) > widths) & self.free
        wanted = self.targets + np.copysign(widths, residuals)
        changes = np.where(binds, links.change_for_means(logits, wanted, binds), -parts)

        costs = links.log_z_rise(means, changes) - changes * self.targets
        costs += widths * _abs_change(parts, changes)
        return changes, -self.importance * costs


class _Links:
    """The pairs of a row and one of its classes, as a flat list that is sorted by row.

    A class's own row has one link, to itself. So the same formulas serve classes and groups.

    Attributes
    ----------
    rows, classes : ndarray of int, shape (n_links,)
        Each link's row k and class y.
    starts : ndarray of int, shape (n_rows,)
        The position of each row's first link.
    shares : ndarray of shape (n_links, 1)
        The class's share π̃(y|k) of the row's records.
    importance_within : ndarray of shape (n_links, 1)
        Its share c(y|k) = c(y) / c(k) of the row's importance.
    factors : ndarray of shape (n_links, 1)
        Their ratio, which is the factor by which the row's coefficients enter the class's λ.
    """

    def __init__(self, shares: Floats, row_importance: Floats, importance: Floats) -> None:
        self.rows, self.classes = shares.nonzero()
        self.starts = np.searchsorted(self.rows, np.arange(len(shares)))
        self.shares = shares[self.rows, self.classes, None]
        self.importance_within = importance[self.classes, None] / row_importance[self.rows, None]
        self.factors = self.shares / self.importance_within

    def _sum(self, values: Floats) -> Floats:
        """Add up the values of each row's links."""
        return np.add.reduceat(values, self.starts)

    def log_z_rise(self, means: Floats, changes: Floats) -> Floats:
        """Bound the rise in Σ c(y|k) ln Z_y over each row's classes, for each of ``changes``."""
        moves = self.factors * changes[self.rows]
        capped = np.minimum(moves, MAX_EXPONENT)  # beyond this, the bound is linear
        bounds = np.log1p(np.expm1(capped) * means) + (moves - capped)
        return self._sum(self.importance_within * bounds)

    def moved_means(self, logits: Floats, changes: Floats) -> tuple[Floats, Floats]:
        """Compute the first and second derivatives of ``log_z_rise`` at ``changes``.

        The first is the mean that each row would have after the change, if the feature took only
        the values 0 and 1.
        """
        moved_logits = logits + self.factors * changes[self.rows]
        means = 1 / (1 + np.exp(np.minimum(-moved_logits, MAX_EXPONENT)))
        shared = self.shares * means
        return self._sum(shared), self._sum(shared * self.factors * (1 - means))

    def change_for_means(self, logits: Floats, wanted: Floats, needed: Mask) -> Floats:
        """Find the changes δ at which ``moved_means`` equals ``wanted``, where they are ``needed``.

        For one class there is a closed form. A group's root lies between the least and the greatest
        of its members' roots, and is found by Newton's method, safeguarded by bisection.
        """
        wanted = wanted.clip(EDGE, 1 - EDGE)
        alone = (_logit(wanted)[self.rows] - logits) / self.factors
        low, high = np.minimum.reduceat(alone, self.starts), np.maximum.reduceat(alone, self.starts)
        changes = np.clip(0.0, low, high)
        searching = needed & (low < high)
        for _ in range(ROOT_STEPS):
            if not searching.any():
                break
            means, slopes = self.moved_means(logits, changes)
            errors = means - wanted
            low, high = np.where(errors < 0, changes, low), np.where(errors > 0, changes, high)
            newton = changes - errors / (slopes + 1e-300)
            better = np.where((low <= newton) & (newton <= high), newton, (low + high) / 2)
            searching &= np.abs(better - changes) > ROOT_TOLERANCE * np.abs(better) + 1e-15
            changes = better
        return changes  # type: ignore[no-any-return]


def _abs_change(parts: Floats, changes: Floats) -> Floats:
    """Compute |parts + changes| − |parts|, without losing the digits of a small change."""
    after = parts + changes
    return np.where(parts * after > 0, np.sign(parts) * changes, abs(after) - abs(parts))


def _logit(means: Floats) -> Floats:
    return np.log(means / (1 - means))


def refuse_if_large(problem: Problem) -> None:
    """Raise ``InputError`` if a problem is too large for sequential update."""
    size = problem.n_points * (problem.n_features + problem.n_classes)
    what = "for sequential update, points × (features + classes)"
    check_size(what, size, MAX_ENTRIES, 'Use the fast solver, method="newton".')
