"""The hierarchy of a problem, which says which classes belong to which groups."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np

from hme_cvx.arrays import Mask, Name, frozen
from hme_cvx.errors import InputError
from hme_cvx.problem.checks import MAX_GROUPS_BY_CLASSES, check_size, distinct_names

Groups = Mapping[str, Iterable[Name]] | Mapping[int, Iterable[Name]] | None


@dataclass(frozen=True, eq=False)
class Hierarchy:
    """Named classes, and named groups of them that may overlap.

    Attributes
    ----------
    classes : tuple of str
        The class names.
    groups : tuple of str
        The group names.
    membership : ndarray of bool, shape (n_groups, n_classes)
        True where the class is in the group.
    """

    classes: tuple[str, ...]
    groups: tuple[str, ...]
    membership: Mask

    @classmethod
    def from_groups(cls, classes: tuple[str, ...], groups: Groups) -> Self:
        """Build a hierarchy from a mapping of each group's name to its members' names."""
        groups = {} if groups is None else groups
        if not isinstance(groups, Mapping):
            raise InputError("groups must map each group's name to a list of class names")
        names = distinct_names("groups", groups)
        check_size("groups × classes", len(names) * len(classes), MAX_GROUPS_BY_CLASSES)
        position = {name: index for index, name in enumerate(classes)}
        membership = np.zeros((len(names), len(classes)), dtype=bool)
        for row, name, members in zip(membership, names, groups.values(), strict=True):
            if isinstance(members, str) or not isinstance(members, Iterable):
                raise InputError(f"groups[{name!r}] must be a list of class names")
            try:
                indices = [position[str(member)] for member in members]
            except KeyError as error:
                raise InputError(f"groups[{name!r}] has the unknown class {error}") from None
            if not indices:
                raise InputError(f"groups[{name!r}] is empty")
            row[indices] = True
        return cls(classes, names, frozen(membership))

    @property
    def members(self) -> dict[str, list[str]]:
        """Each group's classes, in the form that ``groups=`` takes."""
        return {
            group: [self.classes[index] for index in np.flatnonzero(row)]
            for group, row in zip(self.groups, self.membership, strict=True)
        }

    def index(self, name: Name) -> int:
        """Return the position of a class, or raise ``InputError`` if there is no such class."""
        if str(name) not in self.classes:
            raise InputError(f"name {name!r} is not one of the problem's classes")
        return self.classes.index(str(name))
