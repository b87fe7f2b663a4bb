"""Each species' importance in the objective, from a rule's name, a mapping or a table."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from hme_cvx.errors import InputError
from hme_cvx.modeling.data.tables import Table, TableLike, as_table
from hme_cvx.modeling.data.tables.labels import as_label

ImportanceLike = TableLike | Mapping[str, float] | Mapping[int, float]
IMPORTANCE_RULES = ("empirical", "equal")


def importance_of(given: Any, species: Sequence[str]) -> Any:
    """Convert importance to the form that ``Problem`` takes, for the species with records."""
    if isinstance(given, str):
        return np.ones(len(species)) if given == "equal" else None
    if hasattr(given, "columns"):
        given = read_importance(as_table("importance", given))
    if hasattr(given, "items"):
        labelled = {as_label(name): value for name, value in given.items()}
        return {name: labelled[name] for name in species if name in labelled}
    return given


def read_importance(table: Table, species_column: str = "species") -> dict[str, float]:
    """Read a table that has a column of species and a column named ``importance``."""
    species = table.labels(species_column if species_column in table else "species")
    given: dict[str, float] = {}
    for row, (name, value) in enumerate(zip(species, table.numbers("importance"), strict=True)):
        if name and (not value > 0 or given.setdefault(name, value) != value):
            raise InputError(f"{table.place(row)}: {name!r} needs one importance, above 0")
    return given
