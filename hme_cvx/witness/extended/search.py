"""Find an exact proof: follow the barrier's path until its rounding passes the checker."""

from collections.abc import Iterator
from decimal import Context, Decimal
from math import ceil, log10
from typing import Any, NamedTuple

import numpy as np
from flint import arb, ctx

from hme_cvx.arrays import Exact, Floats, Mask
from hme_cvx.certificate import checker
from hme_cvx.certificate.proof import Proof, exactly
from hme_cvx.errors import ConvergenceError, InputError
from hme_cvx.problem import Problem
from hme_cvx.problem.checks import check_size
from hme_cvx.witness.extended.barrier import Barrier, UnboundedError, reals
from hme_cvx.witness.extended.masses import feasible_masses
from hme_cvx.witness.extended.rational import Rational, numeral, rational

MAX_ENTRIES = 50_000_000  # points × classes × features
MAX_PROBABILITIES = 1_000_000
DOUBLE_DIGITS = 10  # up to here, an answer in double precision may already be good enough
# These three count decimal places of the barrier's weight μ.
WARM_START = 9
GUARD = 6
DEEPEST = 350  # beyond the digits asked for; enough for the whole range of a double


class Found(NamedTuple):
    """A proof, and what the search saw on the way to it.

    Attributes
    ----------
    support
        Where the optimal densities seem to be positive, shape (n_classes, n_points).
    direction
        How the coefficients were moving, classes' parts stacked on η.
    """

    proof: Proof
    support: Mask | None = None
    direction: Floats | None = None
    steps: int = 0


def check_provable(problem: Problem, digits: int) -> None:
    """Refuse at once what would take too long to prove or to verify."""
    size = problem.n_points * problem.n_classes
    check_size("for an exact proof, points × classes", size, MAX_PROBABILITIES)
    check_size(
        "for an exact proof, points × classes × features", size * problem.n_features, MAX_ENTRIES
    )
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
    """A proof whose gap is at most 10^−digits, or a proof that the problem is infeasible.

    Parameters
    ----------
    parts
        Nearly optimal coefficients to start from, classes' parts stacked on η.
    densities
        Nearly optimal densities, which may serve as they are.
    answer
        The proof's ``answer`` field.
    direction
        Coefficients along which Q′ seems to grow without bound.
    """
    data, exact = Rational(problem), exactly(problem)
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
    for rows, masses, seen in witnesses():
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
            return Found(proof, *seen)
    raise ConvergenceError(f"no proof to {digits} digits was found{reason}")


def _along_path(
    data: Rational, digits: int, parts: Exact, depth: int, longest_stride: int = checker.MAX_DIGITS
) -> Iterator[tuple[Any, Exact | None, tuple[Any, ...]]]:
    """Ever better witnesses, from ``parts`` at μ = 10^−depth."""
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
                    barrier.lower_weight(mu, arb(10) ** -stride)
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
                parts = barrier.multipliers / barrier.unit / barrier.importance
        if witness is not None:
            yield witness
        goal = ceil(1.5 * goal)


def _rounded(data: Rational, barrier: Barrier, mu: Any, depth: int, steps: int) -> Any:
    """Coefficients, exactly feasible masses, and the rest of ``Found``; None without the masses."""
    # The ridge leaves a mass of about μ² off a limit's support. Anything below μ^1.5 becomes 0.
    density = np.concatenate(barrier.densities())
    scaled = reals(np.where(density > mu * mu.sqrt(), density, 0)) * 10 ** (2 * depth)
    whole = np.zeros(data.space.shape, dtype=object)
    whole[data.space] = [int(one.mid().floor().unique_fmpz()) for one in scaled]
    masses = feasible_masses(data, whole)
    if masses is None:
        return None
    # A mass that is merely tiny has settled. One that is 0 in the limit still falls with μ.
    tangent, support = barrier.tangent(mu), data.space.copy()
    pairs = zip(barrier.logs(barrier.multipliers), barrier.scores(tangent), strict=True)
    for row, mass, (logs, change) in zip(support, masses, pairs, strict=True):
        fall = change[logs.argmax()] - change
        row[row.copy()] = (mass[row] > 0) | (fall < 0.2) | (fall < 1e-4 * (logs.max() - logs))
    direction = (tangent / barrier.unit / barrier.importance).astype(float)
    return _numerals(barrier, barrier.multipliers, depth), masses, (support, direction, steps)


def _numerals(barrier: Barrier, multipliers: Exact, places: int) -> list[list[str]]:
    """The coefficients in the user's units, with digits enough to hold w to so many places."""
    largest = max(float((np.abs(multipliers).max() + 1).log()), 0.0) * log10(np.e)
    context = Context(places + 2 + ceil(largest))

    def text(value: Any) -> str:
        mantissa, exponent = map(int, value.mid().man_exp())
        top, bottom = mantissa << max(exponent, 0), 1 << max(-exponent, 0)
        return str(context.divide(top, bottom).normalize(context))

    return [list(map(text, row)) for row in multipliers / barrier.unit / barrier.importance]
