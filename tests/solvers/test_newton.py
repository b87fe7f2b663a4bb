import tracemalloc
from dataclasses import replace

import numpy as np
import pytest

from hme_cvx import ConvergenceError, InputError, Problem, examples, solve
from hme_cvx.solvers.newton import layout, space, system, working_set
from validation.bench.growth import hinges_and_thresholds, linear_and_quadratic
from validation.benchmark_problems import CONIC, NARROW, WIDE
from validation.random_problems import harsh_problem, random_problem


def assert_same(one, other):
    assert one.objective == pytest.approx(other.objective, abs=1e-8)
    assert np.abs(one.densities - other.densities).sum(axis=1).max() < 1e-4


@pytest.mark.parametrize("generator", [random_problem, harsh_problem])
@pytest.mark.parametrize(
    ("sizes", "count"), [({}, 100), ({"max_points": 8000, "max_features": 30}, 12)]
)
def test_awkward_problems_are_certified_with_exact_zeros(generator, sizes, count):
    zeros = 0
    for seed in range(count):
        problem = generator(seed, **sizes)
        solution = solve(problem)
        assert solution.certificate.gap <= 1e-8
        slack = problem.widths - np.abs(solution.certificate.residuals)
        idle = slack > 1e-7 * problem.features.ranges
        assert not np.vstack([solution.class_coef, solution.group_coef])[idle].any()
        zeros += idle.sum()
    assert zeros > count


@pytest.mark.parametrize("benchmark", [*NARROW, WIDE[0], CONIC], ids=lambda one: one.name)
def test_real_problems_reach_their_listed_optima(nceas, benchmark):
    solution = solve(benchmark.arrays(nceas).problem())
    assert benchmark.error(solution) <= 1e-8
    with pytest.raises(AssertionError, match="from the listed optimum"):
        replace(benchmark, optimum=benchmark.optimum + 1e-7).error(solution)


@pytest.mark.parametrize(
    "changes",
    [
        [(space, "SMALL_WORK", 10**9)],
        [(layout, "FEW_ENTRIES", 10**4)],
        [(system, "DENSE_GROUP_ENTRIES", 0)],
        [(space, "TABLE_ENTRIES", 0)],
        [(space, "HELD_ENTRIES", 0), (space, "POINTS_AT_ONCE", 100)],
        [(space, "HELD_ENTRIES", 0), (space, "POINTS_AT_ONCE", 100), (space, "TABLE_ENTRIES", 0)],
    ],
)
def test_every_path_gives_the_same_answer(monkeypatch, changes):
    build = linear_and_quadratic(1500, 3, 32, (1, 4, 32))
    base = np.random.default_rng(0).random((32, 1500)) * (np.arange(1500) >= 300)
    for row, records in zip(base, build().records, strict=True):
        row[records[records >= 100]] = 1
    samples = {name: rows[rows >= 100] for name, rows in build.args[1].items()}
    problem = Problem.from_samples(build.args[0], samples, base=base, **build.keywords)
    usual = solve(problem)
    for change in changes:
        monkeypatch.setattr(*change)
    assert_same(solve(problem), usual)


def test_a_working_set_gives_the_answer_of_the_whole(monkeypatch):
    problem = linear_and_quadratic(1000, 60, 4, (1, 2))()
    monkeypatch.setattr(working_set, "NARROW", 1000)
    whole = solve(problem)
    monkeypatch.setattr(working_set, "NARROW", 10)
    assert_same(solve(problem), whole)


def test_thousands_of_hinges_are_never_formed():
    build = hinges_and_thresholds(5000, 4, 500)
    tracemalloc.start()
    solution = solve(build())
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert solution.certificate.gap <= 1e-8
    assert peak < 5000 * 6000 * 8 / 4


def test_no_table_of_classes_by_points_is_held():
    build = linear_and_quadratic(40_000, 1, 400)
    tracemalloc.start()
    solve(build(), tol=1e-6)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 40_000 * 400 * 8 / 4


@pytest.mark.parametrize("n_points", [200, 5000])
def test_a_start_saves_steps_and_a_bad_one_does_no_harm(n_points):
    problem = linear_and_quadratic(n_points, 4, 6)()
    cold = solve(problem)
    warm = solve(problem, start=cold)
    assert warm.iterations < cold.iterations
    assert_same(warm, cold)
    wrong = replace(cold.certificate, class_coef=-30 * cold.class_coef[::-1])
    assert_same(solve(problem, start=replace(cold, certificate=wrong)), cold)


@pytest.mark.parametrize("options", [{}, {"constraint": "gaussian"}])
@pytest.mark.parametrize("width", [0, 1e-9])
def test_a_problem_with_hardly_any_kink_takes_few_steps(options, width):
    build = linear_and_quadratic(5000, 4, 10)
    assert solve(build(class_widths=width, group_widths=np.inf, **options)).iterations < 50


def test_features_far_from_zero_give_the_same_answer():
    features = np.random.default_rng(0).integers(0, 1000, (300, 3)) / 1024
    near, far = (Problem.from_samples(features + at, {"a": range(7)}) for at in (0, 2.0**40))
    assert_same(solve(far), solve(near))


def test_a_tolerance_below_rounding_raises_with_the_best_answer():
    with pytest.raises(ConvergenceError, match="short of the tolerance 1e-18") as caught:
        solve(examples.birds(), tol=1e-18)
    assert caught.value.gap == caught.value.solution.certificate.gap < 1e-12


def test_progress_hears_of_every_step():
    heard = []
    solution = solve(examples.birds(), progress=lambda step, gap: heard.append(step))
    assert heard == list(range(1, solution.iterations + 1))


def test_too_many_features_in_use_are_refused_at_once():
    features = np.random.default_rng(0).random((20, 15_000))
    problem = Problem.from_samples(features, {"a": [0]}, constraint="gaussian", class_widths=1)
    with pytest.raises(InputError, match="225,000,000, over the limit of 200,000,000"):
        solve(problem)
