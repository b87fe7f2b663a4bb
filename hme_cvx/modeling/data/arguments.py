"""The estimators' arguments ``X``, ``y`` and ``background``, read as tables."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from hme_cvx.arrays import Name
from hme_cvx.errors import InputError
from hme_cvx.modeling.data.tables import Table, TableLike, as_table
from hme_cvx.modeling.data.tables.column import Column

ColumnsLike = Name | Iterable[Name] | None


@dataclass(frozen=True)
class Inputs:
    """The presences, the column of their species, and the background if there is one."""

    presences: Table
    recorded: Column
    background: Table | None

    @classmethod
    def read(cls, X: TableLike, y: Any, background: TableLike | None, nodata: float | None) -> Self:
        if not isinstance(nodata, Real | None):
            raise InputError(f"nodata must be a number or None, not {nodata!r}")
        y = "species" if y is None else y
        if getattr(y, "shape", ())[1:] == (1,):  # a table of one column
            y = y[next(iter(y.columns))] if hasattr(y, "columns") else np.ravel(y)
        name = y if isinstance(y, str) else str(getattr(y, "name", None) or "species")
        table = as_table("X", X, [name], nodata)
        owner = table if isinstance(y, str) else as_table("y", {name: y})
        owner.require([name], "Give each record's species as y")
        if len(owner) != len(table):
            raise InputError(f"y has {len(owner)} labels, but X has {len(table)} rows")
        if background is not None:
            table, sites = _named_alike(
                table, as_table("background", background, table.names, nodata)
            )
            return cls(table, owner.column(name), sites)
        is_labelled = np.array(owner.labels(name), dtype=object) != ""
        if is_labelled.all():
            return cls(table, owner.column(name), None)
        if not is_labelled.any():
            raise InputError("y names no species: every label is missing")
        sites = replace(table.take(np.flatnonzero(~is_labelled)), source="X's background")
        rows = np.flatnonzero(is_labelled)
        return cls(table.take(rows), owner.take(rows).column(name), sites)

    def require_background(self) -> Table:
        if self.background is None:
            raise InputError(
                "there is no background: pass background=, or include its rows in X with a "
                "missing label (None or NaN, not 0) in y"
            )
        return self.background

    def as_given(self, species: Sequence[str]) -> NDArray[Any]:
        """The species as an array, of numbers if they were given as numbers."""
        if isinstance(self.recorded.cells, list):
            return np.array(species, dtype=object)
        return np.array([int(one) if one.lstrip("-").isdigit() else float(one) for one in species])


def _named_alike(presences: Table, background: Table) -> tuple[Table, Table]:
    """An array takes its names, by position, from the other table."""
    if presences.named and background.named:
        return presences, background
    sizes = len(presences.names), len(background.names)
    if sizes[0] != sizes[1]:
        raise InputError(f"X has {sizes[0]} columns, but background has {sizes[1]}")
    named = presences if presences.named else background
    header: dict[str, Any] = {"names": named.names, "named": named.named}
    return replace(presences, **header), replace(background, **header)


def column_names(argument: str, given: ColumnsLike, table: Table) -> list[str]:
    """Read None, the name or position of one column, or several of those."""
    if given is None:
        return []
    names = []
    for one in given if np.iterable(given) and not isinstance(given, str) else [given]:
        is_position = isinstance(one, int | np.integer) and not isinstance(one, bool)
        if not isinstance(one, str) and not (is_position and one in range(len(table.names))):
            raise InputError(f"{argument} must hold names or positions of columns, not {one!r}")
        names.append(one if isinstance(one, str) else table.names[one])
    return names
