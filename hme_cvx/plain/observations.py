"""Match the data that ``maxent`` is given to the rows of its table, or else average them."""

from collections.abc import Hashable, Iterator, Mapping
from math import fsum
from typing import Any

import numpy as np

from hme_cvx.arrays import Floats, Indices
from hme_cvx.errors import InputError
from hme_cvx.frames import as_frame
from hme_cvx.plain.outcomes import Outcomes
from hme_cvx.problem import checks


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
    if getattr(given, "name", None) == "count" and hasattr(given, "iloc"):
        raise InputError("observations looks like value_counts(). List every observation instead")
    if isinstance(given, Mapping) or hasattr(given, "columns") or getattr(given, "ndim", 1) == 2:
        return None, _means(_observed_table(table, given))
    listed = (
        given.tolist() if hasattr(given, "tolist") else list(given) if np.iterable(given) else []
    )
    if not isinstance(listed, list) or not listed:
        raise InputError("observations must be a list of one or more observed outcomes")
    if table.labels is None or not all(isinstance(one, Hashable) for one in listed):
        if isinstance(listed[0], Mapping):
            listed = [checks.in_order("observations", one, features.names) for one in listed]
        if np.ndim(listed[0]):
            return None, _means(_observed_table(table, listed))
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
    return None, _means(values[:, None])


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
            column = table.column(int(feature))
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
    values = checks.numbers("observations", given.toarray() if hasattr(given, "tocsr") else given)
    if values.ndim != 2 or not len(values) or values.shape[1] != len(names):
        raise InputError(f"observations must have one or more rows, and {len(names)} columns")
    return values


def _means(values: Floats) -> Floats:
    """Average each feature without accumulating rounding error, which could break a relation."""
    first = values[0]
    totals = np.array([fsum(column) for column in (values - first).T.tolist()])
    return np.asarray(first + totals / len(values))
