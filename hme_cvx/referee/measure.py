"""Bound an answer's error from both sides. Whether the answer passes is decided by these bounds.

The error of coefficients is V* − Q′. The error of densities is the larger of P′ − V* and
2 Σ c TV², where TV is each class's total variation from its optimal density. The answer's own
certificate is tried first. The problem is solved only if that certificate does not pass the
answer, or if it remains to be learned whether the optimum is a limit.

Every bound must err on the safe side. ``round_down`` and ``round_up`` allow for one rounded
operation, and the factor ``GROW`` allows for the rounding in a sum of non-negative terms.
"""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from math import inf
from typing import Literal

import numpy as np

from hme_cvx.arrays import Floats, Mask
from hme_cvx.certificate import Certificate, Proof, check, checker
from hme_cvx.certificate.ball import GROW
from hme_cvx.certificate.proof import exact_problem
from hme_cvx.certificate.witness import Candidate, Witness
from hme_cvx.certification import certify
from hme_cvx.extended import is_small
from hme_cvx.problem import Problem
from hme_cvx.problem.densities import as_distributions, distribution_errors
from hme_cvx.problem.exact import fractions
from hme_cvx.referee import coefficients
from hme_cvx.referee.coefficients import round_down, round_up
from hme_cvx.referee.reference import reference, refined
from hme_cvx.referee.submission import Submission
from hme_cvx.solution import Solution
from hme_cvx.witness import constraints
from hme_cvx.witness.face import face
from hme_cvx.witness.search import best_certificate

LARGE_PROBLEM = 1_000_000  # points × classes × features


@dataclass(frozen=True, eq=False)
class Measure:
    """Bounds on the error of an answer's coefficients, or of its densities.

    Attributes
    ----------
    side : {"coefficients", "densities"}
        Which of the two was measured.
    certificate : Certificate
        The answer's own certificate.
    least, most : float
        A lower and an upper bound on the error.
    violation : tuple of float
        For densities, a lower and an upper bound on their largest violation of a constraint, which
        includes the constraint that each is a probability distribution.
    densities : ndarray of shape (n_classes, n_points) or None
        The densities that were measured, normalised; None if coefficients were measured.
    best : Solution or None
        The reference solution, if it was needed.
    is_adjusted : bool
        Whether the error is for the problem with its constraints relaxed for rounding in the data.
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
        """Test whether the error and the violation are both proved to be at most ``tol``."""
        return self.most <= tol and self.violation[1] <= tol

    def is_decided(self, tol: float) -> bool:
        """Test whether the bounds prove either a pass or a failure."""
        return self.passes(tol) or self.least > tol or self.violation[0] > tol


def measure(problem: Problem, answer: Submission, tol: float) -> Measure:
    """Bound the error of an answer that has coefficients, densities or both.

    An answer with a valid proof whose gap is at most half of ``tol`` is measured by that proof.
    An answer with both coefficients and densities passes if the coefficients pass, and the
    densities either are theirs or pass on their own. The result describes the side that decided.

    Raises
    ------
    InfeasibleError
        If the problem has no solution.
    ConvergenceError
        If a reference solution is needed and none is found.
    """
    if (proof := answer.own_proof(problem)) is not None and proof.gap <= tol / 2:
        own = check(problem, Candidate(proof.parts), proof)
        best = None if _is_plainly_finite(own) else reference(problem, tol)
        return Measure("coefficients", own, 0.0, own.gap, best=best)
    if answer.densities is None:
        return _of_coefficients(problem, answer, tol)
    if answer.has_coefficients:
        found = _of_coefficients(problem, answer, tol)
        if not found.passes(tol) or _are_its_densities(found, answer.densities, tol):
            return found
    return _of_densities(problem, answer.densities, tol)


def _are_its_densities(found: Measure, densities: Floats, tol: float) -> bool:
    """Test whether ``densities`` are those of the measured coefficients, to within ``tol``.

    They are compared in relative entropy, because coefficients that pass may themselves have
    densities that are ``tol`` from the optimum in relative entropy.
    """
    from scipy.special import rel_entr

    problem = found.certificate.problem
    divergences = rel_entr(as_distributions(problem, densities), densities_of(found)).sum(axis=1)
    is_normalised = distribution_errors(problem, densities).max() <= tol
    return bool(is_normalised and problem.importance @ divergences <= tol)


def distances(first: Floats, second: Floats) -> Floats:
    """Compute the total variation between two tables of densities, for each class."""
    return np.abs(first - second).sum(axis=1) / 2  # type: ignore[no-any-return]


def densities_of(found: Measure) -> Floats:
    """Return the densities that were measured, or else those of the measured coefficients."""
    return found.certificate.densities() if found.densities is None else found.densities


def claimed_support(problem: Problem, answer: Submission) -> Mask | None:
    """Find the points to which the answer confines its densities, or None if it excludes none.

    If the answer has both ``direction`` and ``support``, the direction decides.
    """
    support = answer.support
    if answer.direction is not None:
        support = face(problem, answer.direction).support
    space = problem.sample_space()
    return None if support is None or (support >= space).all() else support & space


def gibbs_on(problem: Problem, parts: Floats, support: Mask) -> Floats:
    """Compute the Gibbs densities of ``parts`` on ``support``. A class with no points gets 0s."""
    empty = ~support.any(axis=1, keepdims=True)
    found = check(problem, Candidate(parts, support=support | empty), Witness(parts))
    return found.densities() * ~empty


def _pinsker(problem: Problem, distance: Floats) -> float:
    """Compute 2 Σ c TV², which by Pinsker's inequality is at most the weighted relative entropy."""
    return 2 * float(problem.importance @ distance.clip(0) ** 2)


def _is_plainly_finite(certificate: Certificate) -> bool:
    """Test whether finite coefficients are known, without solving, to attain the optimum.

    They do if some feasible densities are positive everywhere. With records, that is so whenever no
    feature that varies has an equality, since the records' distribution can then be perturbed.
    """
    problem = certificate.problem
    if problem.records is None:
        return certificate.has_interior
    return bool(constraints.hard_widths(problem)[:, problem.features.ranges > 0].all())


def _of_densities(problem: Problem, raw: Floats, tol: float) -> Measure:
    """Bound the error of densities, and the amount by which they violate the constraints.

    Let q be the Gibbs densities of the certificate's witness. The gap bounds 2 Σ c TV² between the
    given densities and q, and also between q and the optimum. By the triangle inequality, four
    times the gap bounds it between the given densities and the optimum.
    """
    given = as_distributions(problem, raw)
    mass_error = float(distribution_errors(problem, raw).max())
    own = certify(problem, densities=given, tol=_target_gap(problem, tol))
    low, high = own.violation_bounds()
    most = max(4 * own.gap, round_up(own.enclosures.objective[1] - own.lower))
    violation = max(low, mass_error / GROW), max(high, mass_error * GROW)
    found = Measure("densities", own, 0.0, most, violation, given, None, own.is_adjusted)
    if found.passes(tol) and _is_plainly_finite(own):
        return found
    best = reference(problem, tol)
    if found.passes(tol):
        return replace(found, best=best)
    found = _compare_densities(found, best, own.enclosures.objective)
    return _retry_exactly(
        found, tol, lambda finer: _compare_densities(found, finer, _exact_objective(problem, given))
    )


def _retry_exactly(found: Measure, tol: float, compare: Callable[[Solution], Measure]) -> Measure:
    """Compare with a reference solution in extended precision, if that could change the verdict.

    This is done only on a small problem, for an answer that is undecided or that fails on the
    adjusted problem. The second kind may still be optimal for the problem exactly as given.
    """
    assert found.best is not None
    is_decided = found.is_decided(tol)
    could_change = not is_decided or (found.is_adjusted and not found.passes(tol))
    if could_change and is_small(found.best.problem):
        with suppress(ValueError):  # It is infeasible as given, or exceeds the checker's limits.
            again = compare(refined(found.best))
            return again if again.passes(tol) or not is_decided else found
    return found


def _compare_densities(found: Measure, best: Solution, objective: tuple[float, float]) -> Measure:
    """Bound the error of densities by comparing them with the reference solution ``best``.

    ``objective`` holds bounds on P′ at the densities. Densities that are slightly infeasible can
    have P′ below V*, so their distance from the optimum counts towards the error as well.
    """
    problem, bounds = best.problem, best.certificate
    distance = distances(densities_of(found), best.densities)
    # The reference is not exactly optimal, and the distance from it has been rounded.
    margin = bounds.distances + (GROW - 1) * distance
    nearest, furthest = _pinsker(problem, distance - margin), _pinsker(problem, distance + margin)
    least = max(round_down(objective[0] - bounds.upper), nearest / GROW)
    most = max(round_up(objective[1] - bounds.lower), furthest * GROW)
    return replace(found, least=least, most=most, best=best, is_adjusted=bounds.is_adjusted)


def _exact_objective(problem: Problem, densities: Floats) -> tuple[float, float]:
    """Bound P′ in exact arithmetic, at densities that need not be feasible.

    The checker refuses infeasible densities, so every hard constraint is removed first. Gaussian
    terms are kept, since they belong to the objective.
    """
    is_gaussian = (problem.widths > 0) & (problem.constraint == "gaussian")
    exact = exact_problem(replace(problem, widths=np.where(is_gaussian, problem.widths, inf)))
    masses = fractions(densities).tolist()
    down, up = (checker.Rounding(coefficients.DIGITS, is_up) for is_up in (False, True))
    return round_down(exact.primal(masses, down)), round_up(exact.primal(masses, up))


def _of_coefficients(problem: Problem, answer: Submission, tol: float) -> Measure:
    """Bound the error of an answer's coefficients.

    The coefficients of a limit describe it only on its support. That support is taken from the
    answer's ``direction`` or ``support``, or else from its densities if their zeros are exactly the
    reference solution's.
    """
    support = claimed_support(problem, answer)
    arguments = coefficients.certify_arguments(problem, answer)
    own = certify(problem, **arguments, direction=answer.direction, tol=_target_gap(problem, tol))
    found = Measure("coefficients", own, 0.0, own.gap, is_adjusted=own.is_adjusted)
    if own.gap <= tol and support is None and _is_plainly_finite(own):
        return found
    best = reference(problem, tol)
    if own.gap <= tol and (support is None or own.direction is not None):
        return replace(found, best=best)
    if support is None and answer.densities is not None and best.is_limit:
        is_positive = as_distributions(problem, answer.densities) > 0
        support = best.support if (is_positive == best.support).all() else None
    if support is not None and not _is_support_of(best, support):
        # Q′ on a wrong support can exceed V*, so judge the densities there instead.
        return _of_densities(problem, gibbs_on(problem, own.candidate.parts, support), tol)
    any_split = answer.group_coef is None and problem.n_groups > 0
    candidates = [own.candidate]
    if any_split:  # Also try the optimal η, so that our guess at η cannot fail a good λ.
        completed = replace(answer, group_coef=best.group_coef)
        candidates.append(coefficients.candidate_of(problem, completed))
    if any_split or support is not None or own.direction is not None:
        tried = (
            best_certificate(problem, x._replace(support=support), None, None) for x in candidates
        )
        own = max(tried, key=lambda certificate: certificate.enclosures.dual[0])
    return compare_coefficients(own, best, tol, any_split)


def compare_coefficients(
    own: Certificate, best: Solution, tol: float, any_split: bool = False
) -> Measure:
    """Bound the error V* − Q′ of coefficients by comparing them with the reference ``best``.

    ``own`` is the coefficients' certificate, and ``any_split`` says that the answer left out η.
    Double precision is tried first. If that does not decide a small problem, Q′ is evaluated
    exactly, and after that the reference is refined as well.

    If the reference is for the adjusted problem, whose widths are slightly larger, the lower bound
    on Q′ is reduced by the extra penalty.
    """

    def compare(best: Solution, is_exact: bool) -> Measure:
        bounds = best.certificate
        low, high = coefficients.dual_interval(own, bounds, any_split, is_exact)
        extra_penalties = (bounds.adjustments * np.abs(own.candidate.parts)).sum(axis=1)
        low = round_down(low - float(own.problem.row_importance @ extra_penalties) * GROW)
        least = max(round_down(bounds.lower - high), 0.0)
        most = max(round_up(bounds.upper - low), 0.0)
        return Measure("coefficients", own, least, most, best=best, is_adjusted=bounds.is_adjusted)

    def compare_exactly(finer: Solution) -> Measure:
        support = own.candidate.support
        return compare(finer if support is None or _is_support_of(finer, support) else best, True)

    found = compare(best, is_exact=False)
    if not found.is_decided(tol) and is_small(own.problem):
        with suppress(ValueError):  # The numbers exceed the checker's limits.
            found = compare(best, is_exact=True)
    return _retry_exactly(found, tol, compare_exactly)


def _is_support_of(best: Solution, support: Mask) -> bool:
    """Test whether Q′ on ``support`` is sure to be at most the upper bound of ``best``.

    The support must be that of ``best``. It must also contain every point of the feasible densities
    that prove the bound, and every record, since those densities may be mixed with the records'.
    """
    witness = best.certificate.witness
    masses = witness.exact_densities if isinstance(witness, Proof) else witness.masses
    if masses is None or not np.array_equal(support, best.support) or masses[~support].any():
        return False
    return all(
        row[rows].all() for row, rows in zip(support, best.problem.records or (), strict=False)
    )


def _target_gap(problem: Problem, tol: float) -> float:
    """Choose the gap at which ``certify`` may stop tightening an answer's own upper bound.

    On a large problem any finite bound will do, because tightening it costs more than solving.
    """
    return tol / 100 if problem.n_points * problem.means.size < LARGE_PROBLEM else inf
