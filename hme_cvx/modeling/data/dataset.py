"""The dataset: records and background as checked, typed arrays."""

from dataclasses import dataclass, fields, replace
from typing import Self

import numpy as np

from hme_cvx.arrays import Floats, Indices, Mask
from hme_cvx.modeling.data.groups import Grouping, Groups
from hme_cvx.modeling.data.variables import UNSEEN, Variable


@dataclass(frozen=True, eq=False)
class Records:
    """Presence records. Every array but ``values`` has shape (n_records,).

    Attributes
    ----------
    values
        The variables, shape (n_variables, n_records).
    species
        Each record's index into the dataset's species.
    sites
        Equal for records in the same cell of a raster or, from tables, with the same values.
    effort
        The sampling effort at each record; NaN if it is unknown.
    rows
        Each record's position in the table that the user gave.
    blocks
        Equal for records in the same spatial block, or with the same entry in a column of folds.
    """

    values: Floats
    species: Indices
    sites: Indices
    effort: Floats
    rows: Indices
    blocks: Indices

    def __len__(self) -> int:
        return len(self.species)

    def __getitem__(self, chosen: Indices | Mask | slice) -> Self:
        return type(self)(*(getattr(self, field.name)[..., chosen] for field in fields(self)))

    def one_per_site(self) -> Self:
        """Keep each species' first record at each site."""
        first, _ = distinct_points(np.array([self.species, self.sites], dtype=float))
        return self[np.sort(first)]


@dataclass(frozen=True, eq=False)
class Background:
    """Background sites.

    An *area* is a set of sites that some species can reach. Unless the background is labelled by
    species, there is one area.

    Attributes
    ----------
    values
        The variables, shape (n_variables, n_sites).
    effort
        The sampling effort at each site; None if it is even.
    areas, area_of
        The area of each site, and of each species.
    """

    values: Floats
    effort: Floats | None
    areas: Indices
    area_of: Indices


@dataclass(frozen=True, eq=False)
class Dataset:
    """Everything that a fit needs from the tables.

    Attributes
    ----------
    alternatives
        Other hierarchies by name, for cross-validation to compare.
    target_groups
        The groups whose recorded sites replace the background, or None if it is not replaced.
    left_out
        How many of each species' rows could not be used.
    inputs
        The presence table's columns, which give an array's columns their meaning.
    coordinates
        The columns that were taken as coordinates.
    notes
        What was guessed or left out, for the user to read.
    """

    variables: tuple[Variable, ...]
    species: tuple[str, ...]
    grouping: Grouping
    alternatives: dict[str, Groups]
    target_groups: Groups | None
    records: Records
    background: Background
    left_out: dict[str, int]
    inputs: tuple[str, ...]
    coordinates: tuple[str, ...]
    notes: tuple[str, ...]

    def counts(self, records: Records | None = None) -> Indices:
        """Count each species' records."""
        chosen = self.records if records is None else records
        return np.bincount(chosen.species, minlength=len(self.species))

    def only(self, chosen: Mask) -> Self:
        """Keep some of the records, and the species that still have any."""
        records = self.records[chosen]
        kept, species = np.unique(records.species, return_inverse=True)
        return replace(
            self,
            species=tuple(self.species[index] for index in kept),
            records=replace(records, species=species),
            background=replace(self.background, area_of=self.background.area_of[kept]),
        )

    def among_species(self, groups: Groups) -> Groups:
        """Leave out of some groups the species that the dataset lacks."""
        known = set(self.species)
        kept = {name: [one for one in group if one in known] for name, group in groups.items()}
        return {name: group for name, group in kept.items() if group}

    def with_seen_categories(self) -> Self:
        """Drop the categories that the sample space lacks, so that prediction reports them.

        Those are found only in incomplete rows or, with target groups, only in the background.
        """
        variables = list(self.variables)
        values, background = self.records.values.copy(), self.background.values.copy()
        for index, (name, categories) in enumerate(self.variables):
            if not categories:
                continue
            rows = values[index], background[index]
            seen = np.unique(np.concatenate(rows) if self.target_groups is None else rows[0])
            variables[index] = Variable(name, tuple(categories[int(code)] for code in seen))
            for row in rows:
                row[:] = np.where(np.isin(row, seen), seen.searchsorted(row), UNSEEN)
        return replace(
            self,
            variables=tuple(variables),
            records=replace(self.records, values=values),
            background=replace(self.background, values=background),
        )


def distinct_points(values: Floats) -> tuple[Indices, Indices]:
    """Find the first of each distinct column of ``values``, and each column's place among those."""
    points = np.ascontiguousarray(values.T) + 0.0  # makes −0 and 0 the same bytes
    keys = points.view(f"V{points.itemsize * points.shape[1]}")[:, 0]
    _, first, place = np.unique(keys, return_index=True, return_inverse=True)
    return first, place
