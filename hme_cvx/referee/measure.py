"""How wrong an answer is, as an interval, solving the problem only where bounds cannot decide."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from math import inf, isnan, nextafter
from typing import Literal

import numpy as np

from hme_cvx.arrays import Floats, Mask
from hme_cvx.certificate import Certificate, Proof, check, checker
from hme_cvx.certificate.ball import GROW
from hme_cvx.certificate.proof import exactly
from hme_cvx.certificate.witness import Candidate, Witness
from hme_cvx.certification import certify
from hme_cvx.extended import is_small
from hme_cvx.problem import Problem
from hme_cvx.problem.densities import as_distributions, distribution_errors
from hme_cvx.problem.exact import fractions
from hme_cvx.referee.coefficients import DIGITS, candidate_of, dual_bounds, fields_of
from hme_cvx.referee.reference import reference, sharpened
from hme_cvx.referee.submission import Submission
from hme_cvx.solution import Solution
from hme_cvx.witness import constraints
from hme_cvx.witness.face import face
from hme_cvx.witness.search import best_certificate

LARGE_WORK = 1_000_000  # points × classes × features


@dataclass(frozen=True, eq=False)
class Measure:
    """One side of an answer, measured.

    Attributes
    ----------
    side
        Which was judged.
    certificate
        The answer's own.
    least
        Its error is at least this.
    most
        And at most this.
    violation
        For densities, bounds on the most by which they break a condition of P′.
    densities
        The answer's, if they were given or had to be formed.
    best
        Our solution, if it was needed.
    is_adjusted
        Whether the error is measured on the problem adjusted for rounding.
    """

    side: Literal["coefficients", "densities"]
    certificate: Certificate
    least: float
    most: float
    violation: tuple[float, float] = (0.0, 0.0)
    densities: Floats | None = None
    best: Solution | None = None
    is_adjusted: bool = False

    def passes(self, tol: float) -> bool:
        return self.most <= tol and self.violation[1] <= tol

    def is_decided(self, tol: float) -> bool:
        return self.passes(tol) or self.least > tol or self.violation[0] > tol


def measure(problem: Problem, answer: Submission, tol: float) -> Measure:
    """Judge an answer's coefficients and its densities; the side that fails, if one does.

    Raises
    ------
    InfeasibleError
        If the problem has no solution.
    """
    if (proof := answer.own_proof(problem)) is not None and proof.gap <= tol / 2:
        own = check(problem, Candidate(proof.parts), proof)
        best = None if _is_plainly_finite(own) else reference(problem, tol)
        return Measure("coefficients", own, 0.0, own.gap, best=best)
    given = None if answer.densities is None else as_distributions(problem, answer.densities)
    if not answer.has_coefficients:
        assert answer.densities is not None
        return _of_densities(problem, answer.densities, tol)
    found = _of_coefficients(problem, answer, given, tol)
    if answer.densities is None or given is None or not found.passes(tol):
        return found
    from scipy.special import rel_entr

    # Coefficients within tol allow this much in their densities, so their own may be as far off.
    alike = problem.importance @ rel_entr(given, densities_of(found)).sum(axis=1) <= tol
    if alike and distribution_errors(problem, answer.densities).max() <= tol:
        return found
    return _of_densities(problem, answer.densities, tol)


def distances(first: Floats, second: Floats) -> Floats:
    """Each class's total variation."""
    return np.abs(first - second).sum(axis=1) / 2  # type: ignore[no-any-return]


def densities_of(found: Measure) -> Floats:
    if found.densities is not None:
        return found.densities
    return found.certificate.densities()


def claimed_support(problem: Problem, answer: Submission) -> Mask | None:
    """The points to which the answer confines its coefficients, if it leaves any out."""
    support = answer.support
    if answer.direction is not None:
        support = face(problem, answer.direction).support
    space = problem.sample_space()
    return None if support is None or (support >= space).all() else support & space


def gibbs_on(problem: Problem, parts: Floats, support: Mask) -> Floats:
    """The densities of some coefficients on ``support`` alone; 0 for a class with none."""
    empty = ~support.any(axis=1, keepdims=True)
    found = check(problem, Candidate(parts, support=support | empty), Witness(parts))
    return found.densities() * ~empty


def _below(rounded: float) -> float:
    """At most the number that was rounded. A NaN comes of two infinities, and bounds nothing."""
    return -inf if isnan(rounded) else rounded if rounded == inf else nextafter(rounded, -inf)


def _above(rounded: float) -> float:
    return -_below(-rounded)


def _pinsker(problem: Problem, apart: Floats) -> float:
    """The least Σ c KL between densities that are so far apart."""
    return 2 * float(problem.importance @ apart.clip(0) ** 2)


def _is_plainly_finite(certificate: Certificate) -> bool:
    """Whether the optimum is known, without solving, to be no limit."""
    problem = certificate.problem
    if problem.records is None:
        return certificate.has_interior
    return bool(constraints.hard_widths(problem)[:, problem.features.ranges > 0].all())


def _of_densities(problem: Problem, raw: Floats, tol: float) -> Measure:
    given = as_distributions(problem, raw)
    off = float(distribution_errors(problem, raw).max())
    own = certify(problem, densities=given, tol=_repair_goal(problem, tol))
    low, high = own.violation_bounds()
    # They are within √gap of Gibbs densities that are within √gap of the optimum.
    most = max(4 * own.gap, _above(own.enclosures.objective[1] - own.lower))
    violation = max(low, off / GROW), max(high, off * GROW)
    found = Measure("densities", own, 0.0, most, violation, given, None, own.is_adjusted)
    if found.passes(tol) and _is_plainly_finite(own):
        return found
    best = reference(problem, tol)
    if found.passes(tol):
        return replace(found, best=best)
    found = _compared(found, best, own.enclosures.objective)
    return _settled(
        found, tol, lambda finer: _compared(found, finer, _exact_objective(problem, given))
    )


def _settled(found: Measure, tol: float, against_exact: Callable[[Solution], Measure]) -> Measure:
    """Measure again, on a small problem exactly as given, an answer that is in doubt.

    That includes one that fails on the adjusted problem, since it may be right without adjustment.
    """
    assert found.best is not None
    is_decided = found.is_decided(tol)
    is_in_doubt = not is_decided or (found.is_adjusted and not found.passes(tol))
    if is_in_doubt and is_small(found.best.problem):
        with suppress(ValueError):  # infeasible as given, or past the checker's limits
            again = against_exact(sharpened(found.best))
            return again if again.passes(tol) or not is_decided else found
    return found


def _compared(found: Measure, best: Solution, objective: tuple[float, float]) -> Measure:
    """Measure densities, whose P′ is within ``objective``, against our solution."""
    assert found.densities is not None
    problem, bounds = best.problem, best.certificate
    apart = distances(found.densities, best.densities)
    doubt = bounds.distances + (GROW - 1) * apart
    # Densities a little outside the constraints can undercut the optimum, so distance counts too.
    least = max(_below(objective[0] - bounds.upper), _pinsker(problem, apart - doubt) / GROW)
    most = max(_above(objective[1] - bounds.lower), _pinsker(problem, apart + doubt) * GROW)
    return replace(found, least=least, most=most, best=best, is_adjusted=bounds.is_adjusted)


def _exact_objective(problem: Problem, densities: Floats) -> tuple[float, float]:
    """Bounds on P′ at densities that need not be feasible."""
    is_soft = (problem.widths > 0) & (problem.constraint == "gaussian")
    exact = exactly(replace(problem, widths=np.where(is_soft, problem.widths, inf)))
    masses = fractions(densities).tolist()
    low, high = (float(exact.primal(masses, checker.Rounding(DIGITS, up))) for up in (False, True))
    return _below(low), _above(high)


def _of_coefficients(
    problem: Problem, answer: Submission, given: Floats | None, tol: float
) -> Measure:
    support = claimed_support(problem, answer)
    goal = _repair_goal(problem, tol)
    own = certify(problem, **fields_of(problem, answer), direction=answer.direction, tol=goal)
    found = Measure("coefficients", own, 0.0, own.gap, is_adjusted=own.is_adjusted)
    if own.gap <= tol and support is None and _is_plainly_finite(own):
        return found
    best = reference(problem, tol)
    if own.gap <= tol and (support is None or own.direction is not None):
        return replace(found, best=best)
    if support is None and given is not None and best.is_limit:
        support = best.support if ((given > 0) == best.support).all() else None
    if support is not None and not _is_support_of(best, support):
        # Q′ on a wrong support bounds nothing, but the densities there can still be judged.
        return _of_densities(problem, gibbs_on(problem, own.candidate.parts, support), tol)
    any_split = answer.group_coef is None and problem.n_groups > 0
    candidates = [own.candidate]
    if any_split:  # a poor guess at η would be our error, not the solver's
        candidates.append(candidate_of(problem, replace(answer, group_coef=best.group_coef)))
    if any_split or support is not None or own.direction is not None:
        tried = (
            best_certificate(problem, x._replace(support=support), None, None) for x in candidates
        )
        own = max(tried, key=lambda certificate: certificate.enclosures.dual[0])
    return against(own, best, tol, any_split)


def against(own: Certificate, best: Solution, tol: float, any_split: bool = False) -> Measure:
    """The error V* − Q′ of some coefficients, in exact arithmetic if nothing less decides."""

    def measured(best: Solution, is_exact: bool) -> Measure:
        bounds = best.certificate
        low, high = dual_bounds(own, bounds, any_split, is_exact)
        costs = bounds.adjustments * np.abs(own.candidate.parts)
        low = _below(low - float(own.problem.row_importance @ costs.sum(axis=1)) * GROW)
        least, most = max(_below(bounds.lower - high), 0.0), max(_above(bounds.upper - low), 0.0)
        return Measure("coefficients", own, least, most, best=best, is_adjusted=bounds.is_adjusted)

    def exactly_measured(finer: Solution) -> Measure:
        support = own.candidate.support
        return measured(finer if support is None or _is_support_of(finer, support) else best, True)

    found = measured(best, False)
    if not found.is_decided(tol) and is_small(own.problem):
        with suppress(ValueError):  # past the checker's limits
            found = measured(best, True)
    return _settled(found, tol, exactly_measured)


def _is_support_of(best: Solution, support: Mask) -> bool:
    """Whether it is our solution's, and holds the feasible densities behind our upper bound.

    Only then is Q′ on that support at most the bound.
    """
    witness = best.certificate.witness
    masses = witness.exact_densities if isinstance(witness, Proof) else witness.masses
    if masses is None or not np.array_equal(support, best.support) or masses[~support].any():
        return False
    return all(
        row[rows].all() for row, rows in zip(support, best.problem.records or (), strict=False)
    )


def _repair_goal(problem: Problem, tol: float) -> float:
    """On a large problem, tightening an answer's own upper bound costs more than solving."""
    return tol / 100 if problem.n_points * problem.means.size < LARGE_WORK else inf
