"""Plot regularisation paths, which show how the coefficients change as the widths grow."""

from __future__ import annotations

from collections.abc import Callable
from typing import cast

import numpy as np
from matplotlib.figure import Figure

from hme_cvx.arrays import Numbers
from hme_cvx.errors import InputError
from hme_cvx.path import solve_path
from hme_cvx.plot.canvas import plain
from hme_cvx.plot.palette import GUIDE, panels
from hme_cvx.problem import Problem, checks
from hme_cvx.widths import Rule, safe

MAX_FEATURES = 6
MAX_ROWS = 10  # matplotlib's default cycle has ten colours


def coefficient_paths(
    problem: Problem, betas: Numbers | None = None, *, rule: Callable[[float], Rule] = safe
) -> Figure:
    """Plot each class's λ and each group's η against β0, with a panel for each feature.

    The problem is solved once for each value of β0. The groups' lines are dashed.

    Parameters
    ----------
    problem : Problem
        A problem with at most 6 features, and at most 10 classes and groups in all. Its own widths
        are not used.
    betas : array_like of shape (n_betas,), optional
        Two or more positive values of β0. The default is 40 values from 0.03 to 30, evenly spaced
        on a log scale.
    rule : callable, default ``widths.safe``
        A function that takes β0 and returns a rule for the widths, such as ``widths.section6``.

    Returns
    -------
    matplotlib.figure.Figure
        The figure that was drawn on.

    Raises
    ------
    InputError
        If the problem is too large to draw, or ``betas`` or ``rule`` is not as described.
    """
    checks.require("problem", problem, Problem)
    checks.check_size("the number of problem's features", problem.n_features, MAX_FEATURES)
    checks.check_size("the number of problem's classes and groups", len(problem.widths), MAX_ROWS)
    grid = checks.numbers("betas", np.geomspace(0.03, 30, 40) if betas is None else betas)
    if grid.ndim != 1 or len(grid) < 2 or grid.min() <= 0:
        raise InputError("betas must be a list of two or more positive numbers")
    if not callable(rule):
        raise InputError("rule must be a function of β0, such as hme_cvx.widths.safe")
    grid.sort()
    solutions = solve_path(problem, [rule(beta) for beta in grid])
    paths = np.array([np.vstack([one.coef, one.group_coef]) for one in solutions])

    labels = [f"λ, {plain(name)}" for name in problem.classes]
    labels += [f"η, {plain(name)}" for name in problem.groups]
    row = panels(None, problem.n_features)
    for panel, feature, lines in zip(row, problem.feature_names, paths.T, strict=True):
        panel.axhline(0, color=GUIDE, linewidth=0.6)
        for index, (line, label) in enumerate(zip(lines, labels, strict=True)):
            panel.plot(grid, line, "-" if index < problem.n_classes else "--", label=label)
        panel.set(title=plain(feature), xscale="log", xlabel="β0")
    row[0].set_ylabel("coefficient")
    row[0].legend(frameon=False, fontsize=9)
    return cast(Figure, row[0].figure)
