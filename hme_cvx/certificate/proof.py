"""An exact proof, made only by passing its witness through the checker."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from decimal import MAX_PREC, Context, Decimal
from fractions import Fraction
from functools import cached_property
from typing import Any

import numpy as np

from hme_cvx.arrays import Exact, Floats
from hme_cvx.certificate import checker
from hme_cvx.errors import InputError
from hme_cvx.problem import Problem
from hme_cvx.problem.fields import as_fields

Interval = tuple[Decimal, Decimal]


def exactly(problem: Problem, points: bool = True) -> checker.Problem:
    """The problem as the checker would read it; without ``points``, only its rows are right."""
    fields = {
        key: value.tolist() if isinstance(value, np.ndarray) else value
        for key, value in as_fields(problem, points).items()
    }
    for key in ("class_widths", "group_widths"):
        fields[key] = [["Inf" if x == np.inf else x for x in row] for row in fields[key]]
    if problem.records is not None:
        fields["samples"] = [rows.tolist() for rows in problem.records]
    return checker.Problem(fields)


def least_penalty(problem: Problem, coef: Exact, residuals: Exact) -> Fraction:
    """At most the penalty of any split of λ, shown by any feasible residuals for the classes."""
    exact = exactly(problem, points=False)
    try:
        cost = exact.cost(residuals.tolist())
    except ValueError:
        return Fraction(0)
    # By the definition of the penalty, it is at least −Σ c λ·r less the Gaussian terms of r.
    return Fraction(max(-checker.dot(exact.importance, (coef * residuals).sum(axis=1)) - cost, 0))


@dataclass(frozen=True, eq=False, repr=False)
class Proof:
    """An enclosure of the optimum V* that was checked in exact arithmetic.

    Attributes
    ----------
    problem
        The problem that it is about.
    lower
        At most V*; infinite if the problem is proved infeasible.
    upper
        At least V*.
    fields
        The contents of its proof file.
    error
        If an answer's coefficients were given, bounds on their error V* − Q′.
    distance
        If an answer's densities were given, bounds on the largest total variation
        between one of them and its optimum.
    """

    problem: Problem
    lower: Decimal
    upper: Decimal
    fields: Mapping[str, Any]
    error: Interval | None = None
    distance: Interval | None = None

    @classmethod
    def check(cls, problem: Problem, fields: Any, exact: checker.Problem | None = None) -> Proof:
        """Verify a proof file's contents. ``exact`` saves reading ``problem`` again.

        Raises
        ------
        InputError
            If they prove nothing about ``problem``.
        """
        try:
            found = checker.verify(exact or exactly(problem), fields)
        except checker.FAULTS as error:
            cause = f"{error} is missing" if isinstance(error, KeyError) else error
            raise InputError(f"the proof is invalid: {cause}") from None
        error_bounds, distance = (
            (found[f"{name}_lower"], found[f"{name}_upper"]) if f"{name}_lower" in found else None
            for name in ("error", "distance")
        )
        stated = {} if "masses" not in fields else {k: f"{found[k]:f}" for k in ("lower", "upper")}
        header = {key: fields[key] for key in ("format", "version", "digits")}
        fields = header | stated | fields | stated
        return cls(problem, found["lower"], found["upper"], fields, error_bounds, distance)

    @property
    def digits(self) -> int:
        """The number of decimal places that it was checked to."""
        return int(self.fields["digits"])

    @property
    def is_infeasible(self) -> bool:
        """Whether it proves that no densities meet the constraints."""
        return self.lower.is_infinite()

    @property
    def slope(self) -> float:
        """At most the rate at which Q′ grows along the coefficients; positive if infeasible."""
        up = checker.Rounding(self.digits, up=True)
        return float(exactly(self.problem).slope(self.parts.tolist(), up)) * (1 - 1e-15)

    @property
    def gap(self) -> Decimal:
        """``upper − lower``, or 0 for an infeasible problem."""
        if self.is_infeasible:
            return Decimal(0)
        return Context(MAX_PREC).subtract(self.upper, self.lower)

    @cached_property
    def parts(self) -> Exact:
        """``class_coef`` stacked on ``group_coef``, as exact fractions."""
        return _fractions([*self.fields["class_coef"], *self.fields.get("group_coef", [])])

    @property
    def rounded_parts(self) -> Floats | None:
        """``parts`` as doubles, or None if they are too large to compute with."""
        return self.parts.astype(float) if abs(self.parts).max() < 1e250 else None

    @cached_property
    def exact_densities(self) -> Exact | None:
        """Fractions that meet every constraint exactly; None for an infeasible problem."""
        if self.is_infeasible:
            return None
        masses = _fractions(self.fields["masses"])
        return masses / masses.sum(axis=1, keepdims=True)  # type: ignore[no-any-return]

    @property
    def densities(self) -> Exact | None:
        """``exact_densities`` as decimals, shape (n_classes, n_points)."""
        return None if self.exact_densities is None else self._decimals(self.exact_densities)

    @property
    def class_coef(self) -> Exact:
        """Each class's own part of λ, as decimals, shape (n_classes, n_features)."""
        return self._decimals(self.parts[: self.problem.n_classes])

    @property
    def group_coef(self) -> Exact:
        """η, as decimals, shape (n_groups, n_features)."""
        return self._decimals(self.parts[self.problem.n_classes :])

    @property
    def coef(self) -> Exact:
        """λ, as decimals. For an infeasible problem, a direction along which Q′ has no bound."""
        return self._decimals(np.array(exactly(self.problem, False).coef(self.parts.tolist())))

    @property
    def distances(self) -> Floats:
        """For each class, a bound on the total variation from its density to the optimal one."""
        if self.is_infeasible:
            return np.full(self.problem.n_classes, np.nan)
        # Feasible densities p have Σ c KL(p ‖ p*) ≤ gap, and Pinsker's inequality does the rest.
        root = max(float(self.gap.sqrt(Context(20))), 1e-300)
        return np.minimum(root / np.sqrt(2 * self.problem.importance) * (1 + 1e-9), 1.0)

    def _decimals(self, table: Exact) -> Exact:
        context = Context(max(self.digits + 10, 20))
        listed = [context.divide(one.numerator, one.denominator) for one in table.flat]
        return np.array(listed, dtype=object).reshape(table.shape)

    def __repr__(self) -> str:
        if self.is_infeasible:
            return "Proof: no densities meet the constraints"
        lines = ["Proof", f"  the optimum is at least {self.lower:f}"]
        lines.append(f"              and at most {self.upper:f}")
        for what, ends in (("error", self.error), ("distance from the optimum", self.distance)):
            if ends is not None:
                low, high = (
                    Context(6, "ROUND_FLOOR").plus(ends[0]),
                    Context(6, "ROUND_CEILING").plus(ends[1]),
                )
                lines.append(f"  the answer's {what} is from {low.normalize():g} to {high:g}")
        return "\n".join(lines)


def _fractions(rows: list[list[Any]]) -> Exact:
    table: list[list[Fraction]] = [[checker.number(cell) for cell in row] for row in rows]
    return np.array(table, dtype=object)
