"""A problem's data as FLINT's fractions, and exact linear algebra on them."""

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
    """Convert a finite table of doubles, integers or fractions to FLINT's fractions."""
    listed = [fmpq(*cell.as_integer_ratio()) for cell in table.ravel().tolist()]
    return np.array(listed, dtype=object).reshape(table.shape)


def fraction(value: Any) -> Fraction:
    """Convert one of FLINT's fractions to Python's."""
    return Fraction(int(value.numerator), int(value.denominator))


def matrix(table: Exact) -> Any:
    """Convert an array of fractions to a FLINT matrix."""
    return fmpq_mat(*table.shape, table.ravel().tolist())


def array(given: Any) -> Exact:
    """Convert a FLINT matrix to an array of its entries."""
    return np.array(given.entries(), dtype=object).reshape(given.nrows(), given.ncols())


def independent_columns(table: Exact) -> list[int]:
    """List the columns that are not combinations of earlier ones, working modulo ``PRIME``."""
    reduced, rank = nmod_mat(matrix(table).numer_denom()[0], PRIME).rref()
    found: list[int] = []
    for column in range(table.shape[1]):
        if len(found) < rank and reduced[len(found), column] != 0:
            found.append(column)
    return found


def solve_exactly(table: Exact, right: Exact) -> tuple[list[int], Exact] | None:
    """Solve ``table @ x = right`` exactly, using only the earliest independent columns.

    Returns those columns and their rows of x, or None if no solution is found.
    """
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
    shares : ndarray of shape (n_rows, n_classes)
        Each class's share of each row, which is the matrix A. A row without records is 0.
    importance : ndarray of shape (n_rows,)
        The importance c of each row.
    dropped : ndarray of bool, shape (n_rows, n_features)
        The entries of infinite width.
    widths : ndarray of shape (n_rows, n_features)
        The widths, with 0 in place of infinity.
    """

    def __init__(self, problem: Problem) -> None:
        self.problem = problem
        self.dropped = np.isinf(problem.widths)
        self.widths = rational(np.where(self.dropped, 0.0, problem.as_given("widths")))
        members = np.vstack([np.eye(problem.n_classes), problem.hierarchy.membership]).astype(int)
        importance = rational(problem.as_given("importance"))
        self.importance = members.astype(object) @ importance / importance.sum()
        counts = members.astype(object) * rational(problem.as_given("counts"))
        self.shares = np.array([row / (row.sum() or 1) for row in counts])

    @cached_property
    def features(self) -> Exact:
        """The features, in shape (n_points, n_features)."""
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
        """Compute every row's residual, given that each class's masses sum to ``total``."""
        own = array(matrix(masses) * matrix(self.features)) / total - self.means
        return array(matrix(self.shares) * matrix(own))


def numeral(value: Any) -> str:
    """Write an integer or a fraction as text for a proof file."""
    # Decimal has no limit on the digits that it will print.
    top, bottom = (f"{Decimal(int(part))}" for part in (value.numerator, value.denominator))
    return top if bottom == "1" else f"{top}/{bottom}"
