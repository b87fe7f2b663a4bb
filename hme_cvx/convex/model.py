"""The base class of ``Primal`` and ``Dual``, which reads the answer from a solved program."""

from __future__ import annotations

from abc import ABC, abstractmethod

import cvxpy as cp
import numpy as np

from hme_cvx.arrays import Floats
from hme_cvx.convex.families import FAMILIES
from hme_cvx.convex.symbols import Symbols
from hme_cvx.errors import ConvergenceError
from hme_cvx.problem import Problem

ZERO_TOLERANCE = 1e-6  # interior-point solvers leave small values where the optimum has exact zeros


class Model(ABC):
    """A cvxpy program that, once solved, gives both the densities and the coefficients.

    A subclass sets ``program``, and says where to find the densities and the parts in it.

    Attributes
    ----------
    problem : Problem
        The problem that it states.
    symbols : Symbols
        The program's data, in which the features are rescaled to [0, 1].
    program : cvxpy.Problem
        The program, whose optimal value is V*.
    """

    program: cp.Problem

    def __init__(self, problem: Problem) -> None:
        self.symbols = Symbols.of(problem)
        self.problem = problem
        self._family = FAMILIES[problem.constraint]

    @property
    @abstractmethod
    def densities(self) -> Floats:
        """The densities p(x | y), shape (n_classes, n_points)."""

    @abstractmethod
    def _rescaled_parts(self) -> Floats:
        """Read each class's own part of λ stacked on η, for the rescaled features."""

    def parts(self, *, tidy: bool = True) -> tuple[Floats, Floats]:
        """Read the two parts of the coefficients λ from the solved program.

        Parameters
        ----------
        tidy : bool, default True
            Whether to replace the tiny coefficients of constraints that do not bind by exact
            zeros. A coefficient is tiny if, for the rescaled features, it is smaller than both
            1e-6 and its constraint's slack.

        Returns
        -------
        class_coef : ndarray of shape (n_classes, n_features)
            Each class's own part of λ.
        group_coef : ndarray of shape (n_groups, n_features)
            Each group's coefficients η.

        Raises
        ------
        ConvergenceError
            If the program has not been solved, or its solver found no answer.
        """
        s = self.symbols
        v = np.where(s.dropped, 0.0, self._rescaled_parts())
        if tidy:
            slack = self._family.slack(s.A @ (self.densities @ s.f - s.a), s.beta)
            v[np.abs(v) < np.minimum(slack, ZERO_TOLERANCE)] = 0.0
        return v[: len(s.c)] / s.unit, v[len(s.c) :] / s.unit

    @property
    def class_coef(self) -> Floats:
        """Each class's own part of λ, shape (n_classes, n_features)."""
        return self.parts()[0]

    @property
    def group_coef(self) -> Floats:
        """Each group's coefficients η, shape (n_groups, n_features)."""
        return self.parts()[1]

    @property
    def coef(self) -> Floats:
        """Each class's coefficients λ, shape (n_classes, n_features)."""
        s = self.symbols
        coef: Floats = s.A.T @ (s.c_rows * np.vstack(self.parts())) / s.c[:, None]
        return coef

    def _found(self, value: Floats | None) -> Floats:
        """Return the value of a variable or a multiplier, or raise if the solver left none."""
        if self.program.status is None:
            raise ConvergenceError("there is no answer to read until program.solve() has found one")
        if self.program.status not in ("optimal", "optimal_inaccurate", "user_limit") or (
            value is None or not (np.abs(value) < 1e100).all()
        ):
            raise ConvergenceError(f"there is no answer to read: status {self.program.status}")
        return np.asarray(value, dtype=float)
