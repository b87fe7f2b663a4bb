"""Strong duality and complementary slackness, for every method on every family that it takes."""

from itertools import product

import numpy as np

import hme_cvx
from validation.checking import each, main, show
from validation.common import markdown_table
from validation.conditions import Conditions, conditions, slope, support_by_program
from validation.small_problems import CASES, FAMILIES, TAKES, infeasible_problem, small_problem

# A gap of ε leaves errors of about √ε in the moments, and these conditions are linear in them.
ALLOWED = Conditions(duality=1e-4, feasibility=1e-4, slackness=1e-4)
OPTIMA_APART = 1e-7
TOL = {"newton": 1e-10, "sequential": 1e-10, "primal": 1e-8, "dual": 1e-8}


def measure(problem, solution):
    parts = solution.class_coef, solution.group_coef
    return conditions(problem, solution.densities, *parts, solution.support)


def examine(method, family, case, seed):
    """The conditions, the objective, whether it is a limit, and what is wrong with the answer."""
    problem = small_problem(family, case, seed)
    try:
        solution = hme_cvx.solve(problem, method, tol=TOL[method])
    except hme_cvx.ConvergenceError as error:
        return Conditions(np.inf, np.inf, np.inf), np.nan, False, [str(error)]
    found, support = measure(problem, solution), support_by_program(problem)
    faults = [f"{name} is off by {getattr(found, name):.1e}" for name in broken(found)]
    whole = support.all() if problem.base is None else (support == (problem.base.log() > -np.inf))
    if solution.is_limit == np.all(whole) or (solution.support != support).any():
        faults.append("its support is not the linear program's")
    return found, solution.objective, solution.is_limit, faults


def broken(found):
    return [name for name in found._fields if not getattr(found, name) <= getattr(ALLOWED, name)]


def is_refuted(method, family, seed):
    """Whether an infeasible problem is refused, with evidence that holds."""
    problem = infeasible_problem(family, seed)
    try:
        hme_cvx.solve(problem, method)
    except hme_cvx.InfeasibleError as error:
        return bool(slope(problem, error.direction) > 1e-9)
    except hme_cvx.ConvergenceError:
        pass
    return False


def controls(family):
    """Wrong answers, each with the condition that it must break."""
    problem = small_problem(family, CASES[0], 0)

    def scaled(factor):
        own, shared = factor * problem.class_widths, factor * problem.group_widths
        return hme_cvx.solve(problem.with_widths(class_widths=own, group_widths=shared))

    right = scaled(1)
    yield "widths halved", "slackness", measure(problem, scaled(0.5))
    if family != "gaussian":  # which has no limits to break
        yield "widths doubled", "feasibility", measure(problem, scaled(2))
    parts = right.class_coef, 0 * right.group_coef
    yield "η left out", "duality", conditions(problem, right.densities, *parts)


def run(quick):
    seeds = range(1 if quick else 12)
    pairs = [(method, family) for family in FAMILIES for method in TAKES if family in TAKES[method]]
    cases = [(*pair, case, seed) for pair, case, seed in product(pairs, CASES, seeds)]
    results = dict(zip(cases, each(examine, cases, quick), strict=True))
    failures = [f"{case}: {fault}" for case, result in results.items() for fault in result[3]]
    rows = []
    for method, family in pairs:
        own = [results[method, family, *case] for case in product(CASES, seeds)]
        # P′ in cvxpy gives the optimum from the other side to the methods that work on Q′.
        side = "dual" if method == "primal" else "primal"
        other = [results[side, family, *case][1] for case in product(CASES, seeds)]
        apart = np.abs(np.subtract([result[1] for result in own], other)).max()
        refuted = sum(is_refuted(method, family, seed) for seed in seeds)
        if not apart <= OPTIMA_APART:
            failures.append(f"{method} on {family}: the optima of P′ and Q′ are {apart:.1e} apart")
        if refuted < len(seeds):
            failures.append(f"{method} on {family}: an infeasible problem was not refuted")
        worst = [apart, *np.max([result[0] for result in own], axis=0)]
        counts = len(own), sum(result[2] for result in own), f"{refuted} of {len(seeds)}"
        rows.append([family, method, *counts, *(f"{value:.0e}" for value in worst)])
    rows.append(["*allowed*", "", "", "", "", *(f"{x:.0e}" for x in (OPTIMA_APART, *ALLOWED))])

    wrong_rows = []
    for family in FAMILIES:
        for name, condition, found in controls(family):
            wrong_rows.append([family, name, condition, f"{getattr(found, condition):.0e}"])
            if condition not in broken(found):
                failures.append(f"the control {name!r} on {family} was not caught")
    header = ["family", "method", "problems", "limits", "infeasible refuted", "optima apart"]
    show("duality", markdown_table([*header, *Conditions._fields], rows), quick)
    header = ["family", "wrong answer", "condition", "off by"]
    show("duality-controls", markdown_table(header, wrong_rows), quick)
    return failures


if __name__ == "__main__":
    raise SystemExit(main(run, __doc__))
