"""Compare solvers on the suite by a performance profile."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, cast

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from hme_cvx.arrays import Floats
from hme_cvx.errors import InputError
from hme_cvx.plot.canvas import legend_label, plain
from hme_cvx.plot.palette import panels

if TYPE_CHECKING:
    from hme_cvx.referee.suite import Scorecard

_SHORTEST = 1e-6  # seconds; a clock may report 0
_STYLES = ("-", "--", "-.", ":")


def performance_profile(
    scorecards: Mapping[str, Scorecard], *, axes: Sequence[Axes] | None = None
) -> Figure:
    """Plot the share of problems that each solver passes within a factor of the fastest time.

    This is Dolan and Moré's performance profile, with a panel for each accuracy. The height of a
    curve at 1 is the share on which that solver is the fastest to pass, and its height at the far
    right is the share that it passes at all. Only the problems on every scorecard are counted.

    Parameters
    ----------
    scorecards : mapping from str to Scorecard
        The result of ``suite.scorecard`` for each solver, by the solver's name.
    axes : sequence of three matplotlib.axes.Axes, optional
        The panels to draw on; by default those of a new figure.

    Returns
    -------
    matplotlib.figure.Figure
        The figure that was drawn on.

    Raises
    ------
    InputError
        If the scorecards share no problem, or an answer that passes has no time.
    """
    cards = dict(scorecards)
    scored = [set(next(iter(card.verdicts.values()))) for card in cards.values()]
    if not scored or not (names := sorted(set.intersection(*scored))):
        raise InputError("scorecards must have at least one problem in common")
    ratios = {tol: _time_ratios(cards, names, tol) for tol in next(iter(cards.values())).verdicts}
    end = 2 * max(table[table < np.inf].max(initial=1) for table in ratios.values())
    drawn = panels(axes, len(ratios), width=3.7)
    for panel, (tol, table) in zip(drawn, ratios.items(), strict=True):
        for index, row in enumerate(table):
            factors = np.unique([1, *row[row < np.inf], end])
            shares = (row <= factors[:, None]).mean(axis=1)
            panel.step(factors, shares, where="post", linestyle=_STYLES[index % len(_STYLES)])
        panel.set(xscale="log", xlim=(1, end), ylim=(0, 1.02), title=f"tolerance {tol:.0e}")
        panel.set_xlabel("time, as a multiple of the fastest")
    drawn[0].set_ylabel(f"share of {len(names)} problems passed")
    labels = [legend_label(plain(name)) for name in cards]
    drawn[-1].legend(
        drawn[-1].lines, labels, loc="upper left", bbox_to_anchor=(1, 1), frameon=False
    )
    return cast(Figure, drawn[0].figure)


def _time_ratios(cards: Mapping[str, Scorecard], names: Sequence[str], tol: float) -> Floats:
    """Divide each solver's time on each problem by the least. A failure's ratio is infinite."""
    times = np.full((len(cards), len(names)), np.inf)
    for row, (solver, card) in zip(times, cards.items(), strict=True):
        for column, name in enumerate(names):
            if card.verdicts[tol][name].passed:
                if name not in card.seconds:
                    raise InputError(
                        f"{solver!r} gives no time for {name!r}: add the field seconds"
                    )
                row[column] = max(card.seconds[name], _SHORTEST)
    fastest = times.min(axis=0)
    times /= np.where(fastest < np.inf, fastest, 1.0)
    return times
