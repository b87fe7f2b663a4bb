"""Plain maxent, as in Schapire's lecture: one density, and constraints that are equalities."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from hme_cvx.arrays import Floats
from hme_cvx.driver import Method, solve
from hme_cvx.errors import InputError
from hme_cvx.problem import Problem, checks
from hme_cvx.problem.checks import require
from hme_cvx.problem.densities import read_densities
from hme_cvx.problem.exact import is_single
from hme_cvx.solution import Solution
from hme_cvx.theory.densities import expected_log, gibbs_scores, with_means_of

CLASS_NAME = "p"


def maxent(
    features: Any,
    means: Any = None,
    *,
    samples: Any = None,
    base: Any = None,
    method: Method | None = None,
    tol: float = 1e-9,
) -> Solution:
    """The density of most entropy with the given feature means. It is ``densities[0]``.

    ``maxent([1, 2, 3, 4, 5, 6], 4.5)`` is a die, and ``maxent([0, 1], samples=[1, 1, 0])`` a coin.

    Parameters
    ----------
    features
        Shape (n_points, n_features), or (n_points,) for one feature.
    means
        Each feature's mean. Give this or ``samples``.
    samples
        Rows of ``features`` whose means are to be matched. Repeats count.
    base
        Weights q0 on the points; the density then has the least relative entropy to them.
    """
    if (means is None) == (samples is None):
        raise InputError("maxent needs either means or samples, and not both")
    table = checks.as_exact("features", features)
    if table.ndim == 1:
        features = table[:, None].astype(np.float32 if is_single(features) else table.dtype)
    build, data = (Problem.from_samples, samples) if means is None else (Problem.from_means, means)
    return solve(build(features, {CLASS_NAME: data}, class_widths=0, base=base), method, tol=tol)


@dataclass(frozen=True)
class Descriptions:
    """The lecture's three descriptions of the optimum. Its theorem says: all or none.

    P is the set of densities with the given means, and Q the Gibbs densities with their limits.

    Attributes
    ----------
    violation
        The distance from P: the largest error of a mean, over its feature's range.
    gibbs_divergence
        The distance from Q: the least relative entropy to a member.
    entropy_shortfall
        The most entropy in P, less the density's.
    likelihood_shortfall
        The most mean log likelihood in Q, less the density's. Without
        records, only members of Q have a likelihood, so its nearest member's is used.
    tol
        How large each of these may be and still count as 0.
    """

    violation: float
    gibbs_divergence: float
    entropy_shortfall: float
    likelihood_shortfall: float
    tol: float

    @property
    def has_most_entropy(self) -> bool:
        """1: it is in P, and nothing in P has more entropy."""
        return max(self.violation, self.entropy_shortfall) <= self.tol

    @property
    def has_most_likelihood(self) -> bool:
        """2: it is in Q, and nothing in Q has more likelihood."""
        return max(self.gibbs_divergence, self.likelihood_shortfall) <= self.tol

    @property
    def is_in_both(self) -> bool:
        """3: it is in P and in Q."""
        return max(self.violation, self.gibbs_divergence) <= self.tol

    def __bool__(self) -> bool:
        return self.has_most_entropy and self.has_most_likelihood and self.is_in_both


def three_descriptions(problem: Problem, densities: Any, *, tol: float = 1e-4) -> Descriptions:
    """Test any densities against each description, for a problem whose widths are all 0.

    Likelihood is flat at its peak, so the second description notices an error only once it is
    about √tol.
    """
    p = read_densities(problem, "densities", densities)
    if problem.widths.any():
        raise InputError("problem must have all widths 0: the three descriptions are of equalities")
    if not checks.numbers("tol", tol, ()) > 0:
        raise InputError(f"tol must be a positive number, not {tol!r}")
    c, units = problem.importance, problem.features.units
    optimum, own = solve(problem, tol=1e-9), with_means_of(problem, p)
    divergence = float(c @ expected_log(problem, p, p))
    nearest = solve(own, tol=1e-9)
    if problem.records is None:
        # To a member of Q, every density in P is as likely as records with those means would be.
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


def class_probabilities(solution: Solution, prior: Any = None) -> Floats:
    """p(y | x) by Bayes' rule, shape (n_classes, n_points); NaN at a point that no class uses.

    Parameters
    ----------
    prior
        p(y), as a sequence or a mapping, scaled to sum to 1. By default the importance,
        which is each class's share of the records unless it was given.
    """
    require("solution", solution, Solution)
    problem = solution.problem
    prior = problem.importance if prior is None else prior
    chances = checks.each_class("prior", prior, problem.classes)
    if not chances.any():
        raise InputError("prior must be positive for at least one class")
    # In logarithms, so that a point where every density underflows still has an answer.
    logs = np.where(solution.support, gibbs_scores(problem, solution.coef), -np.inf)
    with np.errstate(divide="ignore", invalid="ignore"):
        logs += (np.log(chances) - np.logaddexp.reduce(logs, axis=1))[:, None]
        return np.exp(logs - np.logaddexp.reduce(logs, axis=0))  # type: ignore[no-any-return]
