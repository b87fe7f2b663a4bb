"""Redraw the README's picture: ``python -m validation.pictures``."""

from hme_cvx import Problem, examples, plot, solve
from hme_cvx.plot.canvas import new_figure
from validation.common import ROOT


def duality():
    figure = new_figure(11, 3.5)
    triangle, bounds, gap = figure.subplots(1, 3, width_ratios=[1.15, 1, 0.85])
    rolls = [0] * 3 + [1] * 2 + [2] * 10
    die = Problem.from_samples(
        [[1], [2], [3]], {"die": rolls}, class_widths=0, feature_names=["face"]
    )
    plot.simplex(die, axes=[triangle])
    solution = solve(examples.birds(), record=True)
    plot.converging_bounds(solution, axes=[bounds, gap])
    triangle.set_title("Most entropy is most likelihood")
    bounds.set_title("Each side bounds the optimum")
    gap.set_title("Their gap is the proof")
    return figure


if __name__ == "__main__":
    plot.save(duality(), ROOT / "docs" / "pictures" / "duality.png")
