"""The active-set steps agree with an outside solver, and with the smoothed steps."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import lsq_linear

from hme_cvx import Problem, solve
from hme_cvx.solvers.newton import loop, tuning
from hme_cvx.solvers.newton.signed_step import signed_steps
from validation.bench.growth import hinges_and_thresholds, linear_and_quadratic
from validation.benchmark_problems import Benchmark


@pytest.mark.parametrize(("n_classes", "size"), [(1, 1), (2, 15), (30, 15), (8, 60)])
def test_signed_steps_agree_with_bounded_least_squares(n_classes, size):
    rng = np.random.default_rng(size)
    roots = rng.normal(size=(n_classes, 2 * size, size)).cumsum(axis=2)  # nearly collinear
    targets, signs = rng.normal(size=roots.shape[:2]), rng.integers(-1, 2, (n_classes, size))
    coef = signs * rng.random(signs.shape) * (rng.random(signs.shape) < 0.5) / 10
    slopes, is_free = -np.vecdot(roots, targets[..., None], axis=1), np.ones(signs.shape, bool)
    steps = signed_steps(roots.mT @ roots, slopes, coef, signs, is_free)
    for root, target, sign, start, step in zip(roots, targets, signs, coef, steps, strict=True):
        bounds = np.where(sign > 0, -start, -np.inf), np.where(sign < 0, -start, np.inf)
        assert_allclose(step, lsq_linear(root, target, bounds, "bvls", tol=1e-14).x, atol=1e-8)


@pytest.mark.parametrize(
    "build",
    [
        hinges_and_thresholds(3000, 4, 20),
        linear_and_quadratic(3000, 30, 6, ()),
        linear_and_quadratic(20_000, 5, 2, ()),
        lambda: linear_and_quadratic(9000, 4, 3, ())(class_widths=[[0, 0, np.inf, 0.01] * 2]),
    ],
)
def test_both_kinds_of_step_reach_one_optimum(monkeypatch, build):
    problem = build()
    with monkeypatch.context() as patch:
        patch.setattr(loop, "SmoothedRun", None)  # so that it cannot come to the rescue
        active = solve(problem)
    monkeypatch.setattr(loop, "_suits_active_set", lambda *_: False)
    assert active.objective == pytest.approx(solve(problem).objective, abs=1e-8)


def test_smoothing_takes_over_from_a_stalled_run(monkeypatch):
    monkeypatch.setattr(tuning, "MAX_ACTIVE_SET_STEPS", 3)
    heard, problem = [], linear_and_quadratic(20_000, 5, 2, ())()
    solution = solve(problem, progress=lambda step, gap: heard.append(step))
    assert solution.method == "newton"
    assert heard == list(range(1, solution.iterations + 1))


def test_a_class_that_needs_no_coefficient_gets_none():
    features = np.random.default_rng(0).random((3000, 60))
    assert not solve(Problem.from_samples(features, {"a": range(3000)})).coef.any()


def test_real_hinges_take_few_steps(nceas):
    arrays = Benchmark("AWT", "lqh", False, 0).arrays(nceas)
    assert solve(arrays.problem()).iterations < 60
