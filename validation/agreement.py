"""P′, Q′ and the fast solver give one answer on awkward random problems."""

from collections import Counter
from itertools import combinations

import numpy as np

import hme_cvx
from validation.checking import each, main, show, total_variation
from validation.common import markdown_table
from validation.random_problems import random_problem

METHODS = ("newton", "primal", "dual")
GAP, OBJECTIVE, DISTANCE = 1e-8, 1e-6, 1e-4
CONIC_FAILURES = 0.01  # the share of problems on which a conic method may give up


def differences(first, second):
    return (
        abs(first.objective - second.objective),
        total_variation(first.densities, second.densities),
    )


def traits(problem):
    """What makes a problem awkward, counted so that the table shows what was covered."""
    ranges, members = problem.features.ranges, problem.hierarchy.membership.astype(int)
    varying = np.asarray(problem.features)[:, ranges > 0]
    correlations = np.corrcoef(varying.T) if varying.shape[1] > 1 else np.eye(1)
    common, sizes = members @ members.T, members.sum(axis=1)
    return {
        "importance unlike the counts": not np.allclose(
            problem.importance, problem.counts / problem.counts.sum()
        ),
        "groups that overlap without nesting": (
            (common > 0) & (common < np.minimum.outer(sizes, sizes))
        ).any(),
        "a class with one record": (problem.counts == 1).any(),
        "a repeated feature": (np.triu(correlations, 1) > 1 - 1e-12).any(),
        "a constant feature": (ranges == 0).any(),
        "a feature with a range beyond 1e±4": (np.abs(np.log10(ranges[ranges > 0])) > 4).any(),
    }


def compare(seed):
    """Each method's gap and solver, each pair's differences, and the problem's traits."""
    problem, solutions = random_problem(seed), {}
    for method in METHODS:
        try:
            solutions[method] = hme_cvx.solve(problem, method, tol=GAP)
        except hme_cvx.ConvergenceError as error:
            print(f"seed {seed}: {error}")
    solved = {m: (s.certificate.gap, s.status.split(":")[0]) for m, s in solutions.items()}
    pairs = {(a, b): differences(solutions[a], solutions[b]) for a, b in combinations(solutions, 2)}
    return solved, pairs, traits(problem)


def control():
    """The differences from a wrong answer: the optimum for widths that are 1% too large."""
    problem = random_problem(0)
    wider = problem.with_widths(hme_cvx.widths.safe(0.303))
    return differences(hme_cvx.solve(problem), hme_cvx.solve(wider))


def run(quick):
    count = 10 if quick else 300
    solved, pairs, seen = zip(*each(compare, zip(range(count)), quick), strict=True)
    failures, method_rows, pair_rows = [], [], []
    for method in METHODS:
        done = [result[method] for result in solved if method in result]
        gap = max((gap for gap, _ in done), default=np.inf)
        solvers = Counter(solver for _, solver in done if method != "newton")
        by = ", ".join(f"{solver} {times}" for solver, times in solvers.most_common())
        method_rows.append([method, f"{len(done)} of {count}", f"{gap:.1e}", by])
        if count - len(done) > (0 if method == "newton" else CONIC_FAILURES * count) or gap > GAP:
            failures.append(f"{method} certified {len(done)} of {count} problems")
    for pair in combinations(METHODS, 2):
        worst = np.max([result.get(pair, (0, 0)) for result in pairs], axis=0)
        pair_rows.append([" and ".join(pair), *(f"{value:.1e}" for value in worst)])
        if not (worst <= (OBJECTIVE, DISTANCE)).all():
            failures.append(f"{' and '.join(pair)} differ by {worst}")
    wrong = control()
    if wrong[0] <= OBJECTIVE or wrong[1] <= DISTANCE:
        failures.append("the control was not caught")
    pair_rows += [
        ["*allowed*", f"{OBJECTIVE:.0e}", f"{DISTANCE:.0e}"],
        ["*control: widths 1% too large*", *(f"{value:.1e}" for value in wrong)],
    ]
    tables = (
        markdown_table(["method", "certified", "largest gap", "solver"], method_rows),
        markdown_table(["largest difference", "objective", "total variation"], pair_rows),
        markdown_table(
            ["problems with", "number"], [[name, sum(t[name] for t in seen)] for name in seen[0]]
        ),
    )
    show("agreement", "\n".join(tables), quick)
    return failures


if __name__ == "__main__":
    raise SystemExit(main(run, __doc__))
