"""Find an exact proof, by following the central path until a rounded point passes the checker."""

from collections.abc import Iterator
from decimal import Context, Decimal
from math import ceil, log
from typing import Any, NamedTuple

import numpy as np
from flint import arb, ctx

from hme_cvx.arrays import Exact, Floats, Mask
from hme_cvx.certificate import checker
from hme_cvx.certificate.proof import Proof, exact_problem
from hme_cvx.errors import ConvergenceError, InputError
from hme_cvx.problem import Problem
from hme_cvx.problem.checks import check_size
from hme_cvx.witness.extended.barrier import Barrier, UnboundedError, reals
from hme_cvx.witness.extended.masses import feasible_masses
from hme_cvx.witness.extended.rational import Rational, numeral, rational

MAX_ENTRIES = 50_000_000  # points × classes × features
MAX_PROBABILITIES = 1_000_000
DOUBLE_DIGITS = 10  # up to here, an answer in double precision may already be good enough
WARM_START = 9  # nearly optimal coefficients start at the barrier parameter μ = 10^−WARM_START
GUARD = 6  # the first witness is taken at μ = 10^−(digits + GUARD)
DEEPEST = 350  # μ stays above 10^−(2 digits + DEEPEST), which covers the range of a double


class Found(NamedTuple):
    """A proof, and what the search learned about the optimum while finding it.

    Attributes
    ----------
    proof : Proof
        The verified proof.
    support : ndarray of bool, shape (n_classes, n_points), or None
        Where the optimal densities appear to be positive. This is not proved.
    direction : ndarray of shape (n_rows, n_features), or None
        The direction in which the parts were moving as μ fell.
    steps : int
        The number of Newton steps on the path that gave the proof.
    """

    proof: Proof
    support: Mask | None = None
    direction: Floats | None = None
    steps: int = 0


def check_provable(problem: Problem, digits: int) -> None:
    """Raise ``InputError`` for a problem that would take too long to prove or to verify."""
    size = problem.n_points * problem.n_classes
    check_size("for an exact proof, points × classes", size, MAX_PROBABILITIES)
    entries = size * problem.n_features
    check_size("for an exact proof, points × classes × features", entries, MAX_ENTRIES)
    check_size("digits", digits, checker.MAX_DIGITS)
    check_size("points × classes × digits²", size * digits**2, checker.MAX_WORK, "Ask for fewer.")


def find_proof(
    problem: Problem,
    digits: int,
    parts: Floats | None = None,
    densities: Floats | None = None,
    answer: dict[str, Any] | None = None,
    direction: Floats | None = None,
) -> Found:
    """Find a proof whose gap is at most 10^−digits, or a proof that the problem is infeasible.

    Parameters
    ----------
    problem : Problem
        The problem, whose data are taken exactly as given.
    digits : int
        The number of decimal places to prove.
    parts : ndarray of shape (n_rows, n_features), optional
        Nearly optimal coefficients to start from.
    densities : ndarray of shape (n_classes, n_points), optional
        Nearly optimal densities. With ``parts``, they may be enough for a few digits.
    answer : dict, optional
        The proof's ``answer`` field.
    direction : ndarray of shape (n_rows, n_features), optional
        Parts along which Q′ appears to grow without bound.

    Returns
    -------
    Found
        The proof, with any support and direction that the search found.

    Raises
    ------
    ConvergenceError
        If no proof is found.
    """
    data, exact = Rational(problem), exact_problem(problem)
    header = {"format": "hme-cvx-proof", "version": 1, "digits": digits}

    def witnesses() -> Iterator[tuple[Any, Exact | None, tuple[Any, ...]]]:
        if direction is not None:
            yield [list(map(numeral, row)) for row in rational(direction)], None, ()
        if parts is not None and densities is not None and digits <= DOUBLE_DIGITS:
            whole = np.rint(np.ldexp(densities, 62)).astype(np.int64).astype(object)
            if (masses := feasible_masses(data, whole)) is not None:
                yield [[repr(one) for one in row] for row in parts.tolist()], masses, ()
        if parts is not None:
            yield from _along_path(data, digits, rational(parts), WARM_START)
        zeros = np.zeros(problem.widths.shape, dtype=object)
        yield from _along_path(data, digits, zeros, 0)
        # A long stride can leap past a sharp turn in the path, where a tiny width starts to matter.
        yield from _along_path(data, digits, zeros, 0, longest_stride=1)

    reason = ""
    for rows, masses, details in witnesses():
        fields = header | {"class_coef": rows[: problem.n_classes]}
        fields["group_coef"] = rows[problem.n_classes :]
        if masses is not None:
            fields["masses"] = [list(map(numeral, row)) for row in masses]
            fields |= {"answer": answer} if answer else {}
        try:
            proof = Proof.check(problem, fields, exact)
        except InputError as error:
            reason = f". For the last that was tried, {error}"
            continue
        if proof.gap <= Decimal(1).scaleb(-digits):
            return Found(proof, *details)
    raise ConvergenceError(f"no proof to {digits} digits was found{reason}")


def _along_path(
    data: Rational, digits: int, parts: Exact, depth: int, longest_stride: int = checker.MAX_DIGITS
) -> Iterator[tuple[Any, Exact | None, tuple[Any, ...]]]:
    """Yield ever more accurate witnesses, starting from ``parts`` at μ = 10^−depth.

    Each is the coefficients as text, the masses or None if Q′ appears unbounded, and the remaining
    fields of ``Found``. The *stride* is the number of powers of ten by which μ falls at once. It
    grows while centring takes few Newton steps.
    """
    goal, stride, steps = max(digits + GUARD, depth), 1, 0
    while goal <= 2 * digits + DEEPEST:
        # The ridge is μ² and w can reach 1 / μ, so the scores need three times μ's digits.
        with ctx.workdps(3 * goal + 30):
            barrier = Barrier(data, parts)
            try:
                while depth < goal:
                    mu, before = arb(10) ** -depth, barrier.steps
                    barrier.centre(mu, mu / 100)
                    taken = barrier.steps - before
                    stride = 2 * stride if taken <= 6 else stride if taken <= 15 else stride // 2
                    stride = max(1, min(stride, depth, goal - depth, longest_stride))
                    barrier.predict(mu, arb(10) ** -stride)
                    depth += stride
                mu = arb(10) ** -depth
                barrier.centre(mu, mu**2 / 100)
            except UnboundedError as error:
                witness = _numerals(barrier, error.args[0], 2 * goal), None, ()
                goal = DEEPEST + 2 * digits
            except ArithmeticError:
                return
            else:
                steps += barrier.steps
                witness = _rounded(data, barrier, mu, depth, steps)
                parts = barrier.as_parts(barrier.multipliers)
        if witness is not None:
            yield witness
        goal = ceil(1.5 * goal)


def _rounded(data: Rational, barrier: Barrier, mu: Any, depth: int, steps: int) -> Any:
    """Round a centred point to a witness, or return None if its masses cannot be repaired."""
    # The ridge leaves a mass of about μ² off a limit's support. Anything below μ^1.5 becomes 0.
    density = np.concatenate(barrier.densities())
    scaled = reals(np.where(density > mu * mu.sqrt(), density, 0)) * 10 ** (2 * depth)
    whole = np.zeros(data.space.shape, dtype=object)
    whole[data.space] = [int(one.mid().floor().unique_fmpz()) for one in scaled]
    masses = feasible_masses(data, whole)
    if masses is None:
        return None
    # A tiny but positive optimal mass has converged, whereas one that is 0 still falls with μ.
    tangent, support = barrier.tangent(mu), data.space.copy()
    pairs = zip(barrier.logs(barrier.multipliers), barrier.scores(tangent), strict=True)
    for row, mass, (logs, change) in zip(support, masses, pairs, strict=True):
        fall = change[logs.argmax()] - change
        row[row.copy()] = (mass[row] > 0) | (fall < 0.2) | (fall < 1e-4 * (logs.max() - logs))
    direction = barrier.as_parts(tangent).astype(float)
    return _numerals(barrier, barrier.multipliers, depth), masses, (support, direction, steps)


def _numerals(barrier: Barrier, multipliers: Exact, places: int) -> list[list[str]]:
    """Write the parts as text, with enough digits to give w to ``places`` decimal places."""
    largest = max(float((np.abs(multipliers).max() + 1).log()), 0.0) / log(10)
    context = Context(places + 2 + ceil(largest))

    def text(value: Any) -> str:
        mantissa, exponent = map(int, value.mid().man_exp())
        top, bottom = mantissa << max(exponent, 0), 1 << max(-exponent, 0)
        return str(context.divide(top, bottom).normalize(context))

    return [list(map(text, row)) for row in barrier.as_parts(multipliers)]
