"""The estimators' arguments ``X``, ``y`` and ``background``, read as tables."""

import traceback
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from numbers import Real
from os import PathLike
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hme_cvx.arrays import Name
from hme_cvx.errors import InputError
from hme_cvx.modeling.data.inputs import Inputs
from hme_cvx.modeling.data.tables import Table, TableLike, as_table
from hme_cvx.modeling.data.tables.column import Column
from hme_cvx.problem.checks import numbers

ColumnsLike = Name | Iterable[Name] | None


def read_inputs(
    X: TableLike,
    y: Any,
    background: TableLike | None,
    effort: ArrayLike | None,
    nodata: float | None,
    has_rasters: bool = False,
) -> Inputs:
    """Read the tables. With no other background, the rows of ``X`` with no species are that."""
    if not isinstance(nodata, Real | None):
        raise InputError(f"nodata must be a number or None, not {nodata!r}")
    y = "species" if y is None else y
    if getattr(y, "shape", ())[1:] == (1,):  # a table of one column
        y = as_table("y", y).cells[0]
    name = y if isinstance(y, str) else str(getattr(y, "name", None) or "species")
    table = as_table("X", X, [name], nodata)
    owner = table if isinstance(y, str) else as_table("y", {name: y})
    owner.require([name], "Give each record's species as y")
    if len(owner) != len(table):
        raise InputError(f"y has {len(owner)} labels, but X has {len(table)} rows")
    sites, is_unlabelled = None, np.array(owner.labels(name), dtype=object) == ""
    if background is not None:
        table, sites = _named_alike(table, as_table("background", background, table.names, nodata))
        _refuse_if_sliced(background, len(table), len(sites))
    elif is_unlabelled.all():
        raise InputError("y names no species: every label is missing")
    elif is_unlabelled.any() and not has_rasters:
        sites = replace(table.take(np.flatnonzero(is_unlabelled)), source="X's background")
    if effort is not None:
        if sites is None:
            raise InputError("background_weights needs the background that they belong to")
        effort = numbers("background_weights", effort, (len(sites),), nonnegative=True)
    inputs = Inputs(table, owner.column(name), sites, np.arange(len(table)), effort)
    return inputs if background is not None or has_rasters else inputs.without(is_unlabelled)


def species_array(recorded: Column, species: Sequence[str]) -> NDArray[Any]:
    """List the species in an array, as numbers if they were given as numbers."""
    if isinstance(recorded.cells, list):
        return np.array(species, dtype=object)
    return np.array([int(one) if one.lstrip("-").isdigit() else float(one) for one in species])


def _refuse_if_sliced(background: TableLike, n_records: int, n_sites: int) -> None:
    """scikit-learn's cross-validation cuts into folds any argument that is as long as X.

    The cut leaves no trace in an array, so only the caller shows that it may have happened.
    """
    if n_records != n_sites or isinstance(background, str | PathLike | Mapping):
        return
    callers = (frame.f_globals.get("__name__", "") for frame, _ in traceback.walk_stack(None))
    if any(caller.startswith("sklearn.model_selection") for caller in callers):
        raise InputError(
            "background has as many rows as X, so scikit-learn cuts it into folds as well. Put "
            "its rows in X with a missing label and split with SpeciesKFold, or give it as a dict"
        )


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
