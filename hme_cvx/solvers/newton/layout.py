"""Which entries of w are being solved for, and how they add up to each class's λ."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from hme_cvx.arrays import Floats, Indices, Mask, Rows
from hme_cvx.solvers.newton.scaled import Scaled

FEW_ENTRIES = 100  # up to here, one dense matrix is quicker than any structure


def _totals(places: Indices, parts: Floats, size: int) -> Floats:
    return np.asarray(np.bincount(places, parts, size), dtype=float)


class Cell(NamedTuple):
    """Classes that are in exactly the same groups, and so meet the same group entries.

    Attributes
    ----------
    entries
        Those group entries.
    slots
        Where each entry's feature is among a class's slots.
    n_slots
        How many leading slots that takes.
    inverse_counts
        1 / m for each entry's group.
    """

    classes: Rows
    entries: Indices
    slots: Indices
    n_slots: int
    inverse_counts: Floats


class Layout:
    """A flat vector: ``n_slots`` entries for each class, then the chosen group entries.

    Attributes
    ----------
    columns
        Each class's features, shape (n_classes, n_slots). Those that its groups use
        come first and in order, so that the classes of a cell hold them in the same slots.
        None if every class has every feature.
    matrix
        Aᵀ written out, if it is small.
    entries
        Each entry's position in a table of rows by features.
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

        self.matrix: Floats | None = None
        if len(self.entries) <= FEW_ENTRIES:
            self.matrix = np.eye(self.n_own, len(self.entries))
            self.matrix[self._link_slot, self.n_own + self._link_entry] = self._link_share

    def to_members(self, shared: Floats) -> Floats:
        """Wᵀθ, by class and slot."""
        parts = shared[self._link_entry] * self._link_share
        return _totals(self._link_slot, parts, self.n_own).reshape(self.own.shape)

    def to_groups(self, own: Floats) -> Floats:
        """W times a table of classes by slots."""
        parts = own.take(self._link_slot) * self._link_share
        return _totals(self._link_entry, parts, self.n_shared)

    def coef(self, multipliers: Floats) -> Floats:
        """λ = Aᵀw / c, by class and slot."""
        if self.matrix is not None:
            total: Floats = self.matrix.dot(multipliers)
        elif self.n_shared:
            total = multipliers[: self.n_own] + self.to_members(multipliers[self.n_own :]).ravel()
        else:
            total = multipliers
        return total.reshape(self.own.shape) / self.class_importance

    def to_entries(self, own: Floats) -> Floats:
        """A times a table of classes by slots."""
        if self.matrix is not None:
            return own.ravel().dot(self.matrix)  # type: ignore[no-any-return]
        return np.concatenate([own.ravel(), self.to_groups(own)]) if self.n_shared else own.ravel()

    def to_features(self, classes: Rows, own: Floats) -> Floats:
        """Some classes' slots, as a table of those classes by all features."""
        if self.columns is None:
            return own
        table = np.zeros((len(own), self.scaled.means.shape[1]))
        np.put_along_axis(table, self.columns[classes], own, axis=1)
        return table

    def to_slots(self, classes: Rows, table: Floats) -> Floats:
        """The reverse of ``to_features``."""
        if self.columns is None:
            return table
        return np.take_along_axis(table, self.columns[classes], axis=1)

    def table(self, multipliers: Floats) -> Floats:
        """The flat vector, as a table of rows by features."""
        table = np.zeros(self.scaled.fixed.shape)
        table.put(self.entries, multipliers)
        return table

    @cached_property
    def cells(self) -> list[Cell]:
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
            in_a_row = classes[-1] - classes[0] == len(classes) - 1  # a slice needs no copies
            chosen = slice(classes[0], classes[-1] + 1) if in_a_row else np.array(classes)
            cells.append(Cell(chosen, entries, slots, int(slots.max()) + 1, 1 / counts))
        return cells
