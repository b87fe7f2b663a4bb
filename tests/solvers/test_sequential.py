"""The paper's algorithm, step by step."""

from contextlib import suppress
from itertools import pairwise

import numpy as np
import pytest
from scipy.optimize import minimize_scalar
from scipy.special import softmax

import hme_cvx
from hme_cvx import examples
from hme_cvx.problem.answer import Request
from hme_cvx.solvers import sequential
from validation.bench.shapes import study
from validation.random_problems import harsh_problem
from validation.small_problems import small_problem


def iterates(problem, steps, with_newton=False):
    found = []
    with suppress(hme_cvx.ConvergenceError):
        for answer in sequential.iterate(
            problem, Request(max_iter=steps, every_step=True), with_newton
        ):
            found.append(np.vstack([answer.class_coef, answer.group_coef]))
    return found


def objective(problem, parts):
    own, shared = np.split(parts, [problem.n_classes])
    return hme_cvx.certify(problem, class_coef=own, group_coef=shared, tol=1e9).lower


def best_step(problem, parts):
    """Minimise each coefficient's bound numerically; give the best one's place and change."""
    f, c = np.asarray(problem.features), problem.importance
    low, unit = f.min(axis=0), np.ptp(f, axis=0)
    reach = np.vstack([np.eye(len(c)), problem.shares]) * problem.row_importance[:, None] / c
    mu = softmax(reach.T @ parts @ f.T, axis=1) @ (f - low) / unit
    a, results = (problem.means - low) / unit, []
    for row, j in np.ndindex(parts.shape):

        def rise(change, row=row, j=j):
            moves, part = reach[row] * change * unit[j], parts[row, j]
            loss = c @ (np.log1p(np.expm1(moves) * mu[:, j]) - moves * a[:, j])
            price = problem.row_importance[row] * problem.widths[row, j]
            return loss + price * (abs(part + change) - abs(part))

        result = minimize_scalar(rise, bounds=(-9, 9), options={"xatol": 1e-9})
        results.append((result.fun, (row, j), result.x))
    return min(results)[1:]


def test_each_step_is_the_one_whose_bound_falls_most():
    problem, rows = small_problem("box", "positive widths", 1), set()
    for before, after in pairwise(iterates(problem, 15)):
        place, change = best_step(problem, before)
        assert np.argwhere(after != before).tolist() == [list(place)]
        assert (after - before)[place] == pytest.approx(change, rel=1e-4)
        rows.add(place[0] < problem.n_classes)
    assert rows == {True, False}


@pytest.mark.parametrize("with_newton", [False, True])
@pytest.mark.parametrize("seed", range(12))
def test_no_step_lowers_the_objective_of_a_harsh_problem(seed, with_newton):
    problem = harsh_problem(seed, max_points=40, max_features=4)
    lowers = [objective(problem, parts) for parts in iterates(problem, 25, with_newton)]
    assert (np.diff(lowers) > -1e-10).all()


def test_newtons_steps_cope_with_features_of_little_spread():
    values, samples, groups = study(300, 3, 4, levels=(1, 2), seed=1)
    problem = hme_cvx.Problem.from_samples(np.hstack([values, values**2]), samples, groups=groups)
    assert hme_cvx.solve(problem, "coordinate", tol=1e-6, max_iter=6000).certificate.gap <= 1e-6


def test_every_step_has_true_bounds():
    problem = examples.birds()
    optimum = hme_cvx.solve(problem, tol=1e-11).objective
    solution = hme_cvx.solve(problem, "sequential", tol=1e-6, record=True)
    steps, lowers, uppers = np.transpose(solution.history)
    assert steps.tolist() == list(range(solution.iterations + 1))
    assert lowers.max() <= optimum + 1e-11
    assert uppers.min() >= optimum
    assert uppers[-1] - lowers[-1] <= 1e-6


def test_a_start_and_progress_are_honoured():
    problem, calls = examples.birds(), []
    cold = hme_cvx.solve(problem, "sequential", progress=lambda *news: calls.append(news))
    assert calls[0][0] == 0
    assert calls[-1][1] < calls[0][1]
    assert cold.iterations > 0 == hme_cvx.solve(problem, "sequential", start=cold).iterations


def test_it_takes_exactly_the_steps_allowed():
    assert len(iterates(examples.birds(), 7)) == 8


@pytest.mark.parametrize("family", ["gaussian", "ball", "ellipsoid"])
def test_other_families_are_refused(family):
    with pytest.raises(hme_cvx.InputError, match=f"only box constraints.*{family}"):
        hme_cvx.solve(small_problem(family, "positive widths", 0), "sequential")


def test_a_large_problem_is_refused(monkeypatch):
    monkeypatch.setattr(sequential, "MAX_ENTRIES", 399)
    with pytest.raises(hme_cvx.InputError, match="is 400, over the limit of 399"):
        hme_cvx.solve(examples.birds(), "sequential")
