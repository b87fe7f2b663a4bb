"""Shapes of problem that could cost far more than their size, checked without a clock."""

import threading
import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from threadpoolctl import threadpool_limits

from hme_cvx import InputError, Problem, certify, driver, solve, threads
from hme_cvx.modeling.features import operator
from hme_cvx.solvers.newton import scaled, system
from hme_cvx.witness import corrections, feasible
from validation.bench import growth

RNG = np.random.default_rng(0)


def peak_bytes(job):
    tracemalloc.start()
    job()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


@pytest.mark.parametrize("groups", [{}, {"groups": {"g": ["a", "b"]}, "group_widths": 0}])
def test_equalities_with_no_limit_need_no_linear_program(monkeypatch, groups):
    monkeypatch.setattr(driver, "find_face", None)
    samples = {name: RNG.integers(0, 2000, 30) for name in "ab"}
    problem = Problem.from_samples(RNG.random((2000, 40)), samples, class_widths=0, **groups)
    assert not solve(problem).is_limit


def test_many_categories_give_the_fit_of_their_dense_columns(monkeypatch):
    model = growth.with_categories(150, 1500)()
    assert model.solution_.problem.features.is_sparse
    monkeypatch.setattr(operator, "MOST_DENSE_INDICATORS", 1000)
    dense = growth.with_categories(150, 1500)()
    apart = abs(model.solution_.densities - dense.solution_.densities).sum(axis=1) / 2
    assert (apart <= model.certificate_.distances + dense.certificate_.distances).all()
    assert model.solution_.objective == pytest.approx(dense.solution_.objective, abs=1e-6)


def test_a_thousand_categories_need_no_covariance_matrices():
    assert peak_bytes(growth.with_categories(1000)) < 10 * 1000**2 * 8 / 2


@pytest.mark.parametrize("make", [growth.overlapping, growth.nested])
def test_crowded_groups_give_the_answer_of_the_whole_system(monkeypatch, make):
    crowded = make(30)()
    monkeypatch.setattr(scaled, "CROWDED_DEPTH", 1000)
    assert crowded.objective == pytest.approx(make(30)().objective, abs=1e-6)


def test_overlapping_groups_are_solved_in_little_memory():
    assert peak_bytes(growth.overlapping(500)) < (500 * 20) ** 2 * 8 / 5


def test_a_system_of_groups_past_the_limit_is_refused(monkeypatch):
    monkeypatch.setattr(system, "MAX_DENSE_ENTRIES", 100)
    with pytest.raises(InputError, match="groups' constraints in use"):
        growth.overlapping(5)()


def test_densities_on_few_points_need_no_null_spaces():
    samples = {y: RNG.integers(0, 50, 5) for y in range(5)}
    problem = Problem.from_samples(RNG.random((50, 3000)), samples)
    uniform = np.full((5, 50), 0.02)
    assert peak_bytes(lambda: certify(problem, densities=uniform, tol=1e9)) < 3000**2 * 8


@pytest.mark.parametrize(("method", "n_points"), [("primal", 2000), ("sequential", 30_000)])
def test_size_is_refused_before_the_search_for_a_limit(monkeypatch, method, n_points):
    monkeypatch.setattr(driver, "nearly_implied", None)
    samples = dict.fromkeys(range(2000), (0, 1))
    problem = Problem.from_samples(RNG.random((n_points, 10)), samples, class_widths=0)
    with pytest.raises(InputError, match="over the limit"):
        solve(problem, method)


def test_a_wrong_answer_to_many_given_means_needs_no_linear_program(monkeypatch):
    features = RNG.random((1000, 250))
    recorded = Problem.from_samples(features, {"a": range(40)})
    problem = Problem.from_means(features, recorded.means, class_widths=recorded.widths)
    monkeypatch.setattr(feasible, "Hull", None)
    certificate = certify(problem, coef=RNG.normal(0, 0.1, (1, 250)), tol=np.finfo(float).max)
    assert certificate.lower < solve(recorded).objective < certificate.upper < np.inf


def test_threads_change_no_digit_and_obey_the_limit_on_blas(monkeypatch):
    monkeypatch.setattr(threads, "LEAST_WORK", 0)
    build, found = growth.linear_and_quadratic(20_000, 3, 70), []
    for n_threads in (1, 2):
        with threadpool_limits(n_threads):
            solution = solve(build())
            workers = threads.in_parallel(lambda _: threading.get_ident(), range(4), 10**9)
        assert (threading.get_ident() in workers) == (n_threads == 1)
        found.append([*solution.coef.flat, solution.certificate.lower, solution.certificate.upper])
    assert_array_equal(*found)


def test_the_trial_run_at_a_limit_looks_for_no_relations(monkeypatch):
    class TrialEndedError(Exception):
        pass

    def stop(_):
        raise TrialEndedError

    monkeypatch.setattr(corrections, "_implied", None)
    monkeypatch.setattr(driver, "find_face", stop)
    problem = Problem.from_samples(RNG.random((60, 90)) < 0.2, {"a": range(5)}, class_widths=0)
    with pytest.raises(TrialEndedError):
        solve(problem)
