"""Which constraints must be met together, because they reach the same classes."""

from collections.abc import Iterator

import numpy as np

from hme_cvx.arrays import Indices, Mask
from hme_cvx.problem import Problem


def without_implied(problem: Problem, held: Mask, sides: Mask | None = None) -> Mask:
    """``held``, less each group's entry whose members' own entries are all held at 0."""
    own = held[: problem.n_classes]
    own = own if sides is None else own & ~sides[: problem.n_classes]
    needed = held.copy()
    needed[problem.n_classes :] &= (problem.shares > 0) @ ~own
    return needed


def components(problem: Problem, held: Mask) -> Iterator[tuple[Indices, Indices, Indices]]:
    """Sets of classes that no ``held`` entry joins, each with its entries' rows and columns."""
    reach = problem.shares > 0
    label = np.arange(problem.n_classes)
    for members in reach[held[problem.n_classes :].any(axis=1)]:
        label[np.isin(label, label[members])] = label[members].min()
    row_label = np.concatenate([label, label[reach.argmax(axis=1)]])
    rows, columns = held.nonzero()
    for one in np.unique(row_label[rows]):
        chosen = row_label[rows] == one
        yield np.flatnonzero(label == one), rows[chosen], columns[chosen]
