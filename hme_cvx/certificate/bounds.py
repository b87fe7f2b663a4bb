"""The check itself, which assembles a certificate from the two bounds.

The lower bound is Q′ at the witness's coefficients, and is computed here. The upper bound comes
from ``upper``. Their gap then bounds the candidate's distance from the optimum.
"""

from collections.abc import Sequence
from dataclasses import replace
from math import inf, nextafter
from typing import NamedTuple

import numpy as np

from hme_cvx.arrays import Floats, Mask, frozen
from hme_cvx.certificate.ball import GROW, UNIT, Ball, Interval, exact, gamma, stacked
from hme_cvx.certificate.constraints import Constraints
from hme_cvx.certificate.proof import Proof
from hme_cvx.certificate.result import Certificate, Enclosures
from hme_cvx.certificate.sums import Space, Sums
from hme_cvx.certificate.upper import Upper, primal, upper_bound
from hme_cvx.certificate.witness import Candidate, InvalidWitnessError, Witness
from hme_cvx.errors import CertificateError
from hme_cvx.problem import Problem


def check(problem: Problem, candidate: Candidate, witness: Witness | Proof) -> Certificate:
    """Compute the bounds that a witness proves, and the candidate's distance from the optimum.

    Parameters
    ----------
    problem : Problem
        The problem whose optimum is to be bounded.
    candidate : Candidate
        The answer that the certificate is about. With a ``Proof``, only its support is kept, and
        the proof's own densities and coefficients take the place of the rest.
    witness : Witness or Proof
        The evidence. A ``Proof`` is verified again.

    Returns
    -------
    Certificate
        The bounds. One that the witness does not establish is infinite.

    Raises
    ------
    CertificateError
        If a table has the wrong shape or type, if a proof cannot be rounded to an answer, or if a
        fault in the program shows itself, as when the bounds cross.
    InvalidWitnessError
        If the candidate's densities are not densities on the sample space.
    InputError
        If a ``Proof`` is invalid.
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
        constraints, space = Constraints(problem), Space(problem, witness.centred)
        means = space.means()
        dual = _dual(constraints, space, means, witness.parts)
        return _in_double_precision(constraints, space, means, dual, candidate, witness)


def check_together(problems: Sequence[Problem], parts: Sequence[Floats]) -> list[Certificate]:
    """Check Gibbs densities for problems that differ only in their widths, in shared passes.

    Each of ``parts`` is both the candidate and the witness for its problem, as ``check`` takes
    them.
    """
    first = problems[0]
    for problem, table in zip(problems, parts, strict=True):
        if (
            not first.has_data_of(problem)
            or table.shape != first.widths.shape
            or table.dtype != float
        ):
            raise CertificateError("the problems differ in their data, or an answer is misshapen")
    with np.errstate(all="ignore"):
        shared, space = Constraints(first), Space(first, copies=len(problems))
        coefs, means, n = [shared.coef(table) for table in parts], space.means(), first.n_classes
        sums, certificates = space.of_gibbs(stacked(*coefs)), []
        for at, (problem, table, coef) in enumerate(zip(problems, parts, coefs, strict=True)):
            own = Sums._make(field[at * n : (at + 1) * n] for field in sums)
            constraints = shared.with_widths(problem)
            dual = _dual_from(constraints, means, table, coef, own)
            given = Candidate(table), Witness(table)
            certificates.append(_in_double_precision(constraints, space, means, dual, *given))
    return certificates


def refuse_if_crossed(lower: float, upper: float) -> None:
    """Raise ``CertificateError`` if the bounds contradict weak duality."""
    if lower > upper:
        raise CertificateError(
            f"the lower bound {lower!r} is above the upper bound {upper!r}, so neither can be "
            "believed. This is a fault in hme-cvx, or in a subclass of Features"
        )


def dual_bounds(problem: Problem, parts: Floats, centred: bool = False) -> Interval:
    """Bound Q′ at the coefficients ``parts`` from below and from above."""
    with np.errstate(all="ignore"):
        constraints, space = Constraints(problem), Space(problem, centred)
        return _dual(constraints, space, space.means(), parts).bounds


def slope_lower_bound(problem: Problem, parts: Floats) -> float:
    """Bound from below the asymptotic slope of Q′ along the direction ``parts``.

    A positive slope means that Q′ is unbounded, which proves that the problem is infeasible.
    """
    with np.errstate(all="ignore"):
        constraints, space = Constraints(problem), Space(problem, centred=True)
        coef, penalty = constraints.coef(parts), constraints.penalty(parts, recession=True)
        if penalty is None:
            return -inf
        slopes = (coef * space.means()).sum() - space.max_scores(coef)
        return (constraints.weighted_sum(slopes) - penalty).ends[0]


class _Dual(NamedTuple):
    """λ, the sums for its Gibbs densities, and bounds on Q′ without and with its penalty."""

    coef: Ball
    sums: Sums
    likelihood: Interval
    bounds: Interval


def _dual(
    constraints: Constraints, space: Space, means: Ball, parts: Floats, support: Mask | None = None
) -> _Dual:
    """Evaluate Q′ at ``parts``, on the whole sample space unless ``support`` is given."""
    coef = constraints.coef(parts)
    return _dual_from(constraints, means, parts, coef, space.of_gibbs(coef, support))


def _dual_from(
    constraints: Constraints, means: Ball, parts: Floats, coef: Ball, sums: Sums
) -> _Dual:
    """Evaluate Q′ at ``parts``, given their λ and the sums for its Gibbs densities."""
    penalty = constraints.penalty(parts)
    likelihood = constraints.weighted_sum((coef * means).sum() - sums.log_norms)
    dual = (-inf, -inf) if penalty is None else (likelihood - penalty).ends
    return _Dual(coef, sums, likelihood.ends, dual)


def _in_double_precision(
    constraints: Constraints,
    space: Space,
    means: Ball,
    dual: _Dual,
    candidate: Candidate,
    witness: Witness,
) -> Certificate:
    """Check a ``Witness`` in ball arithmetic, given Q′ at its coefficients.

    Up to three sets of densities are summed: the Gibbs densities of the lower bound, the densities
    of the upper bound, and the candidate's. Where two are the same, their sums are shared.
    """
    problem, own = constraints.problem, dual
    if candidate.parts is not witness.parts or candidate.support is not None:
        own = _dual(constraints, space, means, candidate.parts, candidate.support)
    own_sums = own.sums if candidate.densities is None else space.of_table(candidate.densities)
    try:
        upper_sums = dual.sums
        if witness.masses is not None:
            is_shared = witness.masses is candidate.densities
            upper_sums = own_sums if is_shared else space.of_table(witness.masses)
        elif witness.coef is not None:
            upper_sums = space.of_gibbs(exact(witness.coef))
        found = upper_bound(constraints, witness, upper_sums, means)
    except InvalidWitnessError:
        found = Upper(inf, np.zeros(problem.widths.shape), False, np.zeros(problem.widths.shape))
    upper, adjustments = found.value, found.adjustments
    lower = dual.bounds[0]
    if adjustments.any():  # relaxing an entry lowers Q′ by the relaxation times its multiplier
        cost = constraints.weighted_sum((exact(adjustments) * abs(witness.parts)).sum())
        lower = (-cost + lower).ends[0]
    refuse_if_crossed(lower, upper)

    # Σ c KL(p* ‖ q) ≤ gap for the witness's Gibbs densities q, and Pinsker's inequality makes
    # that a distance. The gap is then widened so that it is large if the candidate is far from q.
    importance = constraints.importance[: problem.n_classes]
    to_gibbs = _distances_to_gibbs(space, candidate, dual, own)
    distances = (np.sqrt((upper - lower) / (2 * importance.low)) + to_gibbs) * GROW
    if lower > -inf:
        least_gap = 2 * GROW * float(importance.high @ to_gibbs**2)
        upper = max(upper, nextafter(lower + least_gap, inf))
    residuals = constraints.residuals(own_sums.moments - means)
    objective = primal(constraints, own_sums.divergences, residuals)
    centres = problem.features.origin + (0.0 if space.centres is None else space.centres)
    return Certificate(
        problem=problem,
        lower=lower,
        upper=upper,
        distances=frozen(np.fmin(distances, 1.0)),
        adjustments=frozen(adjustments),
        objective=float(objective.mid),
        residuals=frozen(residuals.mid),
        divergences=frozen(own_sums.divergences.mid),
        has_interior=found.has_interior,
        class_coef=candidate.parts[: problem.n_classes],
        group_coef=candidate.parts[problem.n_classes :],
        coef=frozen(own.coef.mid),
        log_normalizers=frozen(own.sums.log_norms.mid + np.vecdot(own.coef.mid, centres)),
        enclosures=Enclosures(own.likelihood, own.bounds, objective.ends, residuals, found.errors),
        candidate=candidate,
        witness=witness,
    )


def _distances_to_gibbs(space: Space, candidate: Candidate, dual: _Dual, own: _Dual) -> Floats:
    """Bound each class's total variation from the candidate to the witness's Gibbs density.

    ``dual`` is Q′ evaluated at the witness's coefficients, and ``own`` at the candidate's.
    """
    # The radius of ln Z bounds the error of the computed masses. Normalising them rounds again.
    to_gibbs: Floats = 4 * dual.sums.log_norms.rad + gamma(2 * space.problem.n_points + 8)
    if candidate.densities is None:
        if candidate.coef is not None:  # scores that differ by at most δ move less mass than δ
            differences = (own.coef - candidate.coef).magnitude
            to_gibbs = to_gibbs + differences @ space.problem.features.ranges * GROW
        if own is dual:
            return np.fmin(to_gibbs, 1.0)
        to_gibbs = to_gibbs + 4 * own.sums.log_norms.rad
    for classes, gibbs in space.densities(dual.coef):
        if candidate.densities is None:
            answer = next(space.densities(own.coef, candidate.support, classes))[1]
        else:
            answer = candidate.densities[classes]
        to_gibbs[classes] += abs(answer - gibbs).sum(axis=1) / 2 * GROW
    return np.fmin(to_gibbs, 1.0)


def _from_proof(problem: Problem, candidate: Candidate, proof: Proof) -> Certificate:
    """Build a certificate with a proof's bounds, for its rounded densities and coefficients."""
    proof = Proof.check(problem, dict(proof.fields))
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
