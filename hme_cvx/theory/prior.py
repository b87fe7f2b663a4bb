"""Section 5: on a tree, the fit is the mode of a posterior.

Each node has coefficients λ_n, with the Laplace prior exp(−α_n ‖λ_n − λ_parent‖₁); a root's is
centred on 0. Tables of nodes list the classes, then the groups.
"""

from typing import Any

import numpy as np

from hme_cvx.arrays import Floats, Indices
from hme_cvx.errors import InputError
from hme_cvx.problem import Problem, arguments, checks
from hme_cvx.problem.checks import require
from hme_cvx.problem.problem import Groups
from hme_cvx.solution import Solution
from hme_cvx.theory.densities import log_likelihoods
from hme_cvx.theory.tree import NO_PARENT, parents, top_down


def prior_alpha(problem: Problem) -> Floats:
    """α_n = m_n β_n, shape (n_nodes, n_features)."""
    _checked_parents(problem)
    return problem.row_counts[:, None] * problem.widths


def node_coef(solution: Solution) -> Floats:
    """λ_n, the sum of the parts on the path from the root, shape (n_nodes, n_features)."""
    require("solution", solution, Solution)
    problem = solution.problem
    parent = _checked_parents(problem)
    if solution.is_limit:
        raise InputError("solution is a limit, so the posterior has no mode with finite λ")
    coef = np.vstack([solution.class_coef, solution.group_coef])
    for node in [*(problem.n_classes + top_down(problem)), *range(problem.n_classes)]:
        if parent[node] != NO_PARENT:
            coef[node] += coef[parent[node]]
    return coef


def log_posterior(problem: Problem, coef: Any) -> float:
    """Σ_i ln q(X_i) − Σ_n α_n ‖λ_n − λ_parent‖₁, which is m times Q′ (Eq. 8).

    Terms that do not depend on λ are left out: the normalisers of the prior and the posterior,
    and ln q0 at the records.

    Parameters
    ----------
    coef
        λ_n for every node, shape (n_nodes, n_features).
    """
    parent = _checked_parents(problem)
    coef = checks.numbers("coef", coef, problem.widths.shape)
    steps = np.abs(coef - np.where(parent[:, None] == NO_PARENT, 0.0, coef[parent]))
    log_prior = -prior_alpha(problem)[steps > 0] @ steps[steps > 0]  # α may be infinite
    return float(problem.counts @ log_likelihoods(problem, coef[: problem.n_classes]) + log_prior)


def problem_from_prior(
    features: Any,
    samples: Any,
    *,
    class_alpha: Any,
    group_alpha: Any = None,
    groups: Groups = None,
    base: Any = None,
    feature_names: Any = None,
) -> Problem:
    """The problem whose optimum is the posterior's mode: its widths are α_n / m_n.

    Parameters
    ----------
    class_alpha
        a number, a 2-D array of classes by features, or a mapping from class to a
        number or a row. 0 is a flat prior, and infinity ties a node to its parent.
    group_alpha
        The same for the groups.

    The other arguments are those of ``Problem.from_samples``.
    """
    problem = Problem.from_samples(
        features, samples, groups=groups, base=base, feature_names=feature_names
    )
    parents(problem)

    def read(argument: str, given: Any, names: tuple[str, ...]) -> Floats:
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
    parent = parents(problem)
    if problem.constraint != "box":
        raise InputError(f"a Laplace prior needs constraint 'box', not {problem.constraint!r}")
    if not np.allclose(problem.importance * problem.counts.sum(), problem.counts, 1e-9, 0):
        raise InputError("importance must follow the record counts for Q′ to be a log posterior")
    return parent
