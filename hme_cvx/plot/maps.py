"""A map of one species' predictions."""

from __future__ import annotations

from typing import Any

import numpy as np
from matplotlib.figure import Figure

from hme_cvx.arrays import Floats, Name
from hme_cvx.errors import InputError
from hme_cvx.modeling.data.covariates import coordinates
from hme_cvx.modeling.data.tables import Table, TableLike
from hme_cvx.modeling.fitted.model import Fitted, Model, as_model
from hme_cvx.modeling.fitted.outputs import Output
from hme_cvx.plot.canvas import new_figure, plain

_MAX_DOTS = 40_000  # more sites than this are averaged over small hexagons


def prediction_map(
    model: Model | Fitted,
    sites: TableLike,
    species: Name,
    *,
    x: str | None = None,
    y: str | None = None,
    output: Output | None = None,
    without: str | None = None,
) -> Figure:
    """Draw a map of one species' predictions.

    Parameters
    ----------
    model : Model or fitted estimator
        The model to draw.
    sites : data frame or path
        The covariates and coordinates of the sites.
    species : str or int
        The species to draw.
    x, y : str, optional
        The columns of the coordinates. Columns with the usual names are found without them.
    output, without : str, optional
        As for ``Model.predict``.

    Returns
    -------
    matplotlib.figure.Figure
        The picture.
    """
    fitted = as_model(model)
    index, table = fitted.index(species), fitted.table_of(sites)
    axis_names = map_axes(table, x, y)
    values = fitted.predict(table, output=output, without=without)[:, index]
    points = np.array([*map(table.numbers, axis_names), values])
    return draw_map(points, axis_names, str(species), output or fitted.output)


def map_axes(sites: Table, x: str | None, y: str | None) -> tuple[str, str]:
    """The names of the two coordinate columns."""
    if x and y:
        return x, y
    found = coordinates(sites)
    if len(found) < 2:
        raise InputError(f"{sites.source} has no columns named like coordinates: give both x and y")
    return x or found[0], y or found[1]


def draw_map(points: Floats, axis_names: tuple[str, str], species: str, output: str) -> Figure:
    """Draw rows of x, y and prediction. A site that lacks any of the three is left blank."""
    east, north, values = points[:, np.isfinite(points).all(axis=0)]
    if not len(values):
        raise InputError("no site has both coordinates and a prediction")
    width, height = float(np.ptp(east)), float(np.ptp(north))
    shape = min(max(width / height, 0.45), 1.8) if height else 1.8
    figure = new_figure(5.2 * shape + 1.9, 6)
    axes = figure.add_subplot()
    colours: dict[str, Any] = {"vmin": 0, "vmax": 1} if output in ("cloglog", "logistic") else {}
    drawn: Any
    if len(values) > _MAX_DOTS:
        cells = (max(round(200 * shape), 1), 115)
        drawn = axes.hexbin(east, north, values, gridsize=cells, linewidths=0.2, **colours)
    else:
        size = min(90_000 * shape / len(values), 40)
        drawn = axes.scatter(east, north, size, values, marker="s", linewidths=0, **colours)
    drawn.set_rasterized(True)
    axes.set_aspect("equal", adjustable="datalim")
    axes.ticklabel_format(style="plain", useOffset=False)
    axes.locator_params(axis="x", nbins=4)
    axes.set(xlabel=plain(axis_names[0]), ylabel=plain(axis_names[1]), title=plain(species))
    figure.colorbar(drawn, label=output, shrink=0.7)
    return figure
