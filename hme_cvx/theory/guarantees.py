"""Section 4: how far the fit can be from the truth.

Lemma 2: if the true densities meet the constraints, ``loss`` ≤ ``bound`` for every comparison.
Theorem 3: with ``widths.theorem3(delta)`` they do so with probability at least 1 − δ.

``truth`` is π(x | y): a table of classes by points, or a mapping from class to density.
"""

from dataclasses import replace
from math import sqrt
from typing import Any, NamedTuple

import numpy as np

from hme_cvx.arrays import Floats, frozen
from hme_cvx.certification import certify
from hme_cvx.driver import solve
from hme_cvx.errors import InputError
from hme_cvx.problem import Problem, checks
from hme_cvx.problem.densities import read_densities
from hme_cvx.theory.densities import expected_log, log_likelihoods, with_means_of
from hme_cvx.widths import theorem3_beta
from hme_cvx.witness import constraints


def relative_entropies(problem: Problem, truth: Any, densities: Any) -> Floats:
    """RE(π_y ‖ p_y) for each class; infinite if p_y is 0 at a point where π_y is not."""
    truth = read_densities(problem, "truth", truth)
    fitted = read_densities(problem, "densities", densities)
    return (expected_log(problem, truth, truth) - expected_log(problem, truth, fitted)).clip(0)


def loss(problem: Problem, truth: Any, densities: Any) -> float:
    """The left side of Lemma 2 and Theorem 3: Σ c(y) RE(π_y ‖ p_y)."""
    entropies = relative_entropies(problem, truth, densities)
    return float(problem.importance @ entropies)


def meets_constraints(problem: Problem, truth: Any) -> bool:
    """Lemma 2's premise: whether the true means lie within the widths of the records' means."""
    truth = _read_truth(problem, truth)
    residuals = constraints.residuals(problem, problem.features.moments(truth))
    rounding = 1e-12 * problem.features.magnitudes + 1e-15 * np.abs(problem.features.origin)
    return bool((constraints.excess(problem, residuals) <= rounding).all())


def bound(problem: Problem, truth: Any, coef: Any, group_coef: Any = None) -> float:
    """The right side for one comparison: Σ c(y) RE(π_y ‖ q_λy), plus twice its penalty.

    Parameters
    ----------
    coef
        The comparison's λ, shape (n_classes, n_features).
    group_coef
        Its η, shape (n_groups, n_features); by default, the η of least penalty.
    """
    truth = _read_truth(problem, truth)
    checked = certify(problem, coef=coef, group_coef=group_coef, tol=np.inf)
    multipliers = (
        np.vstack([checked.class_coef, checked.group_coef]) * problem.row_importance[:, None]
    )
    entropies = expected_log(problem, truth, truth)
    entropies -= log_likelihoods(with_means_of(problem, truth), checked.coef)
    return float(problem.importance @ entropies) + 2 * constraints.penalty(problem, multipliers)


def tightest_bound(problem: Problem, truth: Any, *, tol: float = 1e-9) -> float:
    """The least ``bound`` over all comparisons, or at most ``tol`` above it.

    Minimising the right side is Q′ with the true means and twice the widths: one more solve.
    """
    truth = _read_truth(problem, truth)
    doubled = replace(with_means_of(problem, truth), widths=frozen(2 * problem.widths))
    best = solve(doubled, tol=tol).certificate.lower
    return float(problem.importance @ expected_log(problem, truth, truth)) - best


class GroupComparison(NamedTuple):
    """What Theorem 3 adds to the best Gibbs densities' loss, without and with one group."""

    alone: float
    grouped: float

    @property
    def gain(self) -> float:
        """How many times smaller the group makes it."""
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
    """Eq. 4, for classes of equal counts and importance, and features in [0, 1].

    Parameters
    ----------
    n_records
        m, over all classes.
    shared
        ‖λ‖₁ over the features on which the classes agree.
    distinct
        The classes' mean ‖λ‖₁ over the other features.
    """
    sizes = {"n_classes": n_classes, "n_records": n_records, "n_features": n_features}
    for argument, size in sizes.items():
        checks.whole_number(argument, size, 1)
    shared = float(checks.numbers("shared", shared, (), nonnegative=True))
    distinct = float(checks.numbers("distinct", distinct, (), nonnegative=True))
    each, pooled = 2 / sqrt(n_records / n_classes), 2 / sqrt(n_records)
    return GroupComparison(
        alone=theorem3_beta(n_classes, n_features, delta) * each * (distinct + shared),
        grouped=theorem3_beta(n_classes + 1, n_features, delta)
        * (each * distinct + pooled * shared),
    )


def _read_truth(problem: Problem, truth: Any) -> Floats:
    table = read_densities(problem, "truth", truth)
    if problem.constraint == "gaussian":
        raise InputError("problem has constraint 'gaussian', which Lemma 2 does not cover")
    return table
