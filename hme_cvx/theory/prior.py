"""The hierarchical prior of the paper's section 5, under which the fit is the posterior's mode.

If the groups nest, the classes and groups are the *nodes* of a tree, or of several trees. Each node
n has coefficients λ_n, with the Laplace prior exp(−α_n ‖λ_n − λ_parent‖₁). A root's prior is
centred on 0. A table of nodes lists the classes and then the groups, like a table of rows.
"""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np

from hme_cvx.arrays import ByName, Floats, Indices, Name, Numbers
from hme_cvx.errors import InputError
from hme_cvx.problem import Features, Problem, arguments, checks
from hme_cvx.problem.hierarchy import Groups
from hme_cvx.problem.problem import Samples
from hme_cvx.solution import Solution
from hme_cvx.theory.densities import log_likelihoods

NO_PARENT = -1


def parents(problem: Problem) -> Indices:
    """Arrange the classes and groups as the nodes of a tree, and find each node's parent.

    There may be several roots. If two groups have the same members, the first is the parent.

    Parameters
    ----------
    problem : Problem
        A problem whose groups nest.

    Returns
    -------
    ndarray of int, shape (n_classes + n_groups,)
        The position of each node's parent, or −1 for a root. The nodes are the classes and then
        the groups.

    Raises
    ------
    InputError
        If two groups overlap and neither holds the other.
    """
    checks.require("problem", problem, Problem)
    membership, n_classes = problem.hierarchy.membership, problem.n_classes
    parent = np.full(n_classes + problem.n_groups, NO_PARENT)
    for group in _top_down(problem):
        # Find each member's smallest group so far. In a tree, this is the same for all members.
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


def prior_alpha(problem: Problem) -> Floats:
    """Find the Laplace prior under which a problem's optimum is the posterior's mode.

    Parameters
    ----------
    problem : Problem
        A problem with box constraints, groups that nest, and the default importance.

    Returns
    -------
    ndarray of shape (n_classes + n_groups, n_features)
        Each node's rate α_n = m_n β_n, which is its number of records times its widths.

    Raises
    ------
    InputError
        If the problem is not of that kind.
    """
    _checked_parents(problem)
    return problem.row_counts[:, None] * problem.widths


def node_coef(solution: Solution) -> Floats:
    """Compute the coefficients λ_n of every node at the posterior's mode.

    Parameters
    ----------
    solution : Solution
        The solution of a problem with box constraints, groups that nest, and the default
        importance.

    Returns
    -------
    ndarray of shape (n_classes + n_groups, n_features)
        For each node, the sum of ``group_coef`` and ``class_coef`` along the path from its root.
        The classes' rows are ``solution.coef``, to within rounding.

    Raises
    ------
    InputError
        If the problem is not of that kind, or the solution is a limit.
    """
    checks.require("solution", solution, Solution)
    problem = solution.problem
    parent = _checked_parents(problem)
    if solution.is_limit:
        raise InputError("solution is a limit, so the posterior has no mode with finite λ")
    coef = np.vstack([solution.class_coef, solution.group_coef])
    for node in [*(problem.n_classes + _top_down(problem)), *range(problem.n_classes)]:
        if parent[node] != NO_PARENT:
            coef[node] += coef[parent[node]]
    return coef


def log_posterior(problem: Problem, coef: Numbers) -> float:
    """Compute the log posterior of the nodes' coefficients, as in the paper's Eq. 8.

    Terms that do not depend on λ are left out. They are the normalisers of the prior and the
    posterior, and ln q0 at the records.

    Parameters
    ----------
    problem : Problem
        A problem with box constraints, groups that nest, and the default importance.
    coef : array_like of shape (n_classes + n_groups, n_features)
        The coefficients λ_n of every node, as from ``node_coef``.

    Returns
    -------
    float
        The records' log likelihood less Σ_n α_n ‖λ_n − λ_parent‖₁. This is Q′ times the total
        number of records.

    Raises
    ------
    InputError
        If the problem is not of that kind, or ``coef`` is malformed.
    """
    parent = _checked_parents(problem)
    coef = checks.numbers("coef", coef, problem.widths.shape)
    steps = np.abs(coef - np.where(parent[:, None] == NO_PARENT, 0.0, coef[parent]))
    log_prior = -prior_alpha(problem)[steps > 0] @ steps[steps > 0]  # α may be infinite
    return float(problem.counts @ log_likelihoods(problem, coef[: problem.n_classes]) + log_prior)


def problem_from_prior(
    features: Numbers | Features,
    samples: Samples,
    *,
    class_alpha: ByName,
    group_alpha: ByName | None = None,
    groups: Groups = None,
    base: ByName | None = None,
    feature_names: Iterable[Name] | None = None,
) -> Problem:
    """Build the problem whose optimum is the posterior's mode under a hierarchical Laplace prior.

    Parameters
    ----------
    features : array_like, data frame or Features, shape (n_points, n_features)
        The features of every point.
    samples : mapping from name to sequence of int
        Each class's records, as row numbers of ``features``.
    class_alpha : float, array_like or mapping
        The rate α of each class's prior, in the forms that ``Problem.from_samples`` takes for
        ``class_widths``. A rate of 0 is a flat prior, and infinity makes a node's coefficient
        equal to its parent's.
    group_alpha : float, array_like or mapping, optional
        The groups' rates, in the same forms. They are required if there are groups.
    groups : mapping from name to sequence of names, optional
        Each group's classes. The groups must nest.
    base : array_like or mapping, optional
        The base measure, as for ``Problem.from_samples``.
    feature_names : sequence of str, optional
        The features' names, as for ``Problem.from_samples``.

    Returns
    -------
    Problem
        A problem with box constraints, in which a node with m_n records has the widths α_n / m_n.

    Raises
    ------
    InputError
        If an argument is wrong, or the groups do not nest.
    """
    problem = Problem.from_samples(
        features, samples, groups=groups, base=base, feature_names=feature_names
    )
    parents(problem)  # refuses groups that do not nest

    def read(argument: str, given: ByName | None, names: tuple[str, ...]) -> Floats:
        def missing() -> Floats:
            raise InputError(f"{argument} must be given")

        return arguments.read_widths(
            argument, given, names, problem.feature_names, missing, rule_fills_gaps=False
        )

    class_counts, group_counts = np.split(problem.row_counts[:, None], [problem.n_classes])
    return problem.with_widths(
        class_widths=read("class_alpha", class_alpha, problem.classes) / class_counts,
        group_widths=read("group_alpha", group_alpha, problem.groups) / group_counts,
    )


def _checked_parents(problem: Problem) -> Indices:
    """Find the parents, and check that Q′ is a log posterior for this problem."""
    parent = parents(problem)
    if problem.constraint != "box":
        raise InputError(f"a Laplace prior needs constraint 'box', not {problem.constraint!r}")
    if not np.allclose(problem.importance * problem.counts.sum(), problem.counts, 1e-9, 0):
        raise InputError("importance must follow the record counts for Q′ to be a log posterior")
    return parent


def _top_down(problem: Problem) -> Indices:
    """Order the groups from the largest to the smallest, so that parents precede children."""
    return np.argsort(-problem.hierarchy.membership.sum(axis=1), kind="stable")
