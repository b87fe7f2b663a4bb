"""An explanation's facts, checked by moving the widths and solving again."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from hme_cvx import InputError, certify, examples, report, solve


def shifted(problem, row, columns, step):
    widths = problem.widths.copy()
    widths[row, columns] += step
    return solve(replace(problem, widths=widths), tol=1e-9).objective


def slope(problem, row, columns, step=1e-4):
    return (shifted(problem, row, columns, -step) - shifted(problem, row, columns, step)) / 2 / step


@pytest.mark.parametrize("constraint", ["box", "gaussian", "ellipsoid"])
def test_a_price_is_the_slope_of_the_optimum(constraint):
    problem = examples.birds(importance=[2, 1], constraint=constraint)
    prices = solve(problem, tol=1e-9).explain().prices
    assert prices[2].any()
    for row, column in np.ndindex(prices.shape):
        assert prices[row, column] == pytest.approx(slope(problem, row, column), abs=2e-3)


def test_the_prices_of_a_ball_add_up_to_its_radius_price():
    problem = examples.birds(constraint="ball", class_widths=0.05, group_widths=0.01)
    prices = solve(problem).explain().prices.sum(axis=1)
    assert_allclose(prices, [slope(problem, row, slice(None)) for row in range(3)], atol=2e-3)


@pytest.mark.parametrize("method", ["primal", "dual", "sequential"])
def test_every_method_names_the_same_constraints(method):
    exact = solve(examples.birds())
    expected = np.vstack([exact.class_coef, exact.group_coef]) != 0
    assert 0 < expected.sum() < expected.size
    assert_array_equal(solve(exact.problem, method).explain().binds, expected)


def test_a_trace_left_in_a_coefficient_does_not_bind():
    exact = solve(examples.birds())
    dusty = certify(
        exact.problem, class_coef=exact.class_coef + 1e-8, group_coef=exact.group_coef - 1e-8
    )
    assert_array_equal(replace(exact, certificate=dusty).explain().binds, exact.explain().binds)


def test_a_binding_constraint_sits_at_the_edge_opposite_its_coefficient():
    problem = examples.birds()
    binding = solve(problem).explain().binding
    assert {found.kind for found in binding} == {"class", "group"}
    for found in binding:
        row = (problem.classes + problem.groups).index(found.name)
        width = problem.widths[row, problem.feature_names.index(found.feature)]
        assert found.residual == pytest.approx(-np.sign(found.coef) * width, abs=1e-4)


def test_what_groups_lend_and_the_own_part_add_up_to_lambda():
    groups = {"birds": ["icebird", "sunbird"], "cold": ["icebird"]}
    solution = solve(examples.birds(groups=groups, importance=[2, 1], group_widths=0.001))
    explanation = solution.explain()
    assert_allclose(explanation.from_groups + solution.class_coef, solution.coef, atol=1e-12)
    assert list(explanation.lent_to("sunbird")) == ["birds"]
    assert_allclose(sum(explanation.lent_to("icebird").values()), explanation.from_groups[0])


def test_a_limit_has_an_infinite_price():
    explanation = solve(examples.die(6)).explain()
    assert explanation.prices.item() == np.inf
    assert "unbounded" in str(explanation)


def test_wide_and_dropped_constraints_do_not_bind():
    text = str(solve(examples.birds(class_widths=np.inf, group_widths=5)).explain())
    assert "0 of 2" in text
    assert "No class takes anything" in text


def test_bad_arguments_are_named():
    with pytest.raises(InputError, match="solution must be"):
        report.explain(examples.birds())
    with pytest.raises(InputError, match="'owl'"):
        solve(examples.birds()).explain().lent_to("owl")


def test_an_equality_that_the_uniform_density_meets_does_not_bind():
    assert not solve(examples.die(3.5)).explain().binding
    assert solve(examples.die(3.5 + 1e-6)).explain().binding
