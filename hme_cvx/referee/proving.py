"""Prove bounds on a problem's optimum, and on any answer's error, in exact arithmetic.

A solution in double precision is the starting point, where one is worth computing.
``witness.extended`` refines it until the exact checker accepts it.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from hme_cvx.arrays import Exact
from hme_cvx.certificate import Proof
from hme_cvx.certificate.witness import Candidate
from hme_cvx.driver import default_method, in_double_precision
from hme_cvx.errors import ConvergenceError, InfeasibleError, InputError
from hme_cvx.extended import is_small, warm_start
from hme_cvx.problem import Problem
from hme_cvx.problem.answer import Request
from hme_cvx.problem.checks import require, whole_number
from hme_cvx.problem.densities import read_densities
from hme_cvx.problem.exact import unrounded
from hme_cvx.referee.coefficients import candidate_of, exact_parts
from hme_cvx.referee.files.answer import AnyAnswer, as_submission
from hme_cvx.referee.measure import claimed_support, gibbs_on
from hme_cvx.referee.submission import Submission
from hme_cvx.solution import Solution
from hme_cvx.witness.extended import check_provable, find_proof
from hme_cvx.witness.extended.rational import numeral


def prove(problem: Problem, digits: int = 50, *, answer: AnyAnswer | None = None) -> Proof:
    """Enclose the optimum in exact arithmetic, or prove that the problem is infeasible.

    The proof is about the numbers exactly as given: ``0.1`` is the double nearest to a tenth,
    whereas ``"0.1"`` and ``Fraction(1, 10)`` are exactly a tenth.

    Parameters
    ----------
    problem : Problem
        The problem whose optimum V* is to be enclosed.
    digits : int, default 50
        The enclosure is no wider than ``10**-digits``. At most 2,000.
    answer : Solution, Submission or mapping, optional
        Any solver's answer, in a form that ``referee.judge`` takes. Its numbers may be exact.
        Unless the problem is infeasible, the proof's ``error`` then bounds the error of its
        coefficients, and ``distance`` bounds the distance of its densities from the optimum. A
        limit's coefficients, given with a support, count as densities.

    Returns
    -------
    Proof
        The checked proof, with ``lower`` ≤ V* ≤ ``upper`` as decimals that are rounded outwards.
        For an infeasible problem, both are infinite and ``is_infeasible`` is true.

    Raises
    ------
    InputError
        If the problem or ``digits`` is too large for an exact proof, or if ``answer`` is malformed
        or has neither coefficients nor densities.
    ConvergenceError
        If no proof is found.

    Examples
    --------
    >>> import hme_cvx
    >>> die = hme_cvx.examples.die(4.5)
    >>> proof = hme_cvx.prove(die, digits=30, answer={"coef": [0.371]})
    >>> print(f"{proof.lower:.24f}")
    -1.613581098153829041141580
    >>> proof.gap < 1e-30
    True
    >>> low, high = proof.error
    >>> 0 < low <= high < 1e-8
    True
    >>> hme_cvx.prove(hme_cvx.examples.die(7)).is_infeasible
    True
    """
    require("problem", problem, Problem)
    digits = whole_number("digits", digits, 1)
    check_provable(problem, digits)
    answer_fields = None if answer is None else _answer_fields(problem, answer)
    near: Solution | None = None
    try:
        if default_method(problem) == "newton" or not is_small(problem):
            request = Request(max(0.3 * 10.0 ** -min(digits, 9), 1e-10))
            near = in_double_precision(problem, default_method(problem), request)
    except InfeasibleError as error:
        return find_proof(problem, digits, direction=np.concatenate(error.direction)).proof
    except ConvergenceError as error:
        near = error.solution
    except InputError:
        pass  # The problem is too large for a conic solver, so the search gets no warm start.
    parts = warm_start(near)
    densities = None if near is None or parts is None else near.densities
    return find_proof(problem, digits, parts, densities, answer_fields).proof


def _answer_fields(problem: Problem, given: AnyAnswer) -> dict[str, Any]:
    """Convert an answer to the ``answer`` field of a proof file.

    The checker evaluates coefficients on the whole sample space, but a limit's coefficients hold
    only on its support. A limit is therefore written as densities.
    """
    exact = as_submission(problem, given, exact=True)
    answer, fields, densities = as_submission(problem, exact), {}, exact.densities
    if not answer.has_coefficients and densities is None:
        raise InputError(f"answer has the status {answer.status!r}, so it has no error to prove")
    if (own := answer.own_proof(problem)) is not None:
        return {key: own.fields.get(key, []) for key in ("class_coef", "group_coef", "masses")}
    if answer.has_coefficients:
        candidate, support = candidate_of(problem, answer), claimed_support(problem, answer)
        if support is None:
            rows = _numerals(exact_parts(problem, _unrounded(problem, candidate, exact)))
            fields["class_coef"] = rows[: problem.n_classes]
            fields["group_coef"] = rows[problem.n_classes :]
        elif densities is None:
            densities = gibbs_on(problem, candidate.parts, support)
    if densities is not None:
        read_densities(problem, "the answer's densities", densities)
        fields["masses"] = _numerals(np.where(densities > 0, densities, 0))
    return fields


def _unrounded(problem: Problem, candidate: Candidate, exact: Submission) -> Candidate:
    """Restore the answer's exact numbers wherever the candidate holds their nearest doubles."""
    own, shared = np.split(candidate.parts, [problem.n_classes])
    parts = np.concatenate([unrounded(own, exact.class_coef), unrounded(shared, exact.group_coef)])
    return Candidate(parts, exact.coef if exact.class_coef is None else None)


def _numerals(table: Exact) -> list[list[Any]]:
    """Convert a table to lists for a proof file, with each fraction written as text."""
    return [[x if isinstance(x, float) else numeral(x) for x in row] for row in table.tolist()]
