"""Conversion of a user's arguments to the arrays that a ``Problem`` holds.

Each ``read_`` function takes one argument of ``Problem.from_samples`` or ``Problem.from_means``, in
any of the forms that those document, and raises ``InputError`` if it is wrong.
"""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import numpy as np

from hme_cvx.arrays import Exact, Floats, Indices, frozen
from hme_cvx.errors import InputError
from hme_cvx.frames import row_labels
from hme_cvx.problem import checks
from hme_cvx.problem.base import Base
from hme_cvx.problem.exact import is_single
from hme_cvx.problem.features import DenseFeatures, Features


def read_features(features: Any, names: Any) -> Features:
    """Wrap a table of features, unless it is a ``Features`` already."""
    if hasattr(features, "tocsr"):
        from hme_cvx.problem.sparse import SparseFeatures  # scipy is slow to load

        return SparseFeatures(features, names)
    if not isinstance(features, Features):
        return DenseFeatures(features, names)
    if names is not None and checks.distinct_names("feature_names", names) != features.names:
        raise InputError("feature_names cannot rename a Features object, which has its own names")
    return features


def read_samples(samples: Any, n_points: int) -> tuple[tuple[str, ...], tuple[Indices, ...]]:
    """Return the class names, and each class's records as the positions of points."""
    if not isinstance(samples, Mapping) or not samples:
        raise InputError("samples must map each class's name to its rows of features")
    classes = checks.distinct_names("samples", samples)
    records = []
    for name, given in zip(classes, samples.values(), strict=True):
        argument = f"samples[{name!r}]"
        rows = checks.as_floats(argument, given)
        if rows.ndim != 1 or (len(rows) and np.asarray(given).dtype.kind not in "iuf"):
            raise InputError(f"{argument} must be a flat list of row numbers")
        valid = (rows >= 0) & (rows < n_points) & (rows == np.floor(rows))
        checks.refuse_where(argument, rows, ~valid, f"whole numbers from 0 to {n_points - 1}")
        records.append(frozen(rows.astype(np.intp)))
    return classes, tuple(records)


def read_means(
    means: Any, features: tuple[str, ...], counts: Any
) -> tuple[tuple[str, ...], Exact, bool]:
    """Return the class names, their means, and whether the means were in single precision.

    If ``means`` does not name the classes and ``counts`` does, the names come from ``counts``.
    """
    n_features = len(features)
    means = checks.by_labels("means", means, None, features)
    if isinstance(means, Mapping):
        classes = checks.distinct_names("means", means)
        rows = [
            _by_feature(f"means[{name!r}]", row, features)
            for name, row in zip(classes, means.values(), strict=True)
        ]
        table, single = np.array(rows), all(map(is_single, means.values()))
    else:
        table = np.atleast_2d(checks.numbers("means", means, exact=True))
        single = is_single(means)
        labels = (hasattr(means, "columns") and row_labels(means)) or range(len(table))
        classes = checks.distinct_names("means", labels)
        if checks.is_named(counts) and list(labels) == list(range(len(counts))):
            named = checks.distinct_names("counts", counts.keys())
            classes = classes if set(named) == set(classes) else named
    if not classes:
        raise InputError("means must hold at least one class")
    table = checks.numbers("means", table, (len(classes), n_features), exact=True)
    huge = np.abs(table) > checks.MAX_MAGNITUDE
    checks.refuse_where("means", table, huge, f"at most {checks.MAX_MAGNITUDE:g} in size")
    return classes, table, single


def read_counts(counts: Any, classes: tuple[str, ...]) -> Exact:
    """Return each class's number of records. A single number applies to every class."""
    counts = 1 if counts is None else counts
    each = [counts] * len(classes) if np.isscalar(counts) else counts
    return checks.each_class("counts", each, classes, exact=True)


def _by_feature(argument: str, row: Any, features: tuple[str, ...]) -> Exact:
    """Read one class's means, in the order of the feature names."""
    values = checks.as_exact(argument, checks.by_labels(argument, row, features, None))
    return checks.numbers(argument, np.atleast_1d(values), (len(features),), exact=True)


def read_importance(importance: Any, classes: tuple[str, ...], counts: Exact) -> Exact:
    """Return each class's positive importance, not yet scaled to sum to 1."""
    given = counts
    if importance is not None:
        given = checks.each_class("importance", importance, classes, exact=True)
    name = classes[int(given.argmin())]
    if not given.all():
        if importance is None:
            raise InputError(
                f"class {name!r} has no records in samples or counts, so its importance would "
                "be 0. Leave it out, or pass importance="
            )
        raise InputError(f"importance must be positive, but is 0 for {name!r}")
    if importance is not None and given.min() < given.sum() / checks.MAX_MAGNITUDE:
        raise InputError(f"importance is too small to compute with for {name!r}")
    return given


def normalised(given: Exact) -> Floats:
    """Scale numbers to doubles that sum to 1.

    Numbers whose sum is already 1, to within rounding, are not divided again. So a problem that is
    written to a file and read back has exactly the same importance.
    """
    doubles = given.astype(float)
    total = doubles.sum()
    return frozen(doubles if abs(total - 1) < 1e-13 else doubles / total)


def read_base(
    base: Any, classes: tuple[str, ...], n_points: int, records: tuple[Indices, ...] | None
) -> Base | None:
    """Read the base measure, and check that it is positive at every record."""
    if base is None:
        return None
    result = Base.build(base, classes, n_points)
    for name, row, rows in zip(classes, result.row_of, records or (), strict=False):
        outside = rows[result.weights[row, rows] == 0]
        if len(outside):
            raise InputError(f"base is 0 at row {outside[0]}, where {name!r} has a record")
    return result


def read_widths(
    argument: str,
    given: Any,
    names: tuple[str, ...],
    features: tuple[str, ...],
    by_rule: Callable[[], Floats],
    *,
    rule_fills_gaps: bool,
) -> Exact:
    """Read the widths of the classes, or those of the groups, shape (len(names), n_features).

    ``by_rule`` computes the widths to use if none are ``given``. If ``rule_fills_gaps`` is True, it
    also supplies the widths of any name that a mapping leaves out.
    """
    n_features = len(features)
    shape = (len(names), n_features)
    if given is None:
        return by_rule() if names else np.empty(shape)
    read = partial(checks.numbers, nonnegative=True, infinite=True, exact=True)
    if checks.is_named(given):
        rows = checks.in_order(argument, given, names, complete=not rule_fills_gaps)
        for index, (name, row) in enumerate(zip(names, rows, strict=True)):
            label = f"{argument}[{name!r}]"
            if row is None:
                rows[index] = by_rule()[index]
            else:
                row = checks.by_labels(label, row, features, None)
                expected = (n_features,) if checks.as_floats(label, row).ndim else ()
                rows[index] = np.broadcast_to(read(label, row, expected), n_features)
        return np.array(rows).reshape(shape)
    values = read(argument, checks.by_labels(argument, given, names, features))
    if values.size == len(names) == 0:
        return np.empty(shape)
    if values.ndim == 1 and len(names) == 1:
        values = read(argument, values, (n_features,))[None]
    if values.ndim == 1:
        raise InputError(
            f"{argument} is one-dimensional, which could mean a width for each row or for each "
            f"feature. Give it the shape {shape}, {(shape[0], 1)} or {(1, n_features)}"
        )
    if values.shape not in {(), shape, (shape[0], 1), (1, n_features), (1, 1)}:
        raise InputError(f"{argument} must have shape {shape}, not {values.shape}")
    return np.broadcast_to(values, shape)
