"""Folds drawn within each species."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from hme_cvx.arrays import Indices
from hme_cvx.errors import InputError
from hme_cvx.modeling.data.tables import as_table
from hme_cvx.problem.checks import generator, whole_number

NEVER_HELD_OUT = -1


def assign_folds(species: Indices, n_folds: int, seed: Any) -> Indices:
    """Each record's fold. Every species is spread evenly, and an only record always trains."""
    whole_number("the number of folds", n_folds, 2, 10_000)
    rng = generator("the seed", seed)
    order = np.lexsort((rng.random(len(species)), species))
    order = order[np.bincount(species)[species[order]] > 1]
    folds = np.full(len(species), NEVER_HELD_OUT)
    folds[order] = np.arange(len(order)) % n_folds
    return folds


@dataclass
class SpeciesKFold:
    """A splitter for scikit-learn: rows with no label are background, and are in every fold."""

    n_splits: int = 5
    random_state: Any = 0

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        return self.n_splits

    def split(self, X: Any, y: Any = None, groups: Any = None) -> Iterator[tuple[Indices, Indices]]:
        """The training and test rows of each fold."""
        if y is None or isinstance(y, str):
            raise InputError("SpeciesKFold needs each row's species as y")
        labels = np.array(as_table("y", {"species": y}).labels("species"))
        background = labels == ""
        _, species = np.unique(labels[~background], return_inverse=True)
        folds = np.full(len(labels), NEVER_HELD_OUT)
        folds[~background] = assign_folds(species, self.n_splits, self.random_state)
        if folds.max() + 1 < self.n_splits:
            raise InputError(
                f"n_splits is {self.n_splits}, but only {folds.max() + 1} records can be held out"
            )
        for fold in range(self.n_splits):
            yield np.flatnonzero(folds != fold), np.flatnonzero((folds == fold) | background)
