"""The data of the cvxpy programs, named by the paper's symbols.

Every feature is rescaled to [0, 1], because conic solvers can fail on badly scaled data.
"""

from dataclasses import dataclass

import numpy as np

from hme_cvx.arrays import Floats, Mask
from hme_cvx.problem import Problem
from hme_cvx.problem.checks import check_size, require

MAX_CONES = 100_000  # a program has one exponential cone for each point and class
MAX_ENTRIES = 3_000_000  # the most nonzeros in the matrix that maps the densities to their moments
MEAN_TOLERANCE = 1e-12  # the relative error within which a mean equals a constant feature's value
HUGE_WIDTH = 1e3  # a box is dropped if it is this many times wider than any possible residual


@dataclass(frozen=True, eq=False)
class Symbols:
    """A problem's data for features in [0, 1]. A *row* is a class or a group, classes first.

    Attributes
    ----------
    f : ndarray of shape (n_points, n_features)
        The features.
    a : ndarray of shape (n_classes, n_features)
        The feature means of each class's records.
    c : ndarray of shape (n_classes,)
        Each class's importance.
    c_rows : ndarray of shape (n_rows, 1)
        Each row's importance.
    A : ndarray of shape (n_rows, n_classes)
        The identity stacked on the shares π̃(y|k). It maps the classes' residuals to all rows'.
    beta : ndarray of shape (n_rows, n_features)
        The widths, with 0 where the constraint is ``dropped``.
    dropped : ndarray of bool, shape (n_rows, n_features)
        True where there is no constraint: the width is infinite or huge, or the feature is a
        constant with which the means agree.
    space : ndarray of bool, shape (n_classes, n_points)
        Each class's sample space.
    log_q0 : ndarray of shape (n_classes, n_points)
        The logarithm of the base measure, with 0 outside ``space``.
    zero, unit : ndarray of shape (n_features,)
        The rescaling. A feature in the user's units is ``zero + unit * f``.
    """

    f: Floats
    a: Floats
    c: Floats
    c_rows: Floats
    A: Floats
    beta: Floats
    dropped: Mask
    space: Mask
    log_q0: Floats
    zero: Floats
    unit: Floats

    @classmethod
    def of(cls, problem: Problem) -> "Symbols":
        """Rescale a problem, or raise ``InputError`` if it is too large for a conic solver."""
        require("problem", problem, Problem)
        refuse_if_large(problem)
        values, origin = problem.features.columns().T, problem.features.origin
        lowest, ranges = values.min(axis=0), np.ptp(values, axis=0)
        offsets = problem.centred_means - lowest
        unit = np.where(ranges > 0, ranges, np.abs(origin) + (origin == 0))
        # A Gaussian width is a variance, so it has the feature's units squared.
        beta = problem.widths / unit ** (2 if problem.constraint == "gaussian" else 1)
        constrained = np.isfinite(problem.class_widths) | (problem.counts[:, None] > 0)
        differs = (np.abs(offsets) > MEAN_TOLERANCE * np.abs(origin)) & constrained
        dropped = np.isinf(beta) | ((ranges == 0) & ~differs.any(axis=0))
        if problem.constraint == "box":  # a huge width never binds, and scales the program badly
            dropped |= beta > HUGE_WIDTH * (1 + np.abs(offsets).max(axis=0) / unit)
        space = problem.sample_space()
        return cls(
            f=(values - lowest) / unit,
            a=offsets / unit,
            c=problem.importance,
            c_rows=problem.row_importance[:, None],
            A=np.vstack([np.eye(problem.n_classes), problem.shares]),
            beta=np.where(dropped, 0.0, beta),
            dropped=dropped,
            space=space,
            log_q0=np.where(space, 0.0 if problem.base is None else problem.base.log(), 0.0),
            zero=origin + lowest,
            unit=unit,
        )

    @property
    def shares(self) -> Floats:
        """Each class's share π̃(y|k) of each group's records, shape (n_groups, n_classes)."""
        return self.A[len(self.c) :]

    @property
    def never_binding(self) -> Floats:
        """For each feature, a width that is larger than the residual of any densities."""
        return 2 + np.abs(self.a).max(axis=0)  # type: ignore[no-any-return]

    def on_sample_spaces(self) -> tuple[list[Floats], list[Floats]]:
        """List ``f`` and ``log_q0`` for each class, on only the points of its sample space.

        The other points are left out because a probability that is constrained to be 0 leaves no
        strictly feasible point, which an interior-point solver relies on.
        """
        return [self.f[x] for x in self.space], [*map(np.extract, self.space, self.log_q0)]


def other_method(problem: Problem) -> str:
    """Write the advice for a user whose problem the conic solvers cannot handle."""
    if problem.constraint in ("box", "gaussian"):
        return 'Use the fast numpy solver, method="newton".'
    return 'The fast numpy solver, method="newton", takes box and Gaussian constraints.'


def refuse_if_large(problem: Problem) -> None:
    """Raise ``InputError`` if a problem is too large for a conic solver."""
    cones, advice = problem.n_points * problem.n_classes, other_method(problem)
    check_size("for a conic solver, points × classes", cones, MAX_CONES, advice)
    entries = cones * problem.n_features
    check_size("for a conic solver, points × classes × features", entries, MAX_ENTRIES, advice)
