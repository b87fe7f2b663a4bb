"""Densities that users hand to the theory, and the sums taken over them."""

from dataclasses import replace

import numpy as np

from hme_cvx.arrays import Floats, frozen
from hme_cvx.problem import Problem


def expected_log(problem: Problem, masses: Floats, densities: Floats) -> Floats:
    """Σ masses · ln(densities / q0) for each class, where 0 · ln 0 is 0."""
    with np.errstate(divide="ignore"):
        logs = np.log(np.where(masses > 0, densities, 1.0))
    if problem.base is not None:
        logs -= np.where(masses > 0, problem.base.log(), 0.0)
    return np.vecdot(masses, logs)  # type: ignore[no-any-return]


def gibbs_scores(problem: Problem, coef: Floats) -> Floats:
    """ln q0 + λ·f, with features measured from their origin."""
    scores = problem.features.scores(coef)
    return scores if problem.base is None else scores + problem.base.log()


def log_likelihoods(problem: Problem, coef: Floats) -> Floats:
    """λ·a − ln Z for each class: the mean of ln(q_λ / q0) over records with the means a."""
    log_norms = np.logaddexp.reduce(gibbs_scores(problem, coef), axis=1)
    return np.vecdot(coef, problem.centred_means) - log_norms  # type: ignore[no-any-return]


def with_means_of(problem: Problem, densities: Floats) -> Problem:
    """The same problem, had its means been those of ``densities``."""
    means = problem.features.moments(densities) + problem.features.origin
    return replace(problem, means=frozen(means), variances=None, records=None)
