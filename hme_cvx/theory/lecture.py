"""Plain maximum entropy, as in Schapire's lecture (Princeton COS 511, lecture 18, 2008).

``three_descriptions`` tests the lecture's duality theorem, and ``class_probabilities`` applies
Bayes' rule to any solution.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from hme_cvx.arrays import ByName, Floats
from hme_cvx.driver import solve
from hme_cvx.errors import InputError
from hme_cvx.problem import Problem, checks
from hme_cvx.problem.densities import read_densities
from hme_cvx.solution import Solution
from hme_cvx.theory.densities import expected_log, gibbs_scores, with_means_of


@dataclass(frozen=True)
class Descriptions:
    """How nearly a density fits each of the lecture's three descriptions of the optimum.

    Here P is the set of densities that have the given means, and Q is the set of Gibbs densities
    and their limits. The lecture's theorem says that a density fits all three descriptions or none.
    This object is true if the density fits all three.

    Attributes
    ----------
    violation : float
        The distance from P: the largest error in a mean, as a fraction of its feature's range.
    gibbs_divergence : float
        The distance from Q: the least relative entropy from the density to a member of Q.
    entropy_shortfall : float
        The largest entropy in P, less the density's entropy.
    likelihood_shortfall : float
        The largest mean log likelihood in Q, less the density's. If the problem has no records,
        only members of Q have a likelihood, so that of the nearest member is used.
    tol : float
        How large each of these may be and still count as 0.
    """

    violation: float
    gibbs_divergence: float
    entropy_shortfall: float
    likelihood_shortfall: float
    tol: float

    @property
    def has_most_entropy(self) -> bool:
        """Whether the density is in P, and no member of P has more entropy."""
        return max(self.violation, self.entropy_shortfall) <= self.tol

    @property
    def has_most_likelihood(self) -> bool:
        """Whether the density is in Q, and no member of Q has more likelihood."""
        return max(self.gibbs_divergence, self.likelihood_shortfall) <= self.tol

    @property
    def is_in_both(self) -> bool:
        """Whether the density is in both P and Q."""
        return max(self.violation, self.gibbs_divergence) <= self.tol

    def __bool__(self) -> bool:
        return self.has_most_entropy and self.has_most_likelihood and self.is_in_both


def three_descriptions(problem: Problem, densities: ByName, *, tol: float = 1e-4) -> Descriptions:
    """Test any densities against each of the lecture's three descriptions of the optimum.

    The likelihood is flat at its maximum, so the test of most likelihood notices an error in the
    densities only once that error is about √tol.

    Parameters
    ----------
    problem : Problem
        A problem whose widths are all 0.
    densities : array_like of shape (n_classes, n_points) or mapping
        The densities to test.
    tol : float, default 1e-4
        How large a distance or a shortfall may be and still count as 0.

    Returns
    -------
    Descriptions
        The three verdicts, and the measurements behind them.

    Raises
    ------
    InputError
        If a width is not 0, a density is not a distribution, or ``tol`` is not positive.
    InfeasibleError
        If no densities have the problem's means.
    ConvergenceError
        If the optimum, or the nearest Gibbs densities, cannot be certified.
    """
    p = read_densities(problem, "densities", densities)
    if problem.widths.any():
        raise InputError("problem must have all widths 0: the three descriptions are of equalities")
    tol = checks.checked_tol(tol)
    c, units = problem.importance, problem.features.units
    optimum, own = solve(problem, tol=1e-9), with_means_of(problem, p)
    divergence = float(c @ expected_log(problem, p, p))
    nearest = solve(own, tol=1e-9)
    if problem.records is None:
        # A Gibbs density's likelihood depends only on the means, so the optimum can act as records.
        likelihoods = expected_log(problem, optimum.densities, nearest.densities)
    else:
        counted = [np.bincount(rows, minlength=problem.n_points) for rows in problem.records]
        likelihoods = expected_log(problem, np.array(counted) / problem.counts[:, None], p)
    return Descriptions(
        violation=float((np.abs(own.means - problem.means) / units).max()),
        gibbs_divergence=max(divergence - nearest.objective, 0.0),
        entropy_shortfall=divergence - optimum.objective,
        likelihood_shortfall=optimum.objective - float(c @ likelihoods),
        tol=tol,
    )


def class_probabilities(solution: Solution, prior: ByName | None = None) -> Floats:
    """Turn the densities p(x | y) into the probabilities p(y | x) of the classes, by Bayes' rule.

    Parameters
    ----------
    solution : Solution
        The fitted densities.
    prior : array_like of shape (n_classes,) or mapping, optional
        The prior p(y), which need not sum to 1. The default is the problem's importance, which by
        default is each class's fraction of the records.

    Returns
    -------
    ndarray of shape (n_classes, n_points)
        The probabilities, which sum to 1 at each point. They are NaN at a point that is outside
        the support of every class with a positive prior.

    Raises
    ------
    InputError
        If ``prior`` is not a non-negative number for each class, or is 0 for all of them.
    """
    checks.require("solution", solution, Solution)
    problem = solution.problem
    prior = problem.importance if prior is None else prior
    priors = checks.each_class("prior", prior, problem.classes)
    if not priors.any():
        raise InputError("prior must be positive for at least one class")
    # Work in logarithms, so that a point where every density underflows still has an answer.
    logs = np.where(solution.support, gibbs_scores(problem, solution.coef), -np.inf)
    with np.errstate(divide="ignore", invalid="ignore"):
        logs += (np.log(priors) - np.logaddexp.reduce(logs, axis=1))[:, None]
        return np.exp(logs - np.logaddexp.reduce(logs, axis=0))  # type: ignore[no-any-return]
