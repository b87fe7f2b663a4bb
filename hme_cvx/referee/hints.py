"""Test a failing answer for the mistakes that solver authors usually make.

Each mistake suggests a change to the answer or to the problem. A hint is given only if the answer
passes after that change.
"""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

import numpy as np

from hme_cvx.arrays import Floats
from hme_cvx.certificate import Certificate
from hme_cvx.errors import ConvergenceError, InputError
from hme_cvx.problem import Problem
from hme_cvx.problem.densities import as_distributions
from hme_cvx.referee.measure import Measure, measure
from hme_cvx.referee.submission import Submission
from hme_cvx.witness import constraints

MAX_GROUPS_TRIED = 3


def width_scale(problem: Problem, answer: Submission, found: Measure, tol: float) -> float | None:
    """Look for a factor by which to multiply every width so that the answer passes."""
    for scale in _candidate_scales(found.certificate):
        widths = problem.widths.copy()
        widths[np.isfinite(widths)] *= scale
        if _passes(_with_widths(problem, widths), answer, tol):
            return scale
    return None


def hints(problem: Problem, answer: Submission, found: Measure, tol: float) -> Iterator[str]:
    """Yield at most one hint, for the first change that makes the answer pass.

    Corrections to the answer are tried first, then dropping groups' constraints, and last dropping
    the base measure.
    """
    for text, corrected in _corrections(problem, answer):
        if _passes(problem, corrected, tol):
            yield text
            return
    groups = range(problem.n_classes, len(problem.widths))
    excess = constraints.excess(problem, found.certificate.residuals)
    broken = [row for row in groups if (excess[row] > tol * problem.features.ranges).any()]
    choices = [[row] for row in broken[:MAX_GROUPS_TRIED]] + [list(groups)] * (len(groups) > 1)
    for rows in choices:
        widths = problem.widths.copy()
        widths[rows] = np.inf
        if _passes(_with_widths(problem, widths), answer, tol):
            names = ", ".join(repr(problem.groups[row - problem.n_classes]) for row in rows)
            yield f"it would be optimal without the constraints of {names}"
            return
    if problem.base is not None and _passes(replace(problem, base=None), answer, tol):
        yield "it would be optimal without the base weights"


def _corrections(problem: Problem, answer: Submission) -> Iterator[tuple[str, Submission]]:
    """Yield the text of each hint that could apply, with the answer corrected accordingly."""
    coef_only = Submission(coef=answer.coef, support=answer.support, direction=answer.direction)
    if answer.densities is not None:
        normalised = replace(answer, densities=as_distributions(problem, answer.densities))
        yield "it would be optimal with each density made to sum to 1", normalised
        if answer.has_coefficients:
            yield "its densities alone are optimal", Submission(densities=answer.densities)
            yield "its coefficients alone are optimal", replace(answer, densities=None)
    if answer.coef is None:
        return
    if answer.group_coef is not None and problem.n_groups:
        yield (
            "coef alone is optimal, so the fault is in group_coef. A group's η enters a member's "
            "λ times π̃(y|k) / c(y|k), and is θ / c(k)",
            coef_only,
        )
    negated = replace(coef_only, coef=-answer.coef)
    yield "it would be optimal with the sign of coef reversed", negated
    if problem.n_classes > 1:
        divided = replace(coef_only, coef=answer.coef / problem.importance[:, None])
        yield "it would be optimal with each class's coef divided by its importance", divided
    if problem.n_classes == problem.n_features > 1:
        text = 'it would be optimal with coef transposed. If it is written by columns, add "layout"'
        yield f'{text}: "columns"', replace(coef_only, coef=answer.coef.T)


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


def _with_widths(problem: Problem, widths: Floats) -> Problem:
    """Copy the problem with new widths, given as the classes' rows stacked on the groups'."""
    classes, groups = np.split(widths, [problem.n_classes])
    return problem.with_widths(class_widths=classes, group_widths=groups)


def _passes(problem: Problem, answer: Submission, tol: float) -> bool:
    """Test whether an answer passes. One that cannot be measured does not."""
    with suppress(InputError, ConvergenceError):
        return measure(problem, answer, tol).passes(tol)
    return False
