"""The points over which each species' density sums to 1."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from hme_cvx.arrays import Floats, Indices, Mask
from hme_cvx.errors import InputError
from hme_cvx.messages import option
from hme_cvx.modeling.data.dataset import Dataset, distinct_points
from hme_cvx.problem import Hierarchy
from hme_cvx.problem.base import Base


@dataclass(frozen=True, eq=False)
class SampleSpace:
    """The background rows, then each distinct row of values among the records.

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
    def of(cls, dataset: Dataset, target_group: bool) -> SampleSpace:
        """With ``target_group``, the recorded sites alone, each species keeping its group's."""
        records = dataset.records
        first, points = distinct_points(records.values)
        sites = records.values[:, first]
        if target_group:
            return cls(sites, points, _target_base(dataset, points, len(first)))
        base = None
        if dataset.effort is not None:
            effort = np.bincount(points, records.effort) / np.bincount(points)
            measure = np.concatenate([dataset.effort, effort])
            base = Base.build(measure, dataset.species, len(measure))
        return cls(
            np.hstack([dataset.background, sites]), points + dataset.background.shape[1], base
        )

    def sizes(self, n_species: int) -> Floats:
        """Each species' total weight, which without weights is its number of points."""
        if self.base is None:
            return np.full(n_species, float(self.values.shape[1]))
        totals: Floats = self.base.weights.sum(axis=1)
        return totals[self.base.row_of]


def target_species(dataset: Dataset) -> Mask:
    """For each species, those whose sites make its space; shape (n_species, n_species).

    They are the members of its groups, apart from groups of all species. A species with no such
    companion takes all species, since its own sites alone would say nothing about it.
    """
    membership = Hierarchy.from_groups(dataset.species, dataset.grouping.groups).membership
    proper = membership[~membership.all(axis=1)].astype(float)
    targets: Mask = proper.T @ proper > 0
    targets[targets.sum(axis=1) < 2] = True
    return targets


def _target_base(dataset: Dataset, points: Indices, n_points: int) -> Base:
    if len(dataset.species) < 2:
        raise InputError(f"{option('target_group')} needs the records of several species")
    if dataset.effort is not None:
        raise InputError(f"{option('target_group')} and {option('weights')} mend the same bias")
    targets, row_of = np.unique(target_species(dataset), axis=0, return_inverse=True)
    measure = np.zeros((len(targets), n_points))
    for row, members in zip(measure, targets, strict=True):
        row[points[members[dataset.records.species]]] = 1.0
    rows = list(measure)
    return Base.build([rows[index] for index in row_of.ravel()], dataset.species, n_points)
