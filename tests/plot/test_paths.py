"""The picture of coefficients against β0."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from hme_cvx import InputError, Problem, examples, plot, solve, widths


def test_each_path_passes_through_the_fit_and_ends_at_zero():
    figure = plot.coefficient_paths(examples.birds(), [50, 0.5], rule=widths.section6)
    paths = np.array([[line.get_ydata() for line in panel.lines[1:]] for panel in figure.axes])
    solution = solve(examples.birds())
    assert_allclose(paths[..., 0].T, np.vstack([solution.coef, solution.group_coef]))
    assert not paths[..., 1].any()


@pytest.mark.parametrize("options", [{"betas": [1]}, {"betas": [0, 1]}, {"rule": 0.3}])
def test_bad_options_are_named(options):
    with pytest.raises(InputError, match=next(iter(options))):
        plot.coefficient_paths(examples.birds(), **options)


def test_too_many_features_are_refused():
    with pytest.raises(InputError, match="features is 7, over the limit of 6"):
        plot.coefficient_paths(Problem.from_samples(np.eye(7), {"a": [0]}))
