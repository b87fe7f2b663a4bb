"""The ``Proof``, which holds what the exact checker has verified.

``checker`` uses only the standard library, so this module converts between its lists of fractions
and the package's problems and arrays.
"""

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


def exact_problem(problem: Problem, points: bool = True) -> checker.Problem:
    """Convert a problem to the checker's exact form.

    With ``points=False`` the tables over the points are not converted, which is quicker. Only the
    importance, shares and widths of the result may then be used.
    """
    fields = {
        key: value.tolist() if isinstance(value, np.ndarray) else value
        for key, value in as_fields(problem, points).items()
    }
    for key in ("class_widths", "group_widths"):
        fields[key] = [["Inf" if x == np.inf else x for x in row] for row in fields[key]]
    if problem.records is not None:
        fields["samples"] = [rows.tolist() for rows in problem.records]
    return checker.Problem(fields)


def penalty_lower_bound(problem: Problem, coef: Exact, residuals: Exact) -> Fraction:
    """Bound from below the penalty of every split of λ between the classes and the groups.

    Any feasible ``residuals`` for the classes give such a bound, by weak duality. Infeasible ones
    give the trivial bound 0. Both tables are exact, with shape (n_classes, n_features).
    """
    exact = exact_problem(problem, points=False)
    try:
        cost = exact.cost(residuals.tolist())
    except ValueError:
        return Fraction(0)
    # By the definition of the penalty, it is at least −Σ c λ·r less the Gaussian terms of r.
    return Fraction(max(-checker.dot(exact.importance, (coef * residuals).sum(axis=1)) - cost, 0))


@dataclass(frozen=True, eq=False, repr=False)
class Proof:
    """Bounds on the optimum V* that were checked in exact arithmetic.

    ``prove`` finds a proof, and ``Proof.check`` verifies one from elsewhere.

    Attributes
    ----------
    problem : Problem
        The problem whose optimum is V*.
    lower : Decimal
        A lower bound on V*. It is infinite if the problem is proved infeasible.
    upper : Decimal
        An upper bound on V*.
    fields : mapping
        The contents of the proof file, as JSON values.
    error : tuple of (Decimal, Decimal), or None
        If an answer's coefficients were given, lower and upper bounds on their error V* − Q′.
    distance : tuple of (Decimal, Decimal), or None
        If an answer's densities were given, lower and upper bounds on the largest total variation
        between one of them and the optimal one.
    """

    problem: Problem
    lower: Decimal
    upper: Decimal
    fields: Mapping[str, Any]
    error: Interval | None = None
    distance: Interval | None = None

    @classmethod
    def check(
        cls, problem: Problem, fields: dict[str, object], exact: checker.Problem | None = None
    ) -> Proof:
        """Verify the contents of a proof file.

        Parameters
        ----------
        problem : Problem
            The problem that the proof is about.
        fields : dict
            The proof file's JSON object.
        exact : checker.Problem, optional
            The result of ``exact_problem(problem)``, to save converting the problem again. It is
            trusted to be the same problem.

        Returns
        -------
        Proof
            The proof, with the bounds that the checker established.

        Raises
        ------
        InputError
            If the fields are malformed, or do not prove what they claim about ``problem``.
        """
        try:
            found = checker.verify(exact or exact_problem(problem), fields)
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
        """The number of decimal places to which the proof was checked."""
        return int(self.fields["digits"])

    @property
    def is_infeasible(self) -> bool:
        """Whether the proof shows that no densities meet the constraints."""
        return self.lower.is_infinite()

    @property
    def slope(self) -> float:
        """A lower bound on the asymptotic slope of Q′ along ``parts``, if that is positive.

        It is positive for a proof of infeasibility.
        """
        up = checker.Rounding(self.digits, up=True)
        return float(exact_problem(self.problem).slope(self.parts.tolist(), up)) * (1 - 1e-15)

    @property
    def gap(self) -> Decimal:
        """``upper − lower``, or 0 for an infeasible problem."""
        if self.is_infeasible:
            return Decimal(0)
        return Context(MAX_PREC).subtract(self.upper, self.lower)

    @cached_property
    def parts(self) -> Exact:
        """``class_coef`` stacked on ``group_coef``, as fractions, shape (n_rows, n_features)."""
        return _fractions([*self.fields["class_coef"], *self.fields.get("group_coef", [])])

    @property
    def rounded_parts(self) -> Floats | None:
        """``parts`` as doubles, or None if they are too large to compute with."""
        return self.parts.astype(float) if abs(self.parts).max() < 1e250 else None

    @cached_property
    def exact_densities(self) -> Exact | None:
        """Densities that meet every constraint exactly, as fractions, shape (n_classes, n_points).

        They are None for an infeasible problem.
        """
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
        """λ, as decimals, shape (n_classes, n_features).

        For an infeasible problem, this is a direction along which Q′ grows without bound.
        """
        return self._decimals(
            np.array(exact_problem(self.problem, False).coef(self.parts.tolist()))
        )

    @property
    def distances(self) -> Floats:
        """A bound on each density's total variation from the optimal one, shape (n_classes,).

        The bounds are NaN for an infeasible problem.
        """
        if self.is_infeasible:
            return np.full(self.problem.n_classes, np.nan)
        # Feasible densities p have Σ c KL(p ‖ p*) ≤ gap, and Pinsker's inequality gives a distance.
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
                low = Context(6, "ROUND_FLOOR").plus(ends[0])
                high = Context(6, "ROUND_CEILING").plus(ends[1])
                lines.append(f"  the answer's {what} is from {low.normalize():g} to {high:g}")
        return "\n".join(lines)


def _fractions(rows: list[list[Any]]) -> Exact:
    table: list[list[Fraction]] = [[checker.number(cell) for cell in row] for row in rows]
    return np.array(table, dtype=object)
