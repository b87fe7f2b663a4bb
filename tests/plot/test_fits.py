"""The pictures of fits beside the truth."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from hme_cvx import InputError, Problem, examples, plot, solve


def test_densities_are_drawn_along_the_first_feature(tmp_path):
    name = r"_$\undefined{$"
    problem = Problem.from_samples([[1e6 + 2], [1e6], [1e6 + 1]], {name: [0, 0, 2]})
    solution = solve(problem)
    figure = plot.fitted_densities({name: solution}, truth=[0.5, 0.2, 0.3])
    fit, truth, records = figure.axes[0].lines
    assert_allclose(fit.get_xdata() - 1e6, [0, 1, 2])
    assert_allclose(fit.get_ydata(), solution.densities[0, [1, 2, 0]])
    assert_allclose(truth.get_ydata(), [0.2, 0.3, 0.5])
    assert_allclose(records.get_xdata() - 1e6, [2, 1])
    assert len(figure.axes[0].get_legend().texts) == 3
    plot.save(figure, tmp_path / "names.svg")


def test_infinite_losses_keep_a_curve_from_reaching_one():
    curve, bound = plot.loss_distributions({"a": [3, np.inf, 1, 2]}, bound=2.5).axes[0].lines
    assert_allclose(curve.get_xydata(), [[1, 0], [1, 0.25], [2, 0.5], [3, 0.75]])
    assert bound.get_xdata()[0] == 2.5


@pytest.mark.parametrize(
    ("draw", "message"),
    [
        (lambda: plot.fitted_densities({}), "solutions must"),
        (lambda: plot.fitted_densities({"a": 1}), r"solutions\['a'\]"),
        (
            lambda: plot.fitted_densities({1: solve(examples.die()), 2: solve(examples.coin())}),
            "same classes",
        ),
        (lambda: plot.loss_distributions([1]), "losses must"),
        (lambda: plot.loss_distributions({"a": []}), r"losses\['a'\]"),
        (lambda: plot.loss_distributions({"a": [1]}, bound=np.nan), "bound"),
    ],
)
def test_bad_arguments_are_named(draw, message):
    with pytest.raises(InputError, match=message):
        draw()


def test_losses_near_zero_are_drawn_clear_of_the_axis():
    (panel,) = plot.loss_distributions({"good": [1e-4, 2e-4], "poor": [0.4, 0.5]}).axes
    assert -0.05 < panel.get_xlim()[0] < -0.01
