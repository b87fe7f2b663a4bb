"""The bounds are checked against an optimum that no code of ours had a hand in."""

import re
from functools import cache

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import minimize
from scipy.special import softmax, xlogy

from hme_cvx import InputError, Problem, certify, examples, solve
from validation.random_problems import harsh_problem

SEEDS = range(4)
SLSQP_ERROR = 1e-9


@cache
def known(seed):
    """A problem, and its optimum and densities from scipy's SLSQP on P′."""
    rng = np.random.default_rng(seed)
    features = rng.random((9, 2))
    samples = {name: rng.choice(5, count) for name, count in zip("abc", (2, 9, 30), strict=True)}
    c, counts = np.array([0.6, 0.1, 0.3]), np.array([2, 9, 30])
    groups = {"ab": "ab", "bc": "bc"}
    problem = Problem.from_samples(
        features,
        samples,
        groups={name: list(members) for name, members in groups.items()},
        importance=c,
        class_widths=0.05,
        group_widths=0.01,
    )
    rows = np.vstack([np.eye(3), counts * [1, 1, 0] / 11, counts * [0, 1, 1] / 39])
    means = np.array([features[records].mean(axis=0) for records in samples.values()])
    limits = np.array([0.05] * 3 + [0.01] * 2)[:, None]

    def room(flat):
        residuals = rows @ (flat.reshape(3, 9) @ features - means)
        return np.concatenate([limits - residuals, limits + residuals]).ravel()

    found = minimize(
        lambda flat: c.repeat(9) @ xlogy(flat, flat),
        np.full(27, 1 / 9),
        jac=lambda flat: c.repeat(9) * (np.log(flat) + 1),
        bounds=[(1e-14, 1)] * 27,
        constraints=[
            {"type": "ineq", "fun": room},
            {"type": "eq", "fun": lambda flat: flat.reshape(3, 9).sum(axis=1) - 1},
        ],
        method="SLSQP",
        options={"ftol": 1e-14, "maxiter": 1000},
    )
    assert room(found.x).min() > -1e-10
    return problem, found.fun, found.x.reshape(3, 9)


def gibbs(problem, coef):
    return softmax(coef @ np.asarray(problem.features).T, axis=1)


def check(seed, certificate, densities):
    """The bounds hold, and the gap and the distances cover the true errors."""
    problem, optimum, best = known(seed)
    assert certificate.lower <= optimum + SLSQP_ERROR
    assert optimum <= certificate.upper + SLSQP_ERROR
    assert (np.abs(densities - best).sum(axis=1) / 2 <= certificate.distances + 1e-5).all()
    divergences = xlogy(best, best / gibbs(problem, certificate.coef)).sum(axis=1)
    assert problem.importance @ divergences <= certificate.gap + 1e-7


@pytest.mark.parametrize("seed", SEEDS)
def test_zero_coefficients_do_not_pass_though_their_naive_gap_is_zero(seed):
    problem, optimum, _ = known(seed)
    certificate = certify(problem, coef=np.zeros((3, 2)))
    check(seed, certificate, np.full((3, 9), 1 / 9))
    assert certificate.lower == pytest.approx(-np.log(9)) == certificate.objective
    assert certificate.gap >= optimum + np.log(9) > 0.01
    assert certificate.violation > 0


@given(st.sampled_from(SEEDS), st.floats(-6, 2), st.integers(0, 1000), st.booleans())
def test_perturbed_coefficients(seed, log_size, noise_seed, with_groups):
    problem, optimum, _ = known(seed)
    solution, rng = solve(problem), np.random.default_rng(noise_seed)
    coef = solution.coef + 10**log_size * rng.normal(size=(3, 2))
    group_coef = solution.group_coef + 10**log_size * rng.normal(size=(2, 2))
    certificate = certify(problem, coef=coef, group_coef=group_coef if with_groups else None)
    check(seed, certificate, gibbs(problem, coef))
    assert optimum - certificate.lower + SLSQP_ERROR > 0
    assert np.isfinite(certificate.gap)


@given(st.sampled_from(SEEDS), st.floats(-5, 0), st.integers(0, 1000))
def test_densities_that_are_off(seed, log_share, noise_seed):
    problem, _, best = known(seed)
    other = np.random.default_rng(noise_seed).dirichlet(np.full(9, 0.2), 3)
    densities = best + 10**log_share * (other - best)
    check(seed, certify(problem, densities=densities), densities)


@pytest.mark.parametrize("seed", SEEDS)
def test_infeasible_densities_are_reported_and_do_not_pass(seed):
    problem, optimum, _ = known(seed)
    densities = solve(problem.with_widths(class_widths=0.1, group_widths=0.03)).densities
    certificate = certify(problem, densities=densities)
    check(seed, certificate, densities)
    assert certificate.objective < optimum
    assert certificate.violation > 0.01
    assert certificate.gap > 1e-4


@pytest.mark.parametrize("seed", SEEDS)
def test_the_optimum_of_another_problem(seed):
    other = solve(known(seed + 1)[0])
    certificate = certify(known(seed)[0], coef=other.coef, group_coef=other.group_coef)
    check(seed, certificate, gibbs(known(seed)[0], other.coef))
    assert certificate.gap > 0.01


@pytest.mark.parametrize("seed", SEEDS)
def test_every_form_of_the_right_answer_passes(seed):
    problem, optimum, _ = known(seed)
    solution = solve(problem)
    assert solution.group_coef.any()
    for fields in (["coef"], ["coef", "group_coef"], ["class_coef", "group_coef"], ["densities"]):
        certificate = certify(
            problem, tol=0, **{field: getattr(solution, field) for field in fields}
        )
        assert certificate.gap < 1e-10
        assert certificate.lower == pytest.approx(optimum, abs=SLSQP_ERROR)


def test_densities_are_judged_even_beside_the_right_coefficients():
    problem, _, _ = known(0)
    solution = solve(problem)
    wrong = gibbs(problem, 0.9 * solution.coef)  # a tilt can carry these to the optimum
    certificate = certify(problem, coef=solution.coef, densities=wrong)
    check(0, certificate, wrong)
    assert certificate.gap > 1e-4


def test_densities_that_regress_to_the_right_answer_are_still_far():
    problem = Problem.from_means([[-1], [-1], [1], [1]], [0], class_widths=0)
    certificate = certify(problem, densities=[0.49, 0.01, 0.49, 0.01])
    assert certificate.coef == pytest.approx(0)
    assert certificate.distances[0] >= 0.48


def test_huge_coefficients_that_cancel_buy_no_false_bound():
    features = np.random.default_rng(0).random((50, 1)) * [1, 3]
    problem = Problem.from_samples(features, {"a": [0, 1, 2]}, class_widths=0)
    optimum = solve(problem).certificate.upper
    for size in 10.0 ** np.arange(10, 20):
        for sign in (1, -1):
            assert certify(problem, coef=[3 * size * sign, -size * sign]).lower <= optimum


def test_a_false_claim_of_a_limit_buys_no_false_bound():
    problem = examples.die(5.9)
    certificate = certify(problem, coef=[0], direction=([[1]], []))
    assert certificate.lower <= solve(problem).objective < -0.1
    assert certificate.gap > 1


def test_a_coefficient_on_a_dropped_constraint_proves_nothing():
    assert certify(examples.coin(width=np.inf), coef=[1]).lower == -np.inf


def test_given_means_get_a_finite_upper_bound_from_a_hopeless_answer():
    certificate = certify(examples.die(4.5, width=0.1), coef=[-300])
    assert solve(certificate.problem).objective <= certificate.upper <= 0


@pytest.mark.parametrize("seed", range(25))
def test_bounds_from_any_two_answers_never_cross(seed):
    problem = harsh_problem(seed, max_points=60)
    best, rng = solve(problem), np.random.default_rng(seed)
    for size in (1e-7, 1e-2):
        own, shared = (
            part * (1 + size * rng.normal(size=part.shape))
            for part in (best.class_coef, best.group_coef)
        )
        other = certify(problem, class_coef=own, group_coef=shared, direction=best.direction)
        assert other.lower <= best.certificate.upper
        assert best.certificate.lower <= other.upper


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        ({}, "certify needs coef"),
        ({"coef": np.zeros((2, 3))}, "coef must have shape (3, 2)"),
        ({"coef": np.full((3, 2), np.nan)}, "coef must be finite"),
        ({"coef": np.full((3, 2), 1e300)}, "coef must be small enough"),
        ({"coef": np.zeros((3, 2)), "group_coef": [0]}, "group_coef must have shape"),
        ({"class_coef": np.zeros((3, 2))}, "class_coef needs group_coef"),
        (
            {
                "coef": np.ones((3, 2)),
                "class_coef": np.zeros((3, 2)),
                "group_coef": np.zeros((2, 2)),
            },
            "coef must be the sum",
        ),
        ({"densities": np.ones((3, 9))}, "densities must sum to 1"),
        ({"densities": [[1.5, -0.5] + [0] * 7] * 3}, "densities[0, 1] is -0.5"),
        ({"coef": np.zeros((3, 2)), "direction": 1}, "direction must be a pair"),
    ],
)
def test_a_bad_answer_is_named(answer, message):
    with pytest.raises(InputError, match=re.escape(message)):
        certify(known(0)[0], **answer)
