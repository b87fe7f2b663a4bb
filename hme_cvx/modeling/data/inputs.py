"""The training tables as the user gave them, before any column has been chosen."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from hme_cvx.arrays import Floats, Indices, Mask
from hme_cvx.errors import InputError
from hme_cvx.messages import counted, option
from hme_cvx.modeling.data.tables import Table
from hme_cvx.modeling.data.tables.column import Column
from hme_cvx.modeling.data.tables.labels import name_key

_STATUS = "occurrencestatus"  # Darwin Core's term, which GBIF uses
_OUTCOMES = [
    {"present", "absent"},
    {"presence", "absence"},
    {"1", "0"},
    {"true", "false"},
    {"yes", "no"},
]


@dataclass(frozen=True, eq=False)
class Inputs:
    """The presences and the background.

    Attributes
    ----------
    recorded
        Each presence row's species.
    rows
        Each presence row's position in the table that the user gave.
    effort
        The sampling effort at each background row, if it was given apart from the table.
    cells
        Each presence row's cell, if the covariates came from rasters.
    notes
        What has been left out so far, for the user to read.
    """

    presences: Table
    recorded: Column
    background: Table | None
    rows: Indices
    effort: Floats | None = None
    cells: Indices | None = None
    notes: tuple[str, ...] = ()

    @classmethod
    def of(cls, presences: Table, species_column: str, background: Table | None) -> Self:
        return cls(
            presences, presences.column(species_column), background, np.arange(len(presences))
        )

    def require_background(self) -> Table:
        if self.background is None:
            raise InputError(
                "there is no background: pass background= or rasters=, or include its rows in X "
                "with a missing label (None or NaN, not 0) in y"
            )
        return self.background

    def without(self, unwanted: Mask, cause: str = "") -> Self:
        """Leave out some presence rows, with a note if a ``cause`` is given."""
        if not unwanted.any():
            return self
        kept = np.flatnonzero(~unwanted)
        note = f"left out {counted(int(unwanted.sum()), 'record')} {cause}"
        return replace(
            self,
            presences=self.presences.take(kept),
            recorded=self.recorded.take(kept),
            rows=self.rows[kept],
            cells=None if self.cells is None else self.cells[kept],
            notes=(*self.notes, note) if cause else self.notes,
        )

    def only_presences(self, explained: Collection[str]) -> Self:
        """Leave out empty rows and those marked absent, and refuse what may be such a mark.

        ``explained`` names the columns that have another job, or that the user has ignored.
        """
        table, status = self.presences, status_column(self.presences)
        is_unnamed = np.array(self.recorded.labels, dtype=object) == ""
        if status is not None:  # a database has records that are named only to their genus
            inputs = self.without(is_unnamed, "with no species")
            return inputs.without(is_absent(inputs.presences), f"whose {status} is ABSENT")
        for row in np.flatnonzero(is_unnamed).tolist():
            if any(str(cells[row]).strip() for cells in table.cells):
                raise InputError(f"{table.place(row)}: this record has no species")
        inputs = self.without(is_unnamed)
        skipped = {*map(name_key, explained), name_key(self.recorded.name), ""}
        for name in (name for name in table.names if name_key(name) not in skipped):
            column = inputs.presences.column(name)
            if len(set(column.sample)) > 4 or {*map(str.lower, column.levels)} not in _OUTCOMES:
                continue
            if self.background is None or len(self.background.get(name).levels) < 2:
                raise InputError(
                    f"{table.source}: column {name!r} may mark some rows as absences, but every "
                    f"row is fitted as a presence. Delete those rows, or use {option('ignore')} "
                    "if the column means something else"
                )
        return inputs


def is_absent(table: Table) -> Mask:
    """Mark the rows that a database gives as absences."""
    status = status_column(table)
    labels = table.column(status).text if status else [""] * len(table)
    return np.array([label.lower() == "absent" for label in labels], dtype=bool)


def status_column(table: Table) -> str | None:
    return next((name for name in table.names if name_key(name) == _STATUS), None)
