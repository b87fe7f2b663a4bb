"""Densities that users hand to the theory, and the sums taken over them."""

from dataclasses import replace
from typing import Any

import numpy as np

from hme_cvx.arrays import Floats, frozen
from hme_cvx.errors import InputError
from hme_cvx.problem import Problem, checks
from hme_cvx.problem.checks import require

SUM_TOLERANCE = 1e-6


def read_densities(problem: Problem, argument: str, value: Any) -> Floats:
    """A density for each class, from a table of classes by points or a mapping by name."""
    require("problem", problem, Problem)
    value = checks.by_labels(argument, value, problem.classes, None)
    shape = problem.n_classes, problem.n_points
    table = np.atleast_2d(checks.as_floats(argument, value))
    table = checks.numbers(argument, table, shape, nonnegative=True)
    outside = (table > 0) & ~problem.sample_space()
    checks.refuse_where(argument, table, outside, "zero where base is zero")
    totals = table.sum(axis=1)
    for name, total in zip(problem.classes, totals, strict=True):
        if abs(total - 1) > SUM_TOLERANCE:
            raise InputError(f"{argument} must sum to 1, but sums to {total:.9g} for {name!r}")
    return table / totals[:, None]  # type: ignore[no-any-return]


def expected_log(problem: Problem, weights: Floats, densities: Floats) -> Floats:
    """Σ weights · ln(densities / q0) for each class, where 0 · ln 0 is 0."""
    with np.errstate(divide="ignore"):
        logs = np.log(np.where(weights > 0, densities, 1.0))
    if problem.base is not None:
        logs -= np.where(weights > 0, problem.base.log(), 0.0)
    return np.vecdot(weights, logs)  # type: ignore[no-any-return]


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
