"""P′ and Q′ as objects that a user solves."""

import subprocess
import sys

import cvxpy as cp
import numpy as np
import pytest

import hme_cvx
from hme_cvx import examples
from hme_cvx.convex import Dual, Primal
from hme_cvx.convex.symbols import Symbols
from validation.small_problems import small_problem

both = pytest.mark.parametrize("model_type", [Primal, Dual])


@both
@pytest.mark.parametrize(
    ("solver", "options"), [("CLARABEL", {}), ("SCS", {"eps_abs": 1e-8, "eps_rel": 1e-8})]
)
def test_any_solver_gives_both_sides(model_type, solver, options):
    problem = small_problem("box", "positive widths", 0)
    best, model = hme_cvx.solve(problem, tol=1e-10), model_type(problem)
    assert isinstance(model.program, cp.Problem)
    model.program.solve(solver=solver, **options)
    assert best.group_coef.any()
    assert model.program.value == pytest.approx(best.objective, abs=1e-6)
    assert model.densities == pytest.approx(best.densities, abs=1e-4)
    for name in ("coef", "class_coef", "group_coef"):
        assert getattr(model, name) == pytest.approx(getattr(best, name), abs=5e-3)


@both
def test_there_is_nothing_to_read_without_an_answer(model_type):
    model = model_type(examples.die(7))
    with pytest.raises(hme_cvx.ConvergenceError, match=r"program\.solve"):
        _ = model.coef
    model.program.solve(solver="CLARABEL")
    with pytest.raises(hme_cvx.ConvergenceError, match=r"infeasible|unbounded"):
        _ = model.densities


@both
def test_a_problem_is_required(model_type):
    with pytest.raises(hme_cvx.InputError, match="problem must be"):
        model_type(np.eye(2))


def sized(n_points, n_features, n_classes):
    features = np.random.default_rng(0).random((n_points, n_features))
    return hme_cvx.Problem.from_samples(features, {y: [0, 1] for y in range(n_classes)})


@pytest.mark.parametrize("method", ["primal", "dual"])
@pytest.mark.parametrize(
    ("shape", "size"), [((50_000, 5, 10), "500,000"), ((5_000, 100, 10), "5,000,000")]
)
def test_a_large_problem_is_refused_with_its_size(method, shape, size):
    with pytest.raises(hme_cvx.InputError, match=f'{size}, over the limit.*method="newton"'):
        hme_cvx.solve(sized(*shape), method)


def test_the_conic_benchmark_is_within_the_limit():
    assert Symbols.of(sized(3641, 26, 10)).f.shape == (3641, 26)


def test_the_theory_loads_without_cvxpy():
    code = "import sys, hme_cvx.theory, hme_cvx.examples; sys.exit('cvxpy' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
