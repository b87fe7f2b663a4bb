"""The points over which each species' density sums to 1."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from hme_cvx.arrays import Floats, Indices, Mask
from hme_cvx.errors import InputError
from hme_cvx.modeling.study import Study, distinct_points
from hme_cvx.problem import Hierarchy
from hme_cvx.problem.base import Base


@dataclass(frozen=True, eq=False)
class SampleSpace:
    """The background rows, then each distinct row of values among the records.

    Attributes:
        values: shape (n_variables, n_points).
        points: each record's point.
        base: each species' weight on each point; None if all are 1.
    """

    values: Floats
    points: Indices
    base: Base | None

    @classmethod
    def of(cls, study: Study, target_group: bool) -> SampleSpace:
        """With ``target_group``, the recorded sites alone, each species keeping its group's."""
        records = study.records
        first, points = distinct_points(records.values)
        sites = records.values[:, first]
        if target_group:
            return cls(sites, points, _target_base(study, points, len(first)))
        base = None
        if study.weights is not None:
            effort = np.bincount(points, records.weights) / np.bincount(points)
            weights = np.concatenate([study.weights, effort])
            base = Base.build(weights, study.species, len(weights))
        return cls(np.hstack([study.background, sites]), points + study.background.shape[1], base)

    def sizes(self, n_species: int) -> Floats:
        """Each species' total weight, which without weights is its number of points."""
        if self.base is None:
            return np.full(n_species, float(self.values.shape[1]))
        totals: Floats = self.base.weights.sum(axis=1)
        return totals[self.base.row_of]


def target_species(study: Study) -> Mask:
    """For each species, those whose sites make its space; shape (n_species, n_species).

    They are the members of its groups, apart from groups of all species. A species with no such
    companion takes all species, since its own sites alone would say nothing about it.
    """
    membership = Hierarchy.from_groups(study.species, study.grouping.groups).membership
    proper = membership[~membership.all(axis=1)].astype(float)
    targets: Mask = proper.T @ proper > 0
    targets[targets.sum(axis=1) < 2] = True
    return targets


def _target_base(study: Study, points: Indices, n_points: int) -> Base:
    if len(study.species) < 2:
        raise InputError("target_group needs the records of other species; there is only one")
    if study.weights is not None:
        raise InputError("target_group and weights correct for the same bias: choose one")
    targets, row_of = np.unique(target_species(study), axis=0, return_inverse=True)
    weights = np.zeros((len(targets), n_points))
    for row, members in zip(weights, targets, strict=True):
        row[points[members[study.records.species]]] = 1.0
    rows = list(weights)
    return Base.build([rows[index] for index in row_of.ravel()], study.species, n_points)
