"""An answer's coefficients: the parts that they stand for, and bounds on their value in Q′."""

from fractions import Fraction
from math import copysign, inf, nextafter
from typing import Any

import numpy as np

from hme_cvx.arrays import Exact, Floats
from hme_cvx.certificate import Certificate, checker
from hme_cvx.certificate.proof import exactly, least_penalty
from hme_cvx.certificate.witness import Candidate
from hme_cvx.certification import read_coefficients
from hme_cvx.problem import Problem
from hme_cvx.problem.exact import fractions
from hme_cvx.referee.submission import Submission
from hme_cvx.witness import constraints, infer

DUST = 1e-9  # a coefficient times its feature's range: too small to be meant
DIGITS = 20
LARGEST = 1e308


def fields_of(problem: Problem, answer: Submission) -> dict[str, Floats | None]:
    """The answer's coefficients as ``certify`` takes them."""

    def swept(part: Floats | None, widths: Floats) -> Floats | None:
        """An infinite width would put an infinite price on rounding."""
        if part is None:
            return None
        return np.where(np.isinf(widths) & (np.abs(part) * problem.features.ranges < DUST), 0, part)

    return {
        "coef": answer.coef if answer.class_coef is None else None,
        "class_coef": swept(answer.class_coef, problem.class_widths),
        "group_coef": swept(answer.group_coef, problem.group_widths),
    }


def candidate_of(problem: Problem, answer: Submission) -> Candidate:
    return read_coefficients(problem, **fields_of(problem, answer))


def exact_parts(problem: Problem, candidate: Candidate) -> Exact:
    """The parts as fractions that add up to exactly the λ that was given, if one was."""
    parts, n_classes = fractions(candidate.parts), problem.n_classes
    if candidate.coef is not None:
        coef: Exact = np.array(exactly(problem, points=False).coef(parts.tolist()))
        # An own part of 0 on a constraint that cannot bind stays 0, as ``certify`` reads it.
        is_free = (parts[:n_classes] != 0) | ~constraints.never_binds(problem)[:n_classes]
        parts[:n_classes] += (fractions(candidate.coef) - coef) * is_free
    return parts


def dual_bounds(
    own: Certificate, best: Certificate, any_split: bool, is_exact: bool
) -> tuple[float, float]:
    """Bounds on Q′ at the answer, on its support.

    Parameters
    ----------
    best
        a certificate of the optimum.
    any_split
        η was not given, so the upper end must hold for the best η, which is unknown.
    is_exact
        Use exact arithmetic, which is slow but loses nothing to rounding.
    """
    problem, candidate = own.problem, own.candidate
    low: Any
    high: Any
    low, high = own.enclosures.dual
    likelihood: Fraction | float = own.enclosures.likelihood[1]
    coef = fractions(own.coef)
    if is_exact:
        space = problem if candidate.support is None else problem.restricted(candidate.support)
        exact, parts = exactly(space), exact_parts(problem, candidate).tolist()
        up, down = checker.Rounding(DIGITS, True), checker.Rounding(DIGITS, False)
        low, high, coef = (
            exact.dual(parts, up),
            exact.dual(parts, down),
            np.array(exact.coef(parts)),
        )
        likelihood = high + exact.penalty(parts, down) if high > -inf else inf
    elif candidate.coef is not None:
        # The parts stand for the given λ only as nearly as they add up to it.
        drift = np.abs(own.coef - candidate.coef) @ problem.features.ranges
        low -= 2 * float(problem.importance @ drift**2)
    if any_split and likelihood < inf:
        tried = infer.dual_residuals(problem, own.coef, best.residuals[: problem.n_classes])
        penalty = max(least_penalty(problem, coef, residuals) for residuals in tried)
        high = max(high, Fraction(likelihood) - penalty)
    elif any_split:
        high = inf
    return _outwards(low, -inf), _outwards(high, inf)


def _outwards(value: Fraction | float, towards: float) -> float:
    """A double that is ``value``, or beyond it."""
    if isinstance(value, float):
        return value
    if abs(value) < LARGEST:
        return nextafter(float(value), towards)
    return towards if (value > 0) == (towards > 0) else copysign(LARGEST, -towards)
