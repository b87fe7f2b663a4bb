"""What P′ and Q′ have in common: once solved, either gives both sides of the answer."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np

from hme_cvx.arrays import Floats
from hme_cvx.convex.families import FAMILIES
from hme_cvx.convex.symbols import Symbols
from hme_cvx.errors import ConvergenceError
from hme_cvx.problem import Problem

DUST = 1e-6  # an interior-point solver leaves less than this where the optimum has 0


class Model(ABC):
    """Solve ``program`` with any solver, then read the answer here, in the user's units.

    Attributes
    ----------
    problem
        The problem that it states.
    symbols
        Its data, with the features rescaled to [0, 1].
    program
        The ``cvxpy.Problem``. Its optimal value is V*.
    """

    program: Any

    def __init__(self, problem: Problem) -> None:
        self.symbols = Symbols.of(problem)
        self.problem = problem
        self._family = FAMILIES[problem.constraint]

    @property
    @abstractmethod
    def densities(self) -> Floats:
        """p(x | y), shape (n_classes, n_points)."""

    @abstractmethod
    def _rescaled_parts(self) -> Floats:
        """v: each class's own part of λ stacked on η, for the rescaled features."""

    def parts(self, *, tidy: bool = True) -> tuple[Floats, Floats]:
        """``class_coef`` and ``group_coef``; if ``tidy``, exactly 0 where nothing binds."""
        s = self.symbols
        v = np.where(s.dropped, 0.0, self._rescaled_parts())
        if tidy:
            slack = self._family.slack(s.A @ (self.densities @ s.f - s.a), s.beta)
            v[np.abs(v) < np.minimum(slack, DUST)] = 0.0
        return v[: len(s.c)] / s.unit, v[len(s.c) :] / s.unit

    @property
    def class_coef(self) -> Floats:
        """Each class's own part of λ, shape (n_classes, n_features)."""
        return self.parts()[0]

    @property
    def group_coef(self) -> Floats:
        """η, shape (n_groups, n_features)."""
        return self.parts()[1]

    @property
    def coef(self) -> Floats:
        """λ, shape (n_classes, n_features)."""
        s = self.symbols
        coef: Floats = s.A.T @ (s.c_rows * np.vstack(self.parts())) / s.c[:, None]
        return coef

    def _found(self, value: Any) -> Floats:
        """A variable's value or a multiplier, if the solver left one."""
        if self.program.status is None:
            raise ConvergenceError("there is no answer to read until program.solve() has found one")
        if self.program.status not in ("optimal", "optimal_inaccurate", "user_limit") or (
            value is None or not (np.abs(value) < 1e100).all()
        ):
            raise ConvergenceError(f"there is no answer to read: status {self.program.status}")
        return np.asarray(value, dtype=float)
