"""Read tables of numbers in the many forms that Python, R's jsonlite and Julia write."""

import math
from collections.abc import Mapping
from decimal import Decimal
from fractions import Fraction
from numbers import Real
from typing import Any, NamedTuple, Self

import numpy as np

from hme_cvx.arrays import Floats
from hme_cvx.errors import InputError
from hme_cvx.problem.checks import by_labels, refuse_where
from hme_cvx.problem.exact import exact_number, is_numeral

_INFINITY = ("inf", "+inf", "infinity", "+infinity")


class Axis(NamedTuple):
    """The rows or the columns that a table is expected to have.

    Attributes
    ----------
    noun : str
        What each one stands for, such as "class", for use in messages.
    length : int or None
        How many there must be. For rows, None allows any number.
    names : tuple of str
        Their names, if they have any.
    """

    noun: str
    length: int | None
    names: tuple[str, ...] = ()

    @classmethod
    def of(cls, noun: str, names: tuple[str, ...]) -> Self:
        """Make an axis with one entry for each name."""
        return cls(noun, len(names), names)


def shown(value: Any) -> str:
    """Format a value briefly, for an error message."""
    return "null" if value is None else repr(value)[:40]


def as_list(value: Any) -> list[Any]:
    """Convert a value to a list. R may write a vector of length one as a scalar."""
    value = value.tolist() if isinstance(value, np.ndarray) else value
    return list(value) if isinstance(value, list | tuple) else [value]


def unboxed(value: Any) -> Any:
    """Take a scalar out of a list of length one. R may write a scalar as such a list."""
    return value[0] if isinstance(value, list | tuple) and len(value) == 1 else value


def number(place: str, cell: Any, exact: bool = False) -> Any:
    """Read one number as the nearest double. ``place`` names it in an error message.

    If ``exact`` is true, text such as "1/3" is accepted, and a number that no double can hold is
    returned as a fraction.
    """
    cell = unboxed(cell)
    if isinstance(cell, str) and cell.lower() in _INFINITY:
        return math.inf
    is_exact = exact and (is_numeral(cell) or isinstance(cell, Fraction | Decimal))
    if not is_exact and not isinstance(cell, Real | Decimal | np.bool_):
        advice = '. Write an infinite width as "Inf"' if cell is None and "widths" in place else ""
        raise InputError(f"{place} must be a number, not {shown(cell)}{advice}")
    try:
        return exact_number(cell) if is_exact else float(cell)
    except OverflowError:
        raise InputError(f"{place} is too large") from None
    except ValueError as error:
        raise InputError(f"{place}: {error}") from None


def numbers(place: str, value: Any, exact: bool = False) -> Floats:
    """Read a list of numbers, or a list of such lists that all have the same length."""
    cells = as_list(value)
    if set(map(type, cells)) <= {float}:
        return np.array(cells, dtype=float)
    if not isinstance(cells[0], list | tuple | np.ndarray):
        return np.array([number(f"{place}[{at}]", cell, exact) for at, cell in enumerate(cells)])
    rows = [as_list(row) for row in cells]
    for index, row in enumerate(rows):
        if len(row) != len(rows[0]):
            raise InputError(
                f"{place}[{index}] has length {len(row)}, but {place}[0] has {len(rows[0])}"
            )
        if not set(map(type, row)) <= {float}:
            rows[index] = [number(f"{place}[{index}][{at}]", x, exact) for at, x in enumerate(row)]
    return np.array(rows)


def read(
    key: str, value: Any, rows: Axis, columns: Axis, layout: str | None, infinite: bool, exact: bool
) -> tuple[Floats, str]:
    """Read a table from lists, an array, a data frame, or mappings keyed by name.

    Parameters
    ----------
    key : str
        The field's name, for error messages.
    value : object
        The field's value.
    rows, columns : Axis
        The rows and columns that the table must have.
    layout : {"rows", "columns"} or None
        The layout that the file states, if any.
    infinite, exact : bool
        Whether to allow infinities, and whether to keep exact numbers as fractions.

    Returns
    -------
    table : ndarray
        The table, with its rows along the first axis.
    orientation : str
        "columns" if its shape shows that it was written by columns, "square" if it was read by rows
        but would mean something else by columns, and otherwise "".
    """
    if hasattr(value, "iloc") or hasattr(value, "columns"):
        row_names = columns.names if len(value.shape) == 1 and rows.length == 1 else rows.names
        value = by_labels(key, value, row_names or None, columns.names or None)
    if hasattr(value, "__array__"):
        value = np.asarray(value).tolist()
    if isinstance(value, Mapping):
        value = {str(name): entry for name, entry in value.items()}
        by_column = set(value) == set(columns.names) != set(rows.names)
        value = by_name(key, value, columns if by_column else rows)
        layout = "columns" if by_column else "rows"
    if as_list(value) and all(isinstance(row, Mapping) for row in as_list(value)):
        value, layout = _from_records(key, as_list(value), rows, columns), "rows"
    given = numbers(key, value, exact)
    doubles = np.asarray(given, dtype=float)
    wrong = np.isnan(doubles) if infinite else ~np.isfinite(doubles)
    refuse_where(key, given, wrong, "a number" if infinite else "finite")
    table, orientation = _oriented(given, rows.length, columns.length or 0, layout)
    if table is None:
        wanted = f"a row for each {rows.noun}" + f" ({rows.length})" * (rows.length is not None)
        if columns.noun == "number":
            wanted = wanted.replace("a row", "a number", 1)
        else:
            wanted += f" and a column for each {columns.noun} ({columns.length})"
        flat = given.ndim == 1 and layout is None and len(given) % (columns.length or 1) == 0
        advice = '. A flat list needs "layout": "columns" or "rows"' if flat else ""
        size = " × ".join(map(str, given.shape))
        raise InputError(f"{key} must have {wanted}, but its size is {size}{advice}")
    return table, orientation


def by_name(key: str, value: Mapping[Any, Any], axis: Axis) -> list[Any]:
    """List a mapping's values in the order of ``axis``, whose names it must have exactly."""
    if unknown := [name for name in value if name not in axis.names]:
        raise InputError(f"{key} has {shown(unknown[0])}, which is not the name of a {axis.noun}")
    if missing := [name for name in axis.names if name not in value]:
        raise InputError(f"{key} has nothing for the {axis.noun} {missing[0]!r}")
    return [value[name] for name in axis.names]


def _from_records(key: str, records: list[Any], rows: Axis, columns: Axis) -> list[Any]:
    """Read a data frame as jsonlite writes it: an object for each row, named under ``_row``."""
    labels = [record.get("_row") for record in records]
    if rows.names and any(labels) and labels != list(rows.names):
        raise InputError(f"the row names of {key} must be each {rows.noun}'s, in order")
    cells = ({name: x for name, x in record.items() if name != "_row"} for record in records)
    return [by_name(f"{key}[{index}]", row, columns) for index, row in enumerate(cells)]


def _oriented(
    given: Floats, n_rows: int | None, n_columns: int, layout: str | None
) -> tuple[Floats | None, str]:
    """Reshape or transpose an array to fit, and give its orientation as ``read`` describes it.

    The table is None if it cannot be made to fit, or if it is a flat list whose order is unknown.
    """

    def fits(table: Floats) -> bool:
        return table.shape[1] == n_columns and n_rows in (None, len(table))

    if n_rows == 0 or not given.size:
        return (np.empty((0, n_columns)) if n_rows == given.size else None), ""
    if given.ndim == 1:
        if len(given) % n_columns or not (layout or 1 in (n_rows, n_columns)):
            return None, ""
        table = given.reshape((-1, n_columns), order="F" if layout == "columns" else "C")
        return (table if fits(table) else None), ""
    if layout and 1 not in given.shape:
        table = given.T if layout == "columns" else given
        return (table if fits(table) else None), ""
    if fits(given):
        return given, "square" if fits(given.T) and (given != given.T).any() else ""
    return (given.T if fits(given.T) else None), "" if 1 in given.shape else "columns"
