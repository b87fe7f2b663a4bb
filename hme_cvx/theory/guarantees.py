"""The guarantees of the paper's section 4, which say how far the fit can be from the truth.

Lemma 2 says that if the true densities π meet the constraints, then the fit's ``loss`` is at most
``bound`` for every *comparison*, which is any choice of coefficients (λ, η). Theorem 3 says that
with ``widths.theorem3(delta)``, they meet the constraints with probability at least 1 − δ.
"""

from __future__ import annotations

from dataclasses import replace
from math import sqrt
from typing import NamedTuple

import numpy as np

from hme_cvx.arrays import ByName, Floats, frozen
from hme_cvx.certification import certify
from hme_cvx.driver import solve
from hme_cvx.errors import InputError
from hme_cvx.problem import Problem, checks
from hme_cvx.problem.densities import read_densities
from hme_cvx.theory.densities import expected_log, log_likelihoods, with_means_of
from hme_cvx.widths import theorem3_beta
from hme_cvx.witness import constraints


def relative_entropies(problem: Problem, truth: ByName, densities: ByName) -> Floats:
    """Compute the relative entropy RE(π_y ‖ p_y) between each true density and its estimate.

    Parameters
    ----------
    problem : Problem
        The problem whose classes and points the densities are for.
    truth : array_like of shape (n_classes, n_points) or mapping
        Each class's true density π_y.
    densities : array_like of shape (n_classes, n_points) or mapping
        Each class's estimated density p_y.

    Returns
    -------
    ndarray of shape (n_classes,)
        The relative entropies, in nats. One is infinite if p_y is 0 at a point where π_y is not.

    Raises
    ------
    InputError
        If a density is not a distribution on its class's sample space.
    """
    truth = read_densities(problem, "truth", truth)
    fitted = read_densities(problem, "densities", densities)
    return (expected_log(problem, truth, truth) - expected_log(problem, truth, fitted)).clip(0)


def loss(problem: Problem, truth: ByName, densities: ByName) -> float:
    """Compute Σ c(y) RE(π_y ‖ p_y), which is the left side of Lemma 2 and Theorem 3.

    Parameters
    ----------
    problem : Problem
        The problem, which gives the importance c.
    truth : array_like of shape (n_classes, n_points) or mapping
        Each class's true density π_y.
    densities : array_like of shape (n_classes, n_points) or mapping
        Each class's estimated density p_y.

    Returns
    -------
    float
        The loss, in nats.

    Raises
    ------
    InputError
        If a density is not a distribution on its class's sample space.
    """
    entropies = relative_entropies(problem, truth, densities)
    return float(problem.importance @ entropies)


def meets_constraints(problem: Problem, truth: ByName) -> bool:
    """Test the premise of Lemma 2, that the true densities meet the problem's constraints.

    Parameters
    ----------
    problem : Problem
        A problem with box, ball or ellipsoid constraints.
    truth : array_like of shape (n_classes, n_points) or mapping
        Each class's true density.

    Returns
    -------
    bool
        Whether the true means are within the widths of the records' means, allowing for rounding.

    Raises
    ------
    InputError
        If the constraints are Gaussian, or ``truth`` is not a distribution for each class.
    """
    truth = _read_truth(problem, truth)
    residuals = constraints.residuals(problem, problem.features.moments(truth))
    rounding = 1e-12 * problem.features.magnitudes + 1e-15 * np.abs(problem.features.origin)
    return bool((constraints.excess(problem, residuals) <= rounding).all())


def bound(problem: Problem, truth: ByName, coef: ByName, group_coef: ByName | None = None) -> float:
    """Compute the right side of Lemma 2 for one comparison (λ, η).

    Parameters
    ----------
    problem : Problem
        A problem with box, ball or ellipsoid constraints.
    truth : array_like of shape (n_classes, n_points) or mapping
        Each class's true density π_y.
    coef : array_like of shape (n_classes, n_features) or mapping
        The comparison's λ.
    group_coef : array_like of shape (n_groups, n_features) or mapping, optional
        The comparison's η. The default is the η that makes the penalty least.

    Returns
    -------
    float
        Σ c(y) RE(π_y ‖ q_y), where q_y is the Gibbs density of λ_y, plus twice the penalty that Q′
        puts on the comparison.

    Raises
    ------
    InputError
        If the constraints are Gaussian, or a table is malformed.
    """
    truth = _read_truth(problem, truth)
    checked = certify(problem, coef=coef, group_coef=group_coef, tol=np.inf)
    multipliers = checked.candidate.parts * problem.row_importance[:, None]
    entropies = expected_log(problem, truth, truth)
    entropies -= log_likelihoods(with_means_of(problem, truth), checked.coef)
    return float(problem.importance @ entropies) + 2 * constraints.penalty(problem, multipliers)


def tightest_bound(problem: Problem, truth: ByName, *, tol: float = 1e-9) -> float:
    """Find the least ``bound`` over all comparisons.

    Minimising the bound is the same as solving Q′ with the true means and twice the widths, so this
    costs one solve.

    Parameters
    ----------
    problem : Problem
        A problem with box, ball or ellipsoid constraints.
    truth : array_like of shape (n_classes, n_points) or mapping
        Each class's true density.
    tol : float, default 1e-9
        The tolerance of that solve.

    Returns
    -------
    float
        A value that is at most ``tol`` above the least bound.

    Raises
    ------
    InputError
        If the constraints are Gaussian, or ``truth`` is not a distribution for each class.
    ConvergenceError
        If the solve cannot be certified to within ``tol``.
    """
    truth = _read_truth(problem, truth)
    doubled = replace(with_means_of(problem, truth), widths=frozen(2 * problem.widths))
    best = solve(doubled, tol=tol).certificate.lower
    return float(problem.importance @ expected_log(problem, truth, truth)) - best


class GroupComparison(NamedTuple):
    """The term that Theorem 3 adds to the loss of a comparison, without and with a group.

    Attributes
    ----------
    alone : float
        The term if each class is fitted alone.
    grouped : float
        The term if all classes belong to one group.
    """

    alone: float
    grouped: float

    @property
    def gain(self) -> float:
        """The ratio ``alone / grouped``, or 1 if ``grouped`` is 0. Above 1, the group helps."""
        return self.alone / self.grouped if self.grouped else 1.0


def group_comparison(
    n_classes: int,
    n_records: int,
    n_features: int,
    *,
    shared: float = 1.0,
    distinct: float = 1.0,
    delta: float = 0.05,
) -> GroupComparison:
    """Compare the guarantee of Theorem 3 with and without a group, as in the paper's Eq. 4.

    The classes have equal counts and importance, and the features lie in [0, 1]. The classes'
    coefficients λ agree on some features and differ on the others.

    Parameters
    ----------
    n_classes : int
        The number of classes.
    n_records : int
        The total number of records, over all classes.
    n_features : int
        The number of features.
    shared : float, default 1
        The norm ‖λ‖₁ over the features on which the classes agree.
    distinct : float, default 1
        The classes' mean ‖λ‖₁ over the other features.
    delta : float, default 0.05
        The most probability δ with which the guarantee may fail.

    Returns
    -------
    GroupComparison
        The two terms, and their ratio.

    Raises
    ------
    InputError
        If a count is not a whole number of at least 1, a norm is negative, or δ is not in (0, 1].
    """
    sizes = {"n_classes": n_classes, "n_records": n_records, "n_features": n_features}
    for argument, size in sizes.items():
        checks.whole_number(argument, size, 1)
    shared = float(checks.numbers("shared", shared, (), nonnegative=True))
    distinct = float(checks.numbers("distinct", distinct, (), nonnegative=True))
    each, pooled = 2 / sqrt(n_records / n_classes), 2 / sqrt(n_records)
    alone = theorem3_beta(n_classes, n_features, delta) * each * (distinct + shared)
    grouped = theorem3_beta(n_classes + 1, n_features, delta) * (each * distinct + pooled * shared)
    return GroupComparison(alone, grouped)


def _read_truth(problem: Problem, truth: ByName) -> Floats:
    """Read the true densities, for a problem that Lemma 2 covers."""
    table = read_densities(problem, "truth", truth)
    if problem.constraint == "gaussian":
        raise InputError("problem has constraint 'gaussian', which Lemma 2 does not cover")
    return table
