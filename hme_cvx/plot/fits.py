"""Compare fits with the truth, by their densities or by their losses over many draws."""

from __future__ import annotations

from collections.abc import Mapping
from typing import cast

import numpy as np
from matplotlib.figure import Figure

from hme_cvx.arrays import ByName, Numbers
from hme_cvx.errors import InputError
from hme_cvx.plain import Distribution
from hme_cvx.plot.canvas import legend_label, plain
from hme_cvx.plot.palette import GUIDE, panels
from hme_cvx.problem import checks
from hme_cvx.problem.densities import read_densities
from hme_cvx.solution import Solution

MAX_CLASSES = 6
_MAX_MARKERS = 12


def fitted_densities(solutions: Mapping[str, Solution], *, truth: ByName | None = None) -> Figure:
    """Plot each solution's densities against the first feature, with a panel for each class.

    This suits a sample space whose points lie along that feature. Ticks on the horizontal axis mark
    the records of the first solution's problem.

    Parameters
    ----------
    solutions : mapping of str to Solution
        The solutions, by their labels in the legend. All must have the same points and the same
        classes, of which there may be at most 6.
    truth : array_like of shape (n_classes, n_points), optional
        The true densities, which are drawn as dashed lines. A mapping by class is accepted too.

    Returns
    -------
    matplotlib.figure.Figure
        The figure that was drawn on.

    Raises
    ------
    InputError
        If there are no solutions, they differ in their classes or numbers of points, they have too
        many classes, or ``truth`` is not a density for each class.
    """
    if not isinstance(solutions, Mapping) or not solutions:
        raise InputError("solutions must map one or more labels to a Solution each")
    for label, solution in solutions.items():
        checks.require(f"solutions[{label!r}]", solution, Solution)
    problem, *others = (solution.problem for solution in solutions.values())
    if any((one.classes, one.n_points) != (problem.classes, problem.n_points) for one in others):
        raise InputError("solutions must all have the same classes and points")
    checks.check_size("the number of solutions' classes", problem.n_classes, MAX_CLASSES)
    true_densities = None if truth is None else read_densities(problem, "truth", truth)
    values = problem.features.columns(slice(1))[0] + problem.features.origin[0]
    order = np.argsort(values, kind="stable")
    marker = "o" if problem.n_points <= _MAX_MARKERS else ""

    row, first = panels(None, problem.n_classes), next(iter(solutions.values()))
    for index, panel in enumerate(row):
        for label, solution in solutions.items():
            density = solution.densities[index, order]
            panel.plot(values[order], density, marker=marker, label=legend_label(plain(label)))
        if true_densities is not None:
            panel.plot(values[order], true_densities[index, order], "k--", lw=1, label=" truth")
        if problem.records is not None:
            seen = values[np.unique(problem.records[index])]
            panel.plot(seen, np.zeros(len(seen)), "|", color=GUIDE, ms=10, label=" records")
        panel.update_datalim([(values[0], 0)])
        title = "" if isinstance(first, Distribution) else plain(problem.classes[index])
        panel.set(title=title, xlabel=plain(problem.feature_names[0]))
    row[0].set_ylabel("probability")
    row[0].legend(frameon=False, fontsize=9)
    return cast(Figure, row[0].figure)


def loss_distributions(losses: Mapping[str, Numbers], *, bound: float | None = None) -> Figure:
    """Plot the empirical distribution function of each estimator's loss.

    A curve further to the left is better. A curve that stops short of 1 has draws of infinite loss.

    Parameters
    ----------
    losses : mapping of str to array_like of shape (n_draws,)
        For each estimator's label, its loss on each draw. A loss is zero or more, and may be
        infinite.
    bound : float, optional
        A bound on the loss, which is drawn as a vertical line.

    Returns
    -------
    matplotlib.figure.Figure
        The figure that was drawn on.

    Raises
    ------
    InputError
        If there are no losses, or a loss or the bound is negative or NaN.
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
        panel.step(steps, shares, where="post", label=legend_label(plain(label)))
    if bound is not None:
        place = float(checks.numbers("bound", bound, (), nonnegative=True))
        panel.axvline(place, color="black", linestyle="--", linewidth=1, label=" bound")
    panel.set(xlabel="relative entropy from the truth", ylabel="share of draws", ylim=(0, 1.02))
    panel.update_datalim([(0, 0)])  # Autoscaling adds a margin, so no curve hides on the axis.
    panel.autoscale(axis="x")
    panel.legend(frameon=False, fontsize=9, loc="center left", bbox_to_anchor=(1, 0.5))
    return cast(Figure, panel.figure)
