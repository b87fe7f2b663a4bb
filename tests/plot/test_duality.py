"""The pictures of the duality draw what the mathematics says."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from hme_cvx import InputError, Problem, examples, plot, solve
from hme_cvx.plot.duality import CORNERS

FACES = np.array([1.0, 2.0, 4.0])


def three_sided(rolls=(0, 1, 2, 2), faces=FACES, **options):
    return Problem.from_samples(np.array(faces)[:, None], {"die": rolls}, **options)


def drawn(panel, label):
    (line,) = (line for line in panel.lines if line.get_label() == label)
    return line.get_xydata()


def densities_at(places):
    corners, places = (np.column_stack([xy, np.ones(len(xy))]) for xy in (CORNERS, places))
    return places @ np.linalg.inv(corners)


@pytest.mark.parametrize("base", [None, [3, 1, 2]])
def test_the_optimum_is_where_the_feasible_line_meets_the_gibbs_family(base):
    (panel,) = plot.simplex(three_sided(class_widths=0, base=base), truth=[0.2, 0.3, 0.5]).axes
    assert_allclose(densities_at(panel.patches[0].get_xy()) @ FACES, 2.75)
    family, optimum = (densities_at(drawn(panel, label)) for label in ("Gibbs family", "optimum"))
    assert_allclose(family[[0, -1]], [[1, 0, 0], [0, 0, 1]], atol=1e-9)
    inside = np.vstack([family[family.min(axis=1) > 1e-6], optimum])
    rises = np.diff(np.log(inside / (base or 1))) / np.diff(FACES)
    assert_allclose(rises[:, 0], rises[:, 1], atol=1e-6)
    assert_allclose(optimum @ FACES, 2.75, atol=1e-4)
    assert_allclose(densities_at(drawn(panel, "records")), [[0.25, 0.25, 0.5]])
    assert_allclose(densities_at(drawn(panel, "truth")), [[0.2, 0.3, 0.5]])


@pytest.mark.parametrize("faces", [FACES, [4, 1, 2], [1, 1, 3]])
@pytest.mark.parametrize("width", [0.1, 1, np.inf])
def test_the_shading_is_the_feasible_set(faces, width):
    problem = three_sided(faces=faces, class_widths=width)
    outline = plot.simplex(problem).axes[0].patches[0].get_path()
    tried = np.random.default_rng(0).dirichlet([1, 1, 1], 500)
    feasible = abs(tried @ faces - problem.means.item()) <= width
    assert (outline.contains_points(tried @ CORNERS) == feasible).all()


def test_a_limit_sits_in_a_corner():
    (panel,) = plot.simplex(three_sided([2, 2], class_widths=0)).axes
    assert_allclose(drawn(panel, "optimum"), CORNERS[2:])


@pytest.mark.parametrize("width", [0.3, 2, np.inf])
def test_the_floor_of_one_side_is_the_ceiling_of_the_other(width):
    problem = examples.die(4.5, width=width)
    left, right = plot.primal_and_dual(problem).axes
    means, objectives = drawn(left, "least with this mean").T
    floor = np.interp(max(4.5 - width, 3.5), means, objectives)
    ceiling = drawn(right, "less β |λ|")[:, 1].max()
    assert_allclose([floor, ceiling], solve(problem).objective, atol=1e-3)


def test_a_limit_has_no_peak_to_mark():
    _, right = plot.primal_and_dual(examples.die(6)).axes
    assert (np.diff(drawn(right, "log likelihood")[:, 1]) > 0).all()
    assert "optimum" not in [line.get_label() for line in right.lines]


@pytest.mark.parametrize(
    ("draw", "message"),
    [
        (lambda: plot.simplex(examples.die()), "three points"),
        (lambda: plot.simplex(three_sided(faces=[1, 1, 1])), "varies"),
        (lambda: plot.simplex(three_sided(), truth=[1, 1, 1]), "truth"),
        (lambda: plot.primal_and_dual(examples.birds()), "one class"),
        (lambda: plot.primal_and_dual(examples.die(), axes=[]), "axes"),
        (lambda: plot.primal_and_dual(None), "problem must be"),
    ],
)
def test_what_cannot_be_drawn_is_refused(draw, message):
    with pytest.raises(InputError, match=message):
        draw()
