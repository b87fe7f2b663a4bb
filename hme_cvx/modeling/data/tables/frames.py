"""Tables from what a Python caller holds: data frames, mappings, arrays and paths."""

import os
from collections.abc import Collection, Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from hme_cvx.errors import InputError
from hme_cvx.frames import as_frame
from hme_cvx.modeling.data.tables.column import Cells
from hme_cvx.modeling.data.tables.csv_reader import CsvFormat, read_csv
from hme_cvx.modeling.data.tables.labels import tidy
from hme_cvx.modeling.data.tables.nodata import NODATA
from hme_cvx.modeling.data.tables.table import Table
from hme_cvx.output import FilePath
from hme_cvx.problem.exact import LARGEST_WHOLE

# A data frame of any library counts as an array.
TableLike = Table | FilePath | ArrayLike | Mapping[str, ArrayLike]


def as_table(
    argument: str, data: TableLike, wanted: Collection[str] = (), nodata: float | None = NODATA
) -> Table:
    """From a data frame, a mapping of columns, a 2-D array or the path of a CSV file.

    An array has no names, so its columns are called ``x0``, ``x1`` and so on.
    """
    if isinstance(data, Table):
        return data
    if isinstance(data, str | os.PathLike):
        return read_csv(data, wanted, CsvFormat(nodata=nodata))
    given: dict[Any, Any]
    if (frame := as_frame(argument, data)) is not None:
        given = frame.to_dict()
    else:
        given = dict(data if isinstance(data, Mapping) else enumerate(_matrix(argument, data).T))
    named = list(given) != list(range(len(given)))
    names = tuple(tidy(str(key)) if named else f"x{key}" for key in given)
    pairs = list(zip(names, given.values(), strict=True))
    columns = [_cells(f"{argument}[{name!r}]", one) for name, one in pairs]
    lengths = {len(column) for column in columns}
    if len(lengths) != 1:
        raise InputError(f"{argument} must have at least one column, and all of one length")
    kinds = {name: str(getattr(one, "dtype", "")).lower() for name, one in pairs}
    declared = tuple(name for name in names if kinds[name].startswith(("categor", "enum")))
    places = np.arange(lengths.pop())
    return Table(
        argument, names, columns, places, named=named, declared_labels=declared, nodata=nodata
    )


def _matrix(argument: str, data: Any) -> Any:
    if hasattr(data, "toarray"):
        raise InputError(f"{argument} is sparse, which is not supported: pass {argument}.toarray()")
    try:
        matrix = np.asanyarray(data)
    except ValueError:
        raise InputError(f"{argument} must have the same number of values in each row") from None
    if matrix.ndim != 2:
        raise InputError(
            f"{argument} must be a data frame or a dense array of shape (n_rows, n_variables), "
            f"not of shape {matrix.shape}. Reshape a single variable with .reshape(-1, 1)"
        )
    return np.asarray(matrix) if isinstance(matrix, np.matrix) else matrix


def _cells(argument: str, given: Any) -> Cells:
    """An array of numbers or a list of text, in which every kind of missing value is empty."""
    if np.ma.isMaskedArray(given):
        given = given.tolist()
    array = np.asarray(given)
    if array.dtype == float and hasattr(given, "to_list") and (abs(array) >= LARGEST_WHOLE).any():
        # Whole numbers with gaps have become doubles, which would merge two long ids.
        return [_as_text(cell) for cell in given.to_list()]
    if array.ndim != 1 or array.dtype.kind == "c":
        raise InputError(f"{argument} must be one column of real numbers or of labels")
    if array.dtype.kind in "fiu":
        return array
    if array.dtype.kind == "b":
        return array.astype(int)
    # As objects, a NaN among words stays a NaN.
    cells = np.asarray(given, dtype=object).tolist()
    return [cell if type(cell) is str else _as_text(cell) for cell in cells]


def _as_text(cell: object) -> str:
    if isinstance(cell, bool | np.bool_):
        return str(int(cell))
    text = cell.decode(errors="surrogateescape") if isinstance(cell, bytes) else str(cell)
    return "" if text in ("None", "nan", "<NA>", "NaT", "--") else text
