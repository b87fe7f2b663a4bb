"""Folds for cross-validation: random within each species, by spatial blocks, or as given."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from os import PathLike
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hme_cvx.arrays import Indices, Mask, Seed
from hme_cvx.errors import InputError
from hme_cvx.modeling.data.covariates import coordinates, is_sequence, named_like_id
from hme_cvx.modeling.data.dataset import Records, distinct_points
from hme_cvx.modeling.data.tables import TableLike, as_table
from hme_cvx.problem.checks import generator, whole_number

NEVER_HELD_OUT = -1


class Split(NamedTuple):
    """Which of the records one fold fits, and which it scores."""

    train: Mask
    test: Mask


def random_splits(records: Records, n_folds: int = 5, seed: Seed = 0) -> list[Split]:
    """Spread each species' records over the folds. Those with the same covariates share one."""
    sites = distinct_points(records.values)[1]
    return _of_folds(records, _random_folds(records.species, sites, n_folds, seed))


def block_splits(records: Records, n_folds: int, seed: Seed) -> list[Split]:
    """Spread each species' spatial blocks over the folds."""
    return _of_folds(records, _balanced_folds(records.species, records.blocks, n_folds, seed))


def column_splits(records: Records) -> list[Split]:
    """Make a fold of each entry in the user's column of folds."""
    return _of_folds(records, records.blocks)


def separated(records: Records, splits: Iterable[Split]) -> list[Split]:
    """Keep out of training the covariates that are scored, and score only species that train."""
    sites, kept = distinct_points(records.values)[1], []
    for train, test in splits:
        train = train & ~np.isin(sites, sites[test])
        if (test := test & np.isin(records.species, records.species[train])).any():
            kept.append(Split(train, test))
    if not kept:
        raise InputError(
            "cross-validation needs a species with records at two or more sites, in different folds"
        )
    return kept


def _of_folds(records: Records, folds: Indices) -> list[Split]:
    held_out = np.setdiff1d(folds, NEVER_HELD_OUT)
    return separated(records, (Split(folds != fold, folds == fold) for fold in held_out))


def _random_folds(species: Indices, sites: Indices, n_folds: int, seed: Seed) -> Indices:
    """Give each record a fold. A species whose sites share one fold keeps a site in training."""
    folds = _balanced_folds(species, sites, n_folds, seed)
    _, first, owner = np.unique(species, return_index=True, return_inverse=True)
    is_confined = np.bincount(owner, folds != folds[first][owner]) == 0
    return np.where(np.isin(sites, sites[first[is_confined]]), NEVER_HELD_OUT, folds)


def _balanced_folds(species: Indices, units: Indices, n_folds: int, seed: Seed) -> Indices:
    """Give each unit, a site or a block, one fold for all species. Returns each record's fold.

    Species choose in turn, from the one with the fewest units. Each puts those of its units that
    have no fold yet where it has fewest.
    """
    n_folds = whole_number("the number of folds", n_folds, 2, 10_000)
    species, units = _by_first_use(species), _by_first_use(units)
    n_units = int(units.max()) + 1
    units = generator("the seed", seed).permutation(n_units)[units]
    owners, owned = np.divmod(np.unique(species * n_units + units), n_units)
    fold_of, loads = np.full(n_units, -1), np.zeros(n_folds, dtype=np.intp)
    for own in sorted(np.split(owned, np.bincount(owners).cumsum()[:-1]), key=len):
        new, counts = (
            own[fold_of[own] < 0],
            np.bincount(fold_of[own] + 1, minlength=n_folds + 1)[1:],
        )
        # A fold's next places cost its count so far. Equal costs go to the emptiest fold.
        emptiest = loads.argsort(kind="stable")
        costs = counts[emptiest] + np.arange(len(own) // n_folds + 1)[:, None]
        fold_of[new] = emptiest[costs.argsort(axis=None, kind="stable")[: len(new)] % n_folds]
        loads += np.bincount(fold_of[new], minlength=n_folds)
    return fold_of[units]


def _by_first_use(labels: Indices) -> Indices:
    """Number labels in the order of the rows, so that the folds do not depend on their coding."""
    _, first, place = np.unique(labels, return_index=True, return_inverse=True)
    return first.argsort().argsort()[place]


@dataclass
class SpeciesKFold:
    """A splitter for scikit-learn that draws folds within each species.

    Records with the same covariates share a fold. Rows that have no label are the background, and
    are in every fold.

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
        groups : array of shape (n_rows,), optional
            Labels such as spatial blocks. Records with the same label share a fold.

        Yields
        ------
        train, test : ndarray of int
            The rows of one fold.

        Raises
        ------
        InputError
            If the records cannot fill every fold.
        """
        if y is None or isinstance(y, str):
            raise InputError("SpeciesKFold needs each row's species as y")
        labels = np.array(as_table("y", {"species": y}).labels("species"))
        background = labels == ""
        species = np.unique(labels[~background], return_inverse=True)[1]
        if groups is None:
            sites = _sites(X, labels)[~background]
        else:
            sites = as_table("groups", {"group": groups}).column("group").coded[1][~background]
        folds = np.full(len(labels), NEVER_HELD_OUT)
        folds[~background] = _random_folds(species, sites, self.n_splits, self.random_state)
        if (filled := len(np.setdiff1d(folds, NEVER_HELD_OUT))) < self.n_splits:
            raise InputError(
                f"n_splits is {self.n_splits}, but only {filled} records or sites can be held out"
            )
        for fold in range(self.n_splits):
            yield np.flatnonzero(folds != fold), np.flatnonzero((folds == fold) | background)


def _sites(X: TableLike, labels: NDArray[np.str_]) -> Indices:
    """Number the distinct rows of covariates, which are guessed as a fit guesses them."""
    if not isinstance(X, str | PathLike | Mapping) and len(np.shape(X)) < 2:  # type: ignore[arg-type]
        return np.arange(len(labels))
    table = as_table("X", X)
    background, axes = np.flatnonzero(labels == ""), coordinates(table)
    columns = [table.column(name) for name in table.names if name and name not in axes]
    covariates = [
        column.coded[1]
        for column in columns
        if (column.take(background).sample if len(background) else column.is_quantity)
        and not (named_like_id(column.name) or is_sequence(column))
        and not column.is_constant
        and column.text != labels.tolist()
    ]
    if axes and not covariates:
        raise InputError(
            "SpeciesKFold cannot tell from coordinates which records share a cell. Pass spatial "
            "blocks as groups, or use HierarchicalMaxentCV"
        )
    return distinct_points(np.array(covariates, float))[1] if covariates else np.arange(len(labels))
