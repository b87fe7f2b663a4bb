"""The picture of the bounds closing in."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from hme_cvx import InputError, examples, plot, solve


@pytest.mark.parametrize("method", ["newton", "sequential"])
def test_the_bounds_close_on_the_optimum_from_both_sides(method):
    solution = solve(examples.birds(), method, record=True)
    bounds, gaps = plot.converging_bounds(solution).axes
    upper, lower = (line.get_ydata() for line in bounds.lines[:2])
    assert (np.diff(upper) <= 0).all()
    assert (np.diff(lower) >= 0).all()
    assert (lower[0], upper[0]) == solution.history[0][1:]
    assert_allclose([lower[-1], upper[-1]], solution.objective, atol=1e-8)
    assert_allclose(gaps.lines[0].get_ydata(), upper - lower)


def test_a_solution_without_history_says_how_to_get_one():
    with pytest.raises(InputError, match="record=True"):
        plot.converging_bounds(solve(examples.birds()))
