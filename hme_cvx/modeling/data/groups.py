"""Groups of species, from taxonomy columns, a table of memberships or a mapping."""

import os
import unicodedata
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from hme_cvx.arrays import Name
from hme_cvx.errors import InputError
from hme_cvx.messages import option, quoted
from hme_cvx.modeling.data.tables import Table, TableLike, as_table
from hme_cvx.modeling.data.tables.column import Column
from hme_cvx.modeling.data.tables.labels import as_label, name_key
from hme_cvx.problem import Hierarchy
from hme_cvx.problem.checks import checked_switch

ALL_SPECIES = "all"
NO_HIERARCHY = "none"

Groups = dict[str, list[str]]
HierarchyLike = TableLike | Sequence[str] | Mapping[str, Iterable[Name]] | None

_YES, _NO = {"1", "true", "yes"}, {"", "0", "false", "no"}


@dataclass(frozen=True)
class Grouping:
    """Groups in layers, such as all species, then families, then genera."""

    layers: dict[str, Groups] = field(default_factory=dict)

    @property
    def groups(self) -> Groups:
        return {name: group for layer in self.layers.values() for name, group in layer.items()}

    def by_depth(self) -> dict[str, Groups]:
        """The hierarchies made by adding one layer at a time, starting with none.

        A layer that only repeats earlier groups would change no fit, and is passed over.
        """
        hierarchies: dict[str, Groups] = {NO_HIERARCHY: {}}
        names: list[str] = []
        groups: Groups = {}
        for name, layer in self.layers.items():
            if {*map(frozenset, layer.values())} - {*map(frozenset, groups.values())}:
                names.append(name)
                hierarchies["+".join(names)] = groups = groups | layer
        return hierarchies


def taxonomy_columns(hierarchy: HierarchyLike) -> list[str]:
    """The columns of the presence table that ``hierarchy`` names, if it is given that way."""
    if isinstance(hierarchy, str):
        return [] if hierarchy == ALL_SPECIES or _is_file_name(hierarchy) else [hierarchy]
    if isinstance(hierarchy, list | tuple):
        if not all(isinstance(name, str) for name in hierarchy):
            raise InputError("hierarchy, as a list, must hold the names of taxonomy columns")
        return list(hierarchy)
    return []


def _is_file_name(text: str) -> bool:
    return text.lower().endswith((".csv", ".tsv", ".txt"))


def read_grouping(
    hierarchy: Any,
    presences: Table,
    recorded: Column,
    species: Sequence[str],
    lost: Sequence[str] = (),
) -> Grouping:
    """Read any form of ``hierarchy``. ``lost`` names the species that have no record left."""
    labels, column = recorded.labels, recorded.name
    if hierarchy is None:
        return Grouping()
    if isinstance(hierarchy, Mapping) and all(map(_is_listing, hierarchy.values())):
        members = {as_label(name): [*map(as_label, group)] for name, group in hierarchy.items()}
        listed = Hierarchy.from_groups((*species, *lost), members).members
        groups = {
            name: kept
            for name, group in listed.items()
            if (kept := [one for one in group if one not in lost])
        }
        return Grouping({"groups": groups} if groups else {})
    if isinstance(hierarchy, list | tuple) or (
        isinstance(hierarchy, str) and not _is_file_name(hierarchy)
    ):
        names = taxonomy_columns(hierarchy)
        presences.require(names)
        layers = {name: _layer(presences, name, labels, overlap=False) for name in names}
    elif isinstance(hierarchy, str | os.PathLike | Table) or hasattr(hierarchy, "columns"):
        layers = _membership_layers(as_table("hierarchy", hierarchy, [column]), species, column)
    else:
        raise InputError(
            f"hierarchy must be {ALL_SPECIES!r}, the names of taxonomy columns, a table with a "
            "species column, or a mapping from each group to a list of its species"
        )
    return _named_apart(layers, species)


def read_target_groups(
    target: bool | str, grouping: Grouping, presences: Table, recorded: Column
) -> Groups | None:
    """Find the groups of species that were surveyed together. No groups means all species."""
    if not isinstance(target, str):
        columns = [
            name
            for name, layer in grouping.layers.items()
            if any(1 < len(group) < len(recorded.distinct) for group in layer.values())
        ]
        if checked_switch("target_group", target) and columns:
            raise InputError(
                f"{option('target_group')} must say which species were surveyed together, since "
                f"related species need not have been. Give it {ALL_SPECIES!r} for all species, or "
                f"{' or '.join(map(repr, columns))} for each species' own group"
            )
        return {} if target else None
    if target == ALL_SPECIES:
        return {}
    for name, layer in grouping.layers.items():
        if name_key(name) == name_key(target):
            return layer
    presences.require([target], f"{option('target_group')} takes a column, or {ALL_SPECIES!r}")
    return _layer(presences, target, recorded.labels, overlap=False)


def _is_listing(value: Any) -> bool:
    return hasattr(value, "__iter__") and not isinstance(value, str)


def _layer(table: Table, name: str, labels: Sequence[str], *, overlap: bool) -> Groups:
    """Make a group for each value of one column."""
    values = table.labels(name)
    table.column(name).refuse_lookalikes()
    groups: Groups = {value: [] for value in table.column(name).levels}
    first_value: dict[str, str] = {}
    pairs = list(zip(labels, values, strict=True))
    for species, value in dict.fromkeys(pairs):
        if value not in groups or not species:
            continue
        if first_value.setdefault(species, value) != value and not overlap:
            raise InputError(
                f"{table.place(pairs.index((species, value)), name)}: {species!r} is in {value!r} "
                f"here but in {first_value[species]!r} above. For groups that overlap, use "
                "several columns or a table of memberships"
            )
        groups[value].append(species)
    return groups


def _membership_layers(table: Table, species: Sequence[str], column: str) -> dict[str, Groups]:
    """Each column holds group names, or marks the members of the group that it names."""
    key = column if column in table else "species"
    labels = table.labels(key)
    table.column(key).refuse_lookalikes(species)
    if absent := sorted(set(species) - set(labels)):
        raise InputError(
            f"{table.source} has no row for {quoted(absent)}. "
            "List every species, with an empty cell if it is in no group"
        )
    layers = {}
    for index, name in enumerate(table.names):
        if not name or index == table.find(key):
            continue
        marks = _marks(table, name, labels)
        if set(marks) <= _YES | _NO:
            members = [label for label, mark in zip(labels, marks, strict=True) if mark in _YES]
            layers[name] = {name: members}
        elif len(set(marks)) > 1 or len(table.names) == 2:
            layers[name] = _layer(table, name, labels, overlap=True)
    if not layers:
        raise InputError(f"{table.source} needs a column of groups beside {key!r}")
    return layers


def _marks(table: Table, name: str, labels: Sequence[str]) -> list[str]:
    """Read a column in lower case, and as empty where it or the species is missing.

    A typing slip among 0s and 1s is refused, since it would turn them into two groups' names.
    """
    values = table.labels(name)
    named = set(table.column(name).levels)
    marks = [
        unicodedata.normalize("NFKC", value).lower() if label and value in named else ""
        for label, value in zip(labels, values, strict=True)
    ]
    others = [mark for mark in marks if mark not in _YES | _NO]
    if others and {"0", "1"} & set(marks) and not any(mark[0].isdigit() for mark in others):
        row = marks.index(others[0])
        raise InputError(f"{table.place(row, name)}: {values[row]!r} is not 0 or 1")
    return marks


def _named_apart(layers: Mapping[str, Groups], species: Sequence[str]) -> Grouping:
    """Add the group of all species, drop empty groups, and prefix names that two layers use."""
    uses = Counter([ALL_SPECIES, *(name for layer in layers.values() for name in layer)])
    result = {ALL_SPECIES: {ALL_SPECIES: list(species)}}
    known = set(species)
    for column, layer in layers.items():
        groups = {
            name if uses[name] == 1 else f"{column}={name}": members
            for name, listed in layer.items()
            if (members := [member for member in dict.fromkeys(listed) if member in known])
        }
        if groups:
            result[column if column not in result else f"{column} column"] = groups
    return Grouping(result)
