"""Data frames of any library, read through narwhals."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from hme_cvx.errors import InputError

if TYPE_CHECKING:
    import narwhals as nw
    import pandas as pd


def as_frame(argument: str, value: object) -> nw.DataFrame[Any] | None:
    """Wrap ``value`` if it is a data frame, such as one of pandas, polars or Arrow."""
    if not hasattr(value, "columns"):  # an array should not pay for the import
        return None
    import narwhals as nw

    try:
        frame = nw.from_native(value, pass_through=True)
    except nw.exceptions.DuplicateError:
        twice = max(names := list(value.columns), key=names.count)
        raise InputError(f"{argument} has more than one column named {twice!r}") from None
    frame = frame.collect() if isinstance(frame, nw.LazyFrame) else frame
    return frame if isinstance(frame, nw.DataFrame) else None


def row_labels(value: object) -> list[object] | None:
    """Return the index of a pandas frame or series, unless it only numbers the rows."""
    labels = list(getattr(value, "index", ())) if hasattr(value, "iloc") else []
    return None if labels == list(range(len(labels))) else labels


def pandas_frame(*args: Any, **options: Any) -> pd.DataFrame:
    """Make a result frame. Nothing else needs pandas, so it may not be installed."""
    try:
        import pandas as pd
    except ImportError:
        raise InputError("this table of results needs pandas: pip install pandas") from None
    return pd.DataFrame(*args, **options)
