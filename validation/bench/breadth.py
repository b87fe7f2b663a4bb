"""Everything that users call, on a small and a large input that nothing was tuned to."""

import subprocess
import sys
from contextlib import suppress
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

import hme_cvx
from hme_cvx import referee, theory
from hme_cvx.modeling.data.tables import read_csv
from hme_cvx.referee import suite
from validation.audits import files
from validation.bench.shapes import study
from validation.bench.timing import shown, typical
from validation.common import DATA, markdown_table

# Points, variables, classes.
SIZES = {"small": (300, 3, 4), "large": (50_000, 12, 60)}


def python(*words):
    # An audit that finds Maxent short of the optimum exits with 1.
    done = subprocess.run([sys.executable, *map(str, words)], capture_output=True, text=True)
    if done.returncode > 1 or "Traceback" in done.stderr:
        raise SystemExit(done.stderr)


command = partial(python, "-m", "hme_cvx")


def core_jobs(values, samples, groups, folder):
    features = np.hstack([values, values**2])
    build = partial(hme_cvx.Problem.from_samples, features, samples, groups=groups)
    problem = build()
    solution = hme_cvx.solve(problem)
    certify = partial(hme_cvx.certify, problem)
    yield "build a `Problem`", build
    for method in ("newton", "primal", "dual"):
        yield f"`solve` to 1e-8, {method}", partial(hme_cvx.solve, problem, method)
    if problem.n_points < 1000:
        yield "`solve` to 1e-6, coordinate", partial(hme_cvx.solve, problem, "coordinate", tol=1e-6)
    yield "`certify`, λ and η", partial(certify, coef=solution.coef, group_coef=solution.group_coef)
    yield "`certify`, λ alone", partial(certify, coef=solution.coef)
    yield "`certify`, densities", partial(certify, densities=solution.densities)
    yield "`judge` a wrong answer", partial(referee.judge, problem, coef=0.9 * solution.coef)
    yield "the tightest bound", partial(theory.tightest_bound, problem, solution.densities)
    yield "write a problem file", partial(referee.write_problem, problem, folder / "problem.json")
    yield "read a problem file", partial(referee.read_problem, folder / "problem.json")


def modelling_jobs(values, samples, folder):
    background = pd.DataFrame(values.round(5)).add_prefix("v")
    records = background.iloc[np.concatenate(list(samples.values()))]
    species = np.repeat(list(samples), [len(rows) for rows in samples.values()])
    presences, sites, saved = folder / "presences.csv", folder / "sites.csv", folder / "model.json"
    records.assign(species=species).to_csv(presences, index=False)
    background.to_csv(sites, index=False)
    model = hme_cvx.HierarchicalMaxent(hierarchy="all")
    hinged = hme_cvx.HierarchicalMaxent("lqh", hierarchy="all")
    search = hme_cvx.HierarchicalMaxentCV(betas=[0.1, 0.3, 1], hierarchy="all")
    yield "estimator `fit`", partial(model.fit, records, species, background=background)
    yield "the same with hinges", partial(hinged.fit, records, species, background=background)
    yield "cross-validation, 31 fits", partial(search.fit, records, species, background=background)
    yield "estimator `predict`", partial(model.predict, background)
    yield "save a model", partial(model.save, saved)
    yield "load a model", partial(hme_cvx.load, saved)
    yield "read the background's CSV", partial(read_csv, sites)
    yield "`hme-cvx fit`", partial(command, "fit", presences, sites, "--pool", "--out", saved)
    yield (
        "`hme-cvx predict`",
        partial(command, "predict", saved, sites, "--out", folder / "out.csv"),
    )


def whole_jobs(folder):
    yield "`import hme_cvx`", partial(python, "-c", "import hme_cvx")
    yield "`hme-cvx --help`", partial(command, "--help")
    yield "`hme-cvx demo`", partial(command, "demo")
    yield "solve and judge the whole suite", lambda: [c.check(hme_cvx.solve) for c in solvable()]
    if (DATA / "maxent-runs").is_dir():
        paths = files(DATA / "maxent-runs", "c_defaults", "awt01")
        yield "`hme-cvx audit`, 12,736 candidates", partial(command, "audit", *paths)
    if (DATA / "nceas").is_dir():
        paths = [DATA / "nceas" / f"AWTtrain_{kind}.csv" for kind in ("po", "bg")]
        options = ["--species", "spid", "--group", "group", "--ignore", "siteid,x,y,occ"]
        job = partial(command, "fit", *paths, *options, "--out", folder / "awt.json")
        yield "`hme-cvx fit`, AWT's 40 species", job


def solvable():
    return [case for case in suite.cases() if case.problem.constraint in ("box", "gaussian")]


def breadth():
    times = {}
    with TemporaryDirectory() as name:
        folder = Path(name)
        for size, shape in SIZES.items():
            values, samples, groups = study(*shape, levels=(1, 2), seed=1)
            for jobs in (
                core_jobs(values, samples, groups, folder),
                modelling_jobs(values, samples, folder),
            ):
                for label, job in jobs:
                    times.setdefault(label, dict.fromkeys(SIZES, "not run"))[size] = "refused"
                    with suppress(hme_cvx.InputError):
                        times[label][size] = shown(typical(job))
        others = [[label, shown(typical(job))] for label, job in whole_jobs(folder)]
    header = [f"{p:,} points, {2 * v} features, {c} classes" for p, v, c in SIZES.values()]
    rows = [[label, *by_size.values()] for label, by_size in times.items()]
    return f"{markdown_table(['call', *header], rows)}\n{markdown_table(['call', 'time'], others)}"
