"""The two sides of a problem small enough to draw whole: one class and one feature."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, cast

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from scipy.special import softmax, xlogy

from hme_cvx.arrays import Floats
from hme_cvx.driver import solve
from hme_cvx.errors import InputError
from hme_cvx.plot.canvas import plain
from hme_cvx.plot.palette import DUAL, GUIDE, PRIMAL, panels
from hme_cvx.problem import Problem
from hme_cvx.problem.checks import require
from hme_cvx.problem.densities import read_densities
from hme_cvx.theory.densities import expected_log, gibbs_scores, log_likelihoods

CORNERS = np.array([[0.0, 0.0], [0.5, np.sqrt(0.75)], [1.0, 0.0]])


def simplex(problem: Problem, *, truth: Any = None, axes: Sequence[Axes] | None = None) -> Figure:
    """Every density on three points, as a triangle, with the feasible set and the Gibbs family.

    With a width of 0 the two meet in one point, the optimum. With a positive width they share an
    arc, and the optimum is its point of most entropy. The rings are contours of entropy.

    Parameters
    ----------
    problem
        Three points, one class, one feature and a box constraint.
    truth
        a density to mark as well.
    axes
        a list of one panel to draw on, in place of a new figure.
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
    family = _gibbs(problem, _whole_line(values))
    panel.plot(*(family @ CORNERS).T, color=DUAL, linewidth=2, label="Gibbs family")
    even = "uniform" if problem.base is None else "base weights"
    _mark(panel, _gibbs(problem, np.zeros(1))[0] @ CORNERS, even, "+", GUIDE)
    if problem.records is not None:
        counted = np.bincount(problem.records[0], minlength=3) / problem.counts[0]
        _mark(panel, counted @ CORNERS, "records", "s", PRIMAL)
    if true_density is not None:
        _mark(panel, true_density @ CORNERS, "truth", "*", "#009e73", size=12)
    _mark(panel, optimum @ CORNERS, "optimum", "o", "black")
    panel.legend(frameon=False, loc="upper left", bbox_to_anchor=(-0.06, 1.02), fontsize=9)
    return cast(Figure, panel.figure)


def primal_and_dual(problem: Problem, *, axes: Sequence[Axes] | None = None) -> Figure:
    """P′ against the fitted mean, beside Q′ against λ. One's floor is the other's ceiling.

    Parameters
    ----------
    problem
        One class, one feature and a box constraint.
    axes
        Two panels to draw on, in place of a new figure.
    """
    values, mean, width = _one_constraint(problem)
    solution = solve(problem)
    left, right = panels(axes, 2)
    right.sharey(left)

    # Of all densities with a given mean, the Gibbs density has the least objective.
    family = _gibbs(problem, _whole_line(values))
    objectives = expected_log(problem, family, family)
    left.plot(family @ values, objectives, color=PRIMAL, label="least with this mean")
    allowed = np.clip([mean - width, mean + width], values.min(), values.max())
    left.axvspan(*allowed, facecolor=(PRIMAL, 0.2), edgecolor=PRIMAL, label="allowed means")
    _mark(left, [solution.densities[0] @ values, solution.objective], "optimum", "o", "black")
    feature = plain(problem.feature_names[0])
    left.set(title="P′: minimise", xlabel=f"mean of {feature}", ylabel="objective")

    best = solution.coef.item()
    reach = max(2 * abs(best), (20 if solution.is_limit else 5) / float(np.ptp(values)))
    coef = reach * np.arange(-200, 201) / 200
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
    """The feature's values, its mean and its width."""
    require("problem", problem, Problem)
    if problem.widths.shape != (1, 1) or problem.constraint != "box":
        raise InputError("problem must have one class, no groups, one feature and a box constraint")
    if not problem.features.ranges.all():
        raise InputError("problem must have a feature that varies")
    return np.asarray(problem.features)[:, 0], problem.means.item(), problem.widths.item()


def _whole_line(values: Floats) -> Floats:
    """Coefficients from one limit of the Gibbs family to the other, closest together near 0."""
    spread, nearest = np.ptp(values), np.diff(np.unique(values)).min()
    reach = np.arcsinh(40 * spread / nearest)
    return np.sinh(np.linspace(-reach, reach, 401)) / spread


def _gibbs(problem: Problem, coef: Floats) -> Floats:
    return softmax(gibbs_scores(problem, coef[:, None]), axis=1)  # type: ignore[no-any-return]


def _feasible_corners(values: Floats, low: float, high: float) -> Floats:
    """The densities at the corners of the set whose mean is from ``low`` to ``high``, in order."""
    low, high = np.clip([low, high], values.min(), values.max())
    corners, pure = [], np.eye(3)
    for start, end in ((0, 1), (1, 2), (2, 0)):
        if low <= values[start] <= high:
            corners.append(pure[start])
        if rise := values[end] - values[start]:
            shares = sorted((level - values[start]) / rise for level in (low, high))
            corners += [(1 - s) * pure[start] + s * pure[end] for s in shares if 0 < s < 1]
    return np.array(corners)


def _draw_triangle(panel: Axes, problem: Problem, values: Floats) -> None:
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
    panel.plot(*place, marker=marker, color=color, markersize=size, linestyle="", label=label)
