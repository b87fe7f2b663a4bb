"""The colours and the layout of panels that the teaching plots share."""

from collections.abc import Sequence

from matplotlib.axes import Axes

from hme_cvx.errors import InputError
from hme_cvx.plot.canvas import new_figure

# Readers with red-green colour blindness can tell this blue from this vermilion.
PRIMAL = "#0072b2"
DUAL = "#d55e00"
GUIDE = "0.45"


def panels(
    axes: Sequence[Axes] | None, count: int, width: float = 4.2, height: float = 3.4
) -> list[Axes]:
    """Return the caller's ``axes``, or a new row of ``count`` panels of this size in inches.

    Either way, the top and right borders of each panel are hidden.
    """
    if axes is None:
        axes = list(new_figure(count * width, height).subplots(1, count, squeeze=False)[0])
    if not hasattr(axes, "__len__") or len(axes) != count:
        raise InputError(f"axes must be a list of {count} matplotlib axes")
    for panel in axes:
        panel.spines[["top", "right"]].set_visible(False)
    return list(axes)
