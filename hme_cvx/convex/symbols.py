"""A problem in the paper's symbols, with every feature rescaled to [0, 1]."""

from dataclasses import dataclass

import numpy as np

from hme_cvx.arrays import Floats, Mask
from hme_cvx.problem import Problem
from hme_cvx.problem.checks import check_size, require

MAX_CONES = 100_000  # one for each point and class
MAX_ENTRIES = 3_000_000  # of the matrix that gives the moments
SAME = 1e-12  # relative: a mean this near a constant feature's value is that value
HUGE = 1e3  # times the largest residual that any densities have


@dataclass(frozen=True, eq=False)
class Symbols:
    """N points, F features, Y classes and K groups. A *row* is a class or a group.

    Attributes
    ----------
    f
        The features, N × F.
    a
        The classes' empirical means, Y × F.
    c
        The classes' importance, Y.
    c_rows
        The same, then the groups', as a column of Y + K.
    A
        The identity stacked on the shares π̃(y|k), (Y + K) × Y.
    beta
        The widths, (Y + K) × F; 0 where ``dropped``.
    dropped
        Where there is no constraint, (Y + K) × F.
    space
        The points that each class may use, Y × N.
    log_q0
        ln of the base weights, Y × N; 0 outside ``space``.
    zero, unit
        a feature in the user's units is ``zero + unit * f``.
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
        """Raises ``InputError``, before any work, if a conic solver would take too long."""
        require("problem", problem, Problem)
        cones, advice = problem.n_points * problem.n_classes, other_method(problem)
        check_size("for a conic solver, points × classes", cones, MAX_CONES, advice)
        entries = cones * problem.n_features
        check_size("for a conic solver, points × classes × features", entries, MAX_ENTRIES, advice)

        values, origin = problem.features.columns().T, problem.features.origin
        lowest, ranges = values.min(axis=0), np.ptp(values, axis=0)
        offsets = problem.centred_means - lowest
        unit = np.where(ranges > 0, ranges, np.abs(origin) + (origin == 0))
        # A Gaussian term's α is a variance, so it has the feature's units squared.
        beta = problem.widths / unit ** (2 if problem.constraint == "gaussian" else 1)
        constrained = np.isfinite(problem.class_widths) | (problem.counts[:, None] > 0)
        differs = (np.abs(offsets) > SAME * np.abs(origin)) & constrained
        dropped = np.isinf(beta) | ((ranges == 0) & ~differs.any(axis=0))
        if problem.constraint == "box":  # a huge width never binds, and would defeat the solver
            dropped |= beta > HUGE * (1 + np.abs(offsets).max(axis=0) / unit)
        q0 = np.ones((problem.n_classes, problem.n_points))
        if problem.base is not None:
            q0 = np.asarray(problem.base)
        return cls(
            f=(values - lowest) / unit,
            a=offsets / unit,
            c=problem.importance,
            c_rows=problem.row_importance[:, None],
            A=np.vstack([np.eye(problem.n_classes), problem.shares]),
            beta=np.where(dropped, 0.0, beta),
            dropped=dropped,
            space=q0 > 0,
            log_q0=np.log(np.where(q0 > 0, q0, 1.0)),
            zero=origin + lowest,
            unit=unit,
        )

    @property
    def shares(self) -> Floats:
        """π̃(y|k), each class's share of each group's records, K × Y."""
        return self.A[len(self.c) :]

    @property
    def never_binding(self) -> Floats:
        """For each feature, a width that is larger than the residual of any densities."""
        return 2 + np.abs(self.a).max(axis=0)  # type: ignore[no-any-return]

    def on_sample_spaces(self) -> tuple[list[Floats], list[Floats]]:
        """List ``f`` and ``log_q0`` for each class, on the points that it may use.

        A probability that was held at 0 would leave a conic solver no interior.
        """
        return [self.f[x] for x in self.space], [*map(np.extract, self.space, self.log_q0)]


def other_method(problem: Problem) -> str:
    """Where to turn when a conic solver cannot help."""
    if problem.constraint in ("box", "gaussian"):
        return 'Use the fast numpy solver, method="newton".'
    return 'The fast numpy solver, method="newton", takes box and Gaussian constraints.'
