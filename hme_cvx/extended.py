"""The fallback to extended precision, for a small problem that double precision cannot certify.

``hme_cvx.witness.extended`` finds an exact proof, and this module turns it into a ``Solution``.
"""

from dataclasses import replace
from math import ceil, log10

import numpy as np

from hme_cvx.arrays import Floats
from hme_cvx.certificate import check
from hme_cvx.certificate.witness import Candidate
from hme_cvx.errors import ConvergenceError
from hme_cvx.problem import Problem
from hme_cvx.problem.answer import Direction
from hme_cvx.solution import Solution
from hme_cvx.witness.infeasibility import infeasible_error

# Extended precision is slow, so it is tried automatically only up to these sizes.
SMALL_ENTRIES = 200_000  # points × classes × features
SMALL_CONSTRAINTS = 200  # (classes + groups) × features
FINEST_GAP = 1e-20  # bounds that are doubles cannot be closer, unless the optimum is near 0
WARM_GAP = 1e-6  # a solution with a smaller gap than this is used as the starting point


def is_small(problem: Problem) -> bool:
    """Tell whether a problem is small enough to try extended precision without being asked."""
    is_short = problem.n_points * problem.means.size <= SMALL_ENTRIES
    return is_short and problem.widths.size <= SMALL_CONSTRAINTS


def in_extended_precision(problem: Problem, tol: float, near: Solution | None) -> Solution:
    """Solve with an exact proof, starting from ``near`` if that is nearly optimal."""
    from hme_cvx.witness.extended import find_proof

    found = find_proof(problem, max(ceil(2 - log10(tol + FINEST_GAP)), 8), warm_start(near))
    proof, parts = found.proof, found.proof.rounded_parts
    if parts is None:
        raise ConvergenceError("the coefficients are too large for doubles; use prove")
    if proof.is_infeasible:
        error = infeasible_error(problem, parts, proof.slope)
        error.proof = proof
        raise error from None
    support, direction = None, None
    if found.direction is not None and not np.all(found.support == problem.sample_space()):
        support = found.support
        direction = Direction(*np.split(found.direction, [problem.n_classes]))
    certificate = check(problem, Candidate(parts, support=support), proof)
    certificate = replace(certificate, direction=direction)
    history = () if near is None else near.history
    return Solution(certificate, "newton", found.steps, "extended precision", history)


def warm_start(solution: Solution | None) -> Floats | None:
    """Return the parts that give a solution's lower bound, or None if they are a poor start."""
    if solution is None or solution.certificate.is_adjusted:
        return None
    parts = np.asarray(solution.certificate.witness.parts, dtype=float)
    return parts if solution.certificate.gap < WARM_GAP else None
