"""Folds drawn within each species."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from hme_cvx.arrays import Indices, Seed
from hme_cvx.errors import InputError
from hme_cvx.modeling.data.tables import TableLike, as_table
from hme_cvx.problem.checks import generator, whole_number

NEVER_HELD_OUT = -1


def assign_folds(species: Indices, n_folds: int, seed: Seed) -> Indices:
    """Give each record a fold. Each species is spread evenly, and an only record always trains."""
    whole_number("the number of folds", n_folds, 2, 10_000)
    rng = generator("the seed", seed)
    order = np.lexsort((rng.random(len(species)), species))
    order = order[np.bincount(species)[species[order]] > 1]
    folds = np.full(len(species), NEVER_HELD_OUT)
    folds[order] = np.arange(len(order)) % n_folds
    return folds


@dataclass
class SpeciesKFold:
    """A splitter for scikit-learn that draws folds within each species.

    Rows that have no label are the background, and are in every fold.

    Parameters
    ----------
    n_splits : int, default 5
        The number of folds.
    random_state : int, default 0
        The seed of the folds.
    """

    n_splits: int = 5
    random_state: Seed = 0

    def get_n_splits(
        self,
        X: TableLike | None = None,
        y: ArrayLike | None = None,
        groups: ArrayLike | None = None,
    ) -> int:
        """Count the folds.

        Parameters
        ----------
        X, y, groups : array, optional
            Not used. scikit-learn passes them.

        Returns
        -------
        int
            ``n_splits``.
        """
        return self.n_splits

    def split(
        self, X: TableLike, y: ArrayLike | None = None, groups: ArrayLike | None = None
    ) -> Iterator[tuple[Indices, Indices]]:
        """Split the rows into folds.

        Parameters
        ----------
        X : data frame or array of shape (n_rows, n_columns)
            The covariates.
        y : array of shape (n_rows,)
            Each row's species, which is missing for a background row.
        groups : array, optional
            Not used. scikit-learn passes it.

        Yields
        ------
        train, test : ndarray of int
            The rows of one fold.

        Raises
        ------
        InputError
            If fewer records can be held out than there are folds.
        """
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
