"""Lemma 2, Theorem 3 and Eq. 4."""

from math import log, sqrt

import numpy as np
import pytest
from scipy.special import rel_entr, softmax
from scipy.stats import binom

import hme_cvx
from hme_cvx import examples, theory, widths

BIRDS = examples.birds_truth()
COIN = examples.coin(6, 10, width=0.1)


def test_the_lemma_is_tight_on_a_coin():
    fitted = hme_cvx.solve(COIN).densities
    assert theory.loss(COIN, [0.3, 0.7], fitted) == pytest.approx(0.082283, abs=1e-6)
    assert theory.tightest_bound(COIN, [0.3, 0.7]) == pytest.approx(0.082283, abs=1e-6)


def test_the_lemmas_factor_is_two():
    assert theory.tightest_bound(COIN, [0.1, 0.9]) == pytest.approx(0.285781, abs=1e-6)
    assert theory.bound(COIN, [0.1, 0.9], [log(7 / 3)]) == pytest.approx(0.285781, abs=1e-6)


@pytest.mark.parametrize(("heads", "met"), [(0.5, True), (0.7, True), (0.701, False), (0, False)])
def test_the_premise_includes_the_edge(heads, met):
    assert theory.meets_constraints(COIN, {"coin": [1 - heads, heads]}) is met


def test_the_premise_includes_the_groups():
    loose = examples.birds(class_widths=1, group_widths=1)
    assert theory.meets_constraints(loose, BIRDS.densities)
    tight = loose.with_widths(class_widths=1, group_widths=1e-4)
    assert not theory.meets_constraints(tight, BIRDS.densities)


def test_the_bound_is_theorem_3_as_printed():
    m, c = np.array([20, 80]), np.array([0.7, 0.3])
    features = (BIRDS.features - BIRDS.features.min(axis=0)) / np.ptp(BIRDS.features, axis=0)
    options = {"groups": {"birds": BIRDS.classes}, "importance": c, "widths": widths.theorem3(0.1)}
    problem = hme_cvx.Problem.from_samples(features, BIRDS.draw(m), **options)
    lam, eta = np.array([[-4.0, -1.0], [-2.0, 0.5]]), np.array([[-2.5, 0.3]])
    beta0 = sqrt(log(2 * 3 * 2 / 0.1) / 2)
    own = np.abs(lam - (m / m.sum() / c)[:, None] * eta).sum(axis=1)
    printed = c @ rel_entr(BIRDS.densities, softmax(lam @ features.T, axis=1)).sum(axis=1)
    printed += 2 * beta0 * (c / np.sqrt(m) @ own + np.abs(eta).sum() / sqrt(m.sum()))
    assert theory.bound(problem, BIRDS.densities, lam, eta) == pytest.approx(printed)
    assert theory.bound(problem, BIRDS.densities, lam) < printed


@pytest.mark.parametrize("family", ["box", "ball", "ellipsoid"])
def test_the_tightest_bound_lies_between_the_loss_and_any_other(family):
    options = {"class_widths": 0.06, "group_widths": 0.04, "base": np.linspace(1, 2, 100)}
    problem, truth = examples.birds(300, 500, constraint=family, **options), BIRDS.densities
    solution, tightest = hme_cvx.solve(problem), theory.tightest_bound(problem, truth)
    assert theory.meets_constraints(problem, truth)
    assert theory.loss(problem, truth, solution.densities) < tightest
    for coef in (BIRDS.coef, solution.coef, solution.coef * 0.7, np.zeros((2, 2))):
        assert tightest <= theory.bound(problem, truth, coef)


@pytest.mark.parametrize(("delta", "chance"), [(1, 0.271), (0.05, 0.0066)])
def test_the_printed_width_needs_delta(delta, chance):
    width = widths.theorem3_beta(1, 1, delta) / sqrt(100)
    missed = [
        heads
        for heads in range(101)
        if not theory.meets_constraints(examples.coin(heads, 100, width=width), [0.5, 0.5])
    ]
    assert binom.pmf(missed, 100, 0.5).sum() == pytest.approx(chance, rel=0.01)


def test_a_limit_that_misses_the_truth_is_infinitely_far():
    assert theory.relative_entropies(COIN, [0.5, 0.5], [0, 1]).tolist() == [np.inf]
    assert theory.relative_entropies(COIN, [0, 1], [0.5, 0.5]) == pytest.approx([log(2)])


def test_eq_4_is_the_bound_at_the_truth_with_and_without_the_group():
    names = tuple("abcd")
    coef = np.array([[-2.0, 1.0], [-2.0, -3.0], [-2.0, 2.0], [-2.0, -2.0]])
    truth = examples.Truth(np.array([[0.0, 0], [0, 1], [1, 0], [1, 1]]), names, coef)
    alone = truth.problem([25] * 4, widths=widths.theorem3())
    grouped = truth.problem([25] * 4, widths=widths.theorem3(), groups={"all": names})
    assert theory.group_comparison(4, 100, 2, shared=2, distinct=2) == pytest.approx(
        (
            theory.bound(alone, truth.densities, coef),
            theory.bound(grouped, truth.densities, coef, [[-2.0, 0.0]]),
        )
    )


def test_almost_twofold_is_about_one_and_a_half():
    gains = [theory.group_comparison(n, 1000, 26).gain for n in (10, 20)]
    assert np.round(gains, 1).tolist() == [1.5, 1.6]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: theory.tightest_bound(COIN, [0.5, 0.6]), "truth must sum to 1"),
        (lambda: theory.meets_constraints(COIN, [1.5, -0.5]), "truth must be zero or more"),
        (lambda: theory.loss(COIN, [0.5, 0.5], [1.0]), "densities must have shape"),
        (lambda: theory.loss("coin", [1], [1]), "problem must be a Problem"),
        (lambda: theory.bound(COIN, [0.5, 0.5], [1, 2]), "coef must have shape"),
        (lambda: theory.group_comparison(0, 10, 1), "n_classes"),
        (lambda: theory.group_comparison(2, 10, 1, shared=-1), "shared"),
        (lambda: theory.group_comparison(2, 10, 1, delta=0), "delta"),
    ],
)
def test_bad_arguments_are_named(call, message):
    with pytest.raises(hme_cvx.InputError, match=message):
        call()


def test_what_the_lemma_does_not_cover_is_refused():
    soft = examples.birds(class_widths=1, group_widths=1, constraint="gaussian")
    with pytest.raises(hme_cvx.InputError, match="gaussian"):
        theory.tightest_bound(soft, BIRDS.densities)
    heads_only = hme_cvx.Problem.from_samples([[0], [1]], {"coin": [1]}, base=[0, 1])
    with pytest.raises(
        hme_cvx.InputError, match="truth must be zero or more, and zero where base is zero"
    ):
        theory.tightest_bound(heads_only, [0.5, 0.5])
