"""Plot how the certified bounds close in on the optimum as a solver runs."""

from __future__ import annotations

from collections.abc import Sequence
from typing import cast

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from hme_cvx.errors import InputError
from hme_cvx.plot.palette import DUAL, GUIDE, PRIMAL, panels
from hme_cvx.solution import Solution

_MAX_MARKERS = 60


def converging_bounds(solution: Solution, *, axes: Sequence[Axes] | None = None) -> Figure:
    """Plot the best upper and lower bounds found by each step, beside their gap on a log scale.

    Parameters
    ----------
    solution : Solution
        A solution with a history, from ``solve(problem, record=True)``.
    axes : sequence of two matplotlib.axes.Axes, optional
        The panels to draw on; by default those of a new figure.

    Returns
    -------
    matplotlib.figure.Figure
        The figure that was drawn on.

    Raises
    ------
    InputError
        If the solution has no history, or ``axes`` does not hold two panels.
    """
    if not isinstance(solution, Solution) or not solution.history:
        raise InputError("solution must be a Solution from solve(problem, record=True)")
    steps, lower, upper = np.array(solution.history).T
    # Every earlier bound remains true, so draw the best one so far.
    lower, upper = np.maximum.accumulate(lower), np.minimum.accumulate(upper)
    bounds, gaps = panels(axes, 2)
    marker = "." if len(steps) <= _MAX_MARKERS else ""
    bounds.plot(steps, upper, color=PRIMAL, marker=marker, label="P′ at feasible densities")
    bounds.plot(steps, lower, color=DUAL, marker=marker, label="Q′ at the coefficients")
    bounds.fill_between(steps, lower, upper, color="0.92")
    bounds.axhline(solution.objective, color=GUIDE, linestyle="--", linewidth=0.8, label="optimum")
    bounds.set_ylabel("objective")
    bounds.legend(frameon=False, fontsize=9)
    gaps.plot(steps, np.maximum(upper - lower, np.finfo(float).eps), color="0.15", marker=marker)
    gaps.set(yscale="log", ylabel="certified gap")
    for panel in (bounds, gaps):
        panel.set_xlabel(f"steps of method {solution.method!r}")
        panel.locator_params(axis="x", integer=True)
    return cast(Figure, bounds.figure)
