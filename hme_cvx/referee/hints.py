"""The usual mistakes. A hint is given only after the corrected answer, or problem, has passed."""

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

MOST_GROUPS_TRIED = 3


def width_scale(problem: Problem, answer: Submission, found: Measure, tol: float) -> float | None:
    """The constant by which to multiply every width for the answer to be optimal, if any."""
    for scale in _scales(found.certificate):
        widths = problem.widths.copy()
        widths[np.isfinite(widths)] *= scale
        if _passes(_with(problem, widths), answer, tol):
            return scale
    return None


def hints(problem: Problem, answer: Submission, found: Measure, tol: float) -> Iterator[str]:
    for text, corrected in _corrections(problem, answer):
        if _passes(problem, corrected, tol):
            yield text
            return
    groups = range(problem.n_classes, len(problem.widths))
    outside = constraints.excess(problem, found.certificate.residuals)
    broken = [row for row in groups if (outside[row] > tol * problem.features.ranges).any()]
    choices = [[row] for row in broken[:MOST_GROUPS_TRIED]] + [list(groups)] * (len(groups) > 1)
    for rows in choices:
        widths = problem.widths.copy()
        widths[rows] = np.inf
        if _passes(_with(problem, widths), answer, tol):
            names = ", ".join(repr(problem.groups[row - problem.n_classes]) for row in rows)
            yield f"it would be optimal without the constraints of {names}"
            return
    if problem.base is not None and _passes(replace(problem, base=None), answer, tol):
        yield "it would be optimal without the base weights"


def _corrections(problem: Problem, answer: Submission) -> Iterator[tuple[str, Submission]]:
    lone = Submission(coef=answer.coef, support=answer.support, direction=answer.direction)
    if answer.densities is not None:
        mended = replace(answer, densities=as_distributions(problem, answer.densities))
        yield "it would be optimal with each density made to sum to 1", mended
        if answer.has_coefficients:
            yield "its densities alone are optimal", Submission(densities=answer.densities)
            yield "its coefficients alone are optimal", replace(answer, densities=None)
    if answer.coef is None:
        return
    if answer.group_coef is not None and problem.n_groups:
        yield (
            "coef alone is optimal, so the fault is in group_coef. A group's η enters a member's "
            "λ times π̃(y|k) / c(y|k), and is θ / c(k)",
            lone,
        )
    yield "it would be optimal with the sign of coef reversed", replace(lone, coef=-answer.coef)
    if problem.n_classes > 1:
        unweighted = replace(lone, coef=answer.coef / problem.importance[:, None])
        yield "it would be optimal with each class's coef divided by its importance", unweighted
    if problem.n_classes == problem.n_features > 1:
        text = 'it would be optimal with coef transposed. If it is written by columns, add "layout"'
        yield f'{text}: "columns"', replace(lone, coef=answer.coef.T)


def _scales(own: Certificate) -> list[float]:
    """Where a constraint binds, its residual shows the width that the solver had in mind."""
    problem = own.problem
    scalable = np.isfinite(problem.widths) & (problem.widths > 0)
    if not scalable.any():
        return []
    parts = np.concatenate([own.class_coef, own.group_coef])
    multipliers = parts * problem.row_importance[:, None] * scalable
    paid = constraints.penalty(problem, multipliers) * (
        2 if problem.constraint == "gaussian" else 1
    )
    estimates = [-float(np.vdot(multipliers, own.residuals)) / paid] if paid > 0 else []
    if problem.constraint != "gaussian":
        widths = np.where(scalable, problem.widths, np.inf)
        estimates.append(float(constraints.usage(problem, own.residuals, widths).max()))
    scales = []
    for estimate in estimates:
        plain = float(f"{estimate:.2g}") if abs(estimate) > 1e-3 else 0.0
        scales += [plain, estimate] if abs(plain - estimate) < 1e-3 * (plain or 1) else [estimate]
    return [
        scale for scale in dict.fromkeys(scales) if 0 <= scale < 1e100 and abs(scale - 1) > 1e-3
    ]


def _with(problem: Problem, widths: Floats) -> Problem:
    classes, groups = np.split(widths, [problem.n_classes])
    return problem.with_widths(class_widths=classes, group_widths=groups)


def _passes(problem: Problem, answer: Submission, tol: float) -> bool:
    with suppress(InputError, ConvergenceError):
        return measure(problem, answer, tol).passes(tol)
    return False
