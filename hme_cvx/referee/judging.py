"""Turn any solver's answer into a verdict. The bounds on its error come from ``measure``."""

from __future__ import annotations

from dataclasses import replace
from math import inf

import numpy as np

from hme_cvx.certificate import Proof
from hme_cvx.certificate.bounds import refuse_if_crossed
from hme_cvx.errors import ConvergenceError, InfeasibleError, InputError
from hme_cvx.extended import is_small
from hme_cvx.problem import Problem
from hme_cvx.problem.checks import checked_tol, require
from hme_cvx.referee.conditions import broken_conditions, distribution_faults
from hme_cvx.referee.files.answer import AnswerField, AnyAnswer, as_submission
from hme_cvx.referee.hints import find_hint
from hme_cvx.referee.measure import Measure, densities_of, distances, measure
from hme_cvx.referee.reference import DEFAULT_TOL, reference, refined
from hme_cvx.referee.submission import Submission
from hme_cvx.referee.verdict import Status, Verdict
from hme_cvx.witness import infer
from hme_cvx.witness.face import face
from hme_cvx.witness.infeasibility import proves_infeasible


def judge(
    problem: Problem,
    answer: AnyAnswer | None = None,
    *,
    tol: float = DEFAULT_TOL,
    explain: bool = True,
    **fields: AnswerField,
) -> Verdict:
    """Decide whether an answer is optimal and, if not, by how much and where it goes wrong.

    Parameters
    ----------
    problem : Problem
        The problem that the answer is for.
    answer : Solution, Submission or mapping, optional
        The answer. A mapping has the fields of an answer file, such as ``{"coef": coef}`` or
        ``{"status": "infeasible"}``.
    tol : float, default 1e-6
        The largest error in the objective that passes. Densities may also violate each constraint
        by this fraction of the feature's range.
    explain : bool, default True
        Whether to test a failing answer for the usual mistakes, which takes a few more solves.
    **fields : array_like, str or mapping
        The answer's fields as keywords, in place of ``answer``. The usual ones are ``coef`` of
        shape (n_classes, n_features), ``group_coef`` of shape (n_groups, n_features), and
        ``densities`` of shape (n_classes, n_points). ``Submission`` describes the others. A conic
        solver may give ``primal`` or ``dual``, its vectors for the ``cone_program``.

    Returns
    -------
    Verdict
        The verdict, which is true if the answer passes. Print it for a report.

    Raises
    ------
    InputError
        If the answer has an unknown field, a table of the wrong shape, or a number that is not
        finite or is too large to compute with; if it lacks both coefficients and densities and does
        not report infeasibility or failure; or if it is given both as ``answer`` and as keywords.

    Examples
    --------
    >>> from hme_cvx import examples
    >>> from hme_cvx.referee import judge
    >>> die = examples.die(4.5)
    >>> judge(die, coef=[0.371]).status
    'optimal'
    >>> verdict = judge(die, coef=[-0.371])
    >>> verdict.status, round(verdict.error_at_least, 3)
    ('suboptimal', 0.742)
    >>> verdict.hints
    ('it would be optimal with the sign of coef reversed',)
    """
    require("problem", problem, Problem)
    if answer is not None and fields:
        raise InputError(f"give answer or {next(iter(fields))}=, but not both")
    tol, given = checked_tol(tol), as_submission(problem, fields if answer is None else answer)
    if given.status == "failed":
        return Verdict("invalid", "the solver says that it failed", tol)
    try:
        if given.status == "infeasible":
            return _judge_infeasibility_claim(problem, given, tol)
        contradiction = _contradiction(problem, given)
        if contradiction and given.coef is not None:
            given = replace(given, class_coef=None)
        found = measure(problem, given, tol)
    except InfeasibleError as error:
        return Verdict("infeasible", f"the problem has no solution: {error}", tol, inf)
    except ConvergenceError as error:
        return Verdict("undecided", f"its bounds are too loose to decide, and {error}", tol)
    verdict = _verdict_from(problem, given, found, tol)
    if not verdict.passed and explain and (hint := find_hint(problem, given, found, tol)):
        verdict = replace(verdict, width_scale=hint.width_scale, hints=(hint.text,))
    if contradiction and verdict.passed:
        return replace(verdict, status="invalid", summary=contradiction)
    return verdict


def _judge_infeasibility_claim(problem: Problem, answer: Submission, tol: float) -> Verdict:
    """Judge an answer which says that the problem has no solution.

    The answer's own evidence is checked first, and if that proves nothing we solve the problem. A
    solution of the adjusted problem does not refute the claim, because the problem as given may be
    infeasible through rounding in its data. A small problem is then solved again exactly as given.
    """
    proved = answer.direction is not None and proves_infeasible(problem, answer.direction)
    proved = proved or answer.own_proof(problem) is not None
    summary = "the problem has no solution, as the answer's direction proves"
    if not proved:
        try:
            best = reference(problem, tol)
            if best.certificate.is_adjusted and is_small(problem):
                best = refined(best)
        except InfeasibleError:
            summary = "the problem has no solution, as the answer says"
        else:
            bounds = best.certificate
            if bounds.upper == inf or bounds.is_adjusted:
                raise ConvergenceError("we found neither a solution nor proof that there is none")
            summary = "the answer says that the problem is infeasible, but it has a solution"
            return Verdict("invalid", summary, tol, lower=bounds.lower, upper=bounds.upper)
    return Verdict("rightly infeasible", summary, tol, 0.0, 0.0)


def _contradiction(problem: Problem, answer: Submission) -> str:
    """Describe two fields of an answer that contradict each other, or return "" if none do."""
    if answer.coef is not None and answer.class_coef is not None:
        eta = np.zeros((0, problem.n_features)) if answer.group_coef is None else answer.group_coef
        places = np.argwhere(infer.disagreements(problem, answer.coef, answer.class_coef, eta))
        if len(places):
            name, feature = problem.classes[places[0, 0]], problem.feature_names[places[0, 1]]
            return (
                f"coef is right, but for class {name!r} and {feature!r} it is not class_coef plus "
                "each group's η times π̃(y|k) / c(y|k)"
            )
    if answer.support is not None and answer.direction is not None and answer.proof is None:
        exposed = face(problem, answer.direction).support
        if (exposed != answer.support & problem.sample_space()).any():
            return "support is not the set of points that direction exposes"
    return ""


def _verdict_from(problem: Problem, answer: Submission, found: Measure, tol: float) -> Verdict:
    """Build the verdict from the bounds on an answer's error.

    The answer's certificate and the reference solution's both enclose V*. The two intervals are
    intersected unless either is for an adjusted problem. In that case the verdict reports the one
    that belongs to the problem on which the error was measured.
    """
    own, best = found.certificate, found.best
    status, summary = _status_and_summary(found, tol)
    lower, upper, class_distances = own.lower, own.upper, own.distances
    if best is not None:
        lower, upper = best.certificate.lower, best.certificate.upper
        if not (own.is_adjusted or best.certificate.is_adjusted):
            lower, upper = max(lower, own.lower), min(upper, own.upper)
        elif found.is_adjusted != best.certificate.is_adjusted:
            lower, upper = own.lower, own.upper
        refuse_if_crossed(lower, upper)
        class_distances = distances(densities_of(found), best.densities)
    conditions = []
    if not found.passes(tol):
        if answer.densities is not None:
            conditions += distribution_faults(problem, answer.densities, tol)
        conditions += broken_conditions(own, tol)
    return Verdict(
        status=status,
        summary=summary,
        tol=tol,
        error_at_least=found.least,
        error_at_most=found.most,
        violation=found.violation[0],
        lower=lower,
        upper=upper,
        is_adjusted=found.is_adjusted,
        distances=dict(zip(problem.classes, class_distances.tolist(), strict=True)),
        conditions=tuple(conditions),
    )


def _status_and_summary(found: Measure, tol: float) -> tuple[Status, str]:
    """Compare the bounds with the tolerance, and state the outcome as a status and a sentence."""
    subject, allowed = f"the {found.side}", f"(tolerance {tol:g})"
    if isinstance(found.certificate.witness, Proof):
        subject += " in its proof"
    low, high = found.violation
    if low > tol:
        return "infeasible", f"the densities break a constraint by {low:.3g} {allowed}"
    if found.least > tol:
        return "suboptimal", f"{subject} miss the optimum by at least {found.least:.3g} {allowed}"
    if not found.most <= tol:
        between = f"between {found.least:.3g} and {found.most:.3g}"
        return "undecided", f"{subject} miss the optimum by {between} {allowed}"
    if high > tol:
        between = f"between {low:.3g} and {high:.3g}"
        return "undecided", f"the densities break a constraint by {between} {allowed}"
    within = f"{subject} are within {found.most:.2g} of the optimum {allowed}"
    if found.best is None or not found.best.is_limit:
        return "optimal", within
    n_zeros = int((found.best.problem.sample_space() & ~found.best.support).sum())
    return "limit", (
        f"{within}. To within rounding it is a limit, which no finite coefficients attain: the "
        f"constraints force {n_zeros:,} of the probabilities to 0"
    )
