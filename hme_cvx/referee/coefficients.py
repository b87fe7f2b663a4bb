"""Read an answer's coefficients, and bound the dual objective Q′ at them.

The *parts* of an answer are each class's own part of λ, stacked on the groups' η. A verdict rests
on the bounds computed here, so each must be rounded outwards.
"""

from fractions import Fraction
from math import inf, isnan, nextafter

import numpy as np

from hme_cvx.arrays import Exact, Floats
from hme_cvx.certificate import Certificate, checker
from hme_cvx.certificate.proof import exact_problem, penalty_lower_bound
from hme_cvx.certificate.witness import Candidate
from hme_cvx.certification import read_coefficients
from hme_cvx.problem import Problem
from hme_cvx.problem.exact import fractions
from hme_cvx.referee.submission import Submission
from hme_cvx.witness import constraints, infer

NEGLIGIBLE = 1e-9  # a coefficient times its feature's range that counts as rounding error
DIGITS = 20  # the precision of exp and ln in exact arithmetic
LARGEST = 1e308  # a larger fraction may overflow when it is converted to a double


def certify_arguments(problem: Problem, answer: Submission) -> dict[str, Floats | None]:
    """Return the answer's coefficients as keyword arguments for ``certify``.

    A negligible coefficient on an infinite width is set to 0, because any other value would make
    the penalty infinite. If the answer has both ``class_coef`` and ``coef``, the first is used.
    """

    def cleaned(part: Floats | None, widths: Floats) -> Floats | None:
        if part is None:
            return None
        is_negligible = np.abs(part) * problem.features.ranges < NEGLIGIBLE
        return np.where(np.isinf(widths) & is_negligible, 0, part)

    return {
        "coef": answer.coef if answer.class_coef is None else None,
        "class_coef": cleaned(answer.class_coef, problem.class_widths),
        "group_coef": cleaned(answer.group_coef, problem.group_widths),
    }


def candidate_of(problem: Problem, answer: Submission) -> Candidate:
    """Convert the answer's coefficients to a ``Candidate``, inferring any parts that it lacks."""
    return read_coefficients(problem, **certify_arguments(problem, answer))


def exact_parts(problem: Problem, candidate: Candidate) -> Exact:
    """Return the parts as fractions, corrected to add up to exactly the λ that was given, if any.

    The correction goes into each class's own part. An own part of 0 on a constraint that can never
    bind is left at 0, which is how ``certify`` reads it.
    """
    parts, n_classes = fractions(candidate.parts), problem.n_classes
    if candidate.coef is not None:
        coef: Exact = np.array(exact_problem(problem, points=False).coef(parts.tolist()))
        is_free = (parts[:n_classes] != 0) | ~constraints.never_binds(problem)[:n_classes]
        parts[:n_classes] += (fractions(candidate.coef) - coef) * is_free
    return parts


def dual_interval(
    own: Certificate, optimum: Certificate, any_split: bool, is_exact: bool
) -> tuple[float, float]:
    """Bound Q′ at an answer's coefficients from both sides, on the answer's support.

    If the answer gave λ, the parts that were inferred from it may not add up to it exactly. Exact
    arithmetic corrects the parts. In double precision, scores that differ by at most δ give
    densities within δ in total variation, and the lower end is reduced by 2 Σ c δ², which is how
    the referee counts such a distance as an error.

    Parameters
    ----------
    own : Certificate
        The answer's certificate.
    optimum : Certificate
        The certificate of the reference solution.
    any_split : bool
        Whether the answer left out η. The upper end then holds for every η: it is the log
        likelihood of λ, less a lower bound on the penalty of every split of λ into parts.
    is_exact : bool
        Whether to use exact arithmetic, which is slower but gives a much narrower interval.
    """
    problem, candidate = own.problem, own.candidate
    low, high = own.enclosures.dual
    likelihood, coef = own.enclosures.likelihood[1], fractions(own.coef)
    if is_exact:
        space = problem if candidate.support is None else problem.restricted(candidate.support)
        exact, parts = exact_problem(space), exact_parts(problem, candidate).tolist()
        # The checker rounds the loss, which is −Q′, so rounding it up gives the lower end.
        up, down = checker.Rounding(DIGITS, True), checker.Rounding(DIGITS, False)
        exact_high, coef = exact.dual(parts, down), np.array(exact.coef(parts))
        low, high = round_down(exact.dual(parts, up)), round_up(exact_high)
        likelihood = exact_high + exact.penalty(parts, down) if exact_high > -inf else inf
    elif candidate.coef is not None:
        score_errors = np.abs(own.coef - candidate.coef) @ problem.features.ranges
        low -= 2 * float(problem.importance @ score_errors**2)
    if not any_split:
        return low, high
    if not likelihood < inf:
        return low, inf
    feasible = infer.dual_residuals(problem, own.coef, optimum.residuals[: problem.n_classes])
    penalty = max(penalty_lower_bound(problem, coef, residuals) for residuals in feasible)
    return low, max(high, round_up(Fraction(likelihood) - penalty))


def round_down(value: Fraction | float) -> float:
    """Return a lower bound on a fraction, or on a result that was rounded once to give ``value``.

    Infinities are kept. A NaN, which comes from subtracting two infinities, gives −∞.
    """
    if isinstance(value, Fraction) and abs(value) >= LARGEST:
        return LARGEST if value > 0 else -inf
    if isnan(value):
        return -inf
    return inf if value == inf else nextafter(float(value), -inf)


def round_up(value: Fraction | float) -> float:
    """Return an upper bound, as ``round_down`` returns a lower one."""
    return -round_down(-value)
