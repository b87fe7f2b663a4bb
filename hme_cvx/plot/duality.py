"""Plot the primal and the dual of a problem with one class and one feature."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, cast

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from scipy.special import softmax, xlogy

from hme_cvx.arrays import ByName, Floats
from hme_cvx.driver import solve
from hme_cvx.errors import InputError
from hme_cvx.plot.canvas import plain
from hme_cvx.plot.palette import DUAL, GUIDE, PRIMAL, panels
from hme_cvx.problem import Problem
from hme_cvx.problem.checks import require
from hme_cvx.problem.densities import read_densities
from hme_cvx.theory.densities import expected_log, gibbs_scores, log_likelihoods

CORNERS = np.array([[0.0, 0.0], [0.5, np.sqrt(0.75)], [1.0, 0.0]])


def simplex(
    problem: Problem, *, truth: ByName | None = None, axes: Sequence[Axes] | None = None
) -> Figure:
    """Plot the triangle of densities on three points, with the feasible set and Gibbs family.

    With a width of 0 the two sets meet in one point, which is the optimum. With a positive width
    they share an arc, and the optimum is the point of that arc with the most entropy. The grey
    rings are contours of entropy, relative to the base measure if there is one.

    Parameters
    ----------
    problem : Problem
        A problem with three points, one class, no groups, one feature that varies, and a box
        constraint. Its base measure must be positive at all three points.
    truth : array_like of shape (3,), optional
        A density to mark as the true one.
    axes : sequence of one matplotlib.axes.Axes, optional
        The panel to draw on; by default that of a new figure.

    Returns
    -------
    matplotlib.figure.Figure
        The figure that was drawn on.

    Raises
    ------
    InputError
        If the problem is not of that form or is infeasible, ``truth`` is not a density, or ``axes``
        does not hold one panel.
    """
    values, mean, width = _one_constraint(problem)
    if len(values) != 3 or (problem.base is not None and not np.asarray(problem.base).all()):
        raise InputError("problem must have three points, each with a positive base weight")
    true_density = None if truth is None else read_densities(problem, "truth", truth)[0]
    optimum = solve(problem).densities[0]
    (panel,) = panels(axes, 1, 5.4, 4.2)
    _draw_triangle(panel, problem, values)

    feasible = _feasible_corners(values, mean - width, mean + width) @ CORNERS
    panel.fill(*feasible.T, fc=(PRIMAL, 0.2), ec=PRIMAL, lw=2, label="feasible set")
    family = _gibbs(problem, _coef_grid(values))
    panel.plot(*(family @ CORNERS).T, color=DUAL, linewidth=2, label="Gibbs family")
    base_label = "uniform" if problem.base is None else "base weights"
    _mark(panel, _gibbs(problem, np.zeros(1))[0] @ CORNERS, base_label, "+", GUIDE)
    if problem.records is not None:
        empirical = np.bincount(problem.records[0], minlength=3) / problem.counts[0]
        _mark(panel, empirical @ CORNERS, "records", "s", PRIMAL)
    if true_density is not None:
        _mark(panel, true_density @ CORNERS, "truth", "*", "#009e73", size=12)
    _mark(panel, optimum @ CORNERS, "optimum", "o", "black")
    panel.legend(frameon=False, loc="upper left", bbox_to_anchor=(-0.06, 1.02), fontsize=9)
    return cast(Figure, panel.figure)


def primal_and_dual(problem: Problem, *, axes: Sequence[Axes] | None = None) -> Figure:
    """Plot P′ against the feature's mean, beside Q′ against λ.

    The panels share a vertical axis, which shows that the minimum of P′ over the allowed means
    equals the supremum of Q′.

    Parameters
    ----------
    problem : Problem
        A problem with one class, no groups, one feature that varies, and a box constraint.
    axes : sequence of two matplotlib.axes.Axes, optional
        The panels to draw on; by default those of a new figure.

    Returns
    -------
    matplotlib.figure.Figure
        The figure that was drawn on.

    Raises
    ------
    InputError
        If the problem is not of that form or is infeasible, or ``axes`` does not hold two panels.
    """
    values, mean, width = _one_constraint(problem)
    solution = solve(problem)
    left, right = panels(axes, 2)
    right.sharey(left)

    # Of all densities with a given mean, the Gibbs density has the least objective.
    family = _gibbs(problem, _coef_grid(values))
    objectives = expected_log(problem, family, family)
    left.plot(family @ values, objectives, color=PRIMAL, label="least with this mean")
    allowed = np.clip([mean - width, mean + width], values.min(), values.max())
    left.axvspan(*allowed, facecolor=(PRIMAL, 0.2), edgecolor=PRIMAL, label="allowed means")
    _mark(left, [solution.densities[0] @ values, solution.objective], "optimum", "o", "black")
    feature = plain(problem.feature_names[0])
    left.set(title="P′: minimise", xlabel=f"mean of {feature}", ylabel="objective")

    best = solution.coef.item()
    extent = max(2 * abs(best), (20 if solution.is_limit else 5) / float(np.ptp(values)))
    coef = extent * np.arange(-200, 201) / 200
    likelihoods = log_likelihoods(problem, coef[:, None])
    if width:
        right.plot(coef, likelihoods, color=DUAL, linestyle=":", label="log likelihood")
    penalised = likelihoods - np.where(coef == 0, 0.0, width) * np.abs(coef)
    right.plot(coef, penalised, color=DUAL, label="less β |λ|" if width else "log likelihood")
    if not solution.is_limit:
        _mark(right, [best, solution.objective], "optimum", "o", "black")
    right.set(title="Q′: maximise", xlabel="λ")

    depth = np.ptp(objectives)
    left.set_ylim(objectives.min() - 0.8 * depth, objectives.max() + 0.1 * depth)
    for panel in (left, right):
        panel.axhline(solution.objective, color=GUIDE, linestyle="--", linewidth=0.8)
    mean_is_high = 2 * mean > values.min() + values.max()
    left.legend(loc="lower left" if mean_is_high else "lower right", fontsize=9, edgecolor="none")
    right.legend(fontsize=9, edgecolor="none")
    return cast(Figure, left.figure)


def _one_constraint(problem: Problem) -> tuple[Floats, float, float]:
    """Check that the problem has one box constraint, and return its values, mean and width."""
    require("problem", problem, Problem)
    if problem.widths.shape != (1, 1) or problem.constraint != "box":
        raise InputError("problem must have one class, no groups, one feature and a box constraint")
    if not problem.features.ranges.all():
        raise InputError("problem must have a feature that varies")
    return np.asarray(problem.features)[:, 0], problem.means.item(), problem.widths.item()


def _coef_grid(values: Floats) -> Floats:
    """Choose values of λ that span the Gibbs family from end to end, most densely near 0."""
    spread, nearest = np.ptp(values), np.diff(np.unique(values)).min()
    extent = np.arcsinh(40 * spread / nearest)
    return np.sinh(np.linspace(-extent, extent, 401)) / spread


def _gibbs(problem: Problem, coef: Floats) -> Floats:
    """Compute the Gibbs density for each value of λ, one to a row."""
    return softmax(gibbs_scores(problem, coef[:, None]), axis=1)  # type: ignore[no-any-return]


def _feasible_corners(values: Floats, low: float, high: float) -> Floats:
    """List, in order, the corners of the polygon of densities with mean in [``low``, ``high``]."""
    low, high = np.clip([low, high], values.min(), values.max())
    corners, vertices = [], np.eye(3)
    for start, end in ((0, 1), (1, 2), (2, 0)):
        if low <= values[start] <= high:
            corners.append(vertices[start])
        if rise := values[end] - values[start]:
            shares = sorted((level - values[start]) / rise for level in (low, high))
            corners += [(1 - s) * vertices[start] + s * vertices[end] for s in shares if 0 < s < 1]
    return np.array(corners)


def _draw_triangle(panel: Axes, problem: Problem, values: Floats) -> None:
    """Draw the simplex, with contours of the objective and the feature's value at each corner."""
    steps = 60
    grid = np.array([(i, j, steps - i - j) for i in range(steps + 1) for j in range(steps + 1 - i)])
    densities = grid / steps
    base = 1.0 if problem.base is None else np.asarray(problem.base)[0]
    objectives = xlogy(densities, densities / base).sum(axis=1)
    levels = objectives.min() + np.ptp(objectives) * np.linspace(0.12, 0.84, 7) ** 2
    across, up = (densities @ CORNERS).T
    panel.tricontour(across, up, objectives, levels, colors="0.8", linewidths=0.7, linestyles="-")
    panel.plot(*CORNERS[[0, 1, 2, 0]].T, color="0.25", linewidth=1)
    for (x, y), value in zip(CORNERS, values, strict=True):
        label = f"{plain(problem.feature_names[0], 15)} = {value:g}"
        panel.text(x, y + (0.04 if y else -0.06), label, ha="center", va="center", fontsize=9)
    panel.set(aspect="equal", xlim=(-0.12, 1.12), ylim=(-0.1, 0.95))
    panel.axis("off")


def _mark(panel: Axes, place: Any, label: str, marker: str, color: str, size: float = 7) -> None:
    """Draw one point, with an entry in the legend."""
    panel.plot(*place, marker=marker, color=color, markersize=size, linestyle="", label=label)
