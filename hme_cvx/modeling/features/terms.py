"""Terms: the definition of each feature as a function of the variables."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from enum import IntEnum
from functools import cached_property
from itertools import pairwise, product
from typing import NamedTuple, assert_never

import numpy as np

from hme_cvx.arrays import ALL, Floats, Indices, Mask, Rows, blocks
from hme_cvx.modeling.data.variables import Variable


class Kind(IntEnum):
    """The feature classes. v and u are variables, and v′ is v less its shift.

    Terms are listed in the order of these numbers. Files hold the names, so a new kind may take
    the next number.
    """

    LINEAR = 0  # (v − lo) / (hi − lo)
    QUADRATIC = 1  # (v′ v′ − lo) / (hi − lo)
    PRODUCT = 2  # (v′ u′ − lo) / (hi − lo)
    CATEGORY = 3  # 1 where v = lo
    HINGE = 4  # max(0, v − lo) / (hi − lo)
    REVERSE_HINGE = 5  # max(0, hi − v) / (hi − lo)
    THRESHOLD = 6  # 1 where v > lo


class Term(NamedTuple):
    """One feature. ``first`` and ``second`` index variables, and differ only in a product."""

    kind: Kind
    first: int
    second: int
    lo: float
    hi: float


@dataclass(frozen=True, eq=False)
class Terms:
    """Many features: each field of ``Term`` as an array of shape (n_terms,).

    Attributes
    ----------
    shifts
        Taken from each variable before it is multiplied, shape (n_variables,). Java
        Maxent's are 0; ours keep the digits of a variable that is far from zero.
    """

    variables: tuple[Variable, ...]
    shifts: Floats
    kind: Indices
    first: Indices
    second: Indices
    lo: Floats
    hi: Floats

    @classmethod
    def of(
        cls, variables: Sequence[Variable], terms: Iterable[Term], shifts: Floats | None = None
    ) -> Terms:
        """Gather single terms, in their order."""
        table = np.array(list(terms), dtype=float).reshape(-1, len(Term._fields)).T.copy()
        kind, first, second = table[:3].astype(np.intp)
        shifts = np.zeros(len(variables)) if shifts is None else shifts
        return cls(tuple(variables), shifts, kind, first, second, table[3], table[4])

    def __len__(self) -> int:
        return len(self.kind)

    def __getitem__(self, chosen: Rows | Mask) -> Terms:
        return replace(self, **{name: getattr(self, name)[chosen] for name in Term._fields})

    def listed(self) -> list[Term]:
        """List the terms one by one."""
        fields = (getattr(self, name).tolist() for name in Term._fields)
        return [Term(Kind(kind), *rest) for kind, *rest in zip(*fields, strict=True)]

    @property
    def piecewise(self) -> Mask:
        """Which terms are hinges or thresholds, whose columns need never be formed."""
        return (self.kind >= Kind.HINGE) & (self.kind <= Kind.THRESHOLD)

    @property
    def knots(self) -> Floats:
        """Where each hinge bends or each threshold steps."""
        return np.where(self.kind == Kind.REVERSE_HINGE, self.hi, self.lo)

    @cached_property
    def divisors(self) -> Floats:
        """What each term is divided by: hi − lo, or 1 for an indicator or a constant."""
        indicator = (self.kind == Kind.CATEGORY) | (self.kind == Kind.THRESHOLD)
        return np.where(indicator | (self.hi == self.lo), 1.0, self.hi - self.lo)

    def evaluate(self, values: Floats, rows: Rows = ALL, out: Floats | None = None) -> Floats:
        """Compute the features, (n_terms, n_rows), from the variables, (n_variables, n_points)."""
        values = values[:, rows]
        result = np.empty((len(self), values.shape[1])) if out is None else out
        divisors = self.divisors[:, None]
        for run in self._runs(values.shape[1]):
            part = result[run]
            part[:] = values[self.first[run]]
            lo = self.lo[run, None]
            match kind := Kind(int(self.kind[run.start])):
                case Kind.CATEGORY:
                    np.equal(part, lo, out=part)
                case Kind.THRESHOLD:
                    np.greater(part, lo, out=part)
                case Kind.LINEAR:
                    part -= lo
                case Kind.HINGE:
                    part -= lo
                    np.maximum(part, 0.0, out=part)
                case Kind.REVERSE_HINGE:
                    np.subtract(self.hi[run, None], part, out=part)
                    np.maximum(part, 0.0, out=part)
                case Kind.QUADRATIC | Kind.PRODUCT:
                    part -= self.shifts[self.first[run], None]
                    part *= values[self.second[run]] - self.shifts[self.second[run], None]
                    part -= lo
                case _:
                    assert_never(kind)
            part /= divisors[run]
        return result

    @cached_property
    def _edges(self) -> list[int]:
        """Where the kind of term changes."""
        return [*np.flatnonzero(np.diff(self.kind, prepend=-1, append=-1)).tolist()]

    def _runs(self, n_rows: int) -> Iterable[slice]:
        """Yield runs of terms of one kind, each short enough to stay in cache."""
        step = max(1, (1 << 15) // max(n_rows, 1))
        for start, stop in pairwise(self._edges):
            yield from (slice(at, min(at + step, stop)) for at in range(start, stop, step))

    def scaled_to(self, values: Floats) -> Terms:
        """Scale each term that has no knot or category to span [0, 1] on ``values``."""
        smooth = ~self.piecewise & (self.kind != Kind.CATEGORY)
        count = int(smooth.sum())
        unscaled = replace(self[smooth], lo=np.zeros(count), hi=np.ones(count))
        lo, hi = self.lo.copy(), self.hi.copy()
        lo[smooth], hi[smooth] = np.inf, -np.inf
        for rows in blocks(values.shape[1], count):
            columns = unscaled.evaluate(values, rows)
            lo[smooth] = np.minimum(lo[smooth], columns.min(axis=1))
            hi[smooth] = np.maximum(hi[smooth], columns.max(axis=1))
        return replace(self, lo=lo, hi=hi)

    @property
    def names(self) -> tuple[str, ...]:
        """Distinct names, such as ``rain^2``, ``hinge(rain>900)`` or ``soil=clay``."""
        terms = self.listed()
        # A variable may itself be called ``rain^2``, and is then put in brackets.
        for form, digits in product(("{}", "({})"), (6, 10, 17)):
            names = tuple(self._name(term, digits, form) for term in terms)
            if len(set(names)) == len(names):
                break
        return names

    def _name(self, term: Term, digits: int, form: str) -> str:
        variable = self.variables[term.first]
        name, second = (
            one if one.isidentifier() else form.format(one)
            for one in (variable.name, self.variables[term.second].name)
        )
        match term.kind:
            case Kind.LINEAR:
                return name
            case Kind.QUADRATIC:
                return f"{name}^2"
            case Kind.PRODUCT:
                return f"{name}*{second}"
            case Kind.CATEGORY:
                labels = variable.categories
                return f"{name}={labels[int(term.lo)] if labels else f'{term.lo:.{digits}g}'}"
            case Kind.HINGE:
                return f"hinge({name}>{term.lo:.{digits}g})"
            case Kind.REVERSE_HINGE:
                return f"hinge({name}<{term.hi:.{digits}g})"
            case Kind.THRESHOLD:
                return f"step({name}>{term.lo:.{digits}g})"
