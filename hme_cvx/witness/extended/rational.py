"""A problem in FLINT's fractions, and exact linear algebra on them."""

from decimal import Decimal
from fractions import Fraction
from functools import cached_property
from typing import Any

import numpy as np
from flint import fmpq, fmpq_mat, nmod_mat

from hme_cvx.arrays import Exact, Mask
from hme_cvx.problem import Problem

PRIME = 2**61 - 1  # ranks modulo a large prime are quick to find, and almost surely right


def rational(table: Exact) -> Exact:
    """A finite table of doubles, whole numbers or fractions, as FLINT's fractions."""
    listed = [fmpq(*cell.as_integer_ratio()) for cell in table.ravel().tolist()]
    return np.array(listed, dtype=object).reshape(table.shape)


def fraction(value: Any) -> Fraction:
    return Fraction(int(value.numerator), int(value.denominator))


def matrix(table: Exact) -> Any:
    return fmpq_mat(*table.shape, table.ravel().tolist())


def array(given: Any) -> Exact:
    """One of FLINT's matrices as an array of its entries."""
    return np.array(given.entries(), dtype=object).reshape(given.nrows(), given.ncols())


def independent_columns(table: Exact) -> list[int]:
    """The columns that are not combinations of earlier ones."""
    reduced, rank = nmod_mat(matrix(table).numer_denom()[0], PRIME).rref()
    found: list[int] = []
    for column in range(table.shape[1]):
        if len(found) < rank and reduced[len(found), column] != 0:
            found.append(column)
    return found


def solve_exactly(table: Exact, right: Exact) -> tuple[list[int], Exact] | None:
    """The earliest columns that span ``table``, and their combinations that give ``right``."""
    columns = independent_columns(table)
    if not columns:
        return None if right.any() else (columns, right[:0])
    rows = independent_columns(table[:, columns].T)
    solution = matrix(table[np.ix_(rows, columns)]).solve(matrix(right[rows]))
    is_solved = matrix(table[:, columns]) * solution == matrix(right)
    return (columns, array(solution)) if is_solved else None


class Rational:
    """A problem's tables as exact fractions.

    Attributes
    ----------
    reach
        A, the identity stacked on the shares, shape (n_rows, n_classes).
    importance
        c for each row.
    widths
        0 where ``dropped``.
    """

    def __init__(self, problem: Problem) -> None:
        self.problem = problem
        self.dropped = np.isinf(problem.widths)
        self.widths = rational(np.where(self.dropped, 0.0, problem.as_given("widths")))
        members = np.vstack([np.eye(problem.n_classes), problem.hierarchy.membership]).astype(int)
        importance = rational(problem.as_given("importance"))
        self.importance = members.astype(object) @ importance / importance.sum()
        counts = members.astype(object) * rational(problem.as_given("counts"))
        self.reach = np.array([row / (row.sum() or 1) for row in counts])

    @cached_property
    def features(self) -> Exact:
        """Shape (n_points, n_features)."""
        return rational(self.problem.features.as_given().T)

    @cached_property
    def means(self) -> Exact:
        means = rational(self.problem.as_given("means"))
        for index, rows in enumerate(self.problem.records or ()):
            if len(rows):
                means[index] = self.features[rows].sum(axis=0) / len(rows)
        return means

    @cached_property
    def space(self) -> Mask:
        return self.problem.sample_space()

    def residuals(self, masses: Exact, total: Any) -> Exact:
        """r for every row, where each class's masses sum to ``total``."""
        own = array(matrix(masses) * matrix(self.features)) / total - self.means
        return array(matrix(self.reach) * matrix(own))


def numeral(value: Any) -> str:
    """A whole number or a fraction as the text of a proof file."""
    # Decimal has no limit on the digits that it will print.
    top, bottom = (f"{Decimal(int(part))}" for part in (value.numerator, value.denominator))
    return top if bottom == "1" else f"{top}/{bottom}"
