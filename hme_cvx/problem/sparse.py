"""Features that are held as a sparse matrix, such as the indicators of many categories."""

from functools import cached_property
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from hme_cvx.arrays import ALL, Floats, Rows, blocks, frozen
from hme_cvx.errors import InputError
from hme_cvx.problem.checks import MAX_MAGNITUDE
from hme_cvx.problem.exact import LARGEST_WHOLE
from hme_cvx.problem.features import Features, Summary, exact_origin


class SparseFeatures(Features):
    """A copy of a scipy sparse matrix. Only the parts that ``columns`` is asked for become dense.

    Parameters
    ----------
    values : scipy sparse array or matrix of shape (n_points, n_features)
        The table.
    names : sequence of str, optional
        The feature names. The default is "f0", "f1" and so on.
    """

    is_sparse = True

    def __init__(self, values: Any, names: Any = None) -> None:
        if values.ndim != 2 or 0 in values.shape or values.dtype.kind not in "biuf":
            raise InputError(
                "features must be real numbers in the shape (n_points, n_features), with at least "
                f"one of each, not {values.dtype} in {values.shape}"
            )
        if values.dtype.itemsize > 8:
            raise InputError("sparse features must be in double precision or less")
        table = csr_array(values, copy=True)
        table.sum_duplicates()  # in the user's type, as scipy's own conversions do
        table.data = table.data.astype(float, copy=False)
        largest = LARGEST_WHOLE - 1 if values.dtype.kind in "iu" else MAX_MAGNITUDE
        if not max(table.data.max(initial=0), -table.data.min(initial=0)) <= largest:
            at = int(np.argmin(np.abs(table.data) <= largest))
            row, column = table.indptr.searchsorted(at, "right") - 1, table.indices[at]
            raise InputError(
                f"features must be finite and at most {largest:g} in size, but has "
                f"{table.data[at]} at row {row}, column {column}"
            )
        self._table, self.shape = table, (int(table.shape[0]), int(table.shape[1]))
        self.origin = exact_origin(*self.summary[:2])
        if self.origin.any():  # such a column has no zeros, so it is stored whole
            table.data -= self.origin[table.indices]
            del self.summary
        self.single = frozen(np.full(self.shape[1], values.dtype == np.float32))
        self._name(names)

    def columns(self, chosen: Rows = ALL, rows: Rows = ALL) -> Floats:
        is_every = isinstance(chosen, slice) and chosen == ALL
        if isinstance(rows, slice) or 8 * len(rows) < len(self):
            part = self._points(rows)
            return np.asarray((part if is_every else part[:, chosen]).toarray()).T
        return np.asarray(self._table[:, chosen][rows].T.toarray(order="C"))

    def scores(self, coef: Floats, rows: slice = ALL) -> Floats:
        return np.ascontiguousarray((self._points(rows) @ coef.T).T)

    def moments(self, masses: Floats, rows: slice = ALL) -> Floats:
        return np.asarray(self._points(rows).T @ masses.T).T

    def moment_scales(self) -> tuple[Floats, int]:
        return self.magnitudes, 2  # ``moments`` is a plain sum of products

    @cached_property
    def summary(self) -> Summary:
        (n_points, n_features), table = self.shape, self._table
        parts = [(table.indices[at], table.data[at]) for at in blocks(table.nnz, 1)]
        lowest, highest = np.full(n_features, np.inf), np.full(n_features, -np.inf)
        n_zeros, squares = np.full(n_features, n_points), np.zeros(n_features)
        mean = self.moments(np.full((1, n_points), 1 / n_points))[0]
        for columns, values in parts:
            columns = columns.astype(np.intp)
            np.minimum.at(lowest, columns, values)
            np.maximum.at(highest, columns, values)
            n_zeros -= np.bincount(columns, minlength=n_features)
            squares += np.bincount(columns, (values - mean.take(columns)) ** 2, n_features)
        lowest = np.where(n_zeros > 0, np.minimum(lowest, 0), lowest)
        highest = np.where(n_zeros > 0, np.maximum(highest, 0), highest)
        variance = (squares + n_zeros * mean**2) / n_points * (highest > lowest)
        return Summary(*frozen(np.array([lowest, highest, mean.clip(lowest, highest), variance])))

    def _points(self, rows: Rows) -> Any:
        is_every = isinstance(rows, slice) and rows.indices(len(self)) == (0, len(self), 1)
        return self._table if is_every else self._table[rows]
