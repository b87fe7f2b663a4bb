"""Problems whose answers are known without a solver, by every method."""

import numpy as np
import pytest
from scipy.optimize import brentq
from scipy.special import softmax

import hme_cvx
from hme_cvx import Problem, examples, theory
from validation.posterior import random_model

pytestmark = pytest.mark.parametrize(
    "method", ["newton", "primal", "dual", "sequential", "coordinate"]
)
FACES = np.arange(1.0, 7.0)


@pytest.mark.parametrize("heads", [0, 1, 7, 10])
def test_a_coin_has_its_share_of_heads(method, heads):
    solution = hme_cvx.solve(examples.coin(heads, 10), method)
    assert solution.density("coin") == pytest.approx([1 - heads / 10, heads / 10], abs=1e-5)
    assert solution.is_limit == (heads in (0, 10))


def test_a_coin_moves_toward_fair_by_its_width(method):
    solution = hme_cvx.solve(examples.coin(7, 10, width=0.05), method)
    assert solution.density("coin")[1] == pytest.approx(0.65, abs=1e-5)


def test_a_die_with_mean_four_and_a_half(method):
    solution = hme_cvx.solve(examples.die(4.5), method)
    root = brentq(lambda coef: softmax(coef * FACES) @ FACES - 4.5, 0, 1)
    assert round(root, 3) == 0.371
    assert solution.coef.item() == pytest.approx(root, abs=1e-4)
    assert -solution.objective == pytest.approx(1.613581, abs=1e-6)
    assert not solution.is_limit


@pytest.mark.parametrize(("mean", "width"), [(6, 0), (6.5, 0.5)])
def test_a_die_with_mean_six_is_a_limit(method, mean, width):
    solution = hme_cvx.solve(examples.die(mean, width=width), method)
    assert solution.is_limit
    assert solution.density("die").tolist() == [0, 0, 0, 0, 0, 1]
    assert solution.certificate.lower <= 0 <= solution.certificate.upper
    assert solution.direction.class_coef.item() > 0


def test_a_die_with_mean_nearly_six_is_steep_but_finite(method):
    solution = hme_cvx.solve(examples.die(5.999), method)
    assert not solution.is_limit
    assert solution.density("die")[4] == pytest.approx(1e-3, rel=0.02)


def test_a_die_with_mean_seven_is_infeasible(method):
    with pytest.raises(hme_cvx.InfeasibleError, match="'die' on 'face'") as caught:
        hme_cvx.solve(examples.die(7), method)
    assert caught.value.direction.class_coef.item() > 0


def test_without_groups_the_classes_are_fitted_apart(method):
    truth = examples.birds_truth()
    samples = truth.draw([10, 100])
    together = hme_cvx.solve(Problem.from_samples(truth.features, samples), method)
    for name, rows in samples.items():
        alone = hme_cvx.solve(Problem.from_samples(truth.features, {name: rows}), tol=1e-11)
        assert np.abs(together.density(name) - alone.densities[0]).sum() / 2 < 2e-4


@pytest.mark.parametrize("width", [1.0, np.inf])
def test_wide_widths_leave_the_base(method, width):
    base = np.linspace(1, 3, 100)
    problem = examples.birds(class_widths=width, group_widths=width, base=base)
    solution = hme_cvx.solve(problem, method)
    assert solution.densities == pytest.approx(np.tile(base / base.sum(), (2, 1)), abs=1e-7)
    assert solution.objective == pytest.approx(-np.log(base.sum()), abs=1e-8)
    assert not solution.coef.any()


def test_on_a_tree_the_objective_is_a_log_posterior(method):
    model = random_model(3)
    problem = model.problem()
    solution = hme_cvx.solve(problem, method)
    posterior = model.log_posterior(theory.node_coef(solution))
    assert solution.objective == pytest.approx(posterior / problem.counts.sum(), abs=1e-7)
