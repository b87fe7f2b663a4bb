"""Test a failing answer for the mistakes that solver authors usually make.

Each mistake suggests a change to the answer or to the problem, and a hint is given only if the
answer passes after that change. That alone is weak evidence. An answer with one coefficient, for
example, is optimal for some multiple of the widths whatever its fault. So a change must also
remove so much of the error that it is unlikely to have done so by chance.
"""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from math import log
from typing import NamedTuple

import numpy as np

from hme_cvx.arrays import Floats, Mask
from hme_cvx.certificate import Certificate
from hme_cvx.errors import ConvergenceError, InputError
from hme_cvx.messages import quoted
from hme_cvx.problem import Problem
from hme_cvx.problem.densities import as_distributions
from hme_cvx.referee.measure import Measure, measure
from hme_cvx.referee.reference import TIGHTEST_GAP
from hme_cvx.referee.submission import Submission
from hme_cvx.witness import constraints

MAX_GROUPS_TRIED = 3
USUAL_SCALES = (0.5, 2.0)  # from taking a width for the whole interval, or the reverse
CHANCE = 1e-3  # roughly the greatest probability that a hint fits an unrelated fault
IN_USE = 1e-3  # the share of the largest effect above which a coefficient is in use
ENOUGH_FEATURES = 8  # more than this in use would make no hint more certain


class Hint(NamedTuple):
    """A sentence of advice and, if it is about the widths, the factor that it names."""

    text: str
    width_scale: float | None = None


def find_hint(problem: Problem, answer: Submission, found: Measure, tol: float) -> Hint | None:
    """Find the first usual mistake that explains why an answer fails, if there is one."""
    for text, part in _parts(problem, answer):
        if _passes(problem, part, tol, tol):
            return Hint(text)
    if found.best is not None and found.best.is_limit:
        return None  # Any change that enlarges the coefficients comes near to a limit.
    own = found.certificate
    everything = np.ones(problem.widths.shape, dtype=bool)
    if most := _most_left(found, _n_in_use(own, everything), tol):
        for text, corrected in _corrections(problem, answer):
            if _passes(problem, corrected, tol, most):
                return Hint(f"it would be optimal with {text}")
        for text, other in _other_problems(own, tol):
            if _passes(other, answer, tol, most):
                return Hint(f"it would be optimal {text}")
    n_in_use = _n_in_use(own, np.isfinite(problem.widths) & (problem.widths > 0))
    for scale in _candidate_scales(own):
        # Any other factor was fitted to the answer, which uses up one coefficient's evidence.
        most = _most_left(found, n_in_use - (scale not in USUAL_SCALES), tol)
        if most and _passes(problem.scaled(scale), answer, tol, most):
            return Hint(f"it would be optimal with every width multiplied by {scale:.4g}", scale)
    return None


def _most_left(found: Measure, n_free: int, tol: float) -> float:
    """Compute the most error that a convincing change may leave, or 0 if none can convince.

    The error is about the square of the distance from the optimum. A random change of ``n_free``
    numbers shrinks that distance by the factor s with a probability of about s to that power.
    """
    error = max(found.least, found.violation[0] ** 2)
    most = min(tol, error * CHANCE ** (2 / n_free)) if n_free > 0 else 0.0
    return most if most >= TIGHTEST_GAP else 0.0


def _n_in_use(own: Certificate, among: Mask) -> int:
    """Count the linearly independent coefficients that an answer uses, among some constraints."""
    problem, features = own.problem, own.problem.features
    effects = np.abs(own.candidate.parts) * features.ranges
    in_use = among & (effects > IN_USE * effects.max())
    count = 0
    for row in in_use[in_use.any(axis=1)][:ENOUGH_FEATURES]:
        chosen = np.flatnonzero(row)[:ENOUGH_FEATURES]
        columns = features.columns(chosen) / features.ranges[chosen, None]
        count += int(np.linalg.matrix_rank(columns - columns[:, :1], rtol=IN_USE))
    return min(count, problem.means.size)


def _parts(problem: Problem, answer: Submission) -> Iterator[tuple[str, Submission]]:
    """Yield the parts of an answer that may be right by themselves, each with its hint."""
    if answer.densities is not None:
        normalised = replace(answer, densities=as_distributions(problem, answer.densities))
        yield "it would be optimal with each density made to sum to 1", normalised
        if answer.has_coefficients:
            yield "its densities alone are optimal", Submission(densities=answer.densities)
            yield "its coefficients alone are optimal", replace(answer, densities=None)
    if answer.coef is not None and answer.group_coef is not None and problem.n_groups:
        yield (
            "coef alone is optimal, so the fault is in group_coef. A group's η enters a member's "
            "λ times π̃(y|k) / c(y|k), and is θ / c(k)",
            _with_only(answer, answer.coef),
        )


def _corrections(problem: Problem, answer: Submission) -> Iterator[tuple[str, Submission]]:
    """Yield the corrections of λ for other conventions, each with the words for it."""
    if (coef := answer.coef) is None:
        return
    n_points, units, deviations = problem.n_points, problem.features.units, _deviations(problem)
    unscaled = "coef divided by each feature's {}. It seems to be for {} features"
    standardised = unscaled.format("standard deviation", "standardised")
    tried = [
        ("the sign of coef reversed", -coef),
        ("coef multiplied by ln 2. It seems to be for powers of 2, not of e", coef * log(2)),
        ("coef multiplied by ln 10. It seems to be for powers of 10, not of e", coef * log(10)),
        (standardised, coef / deviations),
        (standardised, coef / deviations * np.sqrt(1 - 1 / n_points)),  # R divides by n − 1.
        (unscaled.format("range", "rescaled"), coef / units),
        ("each class's coef divided by its importance", coef / problem.importance[:, None]),
    ]
    if problem.n_classes == problem.n_features:
        tried.append(
            ('coef transposed. If it is written by columns, add "layout": "columns"', coef.T)
        )
    for text, corrected in tried:
        if not np.array_equal(corrected, coef):
            yield text, _with_only(answer, corrected)


def _with_only(answer: Submission, coef: Floats) -> Submission:
    """Make an answer of λ alone, keeping the support and direction of a limit."""
    return Submission(coef=coef, support=answer.support, direction=answer.direction)


def _other_problems(own: Certificate, tol: float) -> Iterator[tuple[str, Problem]]:
    """Yield the problems that a solver may have solved instead, each with the words for it."""
    problem = own.problem
    excess = constraints.excess(problem, own.residuals)[problem.n_classes :]
    broken = np.flatnonzero((excess > tol * problem.features.ranges).any(axis=1)).tolist()
    choices = [[group] for group in broken[:MAX_GROUPS_TRIED]]
    for groups in choices + [list(range(problem.n_groups))] * (problem.n_groups > 1):
        widths = problem.group_widths.copy()
        widths[groups] = np.inf
        relaxed = problem.with_widths(class_widths=problem.class_widths, group_widths=widths)
        yield (
            f"without the constraints of {quoted(problem.groups[group] for group in groups)}",
            relaxed,
        )
    if problem.base is not None:
        yield "without the base weights", replace(problem, base=None)
    if problem.constraint == "box":
        own_widths, shared = np.split(problem.widths * _deviations(problem), [problem.n_classes])
        yield (
            "if the widths were in standard deviations. They are in the features' own units",
            problem.with_widths(class_widths=own_widths, group_widths=shared),
        )


def _deviations(problem: Problem) -> Floats:
    """Compute what standardising divides each feature by, which is 1 for a constant."""
    deviations = np.sqrt(problem.features.summary.variance)
    return np.where(deviations > 0, deviations, 1.0)


def _candidate_scales(own: Certificate) -> list[float]:
    """Estimate the factor by which a solver may have scaled every width.

    There are two estimates. At an optimum, the Lagrange multipliers w and the residuals r satisfy
    −w·r = the penalty (twice the penalty for Gaussian terms), and the penalty is proportional to
    the widths. Also, the largest ratio of a residual to its width is 1 if any constraint binds.

    If an estimate is close to a number of two digits, that number is tried first. Factors that
    are close to 1 are left out.
    """
    problem = own.problem
    scalable = np.isfinite(problem.widths) & (problem.widths > 0)
    if not scalable.any():
        return []
    is_gaussian = problem.constraint == "gaussian"
    multipliers = own.candidate.parts * problem.row_importance[:, None] * scalable
    expected = constraints.penalty(problem, multipliers) * (2 if is_gaussian else 1)
    estimates = [-float(np.vdot(multipliers, own.residuals)) / expected] if expected > 0 else []
    if not is_gaussian:
        widths = np.where(scalable, problem.widths, np.inf)
        estimates.append(float(constraints.usage(problem, own.residuals, widths).max()))
    scales = []
    for estimate in estimates:
        short = float(f"{estimate:.2g}") if abs(estimate) > 1e-3 else 0.0
        scales += [short, estimate] if abs(short - estimate) < 1e-3 * (short or 1) else [estimate]
    return [
        scale for scale in dict.fromkeys(scales) if 0 <= scale < 1e100 and abs(scale - 1) > 1e-3
    ]


def _passes(problem: Problem, answer: Submission, tol: float, most: float) -> bool:
    """Test whether an answer passes, with an error of at most ``most``."""
    with suppress(InputError, ConvergenceError):
        found = measure(problem, answer, tol)
        return found.passes(tol) and (
            found.most <= most or measure(problem, answer, most).most <= most
        )
    return False
