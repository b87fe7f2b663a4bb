"""How wrong an answer is, as an interval, solving the problem only where bounds cannot decide."""

from __future__ import annotations

from dataclasses import dataclass, replace
from math import inf
from typing import Literal

import numpy as np

from hme_cvx.arrays import Floats, Mask
from hme_cvx.certificate import Certificate, certify, constraints
from hme_cvx.certificate.densities import Densities
from hme_cvx.certificate.face import face
from hme_cvx.problem import Problem
from hme_cvx.problem.answer import Direction
from hme_cvx.referee.reference import reference
from hme_cvx.referee.submission import Submission
from hme_cvx.solution import Solution

DUST = 1e-9  # a coefficient times its feature's range: too small to be meant
LARGE_WORK = 1_000_000  # points × classes × features


@dataclass(frozen=True, eq=False)
class Measure:
    """One side of an answer, measured.

    Attributes:
        side: which was judged.
        certificate: the answer's own.
        least: its error is at least this.
        most: and at most this.
        violation: for densities, the most by which they break a condition of P′.
        densities: the answer's, if they were given or had to be formed.
        best: our solution, if it was needed.
    """

    side: Literal["coefficients", "densities"]
    certificate: Certificate
    least: float
    most: float
    violation: float = 0.0
    densities: Floats | None = None
    best: Solution | None = None

    def passes(self, tol: float) -> bool:
        return self.most <= tol and self.violation <= tol


def measure(problem: Problem, answer: Submission, tol: float) -> Measure:
    """Judge an answer's coefficients and its densities; the side that fails, if one does.

    Raises:
        InfeasibleError: if the problem has no solution.
    """
    given = None if answer.densities is None else cleaned(problem, answer.densities)
    if not answer.has_coefficients:
        assert answer.densities is not None
        return _of_densities(problem, answer.densities, tol)
    found = _of_coefficients(problem, answer, given, tol)
    if answer.densities is None or given is None or not found.passes(tol):
        return found
    # Coefficients within tol allow this much in their densities, so their own may be as far off.
    alike = _pinsker(problem, distances(given, densities_of(found))) <= tol
    if alike and misfit(problem, answer.densities).max() <= tol:
        return found
    return _of_densities(problem, answer.densities, tol)


def distances(first: Floats, second: Floats) -> Floats:
    """Each class's total variation."""
    return np.abs(first - second).sum(axis=1) / 2  # type: ignore[no-any-return]


def densities_of(found: Measure) -> Floats:
    if found.densities is not None:
        return found.densities
    return Solution(found.certificate, "").densities


def space(problem: Problem) -> Mask:
    """Each class's sample space."""
    if problem.base is None:
        return np.ones((problem.n_classes, problem.n_points), dtype=bool)
    return np.asarray(problem.base) > 0


def misfit(problem: Problem, densities: Floats) -> Floats:
    """How far each class is from a distribution: its sum, negative mass and mass off its space."""
    with np.errstate(over="ignore", invalid="ignore"):
        sizes = [
            np.abs(densities.sum(axis=1) - 1),
            np.maximum(-densities, 0).sum(axis=1),
            np.abs(densities * ~space(problem)).sum(axis=1),
        ]
    return np.nan_to_num(sizes, nan=inf, posinf=inf)


def cleaned(problem: Problem, densities: Floats) -> Floats:
    """The nearest thing to ``densities`` that is a distribution for each class."""
    allowed = space(problem)
    mass = densities.clip(0) * allowed
    mass = np.where(mass.any(axis=1, keepdims=True), mass, allowed)
    mass /= mass.max(axis=1, keepdims=True)
    return mass / mass.sum(axis=1, keepdims=True)  # type: ignore[no-any-return]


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
    given = cleaned(problem, raw)
    off = float(misfit(problem, raw).max())
    own = certify(problem, densities=given, tol=_repair_goal(problem, tol))
    violation = max(own.violation, off)
    most = max(own.gap, own.objective - own.lower)
    if max(most, violation) <= tol and _is_plainly_finite(own):
        return Measure("densities", own, 0.0, most, violation, given)
    best = reference(problem, tol)
    apart, doubt = distances(given, best.densities), best.certificate.distances
    # Densities a little outside the constraints can undercut the optimum, so distance counts too.
    least = max(own.objective - best.certificate.upper, _pinsker(problem, apart - doubt))
    most = min(most, max(own.objective - best.certificate.lower, _pinsker(problem, apart + doubt)))
    return Measure("densities", own, least, max(least, most), violation, given, best)


def _of_coefficients(
    problem: Problem, answer: Submission, given: Floats | None, tol: float
) -> Measure:
    direction = answer.direction
    own = _certified(problem, answer, direction, tol)
    if own.gap <= tol and direction is None and answer.support is None and _is_plainly_finite(own):
        return Measure("coefficients", own, 0.0, own.gap)
    best = reference(problem, tol)
    support = answer.support if direction is None else face(problem, direction).support
    if support is not None and (support & space(problem) != best.support).any():
        if own.gap > tol or direction is None:
            # Q′ on a wrong support bounds nothing, but the densities there can still be judged.
            return _of_densities(problem, _gibbs_on(problem, own.coef, support), tol)
    elif support is not None or (given is not None and ((given > 0) == best.support).all()):
        # The support is right, so our evidence for it serves as well as any.
        direction = best.direction
        own = max(own, _certified(problem, answer, direction, tol), key=_lower)
    if answer.group_coef is None and problem.n_groups:
        # A poor guess at η would be our error, not the solver's.
        with_ours = replace(answer, group_coef=best.group_coef)
        own = max(own, _certified(problem, with_ours, direction, tol), key=_lower)
    least = best.certificate.lower - own.lower - _rounding(own)
    most = min(best.certificate.upper, own.upper) - own.lower
    return Measure("coefficients", own, max(least, 0.0), max(least, most, 0.0), best=best)


def _repair_goal(problem: Problem, tol: float) -> float:
    """On a large problem, tightening an answer's own upper bound costs more than solving."""
    return tol / 100 if problem.n_points * problem.means.size < LARGE_WORK else inf


def _lower(certificate: Certificate) -> float:
    return certificate.lower


def _rounding(own: Certificate) -> float:
    """More than ``own.lower`` can have given up to floating point."""
    problem = own.problem
    parts = np.abs(np.concatenate([own.class_coef, own.group_coef]))
    size = problem.row_importance @ parts @ problem.features.magnitudes
    return float(32 * constraints.EPSILON * (size + np.log(problem.n_points) + 1))


def _certified(
    problem: Problem, answer: Submission, direction: Direction | None, tol: float
) -> Certificate:
    def swept(part: Floats | None, widths: Floats) -> Floats | None:
        """An infinite width would put an infinite price on rounding."""
        if part is None:
            return None
        return np.where(np.isinf(widths) & (np.abs(part) * problem.features.ranges < DUST), 0, part)

    return certify(
        problem,
        coef=answer.coef if answer.class_coef is None else None,
        class_coef=swept(answer.class_coef, problem.class_widths),
        group_coef=swept(answer.group_coef, problem.group_widths),
        direction=direction,
        tol=_repair_goal(problem, tol),
    )


def _gibbs_on(problem: Problem, coef: Floats, support: Mask) -> Floats:
    kept = support & space(problem)
    empty = ~kept.any(axis=1, keepdims=True)
    values = Densities(problem.restricted(kept | (empty & space(problem))), coef).of(slice(None))[0]
    return values * ~empty
