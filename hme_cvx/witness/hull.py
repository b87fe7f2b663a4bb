"""Linear programs about where the means lie in the hull of the features.

Their variables are a direction t in coefficient space and, for each class, the height h of its
best point: λ·(f(x) − a) ≤ h for every x. Points are added only as they turn out to matter.
"""

from typing import Any

import numpy as np

from hme_cvx.arrays import Floats, Mask
from hme_cvx.problem import Problem

LP_OPTIONS = {"primal_feasibility_tolerance": 1e-10, "dual_feasibility_tolerance": 1e-10}
MAX_ROUNDS = 200


class Hull:
    """Variables, in order: t⁺ and t⁻ for the ``free`` entries, then h for the ``classes``."""

    def __init__(self, problem: Problem, free: Mask) -> None:
        self.problem, self.space = problem, problem.sample_space()
        ranges = problem.features.ranges
        self.unit = np.where(ranges > 0, ranges, np.abs(problem.features.origin) + 1)
        self.rows, self.columns = free.nonzero()
        self._means = problem.centred_means
        own, shared = free[: problem.n_classes], free[problem.n_classes :]
        reached = own.any(axis=1) | problem.shares[shared.any(axis=1)].any(axis=0)
        self.classes: list[int] = np.flatnonzero(reached).tolist()
        self._links = {index: self._links_of(index) for index in self.classes}
        self.points: dict[int, list[int]] = {}
        for index in self.classes:
            if problem.records is None:
                self.points[index] = np.flatnonzero(self.space[index])[:1].tolist()
            else:
                self.points[index] = np.unique(problem.records[index])[
                    : 4 * len(self.unit)
                ].tolist()

    def entries(self, table: Floats) -> Floats:
        """The free entries of a table of rows by features, in units of each feature's range."""
        return table[self.rows, self.columns] / self.unit[self.columns]

    def multipliers(self, solution: Floats) -> Floats:
        """A solution's direction w, as a table of rows by features in the user's units."""
        size = len(self.rows)
        table = np.zeros(self.problem.widths.shape)
        signed = solution[:size] - solution[size : 2 * size]
        table[self.rows, self.columns] = signed / self.unit[self.columns]
        return table

    def minimise(self, costs: Floats, row: Floats, limit: float, largest: float) -> Any:
        """Minimise ``costs`` with ``row`` at most ``limit`` and each t at most ``largest``."""
        from scipy import sparse
        from scipy.optimize import linprog

        # With samples, the records' own mean shows that no height is negative.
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

    def _links_of(self, index: int) -> tuple[Any, Floats]:
        """The entries that reach a class, and its share of each."""
        column = np.zeros(len(self.problem.widths))
        column[index] = 1
        column[self.problem.n_classes :] = self.problem.shares[:, index]
        entries = column[self.rows].nonzero()[0]
        return entries, column[self.rows[entries]]

    def _cuts(self) -> Any:
        from scipy import sparse

        size, blocks = len(self.rows), []
        for position, index in enumerate(self.classes):
            entries, shares = self._links[index]
            columns = self.columns[entries]
            values = self.problem.features.columns(columns, np.array(self.points[index])).T
            values = (values - self._means[index, columns]) * (shares / self.unit[columns])
            values = np.hstack([values, -values, np.full((len(values), 1), -1.0)])
            places = np.concatenate([entries, size + entries, [2 * size + position]])
            starts = np.arange(len(values) + 1) * len(places)
            shape = len(values), 2 * size + len(self.classes)
            blocks.append(
                sparse.csr_array((values.ravel(), np.tile(places, len(values)), starts), shape)
            )
        return sparse.vstack(blocks)

    def _add_points(self, solution: Floats) -> bool:
        """Add each class's points that rise highest above its h."""
        problem, added = self.problem, False
        multipliers = self.multipliers(solution)
        coef = (
            multipliers[: problem.n_classes] + problem.shares.T @ multipliers[problem.n_classes :]
        )
        for index, height in zip(self.classes, solution[2 * len(self.rows) :], strict=True):
            above = problem.features.scores(coef[index, None])[0] - coef[index] @ self._means[index]
            above[~self.space[index]] = above[self.points[index]] = -np.inf
            new = np.flatnonzero(above > height + 1e-14)
            batch = 8 + min(len(self._links[index][0]), 200)
            self.points[index] += new[np.argsort(-above[new])[:batch]].tolist()
            added = added or len(new) > 0
        return added
