"""The base measure q0 of each class. Classes that have the same measure share one copy of it."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from hme_cvx.arrays import ALL, Exact, Floats, Indices, Rows, frozen
from hme_cvx.errors import InputError
from hme_cvx.problem import checks
from hme_cvx.problem.exact import if_rounded


@dataclass(frozen=True, eq=False)
class Base:
    """Each class's weight on each point. A zero removes the point from that class's sample space.

    Attributes
    ----------
    weights : ndarray of shape (n_distinct, n_points)
        The distinct measures.
    row_of : ndarray of int, shape (n_classes,)
        The position of each class's measure in ``weights``.
    exact : ndarray of shape (n_distinct, n_points) or None
        ``weights`` as they were given, if doubles cannot hold them exactly.
    """

    weights: Floats
    row_of: Indices
    exact: Exact | None = None

    @classmethod
    def build(cls, base: Any, classes: tuple[str, ...], n_points: int) -> Self:
        """Read one measure for all classes, a sequence with one for each, or a mapping by class.

        The same object may be given for many classes, and is then checked only once.
        """
        if isinstance(base, Base):
            base = [base.as_given()[index] for index in base.row_of]
        elif isinstance(base, Mapping):
            base = checks.in_order("base", base, classes)
        elif not (isinstance(base, list) and base and checks.as_floats("base", base[0]).ndim):
            if getattr(base, "ndim", None) == 2:
                base = checks.by_labels("base", base, classes, None)
            table = checks.as_exact("base", base)
            base = list(table) if table.ndim == 2 else [table] * len(classes)
        if len(base) != len(classes):
            raise InputError(f"base has {len(base)} rows for {len(classes)} classes")
        distinct: dict[object, tuple[int, Exact]] = {}
        index_of_object: dict[int, int] = {}
        for name, given in zip(classes, base, strict=True):
            if id(given) not in index_of_object:
                row = checks.numbers("base", given, (n_points,), nonnegative=True, exact=True)
                if not row.any():
                    raise InputError(f"base is zero at every point for {name!r}")
                key = tuple(row) if row.dtype == object else row.tobytes()
                index_of_object[id(given)] = distinct.setdefault(key, (len(distinct), row))[0]
        weights = np.array([row for _, row in distinct.values()])
        row_of = np.array([index_of_object[id(row)] for row in base])
        return cls(frozen(np.asarray(weights, dtype=float)), frozen(row_of), if_rounded(weights))

    def as_given(self) -> Exact:
        """Return ``weights`` as they were given, with nothing rounded."""
        return self.weights if self.exact is None else self.exact

    @cached_property
    def log_weights(self) -> Floats:
        """The logarithms of ``weights``, which are minus infinity outside a sample space."""
        with np.errstate(divide="ignore"):
            return frozen(np.log(self.weights))

    def log(self, classes: Rows = ALL, rows: Rows = ALL) -> Floats:
        """Return ln q0 for the chosen classes at the points ``rows``.

        If all classes share one measure, the result has a single row, which broadcasts.
        """
        chosen = self.log_weights[:, rows]
        return chosen if len(chosen) == 1 else chosen[self.row_of[classes]]

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Floats:
        """Return every class's weights, shape (n_classes, n_points)."""
        return np.asarray(self.weights[self.row_of], dtype=dtype)
