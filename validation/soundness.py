"""The fast certificate and the verdicts, checked by the exact checker on hostile problems."""

from collections import Counter
from dataclasses import replace
from fractions import Fraction
from functools import cache

import numpy as np

import hme_cvx
from hme_cvx.certificate import checker
from hme_cvx.certificate.proof import exact_problem
from hme_cvx.problem.densities import as_distributions
from hme_cvx.problem.exact import fractions
from hme_cvx.referee import judge, measure
from hme_cvx.referee.coefficients import candidate_of, exact_parts
from hme_cvx.referee.files.answer import as_submission
from validation.checking import each, main, show
from validation.common import markdown_table
from validation.hostile import KINDS, hostile_answers, hostile_problem, kind_of

N_PROBLEMS, N_QUICK = 5000, 16
DIGITS, TOL = 24, 1e-6


def roundings():
    return checker.Rounding(DIGITS, up=True), checker.Rounding(DIGITS, up=False)


def adjusted_problem(certificate):
    """The problem that an adjusted certificate is about, with exact widths."""
    problem, extra = certificate.problem, certificate.adjustments
    if problem.constraint == "box":
        finite = np.isfinite(problem.widths)
        wider = fractions(np.where(finite, problem.widths, 0)) + fractions(extra)
        own, shared = np.split(np.where(finite, wider, np.inf), [problem.n_classes])
        return problem.with_widths(class_widths=own, group_widths=shared)
    # The other families have no width to add to. On the witness's support the relaxed constraints
    # follow from the rest, so both bounds must hold there without them.
    support = certificate.witness.masses > 0
    for row, records in zip(support, problem.records or (), strict=False):
        row[records] = True
    return replace(problem.restricted(support), widths=np.where(extra > 0, np.inf, problem.widths))


class Trial:
    """One problem's counts, and whatever was false."""

    def __init__(self, seed):
        self.seed, self.problem = seed, hostile_problem(seed)
        self.counts, self.false, self.adjusted = Counter(), [], {}
        self.as_given = cache(lambda: hme_cvx.prove(self.problem, DIGITS))

    def expect(self, holds, what):
        if not holds:
            self.false.append(f"seed {self.seed}: {what}")

    def oracle(self, certificate):
        if certificate is None or not certificate.is_adjusted:
            return self.as_given()
        key = certificate.adjustments.tobytes(), (certificate.witness.masses > 0).tobytes()
        if key not in self.adjusted:
            self.adjusted[key] = hme_cvx.prove(adjusted_problem(certificate), DIGITS)
        return self.adjusted[key]

    def check_certificate(self, certificate, name):
        truth = self.oracle(certificate)
        self.counts["adjusted certificates" if certificate.is_adjusted else "certificates"] += 1
        self.expect(certificate.lower <= truth.upper, f"{name}: false lower bound")
        self.expect(certificate.upper >= truth.lower, f"{name}: false upper bound")
        if not truth.is_infeasible:
            apart = np.abs(certificate.densities() - truth.densities.astype(float)).sum(axis=1) / 2
            room = certificate.distances + truth.distances + 1e-15
            self.expect(not (apart > room).any(), f"{name}: false distance")

    def check_solve(self):
        try:
            solution = hme_cvx.solve(self.problem)
        except hme_cvx.InfeasibleError:
            self.counts["infeasible"] += 1
            self.expect(self.as_given().is_infeasible, "solve: falsely infeasible")
            return None
        except hme_cvx.ConvergenceError:
            self.counts["not certified"] += 1
            return None
        certificate = solution.certificate
        way = "extended" if solution.proof else "adjusted" if certificate.is_adjusted else "double"
        self.counts[way] += 1
        self.check_certificate(certificate, "solve")
        self.expect(certificate.lower <= solution.objective <= certificate.upper, "the objective")
        self.expect(judge(self.problem, solution, explain=False), "its own solution fails")
        return solution

    def check_verdict(self, name, fields, parts):
        problem = self.problem
        if "direction" in fields:
            keys = "class_coef", "group_coef"
            fields = fields | {"direction": dict(zip(keys, fields["direction"], strict=True))}
        verdict = judge(problem, fields, tol=TOL, explain=False)
        self.counts["undecided" if verdict.status == "undecided" else "verdicts"] += 1
        if verdict.status == "undecided":
            return
        if "has no solution" in verdict.summary:
            self.expect(self.as_given().is_infeasible, f"{name}: falsely infeasible")
            return
        answer, behind, found = as_submission(problem, fields), None, None
        if verdict.is_adjusted or "direction" in fields or "coef" in fields:
            found = measure.measure(problem, answer, TOL)  # to learn how the answer was read
        if verdict.is_adjusted:
            is_ours = found.best is not None and found.best.certificate.is_adjusted
            behind = found.best.certificate if is_ours else found.certificate
        truth = self.oracle(behind)
        self.expect(
            verdict.lower <= truth.upper and verdict.upper >= truth.lower, f"{name}: bounds"
        )
        if "densities" in fields:
            least, most, is_broken = density_errors(problem, truth, fields["densities"])
        elif found is not None and found.side == "densities":  # its direction was refused
            least, most, is_broken = density_errors(problem, truth, found.densities)
        elif found is not None and found.certificate.candidate.support is not None:
            # Of a limit's coefficients, only the distance from the optimum is checked.
            least = pinsker(problem, truth, found.certificate.densities(), -1)
            most, is_broken = np.inf, False
        else:
            # A pass needs some split of λ to be good. A failure needs every split to be bad.
            used = found.certificate.candidate if found else candidate_of(problem, answer)
            least, most = coefficient_errors(truth, behind, exact_parts(problem, used))
            if not verdict.passed and "coef" in fields and np.abs(parts).max() < 1e3:
                most = min(most, 1e-9 + coefficient_errors(truth, behind, fractions(parts))[1])
            is_broken = False
        if verdict.status == "infeasible":
            self.expect(is_broken, f"{name}: falsely infeasible")
        elif verdict.passed:
            self.expect(least <= verdict.error_at_most and not is_broken, f"{name}: false pass")
        else:
            self.expect(TOL < verdict.error_at_least <= most, f"{name}: false failure")

    def run(self):
        problem, solution = self.problem, self.check_solve()
        parts = np.where(np.isinf(problem.widths), 0, 1 / (problem.features.ranges + 1))
        densities = np.full((problem.n_classes, problem.n_points), 1 / problem.n_points)
        if solution is not None:
            parts = np.asarray(solution.certificate.witness.parts, dtype=float)
            densities = solution.densities
        for name, (fields, made_of) in hostile_answers(
            problem, parts, densities, self.seed
        ).items():
            self.check_certificate(hme_cvx.certify(problem, **fields), name)
            self.check_verdict(name, fields, made_of)


def coefficient_errors(truth, adjusted, parts):
    """Exact bounds on V* − Q′, where an adjusted constraint adds to the penalty."""
    problem = truth.problem if adjusted is None else adjusted.problem
    exact = exact_problem(problem)
    low, high = (exact.dual(parts.tolist(), way) for way in roundings())
    if low == -np.inf:
        return np.inf, np.inf
    if adjusted is not None:
        low -= (fractions(adjusted.adjustments) * abs(parts)).sum(axis=1) @ exact.importance
    return Fraction(truth.lower) - high, Fraction(truth.upper) - low


def pinsker(problem, truth, densities, sign):
    apart = np.abs(densities - truth.densities.astype(float)).sum(axis=1) / 2
    return 2 * problem.importance @ (apart + sign * (truth.distances + 1e-15)).clip(0) ** 2


def density_errors(problem, truth, densities):
    """Bounds on the densities' error, and whether they break a constraint by more than TOL."""
    densities = as_distributions(problem, densities)
    is_soft = (problem.widths > 0) & (problem.constraint == "gaussian")
    exact = exact_problem(replace(problem, widths=np.where(is_soft, problem.widths, np.inf)))
    masses = fractions(densities).tolist()
    low, high = (exact.primal(masses, way) for way in roundings()[::-1])
    own = np.array(exact.residuals(masses))
    rows = [sum((s * own[y] for y, s in shares.items()), 0 * own[0]) for shares in exact.shares]
    sizes, room = np.abs(np.array(rows, dtype=float)), np.where(is_soft, np.inf, problem.widths)
    ranges = problem.features.ranges
    sizes = (sizes - TOL * np.where(ranges > 0, ranges, 1)).clip(0)
    order = 2 if problem.constraint in ("ball", "ellipsoid") else np.inf
    is_broken = np.linalg.norm((sizes / (room + 1e-150)).clip(0, 2), order, axis=1).max() > 1
    return (
        max(low - Fraction(truth.upper), pinsker(problem, truth, densities, -1)),
        max(high - Fraction(truth.lower), pinsker(problem, truth, densities, 1)),
        is_broken,
    )


def trial(seed):
    one = Trial(seed)
    try:
        one.run()
    except Exception as error:  # a failure, but the other problems' counts are still wanted
        one.expect(False, f"raised {error!r}")
    return one.counts, one.false


def run(quick):
    seeds = range(N_QUICK if quick else N_PROBLEMS)
    results = each(trial, [(seed,) for seed in seeds], quick)
    by_kind = {kind: Counter() for kind in (*KINDS, "all")}
    for seed, (counts, false) in zip(seeds, results, strict=True):
        for kind in (kind_of(seed), "all"):
            by_kind[kind].update(counts, problems=1, false=len(false))

    def table(columns):
        rows = [[kind, *(f"{n[key]:,}" for key in columns)] for kind, n in by_kind.items()]
        return markdown_table(["kind", *columns.values()], rows)

    solved = {
        "problems": "problems",
        "double": "double precision",
        "adjusted": "adjusted",
        "extended": "extended precision",
        "infeasible": "proved infeasible",
        "not certified": "not certified",
    }
    checked = {
        key: key
        for key in ("certificates", "adjusted certificates", "verdicts", "undecided", "false")
    }
    show("soundness-solve", table(solved), quick)
    show("soundness", table(checked), quick)
    failures = [one for _, false in results for one in false]
    if by_kind["all"]["not certified"] > len(seeds) / 100:
        failures.append("solve certifies fewer than 99% of the problems")
    return failures


if __name__ == "__main__":
    raise SystemExit(main(run, __doc__))
