"""Groups that nest, read as a tree. Its nodes are the classes, then the groups."""

import numpy as np

from hme_cvx.arrays import Indices
from hme_cvx.errors import InputError
from hme_cvx.problem import Problem
from hme_cvx.problem.checks import require

NO_PARENT = -1


def parents(problem: Problem) -> Indices:
    """Each node's parent, as a position among the nodes; −1 for a root.

    There may be several roots. Of two groups with the same members, the first is the parent.

    Raises
    ------
    InputError
        If two groups overlap and neither holds the other.
    """
    require("problem", problem, Problem)
    membership, n_classes = problem.hierarchy.membership, problem.n_classes
    parent = np.full(n_classes + problem.n_groups, NO_PARENT)
    for group in top_down(problem):
        # The smallest group so far above each member. In a tree, they all have the same.
        above = parent[:n_classes][membership[group]]
        for other in np.unique(above[above != NO_PARENT]) - n_classes:
            if (membership[group] & ~membership[other]).any():
                first, second = (problem.groups[index] for index in sorted((other, group)))
                both = problem.classes[(membership[group] & membership[other]).argmax()]
                raise InputError(
                    f"groups do not form a tree: {first!r} and {second!r} overlap, in {both!r}, "
                    "and neither holds the other"
                )
        parent[n_classes + group] = above[0]
        parent[:n_classes][membership[group]] = n_classes + group
    return parent


def top_down(problem: Problem) -> Indices:
    """The groups' positions, with each parent before its children."""
    return np.argsort(-problem.hierarchy.membership.sum(axis=1), kind="stable")
