"""Our time, from the arrays to a certified 1e-6, beside each peer's on the same problem."""

import subprocess
from functools import partial
from pathlib import Path
from statistics import geometric_mean

import numpy as np
import pandas as pd

import hme_cvx
from hme_cvx import examples
from hme_cvx.convex import conic as conic_solvers
from hme_cvx.convex.primal import Primal
from hme_cvx.modeling import SpeciesKFold
from validation.bench.baseline import lbfgsb
from validation.bench.timing import alternate, seconds, shown, typical
from validation.benchmark_problems import CONIC, NARROW, NOT_VARIABLES, WIDE, Arrays
from validation.common import DATA, markdown_table
from validation.peers.in_r import r_version

TOL = 1e-6
CUT_OFF = 40  # a wide problem's baseline is stopped at this many times our time
HEADER = ["problem", "ours", "peer", "times faster"]


def certified_time(arrays):
    return seconds(lambda: hme_cvx.solve(arrays.problem(), tol=TOL))


def row(name, ours, theirs, at_least=False):
    prefix = "at least " if at_least else ""
    ratio = theirs / ours
    return [
        name,
        shown(ours),
        prefix + shown(theirs),
        f"{prefix}{ratio:.{0 if ratio >= 10 else 1}f}",
    ]


def against_lbfgsb(benchmark, repeats, cut_off=np.inf):
    """Our time, the baseline's, whether it got there, and our distance from the listed optimum."""
    arrays = benchmark.arrays()
    problem = arrays.problem()
    error = benchmark.error(hme_cvx.solve(problem))
    deadline, reached = cut_off * certified_time(arrays), []

    def baseline():
        duration, _, success = lbfgsb(problem, benchmark.optimum, TOL, deadline)
        reached.append(success)
        return duration

    times = alternate(partial(certified_time, arrays), baseline, repeats)
    return *times, all(reached), f"{error:.0e}"


def narrow():
    results = [against_lbfgsb(benchmark, 5) for benchmark in NARROW]
    rows = [
        [*row(benchmark.name, ours, theirs, not reached), error]
        for benchmark, (ours, theirs, reached, error) in zip(NARROW, results, strict=True)
    ]
    means = (geometric_mean(result[side] for result in results) for side in (0, 1))
    rows.append([*row("geometric mean", *means), ""])
    return markdown_table([*HEADER, "error at the default tolerance"], rows)


def wide():
    rows = []
    for benchmark, repeats, cut_off in zip(WIDE, (3, 1), (np.inf, CUT_OFF), strict=True):
        ours, theirs, reached, error = against_lbfgsb(benchmark, repeats, cut_off)
        rows.append([*row(benchmark.name, ours, theirs, not reached), error])
    return markdown_table([*HEADER, "error at the default tolerance"], rows)


def ecos_time(problem):
    outcomes = []
    duration = seconds(
        lambda: outcomes.append(conic_solvers.run(Primal(problem).program, conic_solvers.ECOS))
    )
    if not outcomes[0].has_answer:
        raise SystemExit(f"{outcomes[0]}, so there is no time to compare with")
    return duration


def conic():
    if conic_solvers.ECOS not in conic_solvers.solvers():
        return print("Not run: ECOS is not installed.\n")
    arrays = CONIC.arrays()
    CONIC.error(hme_cvx.solve(arrays.problem()))
    ours = partial(typical, lambda: hme_cvx.solve(arrays.problem(), tol=TOL))
    times = alternate(ours, partial(ecos_time, arrays.problem()), 5)
    return markdown_table(HEADER, [row("3,641 points, 26 features, 10 classes", *times)])


def small():
    if conic_solvers.ECOS not in conic_solvers.solvers():
        return print("Not run: ECOS is not installed.\n")
    truth, rows = examples.birds_truth(), []
    for name, rule in (
        ("Theorem 3's", hme_cvx.widths.theorem3()),
        ("section 6's", hme_cvx.widths.section6()),
    ):
        draws = [
            Arrays(truth.features, truth.draw([count, 100], seed), {"birds": truth.classes}, rule)
            for seed, count in enumerate([10, 30, 100, 1000] * 10)
        ]
        problems = [draw.problem() for draw in draws]
        times = alternate(
            lambda draws=draws: np.mean([certified_time(draw) for draw in draws]),
            lambda problems=problems: np.mean([ecos_time(problem) for problem in problems]),
            7,
        )
        rows.append(row(f"two birds on 100 points, {name} widths", *times))
    return markdown_table(HEADER, rows)


def tables(region):
    paths = [DATA / "nceas" / f"{region}train_{kind}.csv" for kind in ("po", "bg")]
    presences, background = map(pd.read_csv, paths)
    variables = [name for name in background if name not in NOT_VARIABLES]
    return paths, presences[variables], presences.spid, background[variables]


def maxnet():
    if (release := r_version("maxnet")) is None:
        return print("Not run: R's maxnet is not installed.\n")
    paths, records, species, background = tables("AWT")
    rows = []
    # By default maxnet has linear, quadratic, product and hinge features, with 50 knots.
    for classes, letters in (("lq", "lq"), ("default", "lqph")):
        model = hme_cvx.HierarchicalMaxent(letters, widths="maxent", n_knots=50, tol=TOL)
        ours = typical(partial(model.fit, records, species, background=background), budget=10)
        script = Path(__file__).with_name("maxnet.R")
        theirs = float(subprocess.check_output(["Rscript", script, *paths, classes]))
        rows.append(row(f"AWT, {classes} classes, maxnet {release}", ours, theirs))
    return markdown_table(HEADER, rows)


def cross_validation():
    betas, rows = np.geomspace(0.06, 1.5, 10), []
    for region in ("AWT", "NSW"):
        _, records, species, background = tables(region)
        folds = [train for train, _ in SpeciesKFold(5).split(records, species)]
        search = hme_cvx.HierarchicalMaxentCV(betas=betas, tol=TOL)

        def cold(records=records, species=species, background=background, folds=folds):
            for train in folds:
                for beta in betas:
                    model = hme_cvx.HierarchicalMaxent(beta=beta, tol=TOL)
                    model.fit(records.iloc[train], species.iloc[train], background=background)

        warm = partial(search.fit, records, species, background=background)
        times = alternate(partial(seconds, warm), partial(seconds, cold), 3)
        rows.append(row(f"{region}, LQ, no groups", *times))
    return markdown_table(HEADER, rows)
