"""Separate the held entries into sets that share no class, and so can be corrected separately."""

from collections.abc import Iterator

import numpy as np

from hme_cvx.arrays import Indices, Mask
from hme_cvx.problem import Problem


def without_implied(problem: Problem, held: Mask, at_edge: Mask | None = None) -> Mask:
    """Remove from ``held`` each group's entry whose members' entries are all held at 0.

    Such an entry is an average of zeros, so it needs no correction. ``at_edge`` marks the entries
    that are held at their widths instead of at 0.
    """
    own = held[: problem.n_classes]
    own = own if at_edge is None else own & ~at_edge[: problem.n_classes]
    needed = held.copy()
    needed[problem.n_classes :] &= (problem.shares > 0) @ ~own
    return needed


def components(problem: Problem, held: Mask) -> Iterator[tuple[Indices, Indices, Indices]]:
    """Yield the connected components of the classes that have held entries.

    A group with a held entry connects its members. Each component is given as its classes, and its
    entries' rows and columns.
    """
    membership = problem.shares > 0
    label = np.arange(problem.n_classes)
    for members in membership[held[problem.n_classes :].any(axis=1)]:
        label[np.isin(label, label[members])] = label[members].min()
    row_label = np.concatenate([label, label[membership.argmax(axis=1)]])
    rows, columns = held.nonzero()
    for one in np.unique(row_label[rows]):
        chosen = row_label[rows] == one
        yield np.flatnonzero(label == one), rows[chosen], columns[chosen]
