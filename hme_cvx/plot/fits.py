"""Fits beside the truth: their densities, and their losses over many draws."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, cast

import numpy as np
from matplotlib.figure import Figure

from hme_cvx.errors import InputError
from hme_cvx.plot.canvas import plain
from hme_cvx.plot.palette import GUIDE, panels
from hme_cvx.problem import checks
from hme_cvx.problem.checks import require
from hme_cvx.problem.densities import read_densities
from hme_cvx.solution import Solution

MOST_CLASSES = 6
_MOST_MARKERS = 12


def fitted_densities(solutions: Mapping[str, Solution], *, truth: Any = None) -> Figure:
    """A panel for each class, with each solution's density against the first feature.

    It suits a sample space that lies along that feature. Ticks mark the first solution's records.

    Parameters
    ----------
    solutions
        By label; all with the same points and the same classes, at most 6.
    truth
        The true densities, to draw as well.
    """
    if not isinstance(solutions, Mapping) or not solutions:
        raise InputError("solutions must map one or more labels to a Solution each")
    for label, solution in solutions.items():
        require(f"solutions[{label!r}]", solution, Solution)
    problem, *others = (solution.problem for solution in solutions.values())
    if any((one.classes, one.n_points) != (problem.classes, problem.n_points) for one in others):
        raise InputError("solutions must all have the same classes and points")
    checks.check_size("the number of solutions' classes", problem.n_classes, MOST_CLASSES)
    true_densities = None if truth is None else read_densities(problem, "truth", truth)
    values = problem.features.columns(slice(1))[0] + problem.features.origin[0]
    order = np.argsort(values, kind="stable")
    marker = "o" if problem.n_points <= _MOST_MARKERS else ""

    row = panels(None, problem.n_classes)
    for index, panel in enumerate(row):
        for label, solution in solutions.items():
            density = solution.densities[index, order]
            # A label that began with an underscore would be left out of the legend.
            panel.plot(values[order], density, marker=marker, label=f" {plain(label)}")
        if true_densities is not None:
            panel.plot(values[order], true_densities[index, order], "k--", lw=1, label=" truth")
        if problem.records is not None:
            seen = values[np.unique(problem.records[index])]
            panel.plot(seen, np.zeros(len(seen)), "|", color=GUIDE, ms=10, label=" records")
        panel.update_datalim([(values[0], 0)])
        panel.set(title=plain(problem.classes[index]), xlabel=plain(problem.feature_names[0]))
    row[0].set_ylabel("probability")
    row[0].legend(frameon=False, fontsize=9)
    return cast(Figure, row[0].figure)


def loss_distributions(losses: Mapping[str, Any], *, bound: float | None = None) -> Figure:
    """For each estimator, the share of draws whose loss is at most each value.

    A curve further left is better. One that stops short of 1 has draws of infinite loss.

    Parameters
    ----------
    losses
        By label, the loss on each draw.
    bound
        a guarantee, to draw as a vertical line.
    """
    if not isinstance(losses, Mapping) or not losses:
        raise InputError("losses must map one or more labels to a list of losses each")
    (panel,) = panels(None, 1, 6.4)
    for label, given in losses.items():
        values = checks.numbers(f"losses[{label!r}]", given, nonnegative=True, infinite=True)
        if values.ndim != 1 or not len(values):
            raise InputError(f"losses[{label!r}] must be a list of one or more numbers")
        finite = np.sort(values[np.isfinite(values)])
        steps = np.concatenate([finite[:1], finite])
        shares = np.arange(len(steps)) / len(values)
        panel.step(steps, shares, where="post", label=f" {plain(label)}")
    if bound is not None:
        place = float(checks.numbers("bound", bound, (), nonnegative=True))
        panel.axvline(place, color="black", linestyle="--", linewidth=1, label=" bound")
    panel.set(xlabel="relative entropy from the truth", ylabel="share of draws", ylim=(0, 1.02))
    panel.update_datalim([(0, 0)])  # with a margin, so that the axis hides no curve near 0
    panel.autoscale(axis="x")
    panel.legend(frameon=False, fontsize=9, loc="center left", bbox_to_anchor=(1, 0.5))
    return cast(Figure, panel.figure)
