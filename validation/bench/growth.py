"""How time and memory grow with size, and how near the main loop is to the processor's limit."""

import resource
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from itertools import pairwise
from multiprocessing import get_context

import numpy as np
from matplotlib.figure import Figure
from threadpoolctl import threadpool_limits

import hme_cvx
from hme_cvx.modeling.data.variables import Variable
from hme_cvx.modeling.features import TermFeatures
from hme_cvx.modeling.features.candidates import candidates
from hme_cvx.solvers.newton.scaled import Scaled
from hme_cvx.solvers.newton.space import Space
from validation.bench.fastest import raking
from validation.bench.shapes import study
from validation.bench.timing import alternate, seconds, shown, typical
from validation.common import RESULTS, markdown_table

TOL = 1e-6


def linear_and_quadratic(n_points, n_variables, n_classes, levels=(1,)):
    """A function that builds the problem from arrays that are ready."""
    values, samples, groups = study(n_points, n_variables, n_classes, levels)
    features = np.hstack([values, values**2])
    return partial(hme_cvx.Problem.from_samples, features, samples, groups=groups)


def hinges_and_thresholds(n_points, n_variables, n_knots):
    values, samples, _ = study(n_points, n_variables, 1)
    variables = [Variable(f"v{index}") for index in range(n_variables)]
    terms = candidates(variables, values.T, "ht", n_knots)
    return lambda: hme_cvx.Problem.from_samples(TermFeatures(terms, values.T), samples)


def sparse_raking():
    _, table, shares = raking()
    return partial(hme_cvx.Problem.from_means, table, [shares.ravel()], class_widths=0)


def solve_time(build):
    return typical(lambda: hme_cvx.solve(build(), tol=TOL), budget=10)


def with_categories(n_levels, n_points=5000):
    """Ten species in one group, with five variables and one of ``n_levels`` categories."""
    values, samples, _ = study(n_points, 5, 10)
    levels = np.random.default_rng(0).integers(n_levels, size=n_points)
    sites = {**{f"v{at}": column for at, column in enumerate(values.T)}, "level": levels}
    rows = np.concatenate(list(samples.values()))
    species = np.repeat(list(samples), [len(one) for one in samples.values()])
    records = {name: column[rows] for name, column in sites.items()}
    model = hme_cvx.HierarchicalMaxent(hierarchy="all", categorical="level", tol=TOL)
    return partial(model.fit, records, species, background=sites)


def with_groups(members, n_groups):
    """100 classes on 200 points, in groups that ``members(rng, index, n_groups)`` chooses."""
    rng = np.random.default_rng(0)
    features, samples = rng.random((200, 20)), {y: rng.integers(0, 200, 30) for y in range(100)}
    groups = {f"g{index}": members(rng, index, n_groups) for index in range(n_groups)}
    build = partial(hme_cvx.Problem.from_samples, features, samples, groups=groups)
    return lambda: hme_cvx.solve(build(), tol=TOL)


overlapping = partial(with_groups, lambda rng, *_: rng.choice(100, 50, replace=False))
nested = partial(with_groups, lambda _, index, count: range(100 - index * 100 // count))
STRUCTURES = {
    "levels of a category": (with_categories, (10, 100, 1_000)),
    "overlapping groups": (overlapping, (10, 100, 1_000)),
    "depth of nested groups": (nested, (10, 100)),
}


def zero_widths():
    """Equalities whose optimum is not a limit, against the same problems with the usual widths."""
    rows = []
    for n_points, n_features, n_classes in ((2_000, 40, 2), (10_000, 10, 20), (100_000, 20, 5)):
        rng = np.random.default_rng(0)
        features = rng.random((n_points, n_features))
        masses = np.exp(rng.normal(0, 3 / n_features**0.5, (n_classes, n_features)) @ features.T)
        samples = {y: rng.choice(n_points, 100, p=p / p.sum()) for y, p in enumerate(masses)}
        build = partial(hme_cvx.Problem.from_samples, features, samples, groups={"all": [*samples]})
        usual, zero = solve_time(build), solve_time(partial(build, class_widths=0, group_widths=0))
        name = f"{n_points:,} points, {n_features} features, {n_classes} classes in one group"
        rows.append([name, shown(usual), shown(zero), f"{zero / usual:.1f}"])
    return markdown_table(["problem", "positive widths", "zero widths", "times as long"], rows)


def cores():
    rows = []
    for n_points, n_variables, n_classes in (
        (1_000_000, 15, 40),
        (100_000, 13, 400),
        (1_000_000, 15, 200),
    ):
        build = linear_and_quadratic(n_points, n_variables, n_classes, (1, 5))

        def timed(n_threads, build=build):
            with threadpool_limits(n_threads):
                return seconds(lambda: hme_cvx.solve(build(), tol=TOL))

        two, one = alternate(partial(timed, 2), partial(timed, 1), 2)
        name = f"{n_points:,} points, {2 * n_variables} features, {n_classes} classes, 6 groups"
        rows.append([name, shown(one), shown(two), f"{one / two:.2f}"])
    return markdown_table(["problem", "one thread", "two threads", "times faster"], rows)


def growth():
    series = {
        "points (20 classes)": {n: (n, 10, 20) for n in (1_000, 10_000, 100_000, 1_000_000)},
        "classes (10,000 points)": {n: (10_000, 10, n) for n in (2, 20, 200, 2_000)},
    }
    figure, rows = Figure(figsize=(8, 3.2), layout="constrained"), []
    for axes, (name, shapes) in zip(figure.subplots(1, 2), series.items(), strict=True):
        sizes = np.array(list(shapes))
        times = np.array([solve_time(linear_and_quadratic(*shape)) for shape in shapes.values()])
        for size, duration, ratio in zip(
            sizes, times, [None, *times[1:] / times[:-1]], strict=True
        ):
            factor = "" if ratio is None else f"{ratio:.1f}"
            rows.append([name, f"{size:,}", shown(duration), factor])
        axes.loglog(sizes, times, "o-", label="measured")
        axes.loglog(sizes, times[-1] * sizes / sizes[-1], ":", color="grey", label="in proportion")
        axes.set(xlabel=name, ylabel="seconds to a certified 1e-6")
        axes.legend(frameon=False)
    for name, (make, counts) in STRUCTURES.items():
        times = [typical(make(count), budget=10) for count in counts]
        factors = ["", *(f"{after / before:.1f}" for before, after in pairwise(times))]
        rows += [
            [name, f"{count:,}", shown(duration), factor]
            for count, duration, factor in zip(counts, times, factors, strict=True)
        ]
    figure.savefig(RESULTS / "bench-growth.png", dpi=110)
    return markdown_table(["what grows", "size", "time", "times the row above"], rows)


EXTREMES = {
    "1,000,000 points, 30 features, 200 classes, 6 groups": partial(
        linear_and_quadratic, 1_000_000, 15, 200, (1, 5)
    ),
    "10,000 points, 26 features, 2,000 classes, 300 groups in four levels": partial(
        linear_and_quadratic, 10_000, 13, 2_000, (1, 9, 50, 240)
    ),
    "10,000 points, 20,010 hinges and thresholds, 1 class": partial(
        hinges_and_thresholds, 10_000, 10, 667
    ),
    "raking: 1,000,000 points, 220 sparse indicators, equalities": sparse_raking,
}


def measure_extreme(name):
    build, found = EXTREMES[name](), []
    duration = seconds(lambda: found.append(hme_cvx.solve(build(), tol=TOL)))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    return [name, shown(duration), f"{peak:,.0f} MB", f"{found[0].certificate.gap:.0e}"]


def extremes():
    # A child inherits its parent's peak memory, unless it comes from a small fork server.
    with ProcessPoolExecutor(1, get_context("forkserver"), max_tasks_per_child=1) as pool:
        rows = list(pool.map(measure_extreme, EXTREMES))
    return markdown_table(["problem", "time", "peak memory of the process", "gap"], rows)


def rate():
    problem = linear_and_quadratic(10_000, 13, 40)()
    space, classes = Space(Scaled(problem)), np.arange(problem.n_classes)
    coef = np.random.default_rng(0).normal(0, 0.3, problem.means.shape)
    operations, rows = 4 * problem.n_points * coef.size, []
    for name, dtype in (("single", np.float32), ("double", np.float64)):
        space.precise = dtype is np.float64
        square = np.ones((1500, 1500), dtype)
        peak = 2 * 1500**3 / typical(partial(np.matmul, square, square))
        duration = typical(partial(space.evaluate, classes, coef), 31)
        scores = np.linspace(-20, 0, problem.n_points * problem.n_classes, dtype=dtype)
        exponentials = typical(partial(np.exp, scores, out=scores.copy()), 31)
        achieved = operations / duration
        rows.append(
            [
                name,
                f"{peak / 1e9:.0f}",
                f"{achieved / 1e9:.0f}",
                f"{achieved / peak:.0%}",
                f"{exponentials / duration:.0%}",
            ]
        )
    header = ["precision", "a large matrix product, GFLOP/s", "one pass, GFLOP/s", "share"]
    return markdown_table([*header, "time in `exp`"], rows)
