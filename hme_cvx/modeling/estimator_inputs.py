"""From the arguments of an estimator's ``fit`` to tables."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from numbers import Integral, Real
from typing import Any

import numpy as np

from hme_cvx.errors import InputError
from hme_cvx.modeling.tables import Table, as_table


@dataclass(frozen=True)
class Inputs:
    """Presences with their labels, and the background if there is one.

    Attributes:
        numbered: whether the species were given as numbers.
    """

    presences: Table
    labels: list[str]
    background: Table | None
    species_column: str
    numbered: bool

    @classmethod
    def read(cls, X: Any, y: Any, background: Any, nodata: float | None) -> Inputs:
        if not isinstance(nodata, Real | None):
            raise InputError(f"nodata must be a number or None, not {nodata!r}")
        y = "species" if y is None else y
        if getattr(y, "shape", ())[1:] == (1,):  # a table of one column
            y = y[next(iter(y.columns))] if hasattr(y, "columns") else np.ravel(y)
        column = y if isinstance(y, str) else str(getattr(y, "name", None) or "species")
        table = as_table("X", X, [column], nodata)
        owner = table if isinstance(y, str) else as_table("y", {column: y})
        owner.require([column], "Give each record's species as y")
        labels = owner.labels(column)
        if len(labels) != len(table):
            raise InputError(f"y has {len(labels)} labels, but X has {len(table)} rows")
        numbered = not isinstance(owner.column(column), list)
        if background is not None:
            sites = as_table("background", background, table.names, nodata)
            return cls(*_named_alike(table, sites, labels), column, numbered)
        unlabelled = np.array([not label for label in labels], dtype=bool)
        if not unlabelled.any():
            return cls(table, labels, None, column, numbered)
        if unlabelled.all():
            raise InputError("y names no species: every label is missing")
        sites = replace(table.take(np.flatnonzero(unlabelled)), source="X's background")
        presences = table.take(np.flatnonzero(~unlabelled))
        return cls(presences, [label for label in labels if label], sites, column, numbered)

    def require_background(self) -> Table:
        if self.background is None:
            raise InputError(
                "there is no background: pass background=, or include its rows in X with a "
                "missing label (None or NaN, not 0) in y"
            )
        return self.background

    def as_given(self, species: Sequence[str]) -> Any:
        """The species as an array, of numbers if they were given as numbers."""
        if not self.numbered:
            return np.array(species, dtype=object)
        return np.array(
            [int(name) if name.lstrip("-").isdigit() else float(name) for name in species]
        )


def _named_alike(
    presences: Table, background: Table, labels: list[str]
) -> tuple[Table, list[str], Table]:
    """An array takes its names, by position, from the other table."""
    if not (presences.named and background.named):
        if len(presences.names) != len(background.names):
            raise InputError(
                f"X has {len(presences.names)} columns, but background has {len(background.names)}"
            )
        named = presences if presences.named else background
        presences, background = (
            replace(table, names=named.names, named=named.named)
            for table in (presences, background)
        )
    return presences, labels, background


def column_names(argument: str, given: Any, table: Table) -> list[str]:
    """From None, one name or position, or several."""
    if given is None:
        return []
    names = []
    for one in [given] if isinstance(given, str) or not np.iterable(given) else given:
        if (
            isinstance(one, Integral)
            and not isinstance(one, bool)
            and one in range(len(table.names))
        ):
            names.append(table.names[int(one)])
        elif isinstance(one, str):
            names.append(one)
        else:
            raise InputError(f"{argument} must hold names or positions of columns, not {one!r}")
    return names
