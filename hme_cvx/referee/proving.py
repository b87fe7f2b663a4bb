"""Exact proofs of an optimum, and of the error in anyone's answer."""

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

    The proof is about the numbers exactly as given: ``0.1`` is the double nearest to a tenth, and
    ``"0.1"`` or ``Fraction(1, 10)`` is a tenth.

    Parameters
    ----------
    digits
        The enclosure is no wider than 10 to the power −``digits``.
    answer
        Any solver's answer, as ``judge`` takes it. The proof then bounds its error too,
        unless the problem is infeasible. Its numbers may be exact.

    Raises
    ------
    ConvergenceError
        If no proof is found.
    """
    require("problem", problem, Problem)
    digits = whole_number("digits", digits, 1)
    check_provable(problem, digits)
    judged = None if answer is None else _answer_fields(problem, answer)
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
        pass  # too large for a conic solver, so start from nothing
    parts = warm_start(near)
    densities = None if near is None or parts is None else near.densities
    return find_proof(problem, digits, parts, densities, judged).proof


def _answer_fields(problem: Problem, given: AnyAnswer) -> dict[str, Any]:
    """The ``answer`` field of a proof file."""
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
            fields["class_coef"], fields["group_coef"] = (
                rows[: problem.n_classes],
                rows[problem.n_classes :],
            )
        elif densities is None:  # a limit's coefficients say nothing off its support
            densities = gibbs_on(problem, candidate.parts, support)
    if densities is not None:
        read_densities(problem, "the answer's densities", densities)
        fields["masses"] = _numerals(np.where(densities > 0, densities, 0))
    return fields


def _unrounded(problem: Problem, candidate: Candidate, exact: Submission) -> Candidate:
    """The candidate with the answer's own numbers in place of their doubles."""
    own, shared = np.split(candidate.parts, [problem.n_classes])
    parts = np.concatenate([unrounded(own, exact.class_coef), unrounded(shared, exact.group_coef)])
    return Candidate(parts, exact.coef if exact.class_coef is None else None)


def _numerals(table: Exact) -> list[list[Any]]:
    return [[x if isinstance(x, float) else numeral(x) for x in row] for row in table.tolist()]
