"""Section 5: trees, and the posterior."""

from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import hme_cvx
from hme_cvx import examples, theory
from validation.posterior import random_model

BIRDS = examples.birds_truth()


def with_groups(groups):
    return hme_cvx.Problem.from_samples([[0], [1]], {y: [0, 1] for y in "abcde"}, groups=groups)


def test_parents_of_a_forest_with_a_repeated_group():
    problem = with_groups(
        {"ab": ["a", "b"], "abc": ["a", "b", "c"], "twin": ["b", "a"], "d": ["d"]}
    )
    assert theory.parents(problem).tolist() == [7, 7, 6, 8, -1, 6, -1, 5, -1]


@given(st.lists(st.frozensets(st.sampled_from("abcde"), min_size=1), max_size=4))
def test_groups_are_refused_exactly_when_two_overlap_and_those_are_named(sets):
    problem = with_groups(dict(enumerate(sets)))
    clashes = [
        f"'{i}' and '{j}' overlap"
        for (i, a), (j, b) in combinations(enumerate(sets), 2)
        if a & b and not (a <= b or b <= a)
    ]
    if clashes:
        with pytest.raises(hme_cvx.InputError, match="|".join(clashes)):
            theory.parents(problem)
    else:
        nodes = [*map(set, "abcde"), *sets]
        for node, parent in zip(nodes, theory.parents(problem), strict=True):
            assert parent == -1 or node <= nodes[parent]


@pytest.mark.parametrize("seed", range(4))
def test_a_prior_survives_the_trip_through_a_problem(seed):
    model = random_model(seed)
    problem = model.problem()
    assert theory.parents(problem).tolist() == [-1 if n is None else n for n in model.parent]
    assert theory.prior_alpha(problem) == pytest.approx(model.alpha)
    coef = np.random.default_rng(seed).normal(size=model.alpha.shape)
    assert theory.log_posterior(problem, coef) == pytest.approx(model.log_posterior(coef))


def test_an_infinite_alpha_ties_the_classes_to_their_parent():
    samples = BIRDS.draw([10, 100])
    problem = theory.problem_from_prior(
        BIRDS.features, samples, groups={"birds": BIRDS.classes}, class_alpha=np.inf, group_alpha=0
    )
    coef = theory.node_coef(hme_cvx.solve(problem))
    pooled = hme_cvx.maxent(BIRDS.features, samples=np.concatenate(list(samples.values())))
    assert coef == pytest.approx(np.tile(pooled.coef, (3, 1)), abs=1e-3)
    assert theory.log_posterior(problem, coef) == pytest.approx(110 * pooled.objective)
    coef[0] += 1
    assert theory.log_posterior(problem, coef) == -np.inf


def from_prior(**options):
    return theory.problem_from_prior([[0], [1]], {"a": [0]}, groups={"g": ["a"]}, **options)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: theory.prior_alpha(examples.birds(importance=[1, 1])), "importance"),
        (lambda: theory.prior_alpha(examples.birds(constraint="ellipsoid")), "constraint 'box'"),
        (lambda: theory.node_coef(hme_cvx.solve(examples.coin(10, 10))), "limit"),
        (lambda: theory.log_posterior(examples.birds(), np.zeros((2, 2))), "coef must have shape"),
        (lambda: from_prior(class_alpha=1), "group_alpha must be given"),
        (lambda: from_prior(class_alpha=-1, group_alpha=1), "class_alpha"),
    ],
)
def test_bad_arguments_are_named(call, message):
    with pytest.raises(hme_cvx.InputError, match=message):
        call()
