"""Every method on every family that it takes, judged by conditions written apart from them."""

import numpy as np
import pytest
from scipy.optimize import brentq
from scipy.special import expit

import hme_cvx
from hme_cvx import Problem, examples
from validation.checking import total_variation
from validation.duality import examine, is_refuted
from validation.small_problems import CASES, TAKES

PAIRS = [(method, family) for method, families in TAKES.items() for family in families]
every_pair = pytest.mark.parametrize(("method", "family"), PAIRS)
every_method = pytest.mark.parametrize("method", TAKES)
BIRDS = examples.birds_truth()
SAMPLES = BIRDS.draw([10, 100])
GROUPS = {"birds": list(SAMPLES)}


@every_pair
@pytest.mark.parametrize("case", CASES)
def test_duality_and_slackness(method, family, case):
    _, _, is_limit, faults = examine(method, family, case, seed=3)
    assert faults == []
    assert is_limit == (case == "limit")


@every_pair
def test_an_infeasible_group_is_refuted_with_evidence(method, family):
    assert is_refuted(method, family, seed=1)


@every_pair
def test_a_coin_in_any_units_has_its_closed_form(method, family):
    """With one feature every hard family is an interval, and a Gaussian term has r = −α λ."""
    side, width = 50.0, 2.0
    coin = Problem.from_means([[0], [side]], [[0.8 * side]], class_widths=width, constraint=family)
    heads = 0.8 - width / side
    if family == "gaussian":
        heads = brentq(lambda p: expit((0.8 - p) * side**2 / width) - p, 0, 1)
    assert hme_cvx.solve(coin, method).densities[0, 1] == pytest.approx(heads, abs=1e-5)


@every_pair
def test_all_widths_zero_match_the_means_whatever_the_groups(method, family):
    problem = examples.birds(class_widths=0, group_widths=0, constraint=family)
    moments = hme_cvx.solve(problem, method).densities @ BIRDS.features
    assert moments == pytest.approx(problem.means, abs=1e-4)


@every_pair
def test_a_class_without_records_keeps_its_base(method, family):
    problem = Problem.from_samples(
        BIRDS.features,
        {**SAMPLES, "dodo": []},
        groups={"all": [*SAMPLES, "dodo"], "gone": ["dodo"]},
        importance=[1, 1, 1],
        class_widths=0.02,
        group_widths=0.01,
        constraint=family,
    )
    assert hme_cvx.solve(problem, method).density("dodo") == pytest.approx(0.01, abs=1e-6)


@every_method
def test_units_origins_and_idle_features_change_nothing(method):
    plain = hme_cvx.solve(Problem.from_samples(BIRDS.features, SAMPLES, groups=GROUPS), tol=1e-11)
    awkward = np.column_stack(
        [BIRDS.features * [1e6, -1e-6] + [1e10, 0], np.full(100, 7.0), BIRDS.features[:, 0]]
    )
    solution = hme_cvx.solve(Problem.from_samples(awkward, SAMPLES, groups=GROUPS), method)
    assert solution.objective == pytest.approx(plain.objective, abs=1e-7)
    assert total_variation(solution.densities, plain.densities) < 2e-4


@every_method
def test_a_group_alone_can_force_a_limit(method):
    """Either class could stay inside, but their pooled mean must be the largest face."""
    problem = Problem.from_means(
        np.arange(1.0, 7.0)[:, None],
        {"low": [5.0], "high": [6.5], "free": [3.5]},
        counts=[1, 2, 1],
        groups={"pair": ["low", "high"]},
        class_widths=1.5,
        group_widths=0,
    )
    solution = hme_cvx.solve(problem, method)
    assert solution.is_limit
    assert solution.support.sum(axis=1).tolist() == [1, 1, 6]


@every_method
def test_a_clash_between_a_group_and_its_classes_names_them(method):
    """The first die is 0.5 short of its mean at best, so the second must be 0.5 over."""
    problem = Problem.from_means(
        np.arange(1.0, 7.0)[:, None],
        {"first": [6.5], "second": [3.0], "other": [3.0]},
        groups={"pair": ["first", "second"]},
        class_widths=[[1.0], [0.2], [0.2]],
        group_widths=0.1,
    )
    with pytest.raises(hme_cvx.InfeasibleError) as caught:
        hme_cvx.solve(problem, method)
    assert {name for name, _ in caught.value.conflicts} == {"second", "pair"}


@every_method
def test_stopping_short_raises_with_true_bounds(method):
    problem = examples.birds()
    with pytest.raises(hme_cvx.ConvergenceError, match="short of the tolerance") as caught:
        hme_cvx.solve(problem, method, max_iter=2)
    certificate = caught.value.solution.certificate
    assert certificate.lower <= hme_cvx.solve(problem, method).objective <= certificate.upper
