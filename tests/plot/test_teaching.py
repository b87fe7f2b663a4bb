"""Labelled bars, the dual of two features, and sliders."""

import re

import numpy as np
import pytest

from hme_cvx import InputError, certify, examples, maxent, plot

FACES = np.arange(1, 7)


def test_bars_have_the_probabilities_and_the_labels():
    fit = maxent([0, 1], 0.75, outcomes=["$tails$", "heads"])
    (panel,) = plot.probability_bars({"_fit": fit}).axes
    assert [bar.get_height() for bar in panel.patches] == pytest.approx([0.25, 0.75])
    assert [label.get_text() for label in panel.get_xticklabels()] == [r"\$tails\$", "heads"]
    assert [text.get_text() for text in panel.texts] == ["0.250", "0.750"]
    with pytest.raises(InputError, match="same outcomes"):
        plot.probability_bars({"coin": fit, "die": maxent(FACES, 4)})


def test_contours_are_level_sets_of_the_dual():
    problem = maxent(np.c_[FACES, FACES % 2], [4.5, 0.45], widths=0.2).problem
    (contours,) = plot.dual_contours(problem, path=[[0, 0], [0.1, 0]]).axes[0].collections
    for level, line in zip(contours.levels[:3], contours.get_paths(), strict=False):
        assert certify(problem, coef=line.vertices[:1]).lower == pytest.approx(level, abs=1e-3)
    with pytest.raises(InputError, match="two features"):
        plot.dual_contours(examples.die())


def test_sliders_hold_each_picture_in_order_and_start_at_the_defaults():
    def draw(name, mean=4):
        return plot.probability_bars(maxent(FACES, mean))

    html = plot.sliders(draw, name=["a", "<b>"], mean=[3, 4])._repr_html_()
    assert re.findall(r'alt="(.*?)" style="display:(\w+)"', html) == [
        ("name a, mean 3", "none"),
        ("name a, mean 4", "block"),
        ("name &lt;b&gt;, mean 3", "none"),
        ("name &lt;b&gt;, mean 4", "none"),
    ]
    with pytest.raises(InputError, match="number of pictures"):
        plot.sliders(draw, name=range(20), mean=range(20))
