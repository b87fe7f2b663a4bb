"""Checks on the densities that a user passes in, and their conversion to true distributions."""

import numpy as np

from hme_cvx.arrays import ByName, Floats
from hme_cvx.errors import InputError
from hme_cvx.problem import checks
from hme_cvx.problem.problem import Problem

SUM_TOLERANCE = 1e-4  # allows for densities from single precision or from a conic solver


def read_densities(problem: Problem, argument: str, value: ByName) -> Floats:
    """Read a density for each class. Each must be a distribution, to within ``SUM_TOLERANCE``."""
    checks.require("problem", problem, Problem)
    value = checks.by_labels(argument, value, problem.classes, None)
    table = np.atleast_2d(checks.as_floats(argument, value))
    table = checks.numbers(argument, table, (problem.n_classes, problem.n_points))
    sums, negative, off_space = distribution_errors(problem, table)
    outside = np.where(problem.sample_space(), -table, np.abs(table))
    is_worst = outside == outside.max(axis=1, keepdims=True)
    is_worst &= (negative + off_space > SUM_TOLERANCE)[:, None]
    checks.refuse_where(argument, table, is_worst, "zero or more, and zero where base is zero")
    for index in np.flatnonzero(sums > SUM_TOLERANCE):
        name = problem.classes[index]
        raise InputError(f"{argument} must sum to 1, but is {sums[index]:.3g} off for {name!r}")
    return as_distributions(problem, table)


def distribution_errors(problem: Problem, densities: Floats) -> Floats:
    """Measure how far each class's density is from a distribution, shape (3, n_classes).

    The three measures are the error in its sum, its total negative mass, and its total mass outside
    the sample space.
    """
    with np.errstate(over="ignore", invalid="ignore"):
        sizes = [
            np.abs(densities.sum(axis=1) - 1),
            np.maximum(-densities, 0).sum(axis=1),
            np.abs(densities * ~problem.sample_space()).sum(axis=1),
        ]
    return np.nan_to_num(sizes, nan=np.inf, posinf=np.inf)


def as_distributions(problem: Problem, densities: Floats) -> Floats:
    """Remove negative mass and mass outside the sample space, and scale each density to sum to 1.

    A density that has no mass left becomes uniform on its sample space.
    """
    allowed = problem.sample_space()
    mass = densities.clip(0) * allowed
    mass = np.where(mass.any(axis=1, keepdims=True), mass, allowed)
    mass = np.ldexp(mass, -np.frexp(mass.max(axis=1, keepdims=True))[1])  # avoids overflow
    return mass / mass.sum(axis=1, keepdims=True)  # type: ignore[no-any-return]
