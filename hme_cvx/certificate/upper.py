"""The upper bound: P′ at the witness's densities, corrected and mixed until they are feasible."""

from __future__ import annotations

from math import inf, nextafter
from typing import NamedTuple

import numpy as np

from hme_cvx.arrays import Floats
from hme_cvx.certificate.ball import GROW, Ball
from hme_cvx.certificate.constraints import Constraints
from hme_cvx.certificate.equalities import corrected
from hme_cvx.certificate.sums import Sums
from hme_cvx.certificate.witness import Match, Witness, require


class Upper(NamedTuple):
    """An upper bound, with ``Certificate``'s fields that come of it and the rounding in its r."""

    value: float
    adjustments: Floats
    has_interior: bool
    errors: Floats


def primal(constraints: Constraints, divergences: Ball, residuals: Ball) -> Ball:
    value = constraints.weighted(divergences)
    return value + constraints.soft_cost(residuals) if constraints.is_gaussian else value


def upper_bound(constraints: Constraints, witness: Witness, sums: Sums, means: Ball) -> Upper:
    """The upper bound, the adjustments that it needs, and whether it constraints out a limit."""
    problem = constraints.problem
    found = corrected(constraints, witness.masses, sums, sums.moments - means, witness.corrections)
    residuals, divergences = constraints.residuals(found.residuals), found.divergences
    errors = residuals.rad
    used = constraints.largest(np.where(found.held, found.at_edge, constraints.usage(residuals)))
    # Only an equality, or an inequality at its edge, may be relaxed. Any other must have room.
    may_relax = found.at_edge | (problem.widths == 0)
    relaxations = found.relaxations * may_relax
    if witness.corrections:
        room = problem.widths * (problem.constraint == "box" or np.isinf(problem.widths))
        require((may_relax | (found.relaxations * GROW <= room)).all(), "a width is too narrow")
    if not used <= 1:
        # The records' own distribution has r = 0, so mixing it in scales every residual down.
        if problem.records is None or np.isnan(used):
            return Upper(inf, 0 * relaxations, False, errors)
        share = nextafter(1 / used, 0)
        # Relative entropy is convex, so a mixture's is at most the mixture of the two.
        mixed_in = _of_records(constraints, divergences) * Ball.rounded(1 - share)
        divergences = divergences * share + mixed_in
        residuals, relaxations = residuals * share, relaxations * (share > 0)
    upper = primal(constraints, divergences, residuals).ends[1]
    # With room in every inequality, any point can be given a little mass, unless a relation or a
    # match holds only on a smaller support.
    leans_on_support = any(
        isinstance(one, Match) or len(one.relations) for one in witness.corrections
    )
    is_whole = not leans_on_support or np.array_equal(witness.masses != 0, problem.sample_space())
    has_room = used < (1 if problem.records is None else inf)
    return Upper(upper, relaxations, bool(upper < inf and has_room and is_whole), errors)


def _of_records(constraints: Constraints, otherwise: Ball) -> Ball:
    """Σ p ln(p / q0) of each class's records; ``otherwise`` for a class that has none."""
    problem = constraints.problem
    assert problem.records is not None
    counts = np.array([len(rows) for rows in problem.records])
    owners = np.arange(len(counts)).repeat(counts)
    pairs = owners * problem.n_points + np.concatenate(problem.records)
    pairs, repeats = np.unique(pairs, return_counts=True)
    classes, points = np.divmod(pairs, problem.n_points)
    shares = Ball.rounded(repeats / counts[classes])
    logs = constraints.log_ratios(shares, classes, points)
    result = otherwise.copy()
    result[counts > 0] = (shares * logs).sums(np.unique(classes, return_counts=True)[1])
    return result
