"""From tables to a ``Dataset``. This is the only place where training tables are examined."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from hme_cvx.arrays import Floats, Indices, Mask
from hme_cvx.errors import InputError
from hme_cvx.messages import counted, option, quoted
from hme_cvx.modeling.data.areas import read_areas, refuse_areas_of_records
from hme_cvx.modeling.data.covariates import Columns, axes_of, choose_variables, coordinates
from hme_cvx.modeling.data.dataset import Background, Dataset, Records, distinct_points
from hme_cvx.modeling.data.extraction import with_rasters
from hme_cvx.modeling.data.groups import (
    HierarchyLike,
    read_grouping,
    read_target_groups,
    taxonomy_columns,
)
from hme_cvx.modeling.data.inputs import Inputs, status_column
from hme_cvx.modeling.data.rasters import Rasters
from hme_cvx.modeling.data.tables import Table
from hme_cvx.modeling.data.tables.column import NotANumberError
from hme_cvx.modeling.data.tables.labels import in_order, name_key
from hme_cvx.modeling.data.variables import (
    Variable,
    blank_codes,
    code_notes,
    is_complete,
    read_values,
)
from hme_cvx.problem.checks import numbers


@dataclass(frozen=True)
class Design:
    """What the user said about the data. ``HierarchicalMaxentCV`` describes each choice.

    Attributes
    ----------
    alternatives
        Other hierarchies by name, for cross-validation to compare.
    """

    columns: Columns = field(default_factory=Columns)
    hierarchy: HierarchyLike = None
    alternatives: Mapping[str, HierarchyLike] = field(default_factory=dict)
    target_group: bool | str = False
    one_per_site: bool = False
    blocks: float | None = None
    rasters: Rasters | None = None

    @property
    def group_columns(self) -> list[str]:
        """The columns of the presences that may hold groups."""
        hierarchies = self.hierarchy, *self.alternatives.values()
        names = [name for one in hierarchies for name in taxonomy_columns(one)]
        return names + [self.target_group] * isinstance(self.target_group, str)  # type: ignore[list-item]


def read_dataset(inputs: Inputs, design: Design) -> Dataset:
    """Choose the covariates, drop incomplete rows and find the groups."""
    listed = Counter(filter(None, inputs.recorded.labels))
    inputs, columns = prepared(inputs, design)
    presences, recorded, sites = inputs.presences, inputs.recorded, inputs.require_background()
    for table in (presences, sites):
        if not len(table):
            raise InputError(f"{table.source} has no rows that can be used")
    recorded.refuse_lookalikes()
    species, notes = in_order(recorded.distinct), list(inputs.notes)
    if lost := [name for name in in_order(listed) if name not in recorded.distinct]:
        notes.append(
            f"left out {counted(len(lost), 'species')} with no record left: {quoted(lost)}"
        )
    grouping, *others = (
        read_grouping(one, presences, recorded, species, lost)
        for one in (design.hierarchy, *design.alternatives.values())
    )
    variables, guesses = choose_variables(
        presences,
        sites,
        columns,
        [recorded.name, *design.group_columns, status_column(presences) or ""],
    )
    values, site_values = (_read_covariates(table, variables) for table in (presences, sites))
    codes = blank_codes(sites, variables, site_values, values)
    codes += blank_codes(presences, variables, values, site_values)
    background, dropped = _read_background(inputs, columns, variables, species, site_values)

    index_of = {name: index for index, name in enumerate(species)}
    owner = np.array([index_of[label] for label in recorded.labels], dtype=np.intp)
    complete = is_complete(values)
    for index in np.setdiff1d(np.arange(len(species)), owner[complete]):
        raise InputError(
            f"{presences.source}: {species[index]!r} has no usable record: each lacks "
            f"{_lacking(variables, values[:, owner == index])}"
        )
    records = Records(
        values,
        owner,
        distinct_points(values)[1] if inputs.cells is None else inputs.cells,
        record_effort(presences, columns.effort),
        inputs.rows,
        _blocks(presences, columns, design.blocks, complete),
    )[complete]
    refuse_areas_of_records(background, records, sites.source, recorded.name)
    missing = np.bincount(owner[~complete], minlength=len(species)).tolist()
    notes += guesses + code_notes(codes)
    notes += [
        f"left out {counted(count, 'record')} of {name} with a missing value"
        for name, count in zip(species, missing, strict=True)
        if count
    ]
    notes += dropped + _separating(variables, records.values, background.values)
    if inputs.cells is not None and (repeats := len(records) - len(records.one_per_site())):
        fate = "left out" if design.one_per_site else f"kept ({option('one_per_site')} drops them)"
        notes.append(
            f"{counted(repeats, 'record')} repeat a cell of the same species, and are {fate}"
        )
    return Dataset(
        variables,
        species,
        grouping,
        {name: one.groups for name, one in zip(design.alternatives, others, strict=True)},
        read_target_groups(design.target_group, grouping, presences, recorded),
        records.one_per_site() if design.one_per_site else records,
        background,
        listed - Counter(species[index] for index in records.species.tolist()),
        presences.names,
        tuple(columns.coordinates or coordinates(presences)[:2]),
        tuple(notes),
    )


def prepared(inputs: Inputs, design: Design) -> tuple[Inputs, Columns]:
    """Keep only the presences, and give them and the background the values of any rasters."""
    columns = design.columns
    jobs = [*columns.ignore, *columns.covariates, *columns.categorical, *design.group_columns]
    inputs = inputs.only_presences([*jobs, *filter(None, [columns.effort, columns.folds])])
    if design.rasters is None:
        return inputs, columns
    return with_rasters(inputs, columns, design.rasters)


def with_background(dataset: Dataset, inputs: Inputs, columns: Columns) -> Dataset:
    """Give a dataset another background, to score new records against."""
    table, variables = inputs.require_background(), dataset.variables
    values = _read_covariates(table, variables)
    blank_codes(table, variables, values, dataset.records.values)
    background = _read_background(inputs, columns, variables, dataset.species, values)[0]
    return replace(dataset, background=background)


def _read_background(
    inputs: Inputs,
    columns: Columns,
    variables: Sequence[Variable],
    species: Sequence[str],
    values: Floats,
) -> tuple[Background, list[str]]:
    """Keep the background's usable rows. Returns them, and notes."""
    table, effort = inputs.require_background(), inputs.effort
    if columns.effort is not None:
        column = table.column(columns.effort)
        column.refuse_where((effort := column.numbers) < 0, "a weight cannot be negative")
    given = np.ones(len(table)) if effort is None else effort
    usable = is_complete(values) & ~np.isnan(given)
    if not given[usable].any():
        lacking = _lacking(variables, values) or "a positive weight"
        raise InputError(f"{table.source} has no usable row: each lacks {lacking}")
    notes = []
    if not usable.all():
        notes.append(
            f"left out {counted(int((~usable).sum()), 'background row')} with a missing value"
        )
    name = inputs.recorded.name
    is_pooled = name not in table or name_key(name) in map(name_key, columns.ignore)
    areas, area_of = read_areas(None if is_pooled else table.column(name), species, usable)
    if area_of.any():
        notes.append(f"each species' background is the rows of {table.source} with its name")
    if n_unused := int((usable & ~np.isin(areas, area_of)).sum()):
        notes.append(f"left out {counted(n_unused, 'background row')} in no fitted species' area")
    usable &= np.isin(areas, area_of)
    kept = None if effort is None else effort[usable]
    return Background(values[:, usable], kept, areas[usable], area_of), notes


def _blocks(presences: Table, columns: Columns, size: float | None, complete: Mask) -> Indices:
    """Number each record's spatial block, or its entry in the column of folds."""
    if columns.folds is not None:
        if size is not None:
            raise InputError(f"give {option('blocks')} or {option('fold_column')}, but not both")
        column = presences.column(columns.folds)
        labels = np.array(column.labels)
        column.refuse_where(complete & ~np.isin(labels, column.levels), "this record has no fold")
        return np.unique(labels, return_inverse=True)[1]
    if size is None:
        return np.zeros(len(presences), dtype=np.intp)
    if not numbers(option("blocks"), size, ()) > 0:
        raise InputError(f"{option('blocks')} must be a positive size, not {size!r}")
    axes = [*map(presences.column, axes_of(presences, columns.coordinates, option("blocks")))]
    for axis in axes:
        axis.refuse_where(complete & np.isnan(axis.numbers), "a block needs this coordinate")
    return distinct_points(np.floor([axis.numbers / size for axis in axes]))[1]


def _read_covariates(table: Table, variables: Sequence[Variable]) -> Floats:
    try:
        return read_values(table, variables)
    except NotANumberError as error:
        advice = f"Use {option('ignore')} to leave it out, or {option('categorical')} for labels"
        raise InputError(f"{error}. {advice}") from None


def record_effort(presences: Table, effort: str | None) -> Floats:
    """The sampling effort at each record; NaN where it is unknown."""
    if effort is None or effort not in presences:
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
