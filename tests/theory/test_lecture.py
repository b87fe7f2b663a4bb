"""Plain maxent, its three descriptions, and Bayes' rule."""

import numpy as np
import pytest
from scipy.special import softmax

import hme_cvx
from hme_cvx import examples, theory

FACES = np.arange(1, 7)
DICE = {
    "means": examples.die(4.5),
    "records": hme_cvx.maxent(FACES, rows=[2, 3, 3, 5, 5, 3]).problem,
}


def verdicts(problem, density):
    found = theory.three_descriptions(problem, density)
    assert bool(found) == found.is_in_both
    return found.has_most_entropy, found.has_most_likelihood, found.is_in_both


def test_the_coin_and_the_die_take_one_call():
    coin = hme_cvx.maxent([0, 1], samples=[1, 1, 0])
    assert coin.densities[0] == pytest.approx([1 / 3, 2 / 3])
    assert hme_cvx.maxent(FACES, 4.5).objective == pytest.approx(-1.613581, abs=1e-6)


def test_a_mean_and_a_variance_give_a_normal_and_a_base_is_kept():
    x = np.linspace(-12, 12, 241)
    normal = hme_cvx.maxent(np.column_stack([x, x**2]), [1, 1 + 2])
    assert normal.coef[0] == pytest.approx([1 / 2, -1 / 4], abs=1e-5)
    binomial = hme_cvx.maxent([0, 1, 2], 0.6, base=[1, 2, 1], method="dual")
    assert binomial.densities[0] == pytest.approx([0.49, 0.42, 0.09], abs=1e-6)


@pytest.mark.parametrize("method", ["newton", "primal", "dual", "sequential"])
@pytest.mark.parametrize("mean", [3.5, 4.5, 5.999, 6])
def test_the_optimum_meets_all_three_descriptions(method, mean):
    solution = hme_cvx.maxent(FACES, mean, method=method)
    assert verdicts(solution.problem, solution.densities) == (True, True, True)


@pytest.mark.parametrize("given", DICE)
def test_anything_else_meets_none(given):
    in_p, in_q, edge = [0, 0, 0, 0.5, 0.5, 0], softmax(0.2 * FACES), [0, 0, 0, 0, 0, 1]
    for density in (in_p, in_q, edge):
        assert verdicts(DICE[given], density) == (False, False, False)
    found = theory.three_descriptions(DICE[given], in_p)
    assert found.violation == pytest.approx(0)
    assert found.entropy_shortfall == pytest.approx(1.613581 - np.log(2), abs=1e-6)
    found = theory.three_descriptions(DICE[given], in_q)
    assert found.gibbs_divergence == pytest.approx(0, abs=1e-8)
    likelihood = 0.2 * 4.5 - np.log(np.exp(0.2 * FACES).sum())
    assert found.likelihood_shortfall == pytest.approx(-1.613581 - likelihood, abs=1e-6)


@pytest.mark.parametrize(
    ("prior", "weights"), [(None, [10, 100]), ({"sunbird": 1, "icebird": 3}, [3, 1])]
)
def test_bayes_rule(prior, weights):
    solution = hme_cvx.solve(examples.birds(10, 100, base=np.linspace(1, 2, 100)))
    joint = np.array(weights)[:, None] * solution.densities
    assert theory.class_probabilities(solution, prior) == pytest.approx(joint / joint.sum(axis=0))


def test_bayes_rule_where_densities_vanish_or_underflow():
    ends = hme_cvx.Problem.from_samples([[0], [1], [2]], {"low": [0], "high": [2]}, class_widths=0)
    found = theory.class_probabilities(hme_cvx.solve(ends))
    np.testing.assert_array_equal(found, [[1, np.nan, 0], [0, np.nan, 1]])
    far = hme_cvx.Problem.from_means([[0], [1], [2000]], [[0.1], [0.2]], class_widths=0)
    solution = hme_cvx.solve(far)
    assert theory.class_probabilities(solution).sum(axis=0) == pytest.approx(1)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: hme_cvx.maxent(FACES), "exactly one of"),
        (lambda: hme_cvx.maxent(FACES, 3, samples=[0]), "exactly one of"),
        (lambda: hme_cvx.maxent(FACES, [3, 4]), "2 numbers"),
        (lambda: hme_cvx.maxent(FACES, samples=[6]), "samples"),
        (lambda: hme_cvx.maxent(["one"], 1), "features"),
        (lambda: theory.three_descriptions(examples.coin(width=0.1), [0.5, 0.5]), "widths 0"),
        (lambda: theory.three_descriptions(examples.coin(), [0.5, 0.5], tol=0), "tol"),
        (lambda: theory.class_probabilities(examples.coin()), "solution must be"),
        (lambda: theory.class_probabilities(hme_cvx.maxent(FACES, 3), [0]), "prior"),
    ],
)
def test_bad_arguments_are_named(call, message):
    with pytest.raises(hme_cvx.InputError, match=message):
        call()
