"""The explanation of a solution: which constraints bind, and what the groups add to each λ.

A constraint's *price* is the rate at which the optimal value falls as its width grows. For a box
constraint, that is the absolute value of its Lagrange multiplier.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Protocol

import numpy as np

from hme_cvx.arrays import Floats, Indices, Mask, Name, frozen
from hme_cvx.certificate import Certificate
from hme_cvx.display import MAX_ROWS, Report, Shown, Table, signed
from hme_cvx.messages import shortened
from hme_cvx.problem import Problem
from hme_cvx.witness import constraints

MOST_GROUPS = 3  # to name in one cell of a table
COEF_TOLERANCE = 1e-13  # a coefficient that changes a log density by less than this counts as 0
DIRECTION_TOLERANCE = 1e-9  # a direction's entry counts as 0 below this fraction of the largest


class Binding(NamedTuple):
    """A constraint that binds.

    Attributes
    ----------
    kind : {"class", "group"}
        Whether the constraint is a class's or a group's.
    name : str
        The name of that class or group.
    feature : str
        The name of the feature.
    residual : float
        The fitted mean less the records' mean.
    coef : float
        The class's own part of λ, or the group's η.
    price : float
        The rate at which the optimal value falls as this width grows. For a box constraint, it is
        the absolute value of the Lagrange multiplier.
    """

    kind: str
    name: str
    feature: str
    residual: float
    coef: float
    price: float


class Solved(Protocol):
    """The part of a ``Solution`` that is used here. That class imports this module."""

    @property
    def certificate(self) -> Certificate: ...


@dataclass(frozen=True, eq=False, repr=False)
class Explanation(Shown):
    """The result of ``Solution.explain``. It prints as tables, and holds the same facts as data.

    An array of constraints has the shape (n_rows, n_features), with a row for each class and then
    each group, like ``Problem.widths``.

    Attributes
    ----------
    solution : Solution
        The solution that is explained.
    """

    solution: Solved

    @cached_property
    def binds(self) -> Mask:
        """Whether each constraint binds with a nonzero multiplier, shape (n_rows, n_features).

        At the optimum, either a constraint's coefficient or its slack is 0. A solver may leave a
        small error in each, so a constraint is taken to bind if its coefficient is the larger of
        the two, once the feature is scaled to a range of 1.
        """
        problem = self._problem
        ranges = problem.features.ranges
        widths = constraints.hard_widths(problem)
        used = constraints.usage(problem, self.solution.certificate.residuals, widths + 1e-300)
        slack = np.where(np.isfinite(widths), widths, 0.0) * (1 - used.clip(max=1))
        sizes = np.abs(self._parts) * ranges**2
        if constraints.is_ellipsoidal(problem):
            joint = (widths > 0) & np.isfinite(widths)
            tight = (joint & (sizes > slack)).any(axis=1, keepdims=True)
            slack = np.where(tight, 0.0, slack)
        # An equality never has slack, so it binds only if its coefficient is more than rounding.
        binds: Mask = (sizes > np.maximum(slack, COEF_TOLERANCE * ranges)) | self._unbounded
        return frozen(binds)

    @cached_property
    def prices(self) -> Floats:
        """The rate −∂V*/∂β at which the optimum falls as each width grows.

        The shape is (n_rows, n_features). For a box, the rate is the absolute value of the Lagrange
        multiplier, which is the row's importance times its coefficient. It is 0 for a constraint
        that does not bind, and infinite for one that makes the solution a limit. Where the
        multipliers are not unique, neither are these rates.
        """
        problem = self._problem
        prices = np.abs(self._binding_parts)
        if problem.constraint == "gaussian":
            prices = prices**2 / 2
        elif constraints.is_ellipsoidal(problem):
            costs = prices * np.where(prices > 0, problem.widths, 0.0)
            norms = np.hypot.reduce(costs, axis=1, keepdims=True)
            prices = np.where(costs > 0, prices * costs / np.where(norms > 0, norms, 1.0), prices)
        return frozen(np.where(self._unbounded, np.inf, prices * problem.row_importance[:, None]))

    @property
    def binding(self) -> list[Binding]:
        """A ``Binding`` for each constraint that binds, with the classes' before the groups'."""
        return [self._binding(row, column) for row, column in np.argwhere(self.binds).tolist()]

    @property
    def from_groups(self) -> Floats:
        """The total that each class's groups add to its λ, shape (n_classes, n_features)."""
        return self._group_factors.T @ self._binding_parts[self._problem.n_classes :]

    def lent_to(self, class_name: Name) -> dict[str, Floats]:
        """Find what each of a class's groups adds to its coefficients λ.

        Parameters
        ----------
        class_name : str or int
            The class's name.

        Returns
        -------
        dict from str to ndarray of shape (n_features,)
            For each group k that holds the class y, its η times π̃(y|k) c(k) / c(y). That factor
            is 1 with the default importance.

        Raises
        ------
        InputError
            If the problem has no such class.
        """
        problem = self._problem
        index = problem.hierarchy.index(class_name)
        factors, eta = self._group_factors[:, index], self._binding_parts[problem.n_classes :]
        groups = np.flatnonzero(problem.hierarchy.membership[:, index])
        return {problem.groups[group]: factors[group] * eta[group] for group in groups}

    @property
    def _problem(self) -> Problem:
        return self.solution.certificate.problem

    @property
    def _parts(self) -> Floats:
        return self.solution.certificate.candidate.parts

    @cached_property
    def _binding_parts(self) -> Floats:
        """The parts, with 0 wherever the constraint does not bind."""
        return self._parts * self.binds

    @cached_property
    def _group_factors(self) -> Floats:
        """The factor by which each group's η enters each class's λ, shape (n_groups, n_classes)."""
        problem = self._problem
        return problem.shares * problem.group_importance[:, None] / problem.importance

    @cached_property
    def _unbounded(self) -> Mask:
        """Whether each of the parts goes to infinity, which happens only in a limit."""
        problem, direction = self._problem, self.solution.certificate.direction
        if direction is None:
            return np.zeros(problem.widths.shape, dtype=bool)
        sizes = np.abs(np.vstack(direction)) * problem.features.ranges
        return np.greater(sizes, DIRECTION_TOLERANCE * sizes.max())  # type: ignore[no-any-return]

    def _binding(self, row: int, column: int) -> Binding:
        problem = self._problem
        return Binding(
            "class" if row < problem.n_classes else "group",
            (problem.classes + problem.groups)[row],
            problem.feature_names[column],
            float(self.solution.certificate.residuals[row, column]),
            float(self._parts[row, column]),
            float(self.prices[row, column]),
        )

    def _report(self) -> Report:
        problem = self._problem
        n_constraints = np.isfinite(problem.widths).sum()
        title = f"Binding constraints: {self.binds.sum():,} of {n_constraints:,}"
        tables = [self._binding_table()]
        if problem.n_groups:
            tables.append(self._groups_table())
        return Report(title, tables)

    def _binding_table(self) -> Table:
        problem, places = self._problem, np.argwhere(self.binds)
        if not len(places):
            return Table([], caption="Each density is as even as its sample space allows.")
        effects = np.where(self._unbounded, np.inf, np.abs(self._parts) * problem.features.ranges)
        rows = []
        for row, column in places[_largest(effects[self.binds])].tolist():
            found = self._binding(row, column)
            owner = f"{found.kind} {shortened(found.name)}"
            residual = "0" if problem.widths[row, column] == 0 else signed(found.residual)
            coef = "unbounded" if np.isinf(found.price) else signed(found.coef)
            rows.append((owner, shortened(found.feature), residual, coef, f"{found.price:.4g}"))
        header = ("", "feature", "fit − data", "coefficient", "price")
        caption = "A price is how fast the objective falls as that width grows."
        return Table(rows, header, caption, text_columns=2, left_out=len(places) - len(rows))

    def _groups_table(self) -> Table:
        problem, taken = self._problem, self.from_groups
        places = np.argwhere(taken)
        if not len(places):
            return Table([], caption="No class takes anything from its groups.")
        effects = (np.abs(taken) * problem.features.ranges)[taken != 0]
        rows = [self._groups_row(*place) for place in places[_largest(effects)].tolist()]
        header = ("class", "feature", "from groups", "own", "λ")
        caption = "What classes take from their groups:"
        return Table(rows, header, caption, text_columns=3, left_out=len(places) - len(rows))

    def _groups_row(self, index: int, column: int) -> tuple[str, ...]:
        problem = self._problem
        by_group = self.lent_to(problem.classes[index])
        terms = [(group, added[column]) for group, added in by_group.items() if added[column]]
        terms.sort(key=lambda term: -abs(term[1]))
        listed = [f"{shortened(group)} {signed(added)}" for group, added in terms[:MOST_GROUPS]]
        return (
            shortened(problem.classes[index]),
            shortened(problem.feature_names[column]),
            ", ".join(listed) + ", …" * (len(terms) > MOST_GROUPS),
            signed(self._binding_parts[index, column]),
            signed(self.solution.certificate.coef[index, column]),
        )


def _largest(sizes: Floats) -> Indices:
    """Find the positions of the ``MAX_ROWS`` largest ``sizes``, in increasing order."""
    return np.sort(np.argsort(-sizes, kind="stable")[:MAX_ROWS])
