"""The table of points by features, behind an interface that does not need it to be in memory.

``DenseFeatures`` holds an ordinary array, and ``sparse.SparseFeatures`` a sparse one. Another
subclass of ``Features`` can compute its columns on demand, as the species models do for hinge
features. In this module ``rows`` selects points.

The certificate trusts every method of a subclass but ``scores``. ``hme_cvx.certificate`` says what
it needs of each.
"""

from abc import ABC, abstractmethod
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from hme_cvx.arrays import (
    ALL,
    Exact,
    Floats,
    Indices,
    Mask,
    Rows,
    blocks,
    feature_blocks,
    frozen,
    sparse_product,
)
from hme_cvx.errors import InputError
from hme_cvx.frames import as_frame
from hme_cvx.problem.checks import MAX_MAGNITUDE, as_exact, distinct_names, refuse_where
from hme_cvx.problem.exact import fractions, is_single
from hme_cvx.threads import COPY_WORK, in_parallel


class Summary(NamedTuple):
    """Statistics of each feature, less its origin, with every point counted equally.

    Attributes
    ----------
    lowest, highest, mean, variance : ndarray of shape (n_features,)
        The smallest value, the largest value, the mean and the variance.
    """

    lowest: Floats
    highest: Floats
    mean: Floats
    variance: Floats


class Features(ABC):
    """A table of points by features.

    ``columns``, ``scores`` and ``moments`` work on ``f - origin``. Subtracting a constant from a
    feature does not change the densities, and it keeps a feature that is far from zero from losing
    digits in the scores.

    A subclass sets ``shape`` and ``origin``, and defines those three methods. ``columns`` defines
    the table. The solvers also call ``scores`` and ``moments``, but the certificate computes its
    own sums from ``columns``, so a fault in those two cannot make a bound false. The one exception
    is a subclass that defines ``moment_scales``.

    Attributes
    ----------
    shape : tuple of int
        (n_points, n_features).
    origin : ndarray of shape (n_features,)
        The constant that is subtracted from each feature. It is 0 for a feature near zero.
    exact : ndarray of shape (n_features, n_points) or None
        The table as it was given, if doubles cannot hold it. ``columns`` then returns the doubles
        nearest to ``exact - origin``.
    is_sparse : bool
        Whether most of the table is zeros, so that solvers should not make a dense copy of it.
    """

    shape: tuple[int, int]
    origin: Floats
    exact: Exact | None = None
    is_sparse = False

    @abstractmethod
    def columns(self, chosen: Rows = ALL, rows: Rows = ALL) -> Floats:
        """Return the chosen features at the points ``rows``, shape (n_chosen, len(rows)).

        The result may be a view of the table, so callers must not write to it.
        """

    @abstractmethod
    def scores(self, coef: Floats, rows: slice = ALL) -> Floats:
        """Compute ``coef @ f[rows].T`` as a new array, with a column for each point in ``rows``.

        ``coef`` has the shape (n, n_features), for any n.
        """

    @abstractmethod
    def moments(self, masses: Floats, rows: slice = ALL) -> Floats:
        """Compute ``masses @ f[rows]`` as a new array, of shape (n, n_features)."""

    def moment_scales(self) -> tuple[Floats, int] | None:
        """Bound the rounding error of ``moments``, so that the certificate may call it.

        The certificate uses this only for a very large table, and then trusts the bound.

        Returns
        -------
        tuple of (ndarray, int) or None
            A scale for each feature and a count k, or None if no bound is known. For non-negative
            masses on n points, the error must be at most (n + k) × 2⁻⁵³ × scale × their sum.
        """
        return None

    @cached_property
    def single(self) -> Mask:
        """Whether each feature was given in single precision, shape (n_features,)."""
        return frozen(np.zeros(self.shape[1], dtype=bool))

    def as_given(self, chosen: Rows = ALL, rows: Rows = ALL) -> Exact:
        """Return ``columns`` with the origin added back and nothing rounded."""
        if self.exact is not None:
            return self.exact[chosen][:, rows]
        values, origin = self.columns(chosen, rows), self.origin[chosen, None]
        if not origin.any():
            return values
        total = values + origin
        if (total - origin == values).all() and (total - values == origin).all():
            return total
        return fractions(values) + fractions(origin)

    @cached_property
    def names(self) -> tuple[str, ...]:
        """A name for each feature."""
        return tuple(f"f{index}" for index in range(self.shape[1]))

    @cached_property
    def summary(self) -> Summary:
        """Each feature's extremes, mean and variance. A constant's variance is exactly 0."""
        n_points, n_features = self.shape
        result = np.empty((4, n_features))

        def summarise(chosen: slice) -> None:
            values = self.columns(chosen)
            lowest, highest = values.min(axis=1), values.max(axis=1)
            mean = (values.sum(axis=1) / n_points).clip(lowest, highest)
            centred = values - mean[:, None]
            variance = np.einsum("ij,ij->i", centred, centred) / n_points
            result[:, chosen] = lowest, highest, mean, variance

        in_parallel(summarise, feature_blocks(*self.shape), COPY_WORK * n_points * n_features)
        return Summary(*frozen(result))

    @cached_property
    def ranges(self) -> Floats:
        """Each feature's largest value less its smallest, which is 0 for a constant feature."""
        return frozen(self.summary.highest - self.summary.lowest)

    @cached_property
    def units(self) -> Floats:
        """The same as ``ranges``, but 1 for a constant feature, so that it is safe to divide by."""
        return frozen(np.where(self.ranges > 0, self.ranges, 1.0))

    @cached_property
    def magnitudes(self) -> Floats:
        """The largest absolute value of each feature, measured from its origin."""
        return frozen(np.maximum(self.summary.highest, -self.summary.lowest))

    def sample_moments(self, records: tuple[Indices, ...]) -> tuple[Floats, Floats]:
        """Compute the mean (less the origin) and the variance of each class's records.

        Both have the shape (n_classes, n_features), and are 0 for a class without records. Values
        are measured from the class's first record, so a feature that is constant over the records
        has exactly that mean, and a variance of exactly 0.
        """
        n_features = self.shape[1]
        means, variances = np.zeros((2, len(records), n_features))
        counts = np.array([len(rows) for rows in records])
        filled = np.flatnonzero(counts)
        counts = counts[filled]
        starts = counts.cumsum() - counts
        rows = np.concatenate(records)
        for chosen in blocks(n_features, len(rows)):
            values = self.columns(chosen, rows)
            first = values[:, starts]
            offsets = values - first.repeat(counts, axis=1)
            mean = np.add.reduceat(offsets, starts, axis=1) / counts
            offsets -= mean.repeat(counts, axis=1)
            offsets *= offsets
            means[filled, chosen] = (first + mean).T
            variances[filled, chosen] = (np.add.reduceat(offsets, starts, axis=1) / counts).T
        return means, variances

    def _name(self, names: Any) -> None:
        """Check and keep the names that a user gave, if there are any."""
        if names is not None:
            self.names = distinct_names("feature_names", names)
            if len(self.names) != self.shape[1]:
                raise InputError(
                    f"feature_names has {len(self.names)} names for {self.shape[1]} features"
                )

    def __len__(self) -> int:
        return self.shape[0]

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Floats:
        """Return the whole table in the user's units, shape (n_points, n_features)."""
        return np.asarray(self.columns().T + self.origin, dtype=dtype)


def exact_origin(lowest: Floats, highest: Floats) -> Floats:
    """Shift a feature only if its values are within a factor of two, and so subtract exactly."""
    return frozen(lowest * ((highest <= 2 * lowest) | (lowest >= 2 * highest)))


class DenseFeatures(Features):
    """Features that are held as one array.

    Parameters
    ----------
    values : array_like or data frame of shape (n_points, n_features)
        The table.
    names : sequence of str, optional
        The feature names. The default is a data frame's column names, or "f0", "f1" and so on.
    single : bool or sequence of bool, optional
        Whether each feature was rounded to single precision. By default, its dtype decides.
    """

    def __init__(self, values: Any, names: Any = None, single: Any = None) -> None:
        given = as_exact("features", values)
        table = np.asarray(given, dtype=float)
        if table.ndim != 2 or 0 in table.shape:
            raise InputError(
                "features must have shape (n_points, n_features), with at least one of each, "
                f"not {table.shape}"
            )
        self.shape = (table.shape[0], table.shape[1])
        by_feature = np.empty(table.shape[::-1])
        parts, work = [*blocks(*self.shape, entries=1 << 16)], COPY_WORK * table.size
        in_parallel(lambda rows: np.copyto(by_feature[:, rows], table[rows].T), parts, work)
        self._by_feature = by_feature
        with np.errstate(all="ignore"):  # the numbers have not been checked yet
            lowest, highest = self.summary[:2]
        if not np.maximum(highest, -lowest).max() <= MAX_MAGNITUDE:
            wrong = ~(np.abs(table) <= MAX_MAGNITUDE)
            refuse_where("features", table, wrong, f"finite and at most {MAX_MAGNITUDE:g} in size")
        self.origin = exact_origin(lowest, highest)
        self.exact = given.T.copy() if given.dtype == object else None
        if self.exact is not None:
            by_feature = (fractions(self.exact) - fractions(self.origin[:, None])).astype(float)
        elif self.origin.any():
            by_feature -= self.origin[:, None]
        self._by_feature = frozen(by_feature)
        if self.exact is not None or self.origin.any():
            del self.summary
        if (frame := as_frame("features", values)) is not None:
            names = frame.columns if names is None else names
            single = single or [str(kind) == "Float32" for kind in frame.schema.dtypes()]
        single = is_single(values) if single is None else single
        self.single = frozen(np.full(self.shape[1], single, dtype=bool))
        self._name(names)

    def columns(self, chosen: Rows = ALL, rows: Rows = ALL) -> Floats:
        if isinstance(rows, slice):
            return self._by_feature[chosen, rows]
        if isinstance(chosen, slice):
            return self._by_feature[chosen].take(rows, axis=1)
        return self._by_feature[chosen[:, None], rows]

    def scores(self, coef: Floats, rows: slice = ALL) -> Floats:
        return sparse_product(coef, self._by_feature[:, rows])

    def moments(self, masses: Floats, rows: slice = ALL) -> Floats:
        return masses @ self._by_feature[:, rows].T
