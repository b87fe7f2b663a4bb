"""A study's records and background, cleaned and coded."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from hme_cvx.arrays import Floats, Indices, Mask
from hme_cvx.errors import InputError
from hme_cvx.modeling.groups import Grouping, read_grouping, taxonomy_columns
from hme_cvx.modeling.roles import Columns, choose_variables, coordinates
from hme_cvx.modeling.tables import Table
from hme_cvx.modeling.tables.labels import in_order, refuse_lookalikes
from hme_cvx.modeling.variables import UNSEEN, Variable, read_values
from hme_cvx.modeling.wording import counted, quoted

_ADVICE = ". If the column is no covariate, --ignore it; if it holds labels, say --categorical"


@dataclass(frozen=True, eq=False)
class Records:
    """Presence records.

    Attributes:
        values: shape (n_variables, n_records).
        species: each record's index into the study's species.
        sites: equal for records with the same coordinates and values.
        weights: the sampling effort at each record, where the background's averages 1.
    """

    values: Floats
    species: Indices
    sites: Indices
    weights: Floats

    def __len__(self) -> int:
        return len(self.species)

    def __getitem__(self, chosen: Indices | Mask) -> Records:
        return Records(
            self.values[:, chosen], self.species[chosen], self.sites[chosen], self.weights[chosen]
        )

    def one_per_site(self) -> Records:
        """Each species' first record at each site."""
        first, _ = distinct_points(np.array([self.species, self.sites], dtype=float))
        return self[np.sort(first)]


@dataclass(frozen=True, eq=False)
class Study:
    """Everything that a fit needs from the tables.

    Attributes:
        background: the variables' values, shape (n_variables, n_rows).
        weights: the sampling effort at each background row, averaging 1; None if it is even.
        left_out: how many of each species' records lacked a value.
        inputs: the presence table's columns, which give an array's columns their meaning.
        notes: what was guessed or left out, for the user to read.
    """

    variables: tuple[Variable, ...]
    species: tuple[str, ...]
    grouping: Grouping
    records: Records
    background: Floats
    weights: Floats | None
    left_out: Indices
    inputs: tuple[str, ...]
    notes: tuple[str, ...]

    def counts(self, records: Records | None = None) -> Indices:
        """Each species' number of records."""
        chosen = self.records if records is None else records
        return np.bincount(chosen.species, minlength=len(self.species))

    def with_records(self, records: Records) -> Study:
        return replace(self, records=records)

    def with_background(self, background: Table, weights: str | Floats | None) -> Study:
        space, effort = _read_background(background, self.variables, weights)
        relative = None if weights is None else effort / effort.mean()
        return replace(self, background=space, weights=relative)

    def with_seen_categories(self, target_group: bool) -> Study:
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
    """The first of each distinct column of ``values``, and each column's place among those."""
    points = np.ascontiguousarray(values.T) + 0.0  # makes −0 and 0 the same bytes
    keys = points.view(f"V{points.itemsize * points.shape[1]}")[:, 0]
    _, first, place = np.unique(keys, return_index=True, return_inverse=True)
    return first, place


def read_study(
    presences: Table,
    labels: Sequence[str],
    background: Table,
    *,
    species_column: str = "species",
    columns: Columns | None = None,
    hierarchy: Any = None,
    weights: str | Floats | None = None,
    one_per_site: bool = False,
    reserved: Sequence[str] = (),
) -> Study:
    """Choose the covariates, drop incomplete rows and find the groups.

    Args:
        labels: each presence row's species.
        weights: a column's name, or a number for each background row.
        reserved: more columns that are no covariates.
    """
    for table in (presences, background):
        if not len(table):
            raise InputError(f"{table.source} has no rows")
    species = _species(presences, labels, species_column)
    grouping = read_grouping(hierarchy, presences, labels, species, species_column)
    other_jobs = [species_column, *taxonomy_columns(hierarchy), *reserved]
    other_jobs += [weights] if isinstance(weights, str) else []
    variables, notes = choose_variables(presences, background, columns or Columns(), other_jobs)

    values = read_values(presences, variables, advice=_ADVICE)
    space, effort = _read_background(background, variables, weights)

    index_of = {name: index for index, name in enumerate(species)}
    owner = np.array([index_of.get(label, -1) for label in labels], dtype=np.intp)
    complete = ~np.isnan(values).any(axis=0) & (owner >= 0)
    left_out = np.bincount(owner[~complete & (owner >= 0)], minlength=len(species))
    for index in np.setdiff1d(np.arange(len(species)), owner[complete]):
        raise InputError(
            f"{presences.source}: {species[index]!r} has no usable record: each lacks "
            f"{_lacking(variables, values[:, owner == index])}"
        )
    record_effort = np.nan_to_num(_record_effort(presences, weights) / effort.mean(), nan=1.0)
    records = Records(values, owner, _sites(presences, values), record_effort)[complete]

    notes += [
        f"left out {counted(count, 'record')} of {name} with a missing value"
        for name, count in zip(species, left_out.tolist(), strict=True)
        if count
    ]
    if n_dropped := len(background) - len(effort):
        notes.append(f"left out {counted(n_dropped, 'background row')} with a missing value")
    notes += _separating(variables, records.values, space)
    return Study(
        variables,
        species,
        grouping,
        records.one_per_site() if one_per_site else records,
        space,
        None if weights is None else effort / effort.mean(),
        left_out,
        presences.names,
        tuple(notes),
    )


def _species(presences: Table, labels: Sequence[str], column: str) -> tuple[str, ...]:
    """The species in order. Only a row with nothing in it may lack one."""
    for row in (row for row, label in enumerate(labels) if not label):
        if any(str(cells[row]).strip() for cells in presences.columns):
            raise InputError(f"{presences.place(row)}: this record has no species")
    refuse_lookalikes(presences, column, labels)
    return in_order(filter(None, labels))


def _read_background(
    background: Table, variables: Sequence[Variable], weights: str | Floats | None
) -> tuple[Floats, Floats]:
    """The values and the sampling effort at the complete rows."""
    space = read_values(background, variables, advice=_ADVICE)
    if isinstance(weights, str):
        effort = background.numbers(weights)
        _refuse_rows(background, weights, effort < 0, "a weight cannot be negative")
    else:
        effort = np.ones(len(background)) if weights is None else weights
    usable = ~(np.isnan(space).any(axis=0) | np.isnan(effort))
    if not effort[usable].any():
        lacking = _lacking(variables, space) or "a positive weight"
        raise InputError(f"{background.source} has no usable row: each lacks {lacking}")
    return space[:, usable], effort[usable]


def _record_effort(presences: Table, weights: str | Floats | None) -> Floats:
    """The sampling effort at each record; NaN where it is unknown."""
    if not (isinstance(weights, str) and weights in presences):
        return np.full(len(presences), np.nan)
    effort = presences.numbers(weights)
    _refuse_rows(
        presences, weights, effort <= 0, "a site with a record must have a positive weight"
    )
    return effort


def _refuse_rows(table: Table, name: str, wrong: Mask, rule: str) -> None:
    if wrong.any():
        raise InputError(f"{table.place(int(wrong.argmax()), name)}: {rule}")


def _lacking(variables: Sequence[Variable], values: Floats) -> str:
    """The variables missing from every row, else those missing from some."""
    gaps = np.isnan(values)
    always = gaps.all(axis=1)
    chosen = np.flatnonzero(always if always.any() else gaps.any(axis=1))
    names = quoted(variables[index].name for index in chosen.tolist())
    return names if always.any() or not names else f"one of {names}"


def _sites(presences: Table, values: Floats) -> Indices:
    places = [
        np.unique(presences.labels(name, strict=False), return_inverse=True)[1]
        if isinstance(column := presences.column(name), list)
        else column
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
