"""The dataset: records and background as checked, typed arrays, and how tables become one."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from hme_cvx.arrays import Floats, Indices, Mask
from hme_cvx.errors import InputError
from hme_cvx.messages import counted, option, quoted
from hme_cvx.modeling.data.covariates import Columns, choose_variables, coordinates
from hme_cvx.modeling.data.groups import (
    Grouping,
    Groups,
    HierarchyLike,
    read_grouping,
    taxonomy_columns,
)
from hme_cvx.modeling.data.tables import Table
from hme_cvx.modeling.data.tables.column import Column, NotANumberError
from hme_cvx.modeling.data.tables.labels import in_order
from hme_cvx.modeling.data.variables import UNSEEN, Variable, read_values


@dataclass(frozen=True, eq=False)
class Records:
    """Presence records.

    Attributes
    ----------
    values
        Shape (n_variables, n_records).
    species
        Each record's index into the dataset's species.
    sites
        Equal for records with the same coordinates and values.
    effort
        The sampling effort at each record, where the background's averages 1.
    """

    values: Floats
    species: Indices
    sites: Indices
    effort: Floats

    def __len__(self) -> int:
        return len(self.species)

    def __getitem__(self, chosen: Indices | Mask) -> Records:
        return Records(
            self.values[:, chosen], self.species[chosen], self.sites[chosen], self.effort[chosen]
        )

    def one_per_site(self) -> Records:
        """Each species' first record at each site."""
        first, _ = distinct_points(np.array([self.species, self.sites], dtype=float))
        return self[np.sort(first)]


@dataclass(frozen=True, eq=False)
class Dataset:
    """Everything that a fit needs from the tables.

    Attributes
    ----------
    alternatives
        Other hierarchies by name, for cross-validation to compare.
    background
        The variables' values, shape (n_variables, n_rows).
    effort
        The sampling effort at each background row, averaging 1; None if it is even.
    left_out
        How many of each species' records lacked a value.
    inputs
        The presence table's columns, which give an array's columns their meaning.
    notes
        What was guessed or left out, for the user to read.
    """

    variables: tuple[Variable, ...]
    species: tuple[str, ...]
    grouping: Grouping
    alternatives: dict[str, Groups]
    records: Records
    background: Floats
    effort: Floats | None
    left_out: Indices
    inputs: tuple[str, ...]
    notes: tuple[str, ...]

    def counts(self, records: Records | None = None) -> Indices:
        """Each species' number of records."""
        chosen = self.records if records is None else records
        return np.bincount(chosen.species, minlength=len(self.species))

    def with_records(self, records: Records) -> Dataset:
        return replace(self, records=records)

    def with_background(self, background: Table, effort: str | Floats | None) -> Dataset:
        space, row_effort = _read_background(background, self.variables, effort)
        relative = None if effort is None else row_effort / row_effort.mean()
        return replace(self, background=space, effort=relative)

    def with_seen_categories(self, target_group: bool) -> Dataset:
        """Without the categories that the sample space lacks, so that prediction reports them.

        Those are found only in incomplete rows or, with ``target_group``, only in the background.
        """
        variables = list(self.variables)
        values, background = self.records.values.copy(), self.background.copy()
        for index, (name, categories) in enumerate(self.variables):
            if not categories:
                continue
            rows = values[index], background[index]
            seen = np.unique(rows[0] if target_group else np.concatenate(rows))
            variables[index] = Variable(name, tuple(categories[int(code)] for code in seen))
            for row in rows:
                row[:] = np.where(np.isin(row, seen), seen.searchsorted(row), UNSEEN)
        records = replace(self.records, values=values)
        return replace(self, variables=tuple(variables), records=records, background=background)


def distinct_points(values: Floats) -> tuple[Indices, Indices]:
    """Find the first of each distinct column of ``values``, and each column's place among those."""
    points = np.ascontiguousarray(values.T) + 0.0  # makes −0 and 0 the same bytes
    keys = points.view(f"V{points.itemsize * points.shape[1]}")[:, 0]
    _, first, place = np.unique(keys, return_index=True, return_inverse=True)
    return first, place


def read_dataset(
    presences: Table,
    recorded: Column,
    background: Table,
    *,
    columns: Columns | None = None,
    hierarchy: HierarchyLike = None,
    alternatives: Mapping[str, HierarchyLike] | None = None,
    effort: str | Floats | None = None,
    one_per_site: bool = False,
) -> Dataset:
    """Choose the covariates, drop incomplete rows and find the groups.

    This is the only place where training tables are examined. All later steps use the ``Dataset``.

    Parameters
    ----------
    recorded
        Each presence row's species.
    alternatives
        Other hierarchies by name, for cross-validation to compare.
    effort
        The sampling effort: a column's name, or a number for each background row.
    """
    for table in (presences, background):
        if not len(table):
            raise InputError(f"{table.source} has no rows")
    species, labels = _species(presences, recorded), recorded.labels
    hierarchies = hierarchy, *(alternatives or {}).values()
    grouping, *others = (read_grouping(one, presences, recorded, species) for one in hierarchies)
    reserved = [name for one in hierarchies for name in taxonomy_columns(one)]
    reserved += [recorded.name, effort] if isinstance(effort, str) else [recorded.name]
    variables, notes = choose_variables(presences, background, columns or Columns(), reserved)
    values = _read_covariates(presences, variables)
    space, row_effort = _read_background(background, variables, effort)

    index_of = {name: index for index, name in enumerate(species)}
    owner = np.array([index_of.get(label, -1) for label in labels], dtype=np.intp)
    complete = ~np.isnan(values).any(axis=0) & (owner >= 0)
    left_out = np.bincount(owner[~complete & (owner >= 0)], minlength=len(species))
    for index in np.setdiff1d(np.arange(len(species)), owner[complete]):
        raise InputError(
            f"{presences.source}: {species[index]!r} has no usable record: each lacks "
            f"{_lacking(variables, values[:, owner == index])}"
        )
    record_effort = np.nan_to_num(_record_effort(presences, effort) / row_effort.mean(), nan=1.0)
    records = Records(values, owner, _sites(presences, values), record_effort)[complete]

    notes += [
        f"left out {counted(count, 'record')} of {name} with a missing value"
        for name, count in zip(species, left_out.tolist(), strict=True)
        if count
    ]
    if n_dropped := len(background) - len(row_effort):
        notes.append(f"left out {counted(n_dropped, 'background row')} with a missing value")
    notes += _separating(variables, records.values, space)
    return Dataset(
        variables,
        species,
        grouping,
        {name: one.groups for name, one in zip(alternatives or {}, others, strict=True)},
        records.one_per_site() if one_per_site else records,
        space,
        None if effort is None else row_effort / row_effort.mean(),
        left_out,
        presences.names,
        tuple(notes),
    )


def _species(presences: Table, recorded: Column) -> tuple[str, ...]:
    """The species in order. Only a row with nothing in it may lack one."""
    for row in (row for row, label in enumerate(recorded.labels) if not label):
        if any(str(cells[row]).strip() for cells in presences.cells):
            raise InputError(f"{presences.place(row)}: this record has no species")
    recorded.refuse_lookalikes()
    return in_order(recorded.distinct)


def _read_covariates(table: Table, variables: Sequence[Variable]) -> Floats:
    try:
        return read_values(table, variables)
    except NotANumberError as error:
        advice = f"Use {option('ignore')} to leave it out, or {option('categorical')} for labels"
        raise InputError(f"{error}. {advice}") from None


def _read_background(
    background: Table, variables: Sequence[Variable], effort: str | Floats | None
) -> tuple[Floats, Floats]:
    """The values and the sampling effort at the complete rows."""
    space = _read_covariates(background, variables)
    if isinstance(effort, str):
        column = background.column(effort)
        column.refuse_where((effort := column.numbers) < 0, "a weight cannot be negative")
    elif effort is None:
        effort = np.ones(len(background))
    usable = ~(np.isnan(space).any(axis=0) | np.isnan(effort))
    if not effort[usable].any():
        lacking = _lacking(variables, space) or "a positive weight"
        raise InputError(f"{background.source} has no usable row: each lacks {lacking}")
    return space[:, usable], effort[usable]


def _record_effort(presences: Table, effort: str | Floats | None) -> Floats:
    """The sampling effort at each record; NaN where it is unknown."""
    if not (isinstance(effort, str) and effort in presences):
        return np.full(len(presences), np.nan)
    column = presences.column(effort)
    column.refuse_where(column.numbers <= 0, "a site with a record must have a positive weight")
    return column.numbers


def _lacking(variables: Sequence[Variable], values: Floats) -> str:
    """Name the variables that every row lacks or, failing that, those that some rows lack."""
    gaps = np.isnan(values)
    always = gaps.all(axis=1)
    chosen = np.flatnonzero(always if always.any() else gaps.any(axis=1))
    names = quoted(variables[index].name for index in chosen.tolist())
    return names if always.any() or not names else f"one of {names}"


def _sites(presences: Table, values: Floats) -> Indices:
    places = [
        np.unique(presences.column(name).text, return_inverse=True)[1]
        for name in coordinates(presences)
    ]
    return distinct_points(np.vstack([values, *places]))[1]


def _separating(variables: Sequence[Variable], records: Floats, background: Floats) -> list[str]:
    """A note for each variable that tells presences from background too well."""
    notes = []
    for (name, categories), here, there in zip(variables, records, background, strict=True):
        outside = (
            ~np.isin(here, there) if categories else here.clip(there.min(), there.max()) != here
        )
        if outside.all():
            sign = "separates all presences from the background"
        elif outside.any() and np.ptp(there) == 0:
            sign = "varies among the presences but not in the background"
        else:
            continue
        notes.append(f"{name} {sign}; it is fitted, so check that it is a covariate")
    return notes
