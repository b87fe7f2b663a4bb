"""The points over which each species' density sums to 1."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from hme_cvx.arrays import ALL, Floats, Indices, Mask, Rows
from hme_cvx.errors import InputError
from hme_cvx.messages import option
from hme_cvx.modeling.data.dataset import Dataset, distinct_points
from hme_cvx.problem import Hierarchy
from hme_cvx.problem.base import Base


@dataclass(frozen=True, eq=False)
class SampleSpace:
    """The background sites, and then each recorded site that is not among them.

    Attributes
    ----------
    values
        Shape (n_variables, n_points).
    points
        Each record's point.
    base
        Each species' weight on each point; None if all are 1.
    """

    values: Floats
    points: Indices
    base: Base | None

    @classmethod
    def of(cls, dataset: Dataset) -> Self:
        """Make the space. With target groups it is the recorded sites, and no background."""
        records, background = dataset.records, dataset.background
        if dataset.target_groups is not None:
            first, points = distinct_points(records.values)
            return cls(records.values[:, first], points, _target_base(dataset, points, len(first)))
        n_sites = len(background.areas)
        values = np.hstack([background.values, records.values])
        areas = np.concatenate([background.areas, background.area_of[records.species]])
        effort = np.ones(n_sites) if background.effort is None else background.effort
        # A record takes the first site of its area that has its values, and some sampling effort.
        is_searched = np.concatenate([effort > 0, np.ones(len(records), dtype=bool)])
        rows = np.flatnonzero(np.isin(values[0], records.values[0]) & is_searched)
        first, place = distinct_points(np.vstack([values[:, rows], areas[rows]]))
        matches = rows[first[place[-len(records) :]]]
        kept = np.union1d(np.arange(n_sites), matches)
        points = kept.searchsorted(matches)
        if background.effort is None and not background.area_of.any():
            return cls(values[:, kept], points, None)
        mean = effort.mean()
        totals = np.bincount(points, np.nan_to_num(records.effort, nan=mean))
        effort = np.concatenate([effort, totals[n_sites:] / np.bincount(points)[n_sites:]]) / mean
        measures = {area: effort * (areas[kept] == area) for area in set(background.area_of)}
        by_species = [measures[area] for area in background.area_of]
        return cls(values[:, kept], points, Base.build(by_species, dataset.species, len(kept)))

    def by_species(self, dataset: Dataset, chosen: Mask | slice = ALL) -> list[Indices]:
        """List the points of each species' ``chosen`` records."""
        records = dataset.records[chosen]
        points = self.points[chosen][records.species.argsort(kind="stable")]
        return np.split(points, dataset.counts(records).cumsum()[:-1])

    def of_species(self, index: int) -> tuple[Rows, Floats | None]:
        """Find the points of one species' space, and their base measure unless it is 1."""
        if self.base is None:
            return ALL, None
        measure = self.base.weights[self.base.row_of[index]]
        return np.flatnonzero(measure), measure[measure > 0]


def target_species(dataset: Dataset) -> Mask:
    """Find, for each species, those whose sites make its space; shape (n_species, n_species).

    They are the members of its target groups, apart from groups of all species. A species with no
    such companion takes all species, since its own sites alone would say nothing about it.
    """
    groups = dataset.among_species(dataset.target_groups or {})
    membership = Hierarchy.from_groups(dataset.species, groups).membership
    proper = membership[~membership.all(axis=1)].astype(float)
    targets: Mask = proper.T @ proper > 0
    targets[targets.sum(axis=1) < 2] = True
    return targets


def _target_base(dataset: Dataset, points: Indices, n_points: int) -> Base:
    if len(dataset.species) < 2:
        raise InputError(f"{option('target_group')} needs the records of several species")
    if dataset.background.effort is not None:
        raise InputError(f"{option('target_group')} and {option('weights')} mend the same bias")
    targets, row_of = np.unique(target_species(dataset), axis=0, return_inverse=True)
    measure = np.zeros((len(targets), n_points))
    for row, members in zip(measure, targets, strict=True):
        row[points[members[dataset.records.species]]] = 1.0
    rows = list(measure)
    return Base.build([rows[index] for index in row_of.ravel()], dataset.species, n_points)
