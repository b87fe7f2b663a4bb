"""The upper bound: P′ at the witness's densities, once they are corrected and mixed to be feasible.

The corrections come from ``equalities``. This module checks the remaining constraints, and mixes in
the records' empirical distribution if some inequality may be broken.
"""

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
    """An upper bound on V*, with its by-products.

    Attributes
    ----------
    value : float
        The bound, which is infinite if feasibility was not shown.
    adjustments : ndarray of shape (n_rows, n_features)
        How far each entry had to be relaxed.
    has_interior : bool
        Whether the witness indicates a Slater point, which rules out a limit.
    errors : ndarray of shape (n_rows, n_features)
        The radii of the residuals after correction.
    """

    value: float
    adjustments: Floats
    has_interior: bool
    errors: Floats


def primal(constraints: Constraints, divergences: Ball, residuals: Ball) -> Ball:
    """Enclose the objective of P′, whether or not the residuals are feasible."""
    value = constraints.weighted_sum(divergences)
    return value + constraints.gaussian_terms(residuals) if constraints.is_gaussian else value


def upper_bound(constraints: Constraints, witness: Witness, sums: Sums, means: Ball) -> Upper:
    """Bound V* from above, given the ``sums`` for the witness's densities and the target ``means``.

    Raises
    ------
    InvalidWitnessError
        If one of the witness's corrections is invalid.
    """
    problem = constraints.problem
    found = corrected(constraints, witness.masses, sums, sums.moments - means, witness.corrections)
    residuals, divergences = constraints.residuals(found.residuals), found.divergences
    errors = residuals.rad
    usage = constraints.max_usage(np.where(found.held, found.at_edge, constraints.usage(residuals)))
    # Only an equality, or an inequality at its edge, may be relaxed. Any other must have slack.
    may_relax = found.at_edge | (problem.widths == 0)
    relaxations = found.relaxations * may_relax
    if witness.corrections:
        slack = problem.widths * (problem.constraint == "box" or np.isinf(problem.widths))
        require((may_relax | (found.relaxations * GROW <= slack)).all(), "a width is too narrow")
    if not usage <= 1:
        # The records' own distribution has r = 0, so mixing it in scales every residual down.
        if problem.records is None or np.isnan(usage):
            return Upper(inf, 0 * relaxations, False, errors)
        share = nextafter(1 / usage, 0)
        # Relative entropy is convex, so a mixture's is at most the mixture of the two.
        mixed_in = _record_divergences(constraints, divergences) * Ball.rounded(1 - share)
        divergences = divergences * share + mixed_in
        residuals, relaxations = residuals * share, relaxations * (share > 0)
    upper = primal(constraints, divergences, residuals).ends[1]
    # With slack in every inequality, any point can be given a little mass, unless a relation or a
    # match was checked only on a smaller support.
    uses_support = any(isinstance(one, Match) or len(one.relations) for one in witness.corrections)
    is_whole = not uses_support or np.array_equal(witness.masses != 0, problem.sample_space())
    has_slack = usage < (1 if problem.records is None else inf)
    return Upper(upper, relaxations, bool(upper < inf and has_slack and is_whole), errors)


def _record_divergences(constraints: Constraints, otherwise: Ball) -> Ball:
    """Enclose Σ p ln(p / q0) for each class's empirical distribution.

    A class without records has no constraints and is not mixed, so it keeps its value in
    ``otherwise``.
    """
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
