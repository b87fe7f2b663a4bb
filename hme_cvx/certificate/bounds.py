"""The two bounds: Q′ at any coefficients, and P′ at any feasible densities."""

from __future__ import annotations

from dataclasses import dataclass, replace
from math import inf, nextafter
from typing import NamedTuple

import numpy as np

from hme_cvx.arrays import ALL, Floats, Mask, frozen
from hme_cvx.certificate.ball import FUNCTION_UNITS, GROW, UNIT, Ball, exact, gamma
from hme_cvx.certificate.constraints import Constraints
from hme_cvx.certificate.equalities import corrected
from hme_cvx.certificate.proof import Proof, exactly
from hme_cvx.certificate.sums import Space, Sums
from hme_cvx.certificate.witness import Candidate, InvalidWitnessError, Match, Witness, require
from hme_cvx.display import Shown
from hme_cvx.errors import CertificateError
from hme_cvx.problem import Problem
from hme_cvx.problem.answer import Direction

Interval = tuple[float, float]


class Enclosures(NamedTuple):
    """Proved bounds on the answer's own values, which a verdict against it needs.

    Attributes:
        likelihood: Q′ without its penalty, on the answer's support.
        dual: Q′ there.
        objective: P′ at the answer's densities, feasible or not.
        residuals: their r.
    """

    likelihood: Interval
    dual: Interval
    objective: Interval
    residuals: Ball


@dataclass(frozen=True, eq=False, repr=False)
class Certificate(Shown):
    """Proof that ``lower`` ≤ V* ≤ ``upper``, where V* = min Σ c(y) Σ p ln(p / q0).

    Both bounds cover every rounding error. A bound that could not be shown is infinite.

    Attributes:
        problem: the problem that it is about.
        lower: at most Q′ at the witness's coefficients.
        upper: at least P′ at the witness's densities, after they are made feasible.
        distances: for each class, a bound on the total variation from the answer's density to
            the optimal one.
        adjustments: how far each constraint was relaxed because a linear relation holds only to
            within rounding, shape (n_rows, n_features). Both bounds are for the relaxed problem.
        objective: P′ at the answer's densities as they stand, feasible or not.
        residuals: their r, for classes and then groups, shape (n_rows, n_features).
        divergences: their Σ p ln(p / q0) for each class.
        has_interior: whether the feasible densities that were found rule out a limit.
        class_coef: each class's own part of λ; inferred if it was not given.
        group_coef: η; inferred if it was not given.
        coef: λ.
        log_normalizers: ln Σ q0 exp(λ·f) for each class, over its support.
        enclosures: bounds on the answer's own Q′, P′ and r.
        candidate: the answer.
        witness: the evidence for the bounds: an exact ``Proof`` if double precision was not
            enough. The densities then come from it, and the coefficients are its rounding.
        direction: for a limit, the direction that exposes its support.
        estimate: the part of ``upper`` that is not proved, which is always 0.
    """

    problem: Problem
    lower: float
    upper: float
    distances: Floats
    adjustments: Floats
    objective: float
    residuals: Floats
    divergences: Floats
    has_interior: bool
    class_coef: Floats
    group_coef: Floats
    coef: Floats
    log_normalizers: Floats
    enclosures: Enclosures
    candidate: Candidate
    witness: Witness | Proof
    direction: Direction | None = None
    estimate: float = 0.0

    @property
    def gap(self) -> float:
        """``upper − lower``, rounded up: the most by which either bound can miss the optimum."""
        gap = self.upper - self.lower
        is_exact = self.upper - gap == self.lower and self.lower + gap == self.upper
        return gap if is_exact else nextafter(gap, inf)

    @property
    def is_adjusted(self) -> bool:
        """Whether the bounds are for the problem with ``adjustments``, not the one as given."""
        return bool(self.adjustments.any())

    @property
    def violation(self) -> float:
        """The most by which the answer's densities break a constraint, over the feature's range."""
        return self.violation_bounds(exact(self.residuals))[0]

    def violation_bounds(self, residuals: Ball | None = None) -> Interval:
        """The least and the most that ``violation`` can be, given the rounding in ``residuals``."""
        with np.errstate(all="ignore"):
            return Constraints(self.problem).violation(residuals or self.enclosures.residuals)

    def densities(self, classes: slice = ALL) -> Floats:
        """The answer's densities of some classes, which are those that ``distances`` is about."""
        if self.candidate.densities is not None:
            return self.candidate.densities[classes].copy()
        centred = isinstance(self.witness, Witness) and self.witness.centred
        coef = Constraints(self.problem).coef(self.candidate.parts)
        with np.errstate(all="ignore"):
            found = Space(self.problem, centred).densities(coef, self.candidate.support, classes)
            return np.concatenate([part for _, part in found])


def check(problem: Problem, candidate: Candidate, witness: Witness | Proof) -> Certificate:
    """The bounds that ``witness`` proves, and how far they put ``candidate`` from the optimum.

    Raises:
        CertificateError: if the bounds cross, which only a fault in the program can cause.
    """
    if isinstance(witness, Proof):
        return _from_proof(problem, candidate, witness)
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
        rules, space = Constraints(problem), Space(problem, centred)
        return _dual(rules, space, space.means(), parts).dual


def least_slope(problem: Problem, parts: Floats) -> float:
    """At most the rate at which Q′ grows far along ``parts``. If positive, V* is infinite."""
    with np.errstate(all="ignore"):
        rules, space = Constraints(problem), Space(problem, centred=True)
        coef, penalty = rules.coef(parts), rules.penalty(parts, far=True)
        if penalty is None:
            return -inf
        return _ends(rules.weighted((coef * space.means()).sum() - space.tops(coef)) - penalty)[0]


class _Dual(NamedTuple):
    coef: Ball
    sums: Sums
    likelihood: Interval
    dual: Interval


def _ends(value: Ball) -> Interval:
    """A NaN, which comes of overflow, bounds nothing."""
    low, high = float(value.low), float(value.high)
    return (low, high) if -inf < low <= high < inf else (-inf, inf)


def _dual(
    rules: Constraints, space: Space, means: Ball, parts: Floats, support: Mask | None = None
) -> _Dual:
    coef, penalty = rules.coef(parts), rules.penalty(parts)
    sums = space.of_gibbs(coef, support)
    likelihood = rules.weighted((coef * means).sum() - sums.log_norms)
    dual = (-inf, -inf) if penalty is None else _ends(likelihood - penalty)
    return _Dual(coef, sums, _ends(likelihood), dual)


def _in_double_precision(problem: Problem, candidate: Candidate, witness: Witness) -> Certificate:
    rules, space = Constraints(problem), Space(problem, witness.centred)
    means = space.means()
    below = own = _dual(rules, space, means, witness.parts)
    if candidate.parts is not witness.parts or candidate.support is not None:
        own = _dual(rules, space, means, candidate.parts, candidate.support)
    judged = own.sums if candidate.densities is None else space.of_table(candidate.densities)
    try:
        above = below.sums
        if witness.masses is not None:
            is_judged = witness.masses is candidate.densities
            above = judged if is_judged else space.of_table(witness.masses)
        elif witness.coef is not None:
            above = space.of_gibbs(exact(witness.coef))
        upper, adjustments, has_interior = _upper(rules, witness, above, means)
    except InvalidWitnessError:
        upper, adjustments, has_interior = inf, np.zeros(problem.widths.shape), False
    lower = below.dual[0]
    if adjustments.any():  # a relaxed constraint costs its multiplier times the relaxation
        cost = rules.weighted((exact(adjustments) * abs(witness.parts)).sum())
        lower = _ends(-cost + lower)[0]
    refuse_if_crossed(lower, upper)

    # Σ c KL(p* ‖ q) ≤ gap for the witness's Gibbs densities q, and Pinsker's inequality makes
    # that a distance. The answer may stray from q, and a small gap must vouch for it too.
    importance = rules.importance[: problem.n_classes]
    strays = _strays(space, candidate, below, own)
    distances = (np.sqrt((upper - lower) / (2 * importance.low)) + strays) * GROW
    if lower > -inf:
        upper = max(upper, nextafter(lower + 2 * GROW * float(importance.high @ strays**2), inf))
    residuals = rules.residuals(judged.moments - means)
    objective = _primal(rules, judged.divergences, residuals)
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
        has_interior=has_interior,
        class_coef=candidate.parts[: problem.n_classes],
        group_coef=candidate.parts[problem.n_classes :],
        coef=frozen(own.coef.mid),
        log_normalizers=frozen(own.sums.log_norms.mid + np.vecdot(own.coef.mid, centres)),
        enclosures=Enclosures(own.likelihood, own.dual, _ends(objective), residuals),
        candidate=candidate,
        witness=witness,
    )


def _primal(rules: Constraints, divergences: Ball, residuals: Ball) -> Ball:
    value = rules.weighted(divergences)
    return value + rules.soft_cost(residuals) if rules.is_gaussian else value


def _upper(
    rules: Constraints, witness: Witness, sums: Sums, means: Ball
) -> tuple[float, Floats, bool]:
    """The upper bound, the adjustments that it needs, and whether it rules out a limit."""
    problem = rules.problem
    found = corrected(rules, witness.masses, sums, sums.moments - means, witness.corrections)
    residuals, divergences = rules.residuals(found.residuals), found.divergences
    used = rules.largest(np.where(found.held, found.at_edge, rules.usage(residuals)))
    # Only an equality, or an inequality at its edge, may be relaxed. Any other must have room.
    may_relax = found.at_edge | (problem.widths == 0)
    relaxations = found.relaxations * may_relax
    if witness.corrections:
        room = problem.widths * (problem.constraint == "box" or np.isinf(problem.widths))
        require((may_relax | (found.relaxations * GROW <= room)).all(), "a width is too narrow")
    if not used <= 1:
        # The records' own distribution has r = 0, so mixing it in scales every residual down.
        require(problem.records is not None and used > 1, "the densities are not feasible")
        share = nextafter(1 / used, 0)
        # Relative entropy is convex, so a mixture's is at most the mixture of the two.
        divergences = divergences * share + _of_records(problem, divergences) * Ball.rounded(
            1 - share
        )
        residuals, relaxations = residuals * share, relaxations * (share > 0)
    upper = _ends(_primal(rules, divergences, residuals))[1]
    # With room in every inequality, any point can be given a little mass, unless a relation or a
    # match holds only on a smaller support.
    leans_on_support = any(
        isinstance(one, Match) or len(one.relations) for one in witness.corrections
    )
    is_whole = not leans_on_support or np.array_equal(witness.masses != 0, problem.sample_space())
    has_room = used < (1 if problem.records is None else inf)
    return upper, relaxations, bool(upper < inf and has_room and is_whole)


def _of_records(problem: Problem, otherwise: Ball) -> Ball:
    """Σ p ln(p / q0) of each class's records; ``otherwise`` for a class that has none."""
    assert problem.records is not None
    counts = np.array([len(rows) for rows in problem.records])
    pairs = np.concatenate(problem.records) + problem.n_points * np.arange(len(counts)).repeat(
        counts
    )
    pairs, repeats = np.unique(pairs, return_counts=True)
    classes, points = np.divmod(pairs, problem.n_points)
    shares = Ball.rounded(repeats / counts[classes])
    logs = shares.log()
    if problem.base is not None:
        log_base = problem.base.log_weights[problem.base.row_of[classes], points]
        logs = logs - Ball.rounded(log_base, FUNCTION_UNITS, UNIT)
    result = otherwise.copy()
    result[counts > 0] = (shares * logs).sums(
        np.bincount(classes, minlength=len(counts))[counts > 0]
    )
    return result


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
    assert proof.exact_densities is not None
    parts, densities = proof.parts.astype(float), proof.exact_densities.astype(float)
    candidate = Candidate(frozen(parts), None, candidate.support, frozen(densities))
    return replace(
        check(problem, candidate, Witness(parts, densities, centred=True)),
        lower=nextafter(float(proof.lower), -inf),
        upper=nextafter(float(proof.upper), inf),
        distances=frozen(np.minimum(proof.distances + 2 * UNIT, 1.0)),
        has_interior=np.array_equal(proof.exact_densities > 0, problem.sample_space()),
        coef=frozen(
            np.array(exactly(problem, points=False).coef(proof.parts.tolist()), dtype=float)
        ),
        witness=proof,
    )
