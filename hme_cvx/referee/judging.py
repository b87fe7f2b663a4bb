"""From anyone's answer to a verdict."""

from dataclasses import replace
from math import inf
from typing import Any

import numpy as np

from hme_cvx.certificate import Proof
from hme_cvx.certificate.bounds import refuse_if_crossed
from hme_cvx.errors import ConvergenceError, InfeasibleError, InputError
from hme_cvx.extended import is_small
from hme_cvx.problem import Problem
from hme_cvx.problem.checks import checked_tol, require
from hme_cvx.referee.conditions import broken_conditions, distribution_faults
from hme_cvx.referee.files.answer import AnyAnswer, as_submission
from hme_cvx.referee.hints import hints, width_scale
from hme_cvx.referee.measure import Measure, densities_of, distances, measure
from hme_cvx.referee.reference import DEFAULT_TOL, reference, sharpened
from hme_cvx.referee.submission import Submission
from hme_cvx.referee.verdict import Status, Verdict
from hme_cvx.witness import infer
from hme_cvx.witness.face import face
from hme_cvx.witness.infeasibility import is_rising


def judge(
    problem: Problem,
    answer: AnyAnswer | None = None,
    *,
    tol: float = DEFAULT_TOL,
    explain: bool = True,
    **fields: Any,
) -> Verdict:
    """Say whether an answer is optimal and, if not, by how much and where it goes wrong.

    Parameters
    ----------
    answer
        a ``Solution``, what ``read_answer`` returns, or a mapping with an answer file's
        fields. Or give those fields as keywords: ``coef=``, ``group_coef=``, ``densities=``.
    tol
        The error allowed in the objective, and the violation allowed in densities.
    explain
        Look for the usual mistakes in an answer that fails. It takes a few more solves.
    """
    require("problem", problem, Problem)
    if answer is not None and fields:
        raise InputError(f"give answer or {next(iter(fields))}=, but not both")
    tol, given = checked_tol(tol), as_submission(problem, fields if answer is None else answer)
    if given.status == "failed":
        return Verdict("invalid", "the solver says that it failed", tol)
    try:
        if given.status == "infeasible":
            return _of_refusal(problem, given, tol)
        contradiction = _contradiction(problem, given)
        if contradiction:
            given = replace(given, class_coef=None) if given.coef is not None else given
        found = measure(problem, given, tol)
    except InfeasibleError as error:
        return Verdict("infeasible", f"the problem has no solution: {error}", tol, inf)
    except ConvergenceError as error:
        return Verdict("undecided", f"its bounds are too loose to decide, and {error}", tol)
    verdict = _of_measure(problem, given, found, tol)
    if not verdict.passed and explain:
        scale = width_scale(problem, given, found, tol)
        advice = list(hints(problem, given, found, tol))
        if scale is not None:
            advice.append(f"it would be optimal with every width multiplied by {scale:.4g}")
        verdict = replace(verdict, width_scale=scale, hints=tuple(advice))
    if contradiction and verdict.passed:
        return replace(verdict, status="invalid", summary=contradiction)
    return verdict


def _of_refusal(problem: Problem, answer: Submission, tol: float) -> Verdict:
    """The answer says that the problem has no solution."""
    proved = answer.direction is not None and is_rising(problem, answer.direction)
    proved = proved or answer.own_proof(problem) is not None
    summary = "the problem has no solution, as the answer's direction proves"
    if not proved:
        try:
            best = reference(problem, tol)
            # Rounding may be all that makes it infeasible, and then the answer is right as well.
            bounds = (
                sharpened(best) if best.certificate.is_adjusted and is_small(problem) else best
            ).certificate
        except InfeasibleError:
            summary = "the problem has no solution, as the answer says"
        else:
            if bounds.upper == inf or bounds.is_adjusted:
                raise ConvergenceError("we found neither a solution nor proof that there is none")
            summary = "the answer says that the problem is infeasible, but it has a solution"
            return Verdict("invalid", summary, tol, lower=bounds.lower, upper=bounds.upper)
    return Verdict("rightly infeasible", summary, tol, 0.0, 0.0)


def _contradiction(problem: Problem, answer: Submission) -> str:
    """Where an answer gives the same thing twice, in two ways that disagree."""
    if answer.coef is not None and answer.class_coef is not None:
        shared = (
            np.zeros((0, problem.n_features)) if answer.group_coef is None else answer.group_coef
        )
        apart = np.argwhere(infer.disagreements(problem, answer.coef, answer.class_coef, shared))
        if len(apart):
            name, feature = problem.classes[apart[0, 0]], problem.feature_names[apart[0, 1]]
            return (
                f"coef is right, but for class {name!r} and {feature!r} it is not class_coef plus "
                "each group's η times π̃(y|k) / c(y|k)"
            )
    if answer.support is not None and answer.direction is not None and answer.proof is None:
        exposed = face(problem, answer.direction).support
        if (exposed != answer.support & problem.sample_space()).any():
            return "support is not the set of points that direction exposes"
    return ""


def _of_measure(problem: Problem, answer: Submission, found: Measure, tol: float) -> Verdict:
    own, best = found.certificate, found.best
    status, summary = _finding(found, tol)
    lower, upper, apart = own.lower, own.upper, own.distances
    if best is not None:
        lower, upper = best.certificate.lower, best.certificate.upper
        if not (own.is_adjusted or best.certificate.is_adjusted):
            lower, upper = max(lower, own.lower), min(upper, own.upper)
        elif found.is_adjusted != best.certificate.is_adjusted:
            lower, upper = own.lower, own.upper
        refuse_if_crossed(lower, upper)
        apart = distances(densities_of(found), best.densities)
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
        distances=dict(zip(problem.classes, apart.tolist(), strict=True)),
        conditions=tuple(conditions),
    )


def _finding(found: Measure, tol: float) -> tuple[Status, str]:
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
    emptied = int((found.best.problem.sample_space() & ~found.best.support).sum())
    return "limit", (
        f"{within}. To within rounding it is a limit, which no finite coefficients attain: the "
        f"constraints force {emptied:,} of the probabilities to 0"
    )
