"""Sums over the points that the theory needs, in plain floating point with no error bounds."""

from dataclasses import replace

import numpy as np

from hme_cvx.arrays import Floats, frozen
from hme_cvx.problem import Problem


def expected_log(problem: Problem, masses: Floats, densities: Floats) -> Floats:
    """Compute Σ masses · ln(densities / q0) for each class. A point with no mass adds 0."""
    with np.errstate(divide="ignore"):
        logs = np.log(np.where(masses > 0, densities, 1.0))
    if problem.base is not None:
        logs -= np.where(masses > 0, problem.base.log(), 0.0)
    return np.vecdot(masses, logs)  # type: ignore[no-any-return]


def gibbs_scores(problem: Problem, coef: Floats) -> Floats:
    """Compute ln q0 + λ·f for each class and point, with features measured from their origin."""
    scores = problem.features.scores(coef)
    return scores if problem.base is None else scores + problem.base.log()


def log_likelihoods(problem: Problem, coef: Floats) -> Floats:
    """Compute λ·a − ln Z for each class: the mean of ln(q_λ / q0) over records with means a."""
    log_norms = np.logaddexp.reduce(gibbs_scores(problem, coef), axis=1)
    return np.vecdot(coef, problem.centred_means) - log_norms  # type: ignore[no-any-return]


def with_means_of(problem: Problem, densities: Floats) -> Problem:
    """Return the problem with the moments of ``densities`` as its means, and with no records."""
    means = problem.features.moments(densities) + problem.features.origin
    return replace(problem, means=frozen(means), variances=None, records=None)
