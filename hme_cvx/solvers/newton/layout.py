"""The storage of the multipliers w as a flat vector, and products with the matrix A.

With a working set, each class uses only some features. All classes use the same number of them, so
that their covariances can be stacked in one array. A class's *slots* are the places for those
features. Without a working set, slot j simply holds feature j.

Throughout the solver, ``own`` refers to the classes' entries and ``shared`` to the groups'.
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from hme_cvx.arrays import Floats, Indices, Mask, Rows
from hme_cvx.solvers.newton.scaled import Scaled

MAX_LINKS = 1 << 24  # up to here, the links of crowded groups are held in dense tables
FEW_ENTRIES = 100  # up to here A is written out, since one small product has the least overhead


def _totals(places: Indices, terms: Floats, size: int) -> Floats:
    """Add each term into its place in a vector of ``size`` zeros."""
    return np.asarray(np.bincount(places, terms, size), dtype=float)


class Cell(NamedTuple):
    """A set of classes whose coefficients depend on exactly the same group entries.

    Their contributions to the groups' linear system can be added up in one matrix product.

    Attributes
    ----------
    classes : slice or ndarray of int
        The classes.
    entries : ndarray of int
        The positions of those entries among the layout's group entries.
    slots : ndarray of int
        The slot in which these classes hold each entry's feature.
    n_slots : int
        The number of leading slots that covers all of ``slots``.
    inverse_counts : ndarray
        1 / m for each entry's group.
    """

    classes: Rows
    entries: Indices
    slots: Indices
    n_slots: int
    inverse_counts: Floats


class Layout:
    """The entries of w that are solved for: first every class's slots, then some group entries.

    Parameters
    ----------
    scaled : Scaled
        The problem.
    columns : ndarray of int, shape (n_classes, n_slots), or None
        The feature in each slot, or None if every class has every feature. The features that a
        class's groups use must come first and in order, so that all classes of a ``Cell`` hold
        them in the same slots.
    group_entries : ndarray of bool, shape (n_groups, n_features)
        The group entries to include.

    Attributes
    ----------
    entries : ndarray of int
        Each entry's flat position in a table of rows by features.
    own : ndarray of int, shape (n_classes, n_slots)
        The same positions, for the classes' entries only.
    n_own, n_shared : int
        The numbers of class entries and of group entries.
    widths, ridge, importance, free : ndarray
        Each entry's values from ``scaled``. An entry is free if it is not fixed at 0.
    means : ndarray of shape (n_classes, n_slots)
        The records' mean of the feature in each slot.
    matrix : ndarray of shape (n_own, len(entries)) or None
        Aᵀ written out, if there are few entries.
    """

    def __init__(self, scaled: Scaled, columns: Indices | None, group_entries: Mask) -> None:
        n_classes, n_features = scaled.means.shape
        self.scaled = scaled
        self.columns = columns
        self.own = np.arange(n_features) if columns is None else columns
        self.own = self.own + np.arange(0, scaled.means.size, n_features)[:, None]
        self.n_own = self.own.size
        shared = group_entries.ravel().nonzero()[0]
        self.n_shared = len(shared)
        self.entries = np.concatenate([self.own.ravel(), shared + scaled.means.size])
        self.widths = scaled.widths.take(self.entries)
        self.ridge = scaled.ridge.take(self.entries)
        self.free = ~scaled.fixed.take(self.entries)
        self.importance = scaled.importance.take(self.entries // n_features)
        self.class_importance = scaled.importance[:n_classes]
        self.means = scaled.means.take(self.own)

        # A link joins a group entry to the slot of the same feature in one member class.
        self._group, feature = np.divmod(shared, n_features)
        shares = scaled.problem.shares
        self._link_class, self._link_entry = (shares > 0)[self._group].T.nonzero()
        self._link_slot = self._link_class * n_features + feature[self._link_entry]
        if columns is not None:
            slot_of = np.empty(scaled.means.size, dtype=np.intp)
            slot_of[self.own.ravel()] = np.arange(self.n_own)
            self._link_slot = slot_of[self._link_slot]
        self._link_share = shares[self._group[self._link_entry], self._link_class]

        self.is_crowded = scaled.is_crowded and self.n_shared * n_classes <= MAX_LINKS
        self.matrix: Floats | None = None
        if len(self.entries) <= FEW_ENTRIES:
            self.matrix = np.eye(self.n_own, len(self.entries))
            self.matrix[self._link_slot, self.n_own + self._link_entry] = self._link_share

    def to_members(self, shared: Floats) -> Floats:
        """Multiply the group entries by Wᵀ, which gives a table of classes by slots."""
        terms = shared[self._link_entry] * self._link_share
        return _totals(self._link_slot, terms, self.n_own).reshape(self.own.shape)

    def to_groups(self, own: Floats) -> Floats:
        """Multiply a table of classes by slots by W, which gives a value for each group entry."""
        terms = own.take(self._link_slot) * self._link_share
        return _totals(self._link_entry, terms, self.n_shared)

    def coef(self, multipliers: Floats) -> Floats:
        """Compute λ = Aᵀw / c, as a table of classes by slots."""
        if self.matrix is not None:
            total: Floats = self.matrix.dot(multipliers)
        elif self.n_shared:
            total = multipliers[: self.n_own] + self.to_members(multipliers[self.n_own :]).ravel()
        else:
            total = multipliers
        return total.reshape(self.own.shape) / self.class_importance

    def to_entries(self, own: Floats) -> Floats:
        """Multiply a table of classes by slots by A, which gives a value for each entry."""
        if self.matrix is not None:
            return own.ravel().dot(self.matrix)  # type: ignore[no-any-return]
        return np.concatenate([own.ravel(), self.to_groups(own)]) if self.n_shared else own.ravel()

    def to_features(self, classes: Rows, own: Floats) -> Floats:
        """Expand some classes' slots to a table of all features, with 0 for those without one."""
        if self.columns is None:
            return own
        table = np.zeros((len(own), self.scaled.means.shape[1]))
        np.put_along_axis(table, self.columns[classes], own, axis=1)
        return table

    def to_slots(self, classes: Rows, table: Floats) -> Floats:
        """Pick some classes' slots out of a table of those classes by all features."""
        if self.columns is None:
            return table
        return np.take_along_axis(table, self.columns[classes], axis=1)

    def table(self, multipliers: Floats) -> Floats:
        """Expand the flat vector to a table of rows by features, with 0 for the other entries."""
        table = np.zeros(self.scaled.fixed.shape)
        table.put(self.entries, multipliers)
        return table

    @cached_property
    def links(self) -> tuple[Indices, Indices, Floats]:
        """Each group entry's feature, and tables of each class's slot for it and share of it.

        Both tables have 0 for a class that is not in the entry's group.
        """
        shape = len(self.own), self.n_shared
        slots, shares = np.zeros(shape, dtype=np.intp), np.zeros(shape)
        slots[self._link_class, self._link_entry] = self._link_slot % self.own.shape[1]
        shares[self._link_class, self._link_entry] = self._link_share
        return self.entries[self.n_own :] % self.scaled.means.shape[1], slots, shares

    @cached_property
    def cells(self) -> list[Cell]:
        """The classes that depend on any group entries, partitioned by which ones."""
        scaled = self.scaled
        bounds = self._link_class.searchsorted(np.arange(scaled.n_classes + 1)).tolist()
        members: dict[bytes, list[int]] = {}
        for index in range(scaled.n_classes):
            if len(entries := self._link_entry[bounds[index] : bounds[index + 1]]):
                members.setdefault(entries.tobytes(), []).append(index)
        cells = []
        for classes in members.values():
            links = slice(bounds[classes[0]], bounds[classes[0] + 1])
            entries = self._link_entry[links]
            counts = scaled.problem.row_counts[scaled.n_classes + self._group[entries]]
            slots = self._link_slot[links] % self.own.shape[1]
            is_consecutive = classes[-1] - classes[0] == len(classes) - 1  # a slice avoids copies
            chosen = slice(classes[0], classes[-1] + 1) if is_consecutive else np.array(classes)
            cells.append(Cell(chosen, entries, slots, int(slots.max()) + 1, 1 / counts))
        return cells
