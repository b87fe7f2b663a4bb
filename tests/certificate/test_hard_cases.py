"""Inputs that tempt the certificate into a false bound, or a needlessly loose one."""

import numpy as np
import pytest

from hme_cvx import ConvergenceError, InfeasibleError, InputError, Problem, certify, examples, solve
from hme_cvx.referee import judge
from hme_cvx.witness.hull import Hull

RAMP = np.arange(10.0)[:, None]
SAMPLES = {"a": [1, 2, 3], "b": [4, 5, 6, 7, 7]}


def cloud(n_points=30, n_features=2):
    return np.random.default_rng(0).normal(size=(n_points, n_features))


@pytest.mark.parametrize("width", [0, 0.1])
@pytest.mark.parametrize("build", [Problem.from_samples, Problem.from_means])
@pytest.mark.parametrize("wild", [-3.4e38, 1e13])
def test_one_wild_value_does_not_pass_a_real_residual_as_rounding(wild, build, width):
    data, even = {"a": [8, 9] if build == Problem.from_samples else [8.5]}, [0.1] * 10 + [0]
    optimum = solve(build(RAMP, data, class_widths=width)).objective
    problem = build(np.vstack([RAMP, [wild]]), data, class_widths=width, base=np.sign(even))
    assert certify(problem, coef=[[0]]).upper >= optimum - 1e-8
    assert certify(problem, densities=even).upper >= optimum - 1e-8
    assert not judge(problem, coef=[[0]], explain=False).passed


def test_a_class_without_an_anchor_still_pays_its_gaussian_cost():
    means = {"hard": [9.0], "soft": [8.0]}
    widths = {"hard": 0, "soft": 0.1}
    problem = Problem.from_means(RAMP, means, class_widths=widths, constraint="gaussian")
    assert certify(problem, coef=[[0], [0]], tol=np.inf).upper >= solve(problem).objective


def test_a_mean_within_rounding_of_the_edge_is_no_limit_if_a_point_lies_just_inside():
    problem, mass = Problem.from_means([[0], [2e-9], [1]], [1e-14], class_widths=0), 5e-6
    feasible = mass * np.log(mass) + (1 - mass) * np.log1p(-mass)
    assert certify(problem, coef=[0], direction=([-1], None)).lower <= feasible
    try:
        solution = solve(problem)
    except ConvergenceError as error:
        solution = error.solution
    assert solution.certificate.lower <= feasible


@pytest.mark.parametrize("family", ["box", "gaussian", "ellipsoid"])
def test_optimal_densities_certify_when_features_repeat(family):
    features = cloud()[:, [0, 0, 1]] * [1, 3, 1]
    problem = Problem.from_samples(
        features,
        SAMPLES,
        groups={"all": ["a", "b"]},
        class_widths=[[0.2, 0.1, 0.05]],
        group_widths=[[0.01, 0.2, np.inf]],
        constraint=family,
    )
    assert certify(problem, densities=solve(problem, "dual").densities).gap < 1e-6


def test_optimal_densities_certify_with_a_full_set_of_categories():
    problem = Problem.from_samples(np.eye(4), {"a": [0] * 20 + [1, 1, 2, 2, 3, 3]})
    assert certify(problem, densities=solve(problem, tol=1e-11).densities).gap < 1e-8


def test_a_limit_certifies_from_its_coefficients_and_densities():
    limit = solve(examples.die(6))
    assert certify(limit.problem, coef=limit.coef, densities=limit.densities).gap < 1e-12


def test_any_densities_for_an_infeasible_problem_have_no_upper_bound():
    assert certify(examples.die(7), densities=np.eye(6)[5]).upper == np.inf


@pytest.mark.parametrize("method", ["newton", "primal", "dual", "sequential"])
def test_a_constant_feature_may_have_a_rounded_mean(method):
    features = np.column_stack([np.ones(10), RAMP])
    solution = solve(Problem.from_means(features, [1 - 1e-15, 3], class_widths=0), method)
    assert solution.certificate.is_adjusted
    assert not solution.is_limit
    with pytest.raises(InfeasibleError):
        solve(Problem.from_means(features, [1 - 5e-14, 3], class_widths=0), method)


@pytest.mark.parametrize("mean", [6 + 1e-9, 1 - 1e-9, 1e25])
def test_a_mean_out_of_range_is_infeasible_however_near_or_far(mean):
    with pytest.raises(InfeasibleError, match="'die' on 'face'"):
        solve(examples.die(mean))


@pytest.mark.parametrize("method", ["primal", "dual"])
def test_a_huge_width_does_not_defeat_a_conic_solver(method):
    assert not solve(Problem.from_samples(cloud(), SAMPLES, class_widths=1e12), method).coef.any()


def test_many_equalities_need_no_linear_program(monkeypatch):
    values = cloud(40, 2)
    values[-1] = values[1]
    features = np.hstack([(sign * (v[:, None] - v)).clip(0) for v in values.T for sign in (1, -1)])
    monkeypatch.delattr(Hull, "minimise")
    solution = solve(Problem.from_samples(features, SAMPLES, class_widths=0))
    assert [np.flatnonzero(row).tolist() for row in solution.support] == [
        [1, 2, 3, 39],
        [4, 5, 6, 7],
    ]


@pytest.mark.parametrize("given", [{"tol": "a"}, {"tol": np.nan}, {"densities": [1e308] * 6}])
def test_a_bad_argument_is_named(given):
    with pytest.raises(InputError, match=next(iter(given))):
        certify(examples.die(), coef=[0], **given)


@pytest.mark.parametrize("method", ["newton", "primal", "dual", "sequential"])
@pytest.mark.parametrize("width", [0, 0.02])
def test_features_far_from_zero_keep_their_records_means(width, method):
    far = cloud() + 1e10
    optimum = solve(Problem.from_samples(far - 1e10, SAMPLES, class_widths=width), tol=1e-11)
    bounds = solve(Problem.from_samples(far, SAMPLES, class_widths=width), method).certificate
    assert bounds.lower - 1e-11 <= optimum.objective <= bounds.upper


@pytest.mark.parametrize("length", [5e-324, 1e308])
def test_a_direction_too_short_or_long_to_compute_with_proves_nothing(length):
    problem = examples.die(5.9)
    assert not judge(problem, status="infeasible", direction={"class_coef": [length]}).passed
    if length < 1:
        claimed = certify(problem, coef=[0], direction=([length], None))
        assert claimed.lower <= solve(problem).objective


def test_equalities_are_repaired_when_it_takes_several_tilts():
    problem = Problem.from_samples(cloud(), SAMPLES, class_widths=0)
    assert certify(problem, coef=solve(problem).coef * 1.001).gap < 1e-5


def test_given_means_well_inside_need_no_linear_program(monkeypatch):
    monkeypatch.delattr(Hull, "minimise")
    features = np.column_stack([cloud(), cloud().sum(axis=1), np.ones(30)])
    assert not solve(Problem.from_means(features, [0.2, 0.3, 0.5, 1], class_widths=0)).is_limit


@pytest.mark.parametrize("copies", [1, 4])
@pytest.mark.parametrize("steepness", [1, 10, 20, 30, 800])
def test_no_approach_to_a_limit_rules_it_out(steepness, copies):
    widths = [[0] + [np.inf] * (copies - 1)]
    problem = Problem.from_means(np.tile(RAMP, copies), [9] * copies, class_widths=widths)
    assert not certify(problem, coef=np.eye(copies)[0] * steepness).has_interior
