"""The two bounds: Q′ at any coefficients, and P′ at any feasible densities."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from hme_cvx.arrays import Floats
from hme_cvx.certificate import constraints
from hme_cvx.certificate.anchor import anchor
from hme_cvx.certificate.densities import Densities
from hme_cvx.certificate.tilt import tilts
from hme_cvx.display import Shown
from hme_cvx.problem import Problem
from hme_cvx.problem.answer import Direction


@dataclass(frozen=True, eq=False, repr=False)
class Certificate(Shown):
    """Proof that ``lower`` ≤ V* ≤ ``upper``, where V* = min Σ c(y) Σ p ln(p / q0).

    Attributes:
        problem: the problem that it is about.
        lower: Q′ at ``class_coef`` and ``group_coef``.
        upper: P′ at the answer's densities, after they are made feasible.
        distances: for each class, a bound on the total variation from the answer's density to
            the optimal one.
        objective: P′ at the answer's densities as they stand, feasible or not.
        violation: the most by which they break a constraint, as a share of the feature's range.
        residuals: their r, for classes and then groups, shape (n_rows, n_features).
        divergences: their Σ p ln(p / q0) for each class.
        estimate: the part of ``upper`` that is not proved: the price of what rounding leaves
            of an equality.
        has_interior: whether densities were seen that meet every constraint with room to spare.
        class_coef: each class's own part of λ; inferred if it was not given.
        group_coef: η; inferred if it was not given.
        coef: λ.
        log_normalizers: ln Σ q0 exp(λ·f) for each class, over its support.
        direction: for a limit, the direction that exposes its support.
    """

    problem: Problem
    lower: float
    upper: float
    distances: Floats
    objective: float
    violation: float
    residuals: Floats
    divergences: Floats
    estimate: float
    has_interior: bool
    class_coef: Floats
    group_coef: Floats
    coef: Floats
    log_normalizers: Floats
    direction: Direction | None

    @property
    def gap(self) -> float:
        """``upper − lower``: the most by which either bound can miss the optimum."""
        return self.upper - self.lower


class Upper(NamedTuple):
    value: float
    estimate: float
    has_interior: bool


def rounding(densities: Densities) -> float:
    """Room for floating point, so that huge coefficients cannot buy a false bound."""
    problem = densities.problem
    sizes = np.abs(densities.coef) @ problem.features.magnitudes
    sizes += np.abs(densities.sums.log_norms) + 1
    return 4 * constraints.EPSILON * float(problem.importance @ sizes)


def lower_bound(gibbs: Densities, weights: Floats) -> float:
    """Q′ at w, whose Gibbs densities are ``gibbs``."""
    problem = gibbs.problem
    likelihoods = np.vecdot(gibbs.coef, problem.centred_means)
    likelihoods -= gibbs.sums.log_norms
    value = float(problem.importance @ likelihoods) - constraints.penalty(problem, weights)
    # Parts that cancel in λ still leave their rounding in it.
    parts = float(np.abs(weights).sum(axis=0) @ problem.features.magnitudes)
    return value - rounding(gibbs) - 2 * constraints.EPSILON * parts


def upper_bound(densities: Densities, weights: Floats, enough: float) -> Upper:
    """P′ at a repair of ``densities``. Stops improving the repair once it is ``enough``."""
    # The anchor for given means takes a linear program, so it is the last resort.
    has_records = densities.problem.records is not None
    best, last, prices = _mixed(densities, weights, has_records), densities, weights
    if best.value > enough:
        for last, prices in tilts(densities, weights):
            previous, found = best, _mixed(last, prices, has_records)
            best = min(best, found)
            if best.value <= enough:
                break
            if abs(found.value - previous.value) < 1e-12 and _meets_equalities(last):
                break
    if np.isinf(best.value):
        best = min(_mixed(densities, weights, True), _mixed(last, prices, True))
    return best


def _meets_equalities(densities: Densities) -> bool:
    """Until it does, every mixture is the anchor alone, and the bound shows no progress."""
    problem = densities.problem
    residual = np.abs(constraints.residuals(problem, densities.sums.moments))
    allowance = constraints.allowance(problem)
    return not ((constraints.hard_widths(problem) <= allowance) & (residual > allowance)).any()


def _mixed(densities: Densities, weights: Floats, may_mix: bool) -> Upper:
    """Mix in as little of the anchor as makes the densities feasible."""
    problem = densities.problem
    residual = constraints.residuals(problem, densities.sums.moments)
    divergences = densities.sums.divergences
    hard, allowance = constraints.hard_widths(problem), constraints.allowance(problem)
    room = hard + allowance if problem.records is None else np.maximum(hard, allowance)
    used = constraints.usage(problem, residual, room)
    over = used > 1
    if over.any():
        inside = anchor(problem) if may_mix else None
        if inside is None:
            return Upper(np.inf, 0.0, False)
        start = constraints.usage(problem, inside.residuals, room)
        if start.max() > 1:
            return Upper(np.inf, 0.0, False)
        if problem.records is not None:  # no need to lean on the allowance
            used = constraints.usage(problem, residual, hard + 1e-300)
        share = float(((1 - start[over]) / (used[over] - start[over])).min())
        unmixed, own = np.isnan(inside.divergences), slice(problem.n_classes)
        mixed = share * residual[own] + (1 - share) * inside.residuals[own]
        mixed[unmixed] = residual[own][unmixed]
        residual = np.concatenate([mixed, problem.shares @ mixed])
        # Relative entropy is convex, so a mixture's is at most the mixture of the two.
        others = np.where(unmixed, divergences, inside.divergences)
        divergences = share * divergences + (1 - share) * others
    estimate = float(np.vdot(np.abs(weights), constraints.excess(problem, residual)))
    value = float(problem.importance @ divergences) + constraints.soft_cost(problem, residual)
    spared = constraints.usage(problem, np.abs(residual) + allowance / 4, hard + 1e-300) < 1
    has_interior = bool((spared | (problem.features.ranges == 0)).all())
    return Upper(value + estimate + rounding(densities), estimate, has_interior)
