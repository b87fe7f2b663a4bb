"""Conversion to and from standard units, in which every feature has mean 0 and variance 1.

The mean and the variance are over all points. In these units one set of tuned constants can serve
features of any scale.
"""

from copy import copy

import numpy as np

from hme_cvx.arrays import Floats
from hme_cvx.problem import Problem
from hme_cvx.problem.answer import Answer
from hme_cvx.solvers.newton import tuning

CROWDED_DEPTH = 8  # the most groups for each class, on average, that do not count as crowded
NARROWEST = 1e-12  # a narrower box is solved as an equality


class Scaled:
    """A problem's data in standard units.

    An entry of w either has the penalty ``widths·|w| + ridge·w² / 2``, or is ``fixed`` at 0.

    Attributes
    ----------
    centre, unit : ndarray of shape (n_features,)
        Each feature's mean (less its origin) and standard deviation. A constant has the unit 1.
    means : ndarray of shape (n_classes, n_features)
        The feature means of each class's records.
    importance : ndarray of shape (n_rows, 1)
        Each row's importance c.
    widths : ndarray of shape (n_rows, n_features)
        The widths of box constraints, or zeros for Gaussian ones.
    ridge : ndarray of shape (n_rows, n_features)
        β / c for Gaussian constraints, or zeros for box ones.
    fixed : ndarray of bool, shape (n_rows, n_features)
        True where the multiplier is held at 0, because the constraint cannot affect the optimum.
    """

    def __init__(self, problem: Problem) -> None:
        summary = problem.features.summary
        self.n_classes = problem.n_classes
        self.centre = summary.mean
        self.unit = np.sqrt(np.where(summary.variance > 0, summary.variance, 1.0))
        self.means = (problem.centred_means - self.centre) / self.unit
        self.importance = problem.row_importance[:, None]
        self._read_widths(problem)

    def with_widths(self, problem: Problem) -> "Scaled":
        """Convert a problem that differs from this one only in its widths."""
        other = copy(self)
        other._read_widths(problem)
        return other

    def _read_widths(self, problem: Problem) -> None:
        varies = problem.features.summary.variance > 0
        self.problem, self.fixed = problem, np.isinf(problem.widths) | ~varies
        if problem.constraint == "gaussian":
            self.widths = np.zeros(self.fixed.shape)
            # A given mean may differ from a constant feature's value, which makes w nonzero.
            self.fixed = np.isinf(problem.widths) | (~varies & (problem.widths == 0))
            self.ridge = np.where(self.fixed, 0.0, problem.widths) / self.unit**2 / self.importance
            return
        if problem.records is not None:
            self.fixed |= problem.widths >= problem.features.ranges  # these can never bind
        self.widths = np.where(self.fixed, 0.0, problem.widths) / self.unit
        self.widths[self.widths < NARROWEST] = 0.0
        self.ridge = np.zeros(self.fixed.shape)

    def residuals(self, moments: Floats) -> Floats:
        """Compute the residuals r of all rows from each class's feature means."""
        own = moments - self.means
        return np.concatenate([own, self.problem.shares @ own])

    def coef(self, multipliers: Floats) -> Floats:
        """Compute λ = Aᵀw / c from a table of multipliers."""
        own, shared = multipliers[: self.n_classes], multipliers[self.n_classes :]
        return (own + self.problem.shares.T @ shared) / self.importance[: self.n_classes]

    def multipliers(self, answer: Answer | None) -> Floats:
        """Convert an answer in the user's units to a table of multipliers. None gives zeros."""
        if answer is None:
            return np.zeros(self.fixed.shape)
        parts = np.concatenate([answer.class_coef, answer.group_coef])
        return np.where(self.fixed, 0.0, parts * self.unit * self.importance)

    def is_likely(self, coef: Floats, log_norms: Floats) -> bool:
        """Tell whether a start fits each class's records not much worse than its base measure."""
        base = self.problem.base
        totals = self.problem.n_points if base is None else base.weights.sum(axis=1)[base.row_of]
        log_ratios = np.vecdot(coef, self.means) - log_norms + np.log(totals)
        return bool((log_ratios > -tuning.UNLIKELY_START).all())

    @property
    def is_separable(self) -> bool:
        """Whether each class is a lasso problem by itself, because no group's entry can bind."""
        return self.problem.constraint == "box" and bool(self.fixed[self.n_classes :].all())

    @property
    def is_crowded(self) -> bool:
        """Whether each class is in so many groups that few of their entries can be active."""
        free = ~self.fixed[self.n_classes :]
        if np.count_nonzero(free) <= tuning.NEW_GROUP_ENTRIES:
            return False
        n_links = np.count_nonzero(self.problem.shares[free.any(axis=1)])
        return bool(n_links > CROWDED_DEPTH * self.n_classes)

    @property
    def class_widths(self) -> Floats:
        """The classes' widths, with infinity for an entry that is fixed at 0."""
        return np.where(self.fixed, np.inf, self.widths)[: self.n_classes]

    def of_classes(self, coef: Floats) -> Floats:
        """Convert λ to a table of multipliers in which the groups have none."""
        multipliers = np.zeros(self.fixed.shape)
        multipliers[: self.n_classes] = coef * self.importance[: self.n_classes]
        return multipliers

    def answer(self, multipliers: Floats, iterations: int, *, ready: bool, repair: bool) -> Answer:
        """Convert a table of multipliers to an answer in the user's units."""
        parts = multipliers / (self.unit * self.importance) + 0.0  # adding 0.0 turns −0.0 into 0.0
        own, shared = parts[: self.n_classes], parts[self.n_classes :]
        return Answer(own, shared, iterations=iterations, ready=ready, worth_repair=repair)
