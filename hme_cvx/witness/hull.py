"""Linear programs that locate the means relative to the convex hull of the features.

Their variables are a direction t of the multipliers and, for each class, a height h that bounds its
scores: c λ·(f(x) − a) ≤ h at every point x. The asymptotic slope of Q′ along t is then at least
−Σ h − Σ β abs(t). There are too many points to list, so a cutting-plane method adds the constraint
for a point only when a solution breaks it.
"""

from typing import Any

import numpy as np

from hme_cvx.arrays import Floats, Mask
from hme_cvx.problem import Problem
from hme_cvx.witness.constraints import class_entries

LP_OPTIONS = {"primal_feasibility_tolerance": 1e-10, "dual_feasibility_tolerance": 1e-10}
MAX_ROUNDS = 200


class Hull:
    """The constraints that these linear programs share.

    The variables are, in order, the positive and the negative parts of t for the ``free`` entries,
    and then h for each of the ``classes``. Features are scaled to have range 1.

    Attributes
    ----------
    rows, columns : ndarray of int
        The free entries, which are those whose multiplier may be non-zero.
    classes : list of int
        The classes that take part in a free entry.
    points : dict from int to list of int
        For each of those classes, the points whose constraints have been added so far.
    unit : ndarray of shape (n_features,)
        The scale of each feature.
    """

    def __init__(self, problem: Problem, free: Mask) -> None:
        self.problem, self.space = problem, problem.sample_space()
        ranges = problem.features.ranges
        self.unit = np.where(ranges > 0, ranges, np.abs(problem.features.origin) + 1)
        self.rows, self.columns = free.nonzero()
        self._means = problem.centred_means
        own, shared = free[: problem.n_classes], free[problem.n_classes :]
        involved = own.any(axis=1) | problem.shares[shared.any(axis=1)].any(axis=0)
        self.classes: list[int] = np.flatnonzero(involved).tolist()
        self._shares = {index: class_entries(problem, index, self.rows) for index in self.classes}
        self.points: dict[int, list[int]] = {}
        for index in self.classes:
            if problem.records is None:
                first = np.flatnonzero(self.space[index])[:1]
            else:
                first = np.unique(problem.records[index])[: 4 * len(self.unit)]
            self.points[index] = first.tolist()

    def entries(self, table: Floats) -> Floats:
        """Pick the free entries from a table of rows by features, and divide them by ``unit``."""
        return table[self.rows, self.columns] / self.unit[self.columns]

    def multipliers(self, solution: Floats) -> Floats:
        """Convert a solution's t to a table of multipliers w in the user's units."""
        size = len(self.rows)
        table = np.zeros(self.problem.widths.shape)
        signed = solution[:size] - solution[size : 2 * size]
        table[self.rows, self.columns] = signed / self.unit[self.columns]
        return table

    def minimise(self, costs: Floats, row: Floats, limit: float, largest: float) -> Any:
        """Minimise ``costs @ x`` subject to ``row @ x ≤ limit`` and abs(t) ≤ ``largest``.

        Returns scipy's result, or None if the solver fails or the rounds of cuts run out.
        """
        from scipy import sparse
        from scipy.optimize import linprog

        # The records' scores average to 0, so with records no height can be negative.
        floor = None if self.problem.records is None else 0
        bounds = [(0, largest)] * (2 * len(self.rows)) + [(floor, None)] * len(self.classes)
        for _ in range(MAX_ROUNDS):
            cuts = self._cuts()
            system = sparse.vstack([cuts, row[None]]), np.append(np.zeros(cuts.shape[0]), limit)
            result = linprog(costs, *system, bounds=bounds, method="highs-ds", options=LP_OPTIONS)
            if not result.success:
                return None
            if not self._add_points(result.x):
                return result
        return None

    def _cuts(self) -> Any:
        """Build the sparse matrix of the constraints score − h ≤ 0, for the points added so far."""
        from scipy import sparse

        size, blocks = len(self.rows), []
        for position, index in enumerate(self.classes):
            entries, shares = self._shares[index]
            columns = self.columns[entries]
            values = self.problem.features.columns(columns, np.array(self.points[index])).T
            values = (values - self._means[index, columns]) * (shares / self.unit[columns])
            values = np.hstack([values, -values, np.full((len(values), 1), -1.0)])
            places = np.concatenate([entries, size + entries, [2 * size + position]])
            starts = np.arange(len(values) + 1) * len(places)
            data = values.ravel(), np.tile(places, len(values)), starts
            blocks.append(sparse.csr_array(data, (len(values), 2 * size + len(self.classes))))
        return sparse.vstack(blocks)

    def _add_points(self, solution: Floats) -> bool:
        """Add the points whose scores most exceed h, and tell whether there were any."""
        problem, added = self.problem, False
        own, shared = np.split(self.multipliers(solution), [problem.n_classes])
        coef = own + problem.shares.T @ shared
        for index, height in zip(self.classes, solution[2 * len(self.rows) :], strict=True):
            above = problem.features.scores(coef[index, None])[0] - coef[index] @ self._means[index]
            above[~self.space[index]] = above[self.points[index]] = -np.inf
            new = np.flatnonzero(above > height + 1e-14)
            batch = 8 + min(len(self._shares[index][0]), 200)
            self.points[index] += new[np.argsort(-above[new])[:batch]].tolist()
            added = added or len(new) > 0
        return added
