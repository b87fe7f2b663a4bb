"""Our time beside the fastest known peer's, for each kind of work.

The short solvers are an expert's scripts, which are read from ``short_solvers.py`` in the data
folder. glum and adelie are timed where they are installed, with their data already laid out.
"""

import runpy
import signal
from dataclasses import replace
from functools import partial
from importlib.util import find_spec

import numpy as np
from scipy import sparse
from scipy.special import logsumexp

import hme_cvx
from validation.bench.timing import alternate, seconds, shown
from validation.benchmark_problems import Benchmark
from validation.common import DATA, markdown_table
from validation.peers.in_python import poisson_lasso

TOL = 1e-6
SCALES = np.geomspace(30, 1, 100)
ONE_SPECIES = 18  # the position of the species that is solved alone
PATIENCE = 2  # seconds for one species, after which the short lasso is taken to be stuck
HEADER = ["work", "ours", "peer", "its time", "times faster", "its error"]


def short_solvers():
    return runpy.run_path(str(DATA / "short_solvers.py"))


def only(arrays, names):
    groups = {key: [one for one in group if one in names] for key, group in arrays.groups.items()}
    return replace(arrays, samples={name: arrays.samples[name] for name in names}, groups=groups)


def finishing(lasso, arrays):
    """List the species on which the short lasso ends. Its line search can loop for ever."""

    def give_up(*_):
        raise TimeoutError

    problem, names = arrays.problem(), []
    signal.signal(signal.SIGALRM, give_up)
    for name, means, widths in zip(problem.classes, problem.means, problem.widths, strict=True):
        signal.alarm(PATIENCE)
        try:
            lasso(arrays.features, means[None], widths[None])
            names.append(name)
        except TimeoutError:
            pass
        signal.alarm(0)
    return names


def glum_job(problem):
    from glum import GeneralizedLinearRegressor

    table, responses, widths, sd = poisson_lasso(problem)
    options = {"family": "poisson", "alpha": 1, "l1_ratio": 1, "solver": "irls-cd"}
    model = partial(GeneralizedLinearRegressor, gradient_tol=3e-4, check_input=False, **options)
    pairs = list(zip(responses, widths, strict=True))
    return lambda: np.array([[model(P1=w).fit(table, y).coef_ / sd for y, w in pairs]])


def adelie_job(problem):
    import adelie

    table, responses, widths, sd = poisson_lasso(problem)
    options = {"tol": 5e-9, "irls_tol": 1e-5, "early_exit": False, "progress_bar": False}
    fit = partial(adelie.grpnet, table, lmda_path=SCALES, **options)

    def job():
        pairs = zip(responses, widths, strict=True)
        paths = [fit(adelie.glm.poisson(y), penalty=w).betas.toarray() / sd for y, w in pairs]
        return np.swapaxes(paths, 0, 1)

    return job


def dual_error(solution, coef):
    """How far Q′ at a peer's λ is below the optimum, for a problem without groups."""
    problem = solution.problem
    scores = coef @ np.asarray(problem.features).T
    penalties = np.vecdot(abs(coef), np.where(coef == 0, 0, problem.widths))
    values = np.vecdot(coef, problem.means) - logsumexp(scores, axis=1) - penalties
    return f"{max(solution.objective - problem.importance @ values, 0):.0e}"


def compared(work, ours, peer, theirs, error):
    repeats = int(np.clip(2 / (seconds(ours) + seconds(theirs)), 3, 41))
    mine, other = alternate(partial(seconds, ours), partial(seconds, theirs), repeats)
    return [work, shown(mine), peer, shown(other), f"{other / mine:.2g}", error]


def lasso_rows(work, arrays, lasso, is_path=False):
    problem, scales = arrays.problem(), SCALES if is_path else (1.0,)

    def ours():
        if is_path:
            return hme_cvx.solve_path(arrays.problem(), SCALES, tol=TOL)
        return hme_cvx.solve(arrays.problem(), tol=TOL)

    peers = {"short lasso": partial(lasso, arrays.features, problem.means, problem.widths, scales)}
    package, make = ("adelie", adelie_job) if is_path else ("glum", glum_job)
    if find_spec(package) and problem.n_features < 100:
        peers[package] = make(problem)
    optimum = hme_cvx.solve(problem)
    return [
        compared(work, ours, name, job, dual_error(optimum, job()[-1]))
        for name, job in peers.items()
    ]


def species_rows(region, lasso):
    narrow, wide, grouped = (
        Benchmark(region, letters, has_groups, 0).arrays()
        for letters, has_groups in (("lq", False), ("lqh", False), ("lqh", True))
    )
    names, one = finishing(lasso, wide), [list(narrow.samples)[ONE_SPECIES]]
    wide, grouped, many = only(wide, names), only(grouped, names), f"{len(narrow.samples)} species"
    problem, hinges = wide.problem(), f"{region}, {len(names)} species, hinges"
    rows = lasso_rows(f"{region}, {many}, LQ", narrow, lasso)
    rows += lasso_rows(f"{region}, one species, LQ", only(narrow, one), lasso)
    rows += lasso_rows(hinges, wide, lasso)
    rows += lasso_rows(f"{region}, one species, hinges", only(wide, one), lasso)
    rows += lasso_rows(f"{region}, a path, one species", only(narrow, one), lasso, True)
    rows += lasso_rows(f"{region}, a path, {many}", narrow, lasso, True)
    ours = lambda: hme_cvx.solve(grouped.problem(), tol=TOL)  # noqa: E731
    theirs = partial(lasso, wide.features, problem.means, problem.widths)
    return [*rows, compared(f"{hinges}, grouped", ours, "short lasso, no groups", theirs, "")]


def balancing(n_points=100_000, n_features=50):
    """Correlated features, half of them binary, and their means under a Gibbs density."""
    rng = np.random.default_rng(0)
    features = rng.normal(size=(n_points, n_features)) + 0.7 * rng.normal(size=(n_points, 1))
    features[:, n_features // 2 :] = features[:, n_features // 2 :] > 0.3
    masses = np.exp(features @ rng.normal(0, 0.1, n_features))
    return features, masses @ features / masses.sum()


def raking(n_points=1_000_000, n_variables=20, n_levels=11):
    """Categorical codes, their sparse indicators, and shares that sum to exactly 1."""
    rng = np.random.default_rng(0)
    codes = rng.integers(n_levels, size=(n_variables, n_points), dtype=np.int32)
    masses = np.exp(sum(rng.normal(0, 0.2, n_levels)[row] for row in codes))
    shares = np.round([np.bincount(row, masses) / masses.sum() * 2**40 for row in codes])
    shares[:, -1] = 2**40 - shares[:, :-1].sum(axis=1)
    columns = (codes.T + n_levels * np.arange(n_variables, dtype=np.int32)).ravel()
    starts = np.arange(0, codes.size + 1, n_variables, dtype=np.int32)
    return codes, sparse.csr_array((np.ones(codes.size), columns, starts)), shares / 2**40


def with_means(features, means):
    return hme_cvx.solve(hme_cvx.Problem.from_means(features, [means.ravel()], class_widths=0))


def fastest():
    if not (DATA / "short_solvers.py").is_file():
        return print("Not run: it needs short_solvers.py under HME_CVX_DATA.\n")
    short = short_solvers()
    rows = species_rows("AWT", short["lasso"]) + species_rows("NSW", short["lasso"])
    data = balancing()
    jobs = partial(with_means, *data), "short Newton", partial(short["equalities"], *data)
    rows.append(compared("balancing, 100,000 × 50", *jobs, ""))
    codes, table, shares = raking()
    theirs = partial(short["raking"], codes.astype(np.intp), shares)
    ours = partial(with_means, table, shares)
    rows.append(compared("raking, a million rows", ours, "short raking", theirs, ""))
    return markdown_table(HEADER, rows)
