"""The pictures hold the model's numbers."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from hme_cvx import HierarchicalMaxentCV, plot
from tests.modeling.synthetic import fit, grouped, make_sites, make_study

PRESENCES, BACKGROUND = make_study()


@pytest.fixture(scope="module")
def model():
    return fit(grouped(PRESENCES), BACKGROUND, features="lqph", hierarchy="group")


def test_response_curve_is_the_prediction_at_the_records_median_rain(model):
    panel = plot.response_curves(model, "owl").axes[0]
    *groups, own = panel.lines
    owls = PRESENCES[PRESENCES.species == "owl"]
    sites = {"temp": own.get_xdata(), "rain": np.full(301, owls.rain.median())}
    assert_allclose(own.get_ydata(), model.predict(sites)[:, 2])
    assert len(groups) == 2
    marks = [segment[0, 0] for segment in panel.collections[0].get_segments()]
    assert marks == sorted(set(owls.temp))


def test_map_colours_are_the_predictions(model):
    sites = BACKGROUND.assign(y=np.arange(200.0) % 9, x=np.arange(200.0))
    (dots,) = plot.prediction_map(model, sites, "moss").axes[0].collections
    assert_allclose(dots.get_offsets(), sites[["x", "y"]])
    assert_allclose(dots.get_array(), model.predict(sites)[:, 1])


def test_a_large_map_is_binned(model):
    sites = make_sites(50_000)
    figure = plot.prediction_map(model, sites, "moss", x="temp", y="rain")
    assert len(figure.axes[0].collections[0].get_array()) < len(sites)


def test_hierarchy_lists_species_under_their_groups_with_their_own_effects():
    linear = fit(grouped(PRESENCES), BACKGROUND, features="l", hierarchy="group")
    tree, grid, _ = plot.hierarchy_effects(linear).axes
    labels = [text.get_text() for text in tree.texts]
    assert labels == ["all", "bird", "owl (10)", "wren (40)", "plant", "fern (6)", "moss (30)"]
    cells = grid.images[0].get_array().filled(0)
    assert_allclose(cells[[5, 6, 2, 3]], abs(linear.class_coef_))
    assert_allclose(cells[[0, 1, 4]], abs(linear.group_coef_))


def test_cross_validation_curves():
    tuned = HierarchicalMaxentCV(betas=[0.2, 1], hierarchy="all", cv=2)
    figure = plot.cross_validation_curves(tuned.fit(PRESENCES, background=BACKGROUND))
    means = tuned.cv_results_.groupby(["hierarchy", "beta"], sort=False).auc.mean()
    assert_allclose(np.ravel([line.get_ydata() for line in figure.axes[1].lines]), means)


def test_names_are_never_read_as_mathematics(tmp_path):
    name = r"_$\undefined{$"
    tables = (
        table.rename(columns={"rain": name}).assign(soil=np.where(table.temp > 5, name, "b"))
        for table in (PRESENCES.replace("owl", name), BACKGROUND)
    )
    odd = fit(*tables, hierarchy={name + "s": [name, "wren"]})
    curves = plot.response_curves(odd, name)
    assert len(curves.legends[0].texts) == 2
    for figure in (curves, plot.hierarchy_effects(odd)):
        plot.save(figure, tmp_path / "picture.svg")
