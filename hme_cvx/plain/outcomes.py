"""Read the table of outcomes that ``maxent`` is given, and match observations to its rows."""

from collections.abc import Iterator, Mapping, Sequence
from math import fsum
from typing import Any, NamedTuple

import numpy as np

from hme_cvx.arrays import Exact, Floats, Indices
from hme_cvx.errors import InputError
from hme_cvx.frames import as_frame, row_labels
from hme_cvx.problem import Features, arguments, checks
from hme_cvx.problem.exact import is_single


class Outcomes(NamedTuple):
    """The features of each outcome, and the outcomes' labels if the caller gave any."""

    features: Features
    labels: Sequence[Any] | None
    has_feature_names: bool

    def describe(self, feature: int) -> str:
        """Name a feature's mean for a message, as the caller knows it."""
        if self.has_feature_names:
            return f"the mean of {self.features.names[feature]!r}"
        return "the mean" if self.features.shape[1] == 1 else f"the mean of column {feature}"


def read_outcomes(features: Any, labels: Any, names: Any) -> Outcomes:
    """Read a table, a mapping of columns or a single feature. ``labels`` may name a column."""
    if isinstance(features, Mapping):
        columns = dict(features)
        labels = _label_column(columns, labels).pop(labels) if isinstance(labels, str) else labels
        listed = [checks.as_exact(f"features[{name!r}]", one) for name, one in columns.items()]
        if len({one.shape for one in listed}) != 1 or listed[0].ndim != 1:
            raise InputError("features must map each name to a flat list, all of the same length")
        features, names = np.column_stack(listed), list(columns) if names is None else names
    elif (frame := as_frame("features", features)) is not None and isinstance(labels, str):
        _label_column(frame.columns, labels)
        features, labels = frame.drop(labels).to_native(), frame[labels].to_list()
    if isinstance(labels, str):
        raise InputError("outcomes must be a list of labels, or a column's name in a data frame")
    labels = row_labels(features) if labels is None else labels
    is_table = (
        isinstance(features, Features) or hasattr(features, "tocsr") or hasattr(features, "columns")
    )
    if not is_table and (values := checks.as_exact("features", features)).ndim == 1:
        if names is None and (name := getattr(features, "name", None)):  # a series
            names = [name]
        features = values[:, None].astype(np.float32 if is_single(features) else values.dtype)
    table = arguments.read_features(features, [names] if isinstance(names, str) else names)
    if labels is not None:
        labels = labels.tolist() if isinstance(labels, np.ndarray) else list(labels)
        if len(labels) != len(table):
            raise InputError(f"outcomes has {len(labels)} labels for {len(table)} outcomes")
    return Outcomes(table, labels, names is not None or hasattr(features, "columns"))


def _label_column(columns: Any, name: str) -> Any:
    if name not in columns:
        raise InputError(f"outcomes is {name!r}, but features has no such column")
    return columns


def read_rows(argument: str, given: Any, n_outcomes: int) -> Indices:
    """Read row numbers that count from 0."""
    rows = checks.as_floats(argument, given)
    if rows.ndim != 1 or not len(rows) or np.asarray(given).dtype.kind not in "iuf":
        raise InputError(f"{argument} must be a flat list of one or more row numbers")
    if len(wrong := rows[(rows < 0) | (rows >= n_outcomes) | (rows != np.floor(rows))]):
        raise InputError(
            f"{argument} holds row numbers, and {wrong[0]:g} is not one from 0 to "
            f"{n_outcomes - 1}. Give observed values as observations="
        )
    return rows.astype(np.intp)


def read_samples(table: Outcomes, samples: Any) -> Indices:
    """Read ``samples`` as row numbers, unless they could be observed values with other means."""
    if np.asarray(samples).dtype.kind in "OUS":
        raise InputError("samples holds row numbers. Give observed labels as observations=")
    rows = read_rows("samples", samples, len(table.features))
    for other in _matches(table, rows.tolist()):
        means = table.features.sample_moments((rows, other))[0]
        if not np.allclose(means[0], means[1], rtol=1e-12, atol=0):
            shown = str(rows[:6].tolist()).replace("]", ", ...]" if len(rows) > 6 else "]")
            raise InputError(
                "samples could be observed values or row numbers that count from 0, and the two "
                f"give different means. Say which: observations={shown} or rows={shown}"
            )
    return rows


def read_observations(table: Outcomes, given: Any) -> tuple[Indices | None, Floats | None]:
    """Return the rows of the observed outcomes or, if some are not outcomes, the observed means.

    A flat list holds labels, or values of a feature that tells the outcomes apart. A table holds
    the features of each observation.
    """
    features = table.features
    if isinstance(given, Mapping) or hasattr(given, "columns") or np.ndim(given) == 2:
        return _from_features(table, _observed_table(table, given))
    listed = (
        given.tolist() if hasattr(given, "tolist") else list(given) if np.iterable(given) else []
    )
    if not isinstance(listed, list) or not listed:
        raise InputError("observations must be a list of one or more observed outcomes")
    matches = list(_matches(table, listed))
    if matches and (
        table.labels is not None or all(np.array_equal(matches[0], one) for one in matches)
    ):
        return matches[0], None
    if features.shape[1] > 1 or any(isinstance(one, str) for one in listed):
        raise InputError(_unmatched(table, listed, bool(matches)))
    values = checks.numbers("observations", listed)
    lowest, highest = (float(end[0] + features.origin[0]) for end in features.summary[:2])
    if len(outside := values[(values < lowest) | (values > highest)]):
        raise InputError(
            f"observations: {outside[0]:.15g} is outside {lowest:.15g} to {highest:.15g}"
        )
    return _from_features(table, values[:, None])


def _matches(table: Outcomes, values: list[Any]) -> Iterator[Indices]:
    """Yield the rows that ``values`` would mean as labels, or as values of each distinct feature.

    A feature with repeated values does not tell the outcomes apart, unless it is the only one.
    """
    features, keys = table.features, [] if table.labels is None else [table.labels]
    if isinstance(values[0], int | float) and not (features.is_sparse and features.shape[1] > 1):
        offsets = values[0] - features.origin
        for feature in np.flatnonzero(
            (features.summary.lowest <= offsets) & (offsets <= features.summary.highest)
        ):
            column = features.columns(slice(feature, feature + 1))[0] + features.origin[feature]
            if values[0] in column and (
                features.shape[1] == 1 or len(np.unique(column)) == len(column)
            ):
                keys.append(column.tolist())
    for key in keys:
        row_of = {label: row for row, label in enumerate(key)}
        is_distinct = len(row_of) == len(key) or key is not table.labels
        if is_distinct and all(value in row_of for value in values):
            yield np.array([row_of[value] for value in values])


def _unmatched(table: Outcomes, values: list[Any], is_ambiguous: bool) -> str:
    """Say why a flat list of observations does not name outcomes."""
    if table.labels is not None and (unknown := [one for one in values if one not in table.labels]):
        return f"observations: {unknown[0]!r} is not one of the outcomes"
    cause = "could be values of more than one feature" if is_ambiguous else "do not name outcomes"
    return (
        f"observations {cause}. Give each outcome a label of its own with outcomes=, or give "
        "every feature of each observation as a table"
    )


def _observed_table(table: Outcomes, given: Any) -> Floats:
    """Read a table of observations, with its columns in the order of the features."""
    names = table.features.names
    if isinstance(given, Mapping):
        given = np.transpose(checks.in_order("observations", given, names))
    elif table.has_feature_names and (frame := as_frame("observations", given)) is not None:
        column_of = {str(name): name for name in frame.columns}
        if missing := [name for name in names if name not in column_of]:
            raise InputError(f"observations has no column {missing[0]!r}")
        given = frame[:, [frame.columns.index(column_of[name]) for name in names]].to_native()
    values = checks.numbers("observations", given)
    if values.ndim != 2 or not len(values) or values.shape[1] != len(names):
        raise InputError(f"observations must have one or more rows, and {len(names)} columns")
    return values


def _from_features(table: Outcomes, values: Exact) -> tuple[None, Floats]:
    """Average each feature without accumulating rounding error, which could break a relation."""
    first = values[0]
    return None, first + np.array([fsum(column) for column in (values - first).T]) / len(values)
