"""Why a solution is what it is: the constraints that bind, and what the groups lend."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Protocol

import numpy as np

from hme_cvx.arrays import Floats, Indices, Mask, frozen
from hme_cvx.certificate import Certificate
from hme_cvx.display import MOST_ROWS, Report, Shown, Table, signed
from hme_cvx.messages import shortened
from hme_cvx.problem import Problem
from hme_cvx.witness import constraints

MOST_LENDERS = 3
COEF_DUST = 1e-13  # a change in a log density that is only rounding
RAY_DUST = 1e-9  # of a direction's largest entry: what a linear program leaves in place of 0


class Binding(NamedTuple):
    """A constraint that binds.

    Attributes
    ----------
    kind
        ``"class"`` or ``"group"``.
    name
        The class or group.
    feature
        The feature.
    residual
        The fitted mean less the records' mean.
    coef
        The class's own part of λ, or the group's η.
    price
        How fast the optimum falls as this width grows.
    """

    kind: str
    name: str
    feature: str
    residual: float
    coef: float
    price: float


class Solved(Protocol):
    """A ``Solution``, of which an explanation needs only the certificate."""

    @property
    def certificate(self) -> Certificate: ...


@dataclass(frozen=True, eq=False, repr=False)
class Explanation(Shown):
    """The result of ``Solution.explain``. It shows as tables, and holds the same facts as data.

    Arrays of constraints have a row for each class and then each group, like ``Problem.widths``.
    """

    solution: Solved

    @cached_property
    def binds(self) -> Mask:
        """Which constraints bind, at a price above zero."""
        problem = self._problem
        ranges = problem.features.ranges
        room = constraints.hard_widths(problem)
        used = constraints.usage(problem, self.solution.certificate.residuals, room + 1e-300)
        slack = np.where(np.isfinite(room), room, 0.0) * (1 - used.clip(max=1))
        # At the optimum, the coefficient or the slack is 0. A solver may leave a trace of either,
        # so the larger one, in units of the feature's range, is taken to be the real one.
        sizes = np.abs(self._parts) * ranges**2
        if constraints.is_ellipsoidal(problem):
            joint = (room > 0) & np.isfinite(room)
            tight = (joint & (sizes > slack)).any(axis=1, keepdims=True)
            slack = np.where(tight, 0.0, slack)
        # An equality has no slack even when the base weights meet it unaided.
        binds: Mask = (sizes > np.maximum(slack, COEF_DUST * ranges)) | self._unbounded
        return frozen(binds)

    @cached_property
    def prices(self) -> Floats:
        """−∂V*/∂β for each constraint: c·\\|coefficient\\| for a box, and 0 where it is slack.

        It is infinite for a constraint that makes the solution a limit. Where the coefficients
        are not unique, neither are the prices.
        """
        problem = self._problem
        prices = np.abs(self._parts) * self.binds
        if problem.constraint == "gaussian":
            prices = prices**2 / 2
        elif constraints.is_ellipsoidal(problem):
            costs = prices * np.where(prices > 0, problem.widths, 0.0)
            norms = np.hypot.reduce(costs, axis=1, keepdims=True)
            prices = np.where(costs > 0, prices * costs / np.where(norms > 0, norms, 1.0), prices)
        return frozen(np.where(self._unbounded, np.inf, prices * problem.row_importance[:, None]))

    @property
    def binding(self) -> list[Binding]:
        """The constraints that bind, one by one."""
        return [self._binding(row, column) for row, column in np.argwhere(self.binds).tolist()]

    @property
    def from_groups(self) -> Floats:
        """The part of λ that each class takes from its groups, shape (n_classes, n_features)."""
        problem = self._problem
        return self._lending.T @ (
            self.solution.certificate.group_coef * self.binds[problem.n_classes :]
        )

    def lent_to(self, class_name: Any) -> dict[str, Floats]:
        """What each of a class's groups adds to its λ: η times π̃(y|k) / c(y|k)."""
        problem = self._problem
        index = problem.hierarchy.index(class_name)
        return {
            problem.groups[group]: self._lending[group, index]
            * self.solution.certificate.group_coef[group]
            * self.binds[problem.n_classes + group]
            for group in np.flatnonzero(problem.hierarchy.membership[:, index])
        }

    @property
    def _problem(self) -> Problem:
        return self.solution.certificate.problem

    @property
    def _parts(self) -> Floats:
        return self.solution.certificate.candidate.parts

    @cached_property
    def _lending(self) -> Floats:
        problem = self._problem
        return problem.shares * problem.group_importance[:, None] / problem.importance

    @cached_property
    def _unbounded(self) -> Mask:
        """The coefficients that run off to infinity, in a limit."""
        problem, direction = self._problem, self.solution.certificate.direction
        if direction is None:
            return np.zeros(problem.widths.shape, dtype=bool)
        sizes = np.abs(np.vstack(direction)) * problem.features.ranges
        return np.greater(sizes, RAY_DUST * sizes.max())  # type: ignore[no-any-return]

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
            tables.append(self._lending_table())
        return Report(title, tables)

    def _binding_table(self) -> Table:
        problem, places = self._problem, np.argwhere(self.binds)
        if not len(places):
            return Table([], caption="Each density is as even as its sample space allows.")
        effects = np.where(self._unbounded, np.inf, np.abs(self._parts) * problem.features.ranges)
        rows = []
        for row, column in places[_largest(effects[self.binds])].tolist():
            found = self._binding(row, column)
            exact = problem.widths[row, column] == 0
            rows.append(
                (
                    f"{found.kind} {shortened(found.name)}",
                    shortened(found.feature),
                    "0" if exact else signed(found.residual),
                    "unbounded" if np.isinf(found.price) else signed(found.coef),
                    f"{found.price:.4g}",
                )
            )
        header = ("", "feature", "fit − data", "coefficient", "price")
        caption = "A price is how fast the objective falls as that width grows."
        return Table(rows, header, caption, text_columns=2, left_out=len(places) - len(rows))

    def _lending_table(self) -> Table:
        problem, taken = self._problem, self.from_groups
        places = np.argwhere(taken)
        if not len(places):
            return Table([], caption="No class takes anything from its groups.")
        effects = (np.abs(taken) * problem.features.ranges)[taken != 0]
        rows = [self._lending_row(*place) for place in places[_largest(effects)].tolist()]
        header = ("class", "feature", "from groups", "own", "λ")
        caption = "What classes take from their groups:"
        return Table(rows, header, caption, text_columns=3, left_out=len(places) - len(rows))

    def _lending_row(self, index: int, column: int) -> tuple[str, ...]:
        problem = self._problem
        lent = self.lent_to(problem.classes[index])
        loans = [(group, part[column]) for group, part in lent.items() if part[column]]
        loans.sort(key=lambda loan: -abs(loan[1]))
        lenders = [f"{shortened(group)} {signed(part)}" for group, part in loans[:MOST_LENDERS]]
        return (
            shortened(problem.classes[index]),
            shortened(problem.feature_names[column]),
            ", ".join(lenders) + ", …" * (len(loans) > MOST_LENDERS),
            signed(self._parts[index, column] * self.binds[index, column]),
            signed(self.solution.certificate.coef[index, column]),
        )


def _largest(sizes: Floats) -> Indices:
    """Find the positions of the largest few ``sizes``, in the order in which they stand."""
    return np.sort(np.argsort(-sizes, kind="stable")[:MOST_ROWS])
