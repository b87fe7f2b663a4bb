"""The problem in standard units, where every feature has mean 0 and variance 1."""

import numpy as np

from hme_cvx.arrays import Floats
from hme_cvx.problem import Problem
from hme_cvx.problem.answer import Answer

NARROWEST = 1e-12  # a narrower box is solved as an equality


class Scaled:
    """Tables of rows (classes, then groups) by features.

    Each entry of w has the penalty ``widths·|w| + ridge·w² / 2``, or is ``fixed`` at zero.
    """

    def __init__(self, problem: Problem) -> None:
        summary = problem.features.summary
        varies = summary.variance > 0
        self.problem = problem
        self.n_classes = problem.n_classes
        self.centre = summary.mean
        self.unit = np.sqrt(np.where(varies, summary.variance, 1.0))
        self.means = (problem.centred_means - self.centre) / self.unit
        self.importance = problem.row_importance[:, None]
        self.fixed = np.isinf(problem.widths) | ~varies
        if problem.constraint == "gaussian":
            self.widths = np.zeros(self.fixed.shape)
            # A constant feature's given mean may still be off, and w must then pay for it.
            self.fixed = np.isinf(problem.widths) | (~varies & (problem.widths == 0))
            self.ridge = np.where(self.fixed, 0.0, problem.widths) / self.unit**2 / self.importance
            return
        if problem.records is not None:
            self.fixed |= problem.widths >= problem.features.ranges  # these can never bind
        self.widths = np.where(self.fixed, 0.0, problem.widths) / self.unit
        self.widths[self.widths < NARROWEST] = 0.0
        self.ridge = np.zeros(self.fixed.shape)

    def residuals(self, moments: Floats) -> Floats:
        """r, from each class's feature means."""
        own = moments - self.means
        return np.concatenate([own, self.problem.shares @ own])

    def coef(self, multipliers: Floats) -> Floats:
        """λ, from w."""
        own, shared = multipliers[: self.n_classes], multipliers[self.n_classes :]
        return (own + self.problem.shares.T @ shared) / self.importance[: self.n_classes]

    def multipliers(self, answer: Answer | None) -> Floats:
        """w, from coefficients in the user's units; zeros without any."""
        if answer is None:
            return np.zeros(self.fixed.shape)
        parts = np.concatenate([answer.class_coef, answer.group_coef])
        return np.where(self.fixed, 0.0, parts * self.unit * self.importance)

    def answer(self, multipliers: Floats, iterations: int, *, ready: bool, repair: bool) -> Answer:
        """Coefficients in the user's units, from w."""
        parts = multipliers / (self.unit * self.importance) + 0.0  # no negative zeros
        own, shared = parts[: self.n_classes], parts[self.n_classes :]
        return Answer(own, shared, iterations=iterations, ready=ready, worth_repair=repair)
