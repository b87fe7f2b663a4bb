"""Draw the dual objective Q′ over the plane of two coefficients."""

from __future__ import annotations

from collections.abc import Sequence
from typing import cast

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from hme_cvx.arrays import Numbers
from hme_cvx.driver import solve
from hme_cvx.errors import InputError
from hme_cvx.plot.canvas import plain
from hme_cvx.plot.palette import DUAL, GUIDE, PRIMAL, panels
from hme_cvx.problem import Problem, checks
from hme_cvx.theory.densities import log_likelihoods

_GRID = 121  # values of each coefficient


def dual_contours(
    problem: Problem, *, path: Numbers | None = None, axes: Sequence[Axes] | None = None
) -> Figure:
    """Plot the contours of Q′ for a problem with two features, and mark the optimum.

    With positive widths, the contours have corners on the two axes, where the ℓ1 penalty is not
    differentiable. An optimum that lies on an axis has a coefficient of exactly 0.

    Parameters
    ----------
    problem : Problem
        A problem with one class, no groups, two features that vary, finite box widths and a finite
        optimum.
    path : array_like of shape (n_steps, 2), optional
        The coefficients that some algorithm visited, which are joined by a line.
    axes : sequence of one matplotlib.axes.Axes, optional
        The panel to draw on; by default that of a new figure.

    Returns
    -------
    matplotlib.figure.Figure
        The figure that was drawn on.

    Raises
    ------
    InputError
        If the problem or the path is not of that form, or ``axes`` does not hold one panel.
    """
    checks.require("problem", problem, Problem)
    widths, ranges = problem.widths, problem.features.ranges
    if widths.shape != (1, 2) or problem.constraint != "box" or not (ranges / (1 + widths)).all():
        raise InputError(
            "problem must have one class, two features that vary, and finite box widths"
        )
    visited = checks.numbers("path", np.zeros((1, 2)) if path is None else path)
    if visited.ndim != 2 or visited.shape[1] != 2 or not len(visited):
        raise InputError(f"path must have the shape (n_steps, 2), not {visited.shape}")
    solution = solve(problem)
    if solution.is_limit:
        raise InputError("problem must have a finite optimum, but its optimum is a limit")

    shown = np.vstack([visited, solution.coef, np.zeros(2)])
    margins = np.maximum(0.4 * np.ptp(shown, axis=0), 1.5 / ranges)
    across, up = np.linspace(shown.min(axis=0) - margins, shown.max(axis=0) + margins, _GRID).T
    across, up = np.union1d(across, 0), np.union1d(up, 0)  # so that the corners are sharp
    rows = (np.column_stack(np.broadcast_arrays(across, height)) for height in up)
    heights = np.array([log_likelihoods(problem, row) - np.abs(row) @ widths[0] for row in rows])
    depth = solution.objective - np.quantile(heights, 0.1)
    levels = solution.objective - depth * np.linspace(1, 0.1, 10) ** 2

    (panel,) = panels(axes, 1, 6.4, 4.4)
    lines = panel.contour(across, up, heights, levels, colors=DUAL, linewidths=0.9, linestyles="-")
    panel.clabel(lines, levels[::3], fontsize=8, fmt="%.2f")
    for draw_axis in (panel.axhline, panel.axvline):
        draw_axis(0, color=GUIDE, linewidth=0.6)
    if path is not None:
        panel.plot(*visited.T, ".-", color=PRIMAL, markersize=4, linewidth=1, label="steps")
    panel.plot(*solution.coef[0], "o", color="black", label="optimum")
    first, second = (f"λ for {plain(name)}" for name in problem.feature_names)
    panel.set(title="Contours of Q′", xlabel=first, ylabel=second)
    panel.legend(frameon=False, fontsize=9, loc="upper left", bbox_to_anchor=(1, 1))
    return cast(Figure, panel.figure)
