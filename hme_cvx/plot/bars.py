"""Draw distributions on a few outcomes as labelled bars."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import cast

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from hme_cvx.errors import InputError
from hme_cvx.plain import Distribution
from hme_cvx.plot.canvas import legend_label, plain
from hme_cvx.plot.palette import DUAL, GUIDE, PRIMAL, panels
from hme_cvx.problem.checks import check_size, require

MAX_BARS = 60
_COLOURS = (PRIMAL, DUAL, GUIDE, "#009e73", "#cc79a7", "#e69f00")
_MOST_NUMBERED = 18  # with more bars than this, their numbers would overlap


def probability_bars(
    distributions: Distribution | Mapping[str, Distribution], *, axes: Sequence[Axes] | None = None
) -> Figure:
    """Draw a bar for each outcome, with its label below and its probability above.

    Parameters
    ----------
    distributions : Distribution, or mapping from str to Distribution
        A result of ``maxent``, or up to six on the same outcomes, by their labels in the legend.
    axes : sequence of one matplotlib.axes.Axes, optional
        The panel to draw on; by default that of a new figure.

    Returns
    -------
    matplotlib.figure.Figure
        The figure that was drawn on.

    Raises
    ------
    InputError
        If the distributions have different outcomes, or would need more than 60 bars.
    """
    named = distributions if isinstance(distributions, Mapping) else {"": distributions}
    for one in named.values() or [None]:
        require("distributions", one, Distribution)
    outcomes, *others = (list(one.outcomes) for one in named.values())
    if any(other != outcomes for other in others):
        raise InputError("distributions must all have the same outcomes")
    n_bars = len(outcomes) * len(named)
    check_size("the number of distributions", len(named), len(_COLOURS))
    check_size("the number of bars", n_bars, MAX_BARS, "Use fitted_densities for a fine grid.")

    (panel,) = panels(axes, 1, width=float(np.clip(0.5 * n_bars + 1, 5.5, 10)))
    places, width = np.arange(len(outcomes)), 0.8 / len(named)
    for index, one in enumerate(named.values()):
        centres = places + (index - (len(named) - 1) / 2) * width
        bars = panel.bar(centres, one.probabilities, width, color=_COLOURS[index])
        if n_bars <= _MOST_NUMBERED:
            panel.bar_label(bars, fmt="%.3f", padding=2, fontsize=8)
    labels = [plain(outcome, 24) for outcome in outcomes]
    is_crowded = len(labels) * max(map(len, labels)) > 60
    panel.set_xticks(
        places, labels, rotation=40 * is_crowded, ha="right" if is_crowded else "center"
    )
    panel.set_ylabel("probability")
    panel.margins(y=0.1)
    if isinstance(distributions, Mapping):
        names = [legend_label(plain(name)) for name in named]
        panel.legend(
            panel.containers, names, frameon=False, loc="upper left", bbox_to_anchor=(1, 1)
        )
    return cast(Figure, panel.figure)
