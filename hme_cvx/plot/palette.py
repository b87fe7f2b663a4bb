"""What the teaching pictures share: one colour for each side of the duality, and their panels."""

from __future__ import annotations

from collections.abc import Sequence

from matplotlib.axes import Axes

from hme_cvx.errors import InputError
from hme_cvx.plot.canvas import new_figure

# Blue and vermilion stay apart for readers who confuse red and green.
PRIMAL = "#0072b2"
DUAL = "#d55e00"
GUIDE = "0.45"


def panels(
    axes: Sequence[Axes] | None, count: int, width: float = 4.2, height: float = 3.4
) -> list[Axes]:
    """The caller's ``axes``, or a new row of ``count`` panels, each of this size in inches."""
    if axes is None:
        axes = list(new_figure(count * width, height).subplots(1, count, squeeze=False)[0])
    if not hasattr(axes, "__len__") or len(axes) != count:
        raise InputError(f"axes must be a list of {count} matplotlib axes")
    for panel in axes:
        panel.spines[["top", "right"]].set_visible(False)
    return list(axes)
