"""The two bounds: Q′ at any coefficients, and P′ at any feasible densities."""

from __future__ import annotations

from dataclasses import replace
from math import inf, nextafter
from typing import NamedTuple

import numpy as np

from hme_cvx.arrays import Floats, Mask, frozen
from hme_cvx.certificate.ball import GROW, UNIT, Ball, Interval, exact, gamma
from hme_cvx.certificate.constraints import Constraints
from hme_cvx.certificate.proof import Proof
from hme_cvx.certificate.result import Certificate, Enclosures
from hme_cvx.certificate.sums import Space, Sums
from hme_cvx.certificate.upper import Upper, primal, upper_bound
from hme_cvx.certificate.witness import Candidate, InvalidWitnessError, Witness
from hme_cvx.errors import CertificateError
from hme_cvx.problem import Problem


def check(problem: Problem, candidate: Candidate, witness: Witness | Proof) -> Certificate:
    """The bounds that ``witness`` proves, and how far they put ``candidate`` from the optimum.

    Raises
    ------
    CertificateError
        If the bounds cross, which only a fault in the program can cause.
    """
    if isinstance(witness, Proof):
        return _from_proof(problem, candidate, witness)
    by_row, by_class = problem.widths.shape, problem.means.shape
    by_point = problem.n_classes, problem.n_points
    tables = [
        *((table, by_row, float) for table in (candidate.parts, witness.parts)),
        *((table, by_class, float) for table in (candidate.coef, witness.coef)),
        *((table, by_point, float) for table in (candidate.densities, witness.masses)),
        (candidate.support, by_point, bool),
    ]
    if any(x is not None and (x.shape != shape or x.dtype != kind) for x, shape, kind in tables):
        raise CertificateError("a table of the answer or the witness has the wrong shape or type")
    with np.errstate(all="ignore"):
        return _in_double_precision(problem, candidate, witness)


def refuse_if_crossed(lower: float, upper: float) -> None:
    if lower > upper:
        raise CertificateError(
            f"the lower bound {lower!r} is above the upper bound {upper!r}, so neither can be "
            "believed. This is a fault in hme-cvx, or in a subclass of Features"
        )


def dual_bounds(problem: Problem, parts: Floats, centred: bool = False) -> Interval:
    """Bounds on Q′ at each class's own part of λ stacked on η."""
    with np.errstate(all="ignore"):
        constraints, space = Constraints(problem), Space(problem, centred)
        return _dual(constraints, space, space.means(), parts).dual


def least_slope(problem: Problem, parts: Floats) -> float:
    """At most the rate at which Q′ grows far along ``parts``. If positive, V* is infinite."""
    with np.errstate(all="ignore"):
        constraints, space = Constraints(problem), Space(problem, centred=True)
        coef, penalty = constraints.coef(parts), constraints.penalty(parts, far=True)
        if penalty is None:
            return -inf
        return (
            constraints.weighted((coef * space.means()).sum() - space.tops(coef)) - penalty
        ).ends[0]


class _Dual(NamedTuple):
    coef: Ball
    sums: Sums
    likelihood: Interval
    dual: Interval


def _dual(
    constraints: Constraints, space: Space, means: Ball, parts: Floats, support: Mask | None = None
) -> _Dual:
    coef, penalty = constraints.coef(parts), constraints.penalty(parts)
    sums = space.of_gibbs(coef, support)
    likelihood = constraints.weighted((coef * means).sum() - sums.log_norms)
    dual = (-inf, -inf) if penalty is None else (likelihood - penalty).ends
    return _Dual(coef, sums, likelihood.ends, dual)


def _in_double_precision(problem: Problem, candidate: Candidate, witness: Witness) -> Certificate:
    constraints, space = Constraints(problem), Space(problem, witness.centred)
    means = space.means()
    below = own = _dual(constraints, space, means, witness.parts)
    if candidate.parts is not witness.parts or candidate.support is not None:
        own = _dual(constraints, space, means, candidate.parts, candidate.support)
    judged = own.sums if candidate.densities is None else space.of_table(candidate.densities)
    try:
        above = below.sums
        if witness.masses is not None:
            is_judged = witness.masses is candidate.densities
            above = judged if is_judged else space.of_table(witness.masses)
        elif witness.coef is not None:
            above = space.of_gibbs(exact(witness.coef))
        found = upper_bound(constraints, witness, above, means)
    except InvalidWitnessError:
        found = Upper(inf, np.zeros(problem.widths.shape), False, np.zeros(problem.widths.shape))
    upper, adjustments = found.value, found.adjustments
    lower = below.dual[0]
    if adjustments.any():  # a relaxed constraint costs its multiplier times the relaxation
        cost = constraints.weighted((exact(adjustments) * abs(witness.parts)).sum())
        lower = (-cost + lower).ends[0]
    refuse_if_crossed(lower, upper)

    # Σ c KL(p* ‖ q) ≤ gap for the witness's Gibbs densities q, and Pinsker's inequality makes
    # that a distance. The answer may stray from q, and a small gap must vouch for it too.
    importance = constraints.importance[: problem.n_classes]
    strays = _strays(space, candidate, below, own)
    distances = (np.sqrt((upper - lower) / (2 * importance.low)) + strays) * GROW
    if lower > -inf:
        upper = max(upper, nextafter(lower + 2 * GROW * float(importance.high @ strays**2), inf))
    residuals = constraints.residuals(judged.moments - means)
    objective = primal(constraints, judged.divergences, residuals)
    centres = problem.features.origin + (0.0 if space.centres is None else space.centres)
    return Certificate(
        problem=problem,
        lower=lower,
        upper=upper,
        distances=frozen(np.fmin(distances, 1.0)),
        adjustments=frozen(adjustments),
        objective=float(objective.mid),
        residuals=frozen(residuals.mid),
        divergences=frozen(judged.divergences.mid),
        has_interior=found.has_interior,
        class_coef=candidate.parts[: problem.n_classes],
        group_coef=candidate.parts[problem.n_classes :],
        coef=frozen(own.coef.mid),
        log_normalizers=frozen(own.sums.log_norms.mid + np.vecdot(own.coef.mid, centres)),
        enclosures=Enclosures(own.likelihood, own.dual, objective.ends, residuals, found.errors),
        candidate=candidate,
        witness=witness,
    )


def _strays(space: Space, candidate: Candidate, below: _Dual, own: _Dual) -> Floats:
    """At least the total variation from the answer's densities to the witness's Gibbs densities."""
    problem = space.problem
    # A Gibbs density is within the width of its ln Z of the computed one, which is itself rounded.
    strays: Floats = 4 * below.sums.log_norms.rad + gamma(2 * problem.n_points + 8)
    if candidate.densities is None:
        if candidate.coef is not None:  # scores that differ by at most δ move less mass than δ
            differences = (own.coef - candidate.coef).size
            strays = strays + differences @ problem.features.ranges * GROW
        if own is below:
            return np.fmin(strays, 1.0)
        strays = strays + 4 * own.sums.log_norms.rad
    for classes, gibbs in space.densities(below.coef):
        if candidate.densities is None:
            answer = next(space.densities(own.coef, candidate.support, classes))[1]
        else:
            answer = candidate.densities[classes]
        strays[classes] += abs(answer - gibbs).sum(axis=1) / 2 * GROW
    return np.fmin(strays, 1.0)


def _from_proof(problem: Problem, candidate: Candidate, proof: Proof) -> Certificate:
    """The proof's bounds, for the proof's own densities and the rounding of its coefficients."""
    proof = Proof.check(problem, proof.fields)
    if proof.exact_densities is None or (parts := proof.rounded_parts) is None:
        raise CertificateError("the proof has no densities and coefficients to round")
    densities = proof.exact_densities.astype(float)
    candidate = Candidate(frozen(parts), None, candidate.support, frozen(densities))
    return replace(
        check(problem, candidate, Witness(parts, densities, centred=True)),
        lower=nextafter(float(proof.lower), -inf),
        upper=nextafter(float(proof.upper), inf),
        distances=frozen(np.minimum(proof.distances + 2 * UNIT, 1.0)),
        has_interior=np.array_equal(proof.exact_densities > 0, problem.sample_space()),
        coef=frozen(proof.coef.astype(float)),
        witness=proof,
    )
