"""Read the table of outcomes that ``maxent`` is given, with their labels and their base weights."""

from collections.abc import Mapping, Sequence, Set
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from hme_cvx.arrays import Exact, Floats
from hme_cvx.errors import InputError
from hme_cvx.frames import as_frame
from hme_cvx.messages import counted
from hme_cvx.problem import Features, arguments, checks
from hme_cvx.problem.exact import is_single


@dataclass(frozen=True, eq=False)
class Outcomes:
    """The features of each outcome.

    Attributes
    ----------
    labels : list or None
        The labels that the caller gave, as ``outcomes`` or as a pandas index.
    index : pandas.Index or None
        The table's own index, by which a series of weights or labels is put in order.
    """

    features: Features
    labels: Sequence[Any] | None
    index: Any
    has_feature_names: bool

    def column(self, feature: int) -> Floats:
        """Return a feature's value for each outcome, with its origin added back."""
        chosen = slice(feature, feature + 1)
        return self.features.columns(chosen).ravel() + self.features.origin[chosen]

    @cached_property
    def values(self) -> list[float] | None:
        """The first feature, if it can name the outcomes as a die's faces do."""
        values = self.column(0)
        is_whole = bool((values == values.round()).all())
        if (is_whole or self.features.shape[1] == 1) and len(np.unique(values)) == len(values):
            return [*map(int, values)] if is_whole else values.tolist()
        return None

    @cached_property
    def names(self) -> Sequence[Any]:
        """What each outcome is called: its label, its value, its index or else its row number."""
        rows = range(len(self.features)) if self.index is None else self.index.tolist()
        return self.labels or self.values or rows

    def describe(self, feature: int) -> str:
        """Name a feature's mean for a message, as the caller knows it."""
        if self.has_feature_names:
            return f"the mean of {self.features.names[feature]!r}"
        return "the mean" if self.features.shape[1] == 1 else f"the mean of column {feature}"


def read_outcomes(features: Any, labels: Any, names: Any, base: Any) -> tuple[Outcomes, Any]:
    """Read a table, a mapping of columns or a single feature, and return it with its base weights.

    ``labels`` and ``base`` may each name a column, which then is not a feature.
    """
    first: Any = next(iter(features.values()), None) if isinstance(features, Mapping) else features
    index = first.index if hasattr(first, "iloc") else None
    features, labels = _without_column(features, "outcomes", labels)
    features, base = _without_column(features, "base", base)
    if isinstance(features, Mapping):
        names = list(features) if names is None else names
        features = _stacked(features, index)
    elif (frame := as_frame("features", features)) is not None:
        _check_columns(frame)
    elif _is_flat(features):
        names = getattr(features, "name", None) if names is None else names  # A series has one.
        values = checks.as_exact("features", features)
        features = values[:, None].astype(np.float32 if is_single(features) else values.dtype)
    names = (
        names if names is None or (np.iterable(names) and not isinstance(names, str)) else [names]
    )
    table = arguments.read_features(features, names)
    if labels is None and index is not None and (index.name or index.dtype.kind not in "iu"):
        labels = index  # An unnamed index of whole numbers is only left over from sorting.
    if labels is not None:
        if isinstance(labels, Set) or not np.iterable(labels):
            raise InputError(
                "outcomes must be a list of labels, in the order of the features' rows"
            )
        labels = _aligned(labels, index)
        labels = labels.tolist() if hasattr(labels, "tolist") else list(labels)
        if len(labels) != len(table):
            raise InputError(f"outcomes has {len(labels)} labels for {len(table)} outcomes")
    outcomes = Outcomes(table, labels, index, names is not None or hasattr(features, "columns"))
    return outcomes, None if base is None else _read_base(outcomes, base)


def _is_flat(features: Any) -> bool:
    """Test whether the features are one flat list, without copying a table that has a shape."""
    shape = getattr(features, "shape", None) or checks.as_exact("features", features).shape
    return len(shape) == 1 and not hasattr(features, "tocsr")


def _without_column(features: Any, argument: str, given: Any) -> tuple[Any, Any]:
    """If an argument is a column's name, return the other columns and that column's values."""
    if not isinstance(given, str):
        return features, given
    if isinstance(features, Mapping) and given in features:
        return {name: one for name, one in features.items() if name != given}, features[given]
    if (frame := as_frame("features", features)) is None or given not in frame.columns:
        raise InputError(f"{argument} is {given!r}, but features has no such column")
    return frame.drop(given).to_native(), frame[given].to_list()


def _stacked(columns: Mapping[Any, Any], index: Any) -> Exact:
    """Make a table from a mapping of columns."""
    listed = []
    for name, column in columns.items():
        column = _aligned(column, index)
        if index is not None and hasattr(column, "iloc") and not column.index.equals(index):
            raise InputError(
                f"features[{name!r}] does not have the same index as the first feature"
            )
        listed.append(checks.as_exact(f"features[{name!r}]", column))
    if len({one.shape for one in listed}) != 1 or listed[0].ndim != 1:
        raise InputError("features must map each name to a flat list, all of the same length")
    return np.column_stack(listed)


def _check_columns(frame: Any) -> None:
    """Refuse a data frame's missing values and words, naming the column."""
    for name, kind in frame.schema.items():
        if frame[name].null_count():
            raise InputError(f"features has a missing value in the column {name!r}")
        if not kind.is_numeric() and str(kind) != "Boolean":
            try:
                checks.as_exact("features", frame[name].to_list())
            except InputError:
                raise InputError(
                    f"the column {name!r} of features is not numbers. Make indicators of it, as "
                    f"pandas.get_dummies does, or use it as labels with outcomes={name!r}"
                ) from None


def _has_rows_of(given: Any, index: Any) -> bool:
    """Test whether ``given`` is a pandas series with the same rows as a table, in any order."""
    if index is None or not hasattr(given, "iloc") or len(given) != len(index):
        return False
    is_distinct = given.index.is_unique and index.is_unique
    return bool(given.index.equals(index) or (is_distinct and index.isin(given.index).all()))


def _aligned(given: Any, index: Any) -> Any:
    """Put a pandas series in the order of a table's rows, if it has those rows."""
    is_shuffled = _has_rows_of(given, index) and not given.index.equals(index)
    return given.loc[index] if is_shuffled else given


def _read_base(table: Outcomes, base: Any) -> Exact:
    """Read the weights, which go by the table's index, by the outcomes' names, or by position."""
    if _has_rows_of(base, table.index):
        base = _aligned(base, table.index)
    elif checks.is_named(base):
        by_name, names = dict(base.items()), table.labels or table.values
        has_row_numbers = hasattr(base, "iloc") and base.index.dtype.kind in "iu"
        if (
            by_name.keys() == set(names or ())
            or isinstance(base, Mapping)
            or (names and not has_row_numbers)
        ):
            if odd := by_name.keys() ^ set(table.names):
                raise InputError(f"base and the outcomes do not both have {min(odd, key=str)!r}")
            base = [by_name[name] for name in table.names]
        elif table.index is not None:
            raise InputError("base is a series, but its index is not that of features")
    weights = checks.numbers("base", base, nonnegative=True, exact=True).ravel()
    if len(weights) != len(table.features):
        sizes = counted(len(weights), "weight"), counted(len(table.features), "outcome")
        raise InputError(f"base has {sizes[0]} for {sizes[1]}")
    if not weights.any():
        raise InputError("base must be positive for at least one outcome")
    return weights
