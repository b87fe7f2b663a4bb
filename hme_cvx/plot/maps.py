"""A map of one species' predictions."""

from __future__ import annotations

from collections.abc import Iterable
from math import ceil
from typing import Any, NamedTuple, cast

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.transforms import Affine2D

from hme_cvx.arrays import Floats, Name, blocks
from hme_cvx.errors import InputError
from hme_cvx.messages import counted, warn
from hme_cvx.modeling.data.covariates import coordinates
from hme_cvx.modeling.data.extraction import locate
from hme_cvx.modeling.data.inputs import is_absent
from hme_cvx.modeling.data.rasters import RasterPaths, Rasters, is_raster, open_stack
from hme_cvx.modeling.data.tables import Table, TableLike, as_table
from hme_cvx.modeling.data.tables.labels import name_key
from hme_cvx.modeling.fitted.model import Fitted, Model, as_model
from hme_cvx.modeling.fitted.outputs import Quantity
from hme_cvx.modeling.fitted.prediction import Predictor, Tally, predict_table
from hme_cvx.plot.canvas import new_figure, plain

_MAX_DOTS = 40_000  # more sites than this are averaged over small hexagons
_MAX_PIXELS = 1200  # along a side; a larger raster is read at every few cells


class Request(NamedTuple):
    """What a map shows."""

    predictor: Predictor
    species: str
    output: Quantity
    clamp: bool
    tally: Tally

    def at(self, sites: Table) -> Floats:
        """Predict the one species, at a few sites at a time so that memory stays small."""
        column = 0 if self.output == "mess" else self.predictor.species.index(self.species)
        parts = blocks(len(sites), len(self.predictor.species), 1 << 21)
        tables = (sites.take(np.arange(part.start, part.stop)) for part in parts)
        choices = self.output, self.clamp, self.tally
        return np.concatenate(
            [predict_table(self.predictor, one, *choices)[:, column].copy() for one in tables]
        )


def prediction_map(
    model: Model | Fitted,
    sites: TableLike | RasterPaths,
    species: Name,
    *,
    x: str | None = None,
    y: str | None = None,
    output: Quantity | None = None,
    without: str | None = None,
    records: TableLike | None = None,
    crs: str | None = None,
) -> Figure:
    """Draw a map of one species' predictions.

    Parameters
    ----------
    model : Model or fitted estimator
        The model to draw.
    sites : data frame, path or list of paths
        A table of the sites' covariates and coordinates, or rasters.
    species : str or int
        The species to draw.
    x, y : str, optional
        The columns of the coordinates. Columns with the usual names are found without them.
    output, without : str, optional
        As for ``Model.predict``.
    records : data frame or path, optional
        Records with coordinates. The species' own presences are marked on the map.
    crs : str, optional
        The records' coordinate system, if it is not the rasters'.

    Returns
    -------
    matplotlib.figure.Figure
        The picture.
    """
    fitted = as_model(model) if without is None else as_model(model).without(without)
    name = fitted.species[fitted.index(species)]
    request = Request(fitted, name, output or fitted.output, fitted.clamp, Tally())
    if is_raster(sites):
        figure = raster_map(request, cast(RasterPaths, sites), fitted.nodata)
    else:
        figure = site_map(request, [fitted.table_of(cast(TableLike, sites))], x, y)
    if records is not None:
        table, paths = as_table("records", records, ["species"]), cast(RasterPaths, sites)
        mark_records(figure, table, name, x, y, Rasters(paths, crs) if is_raster(sites) else None)
    warn(request.tally.notes())
    return figure


def site_map(request: Request, tables: Iterable[Table], x: str | None, y: str | None) -> Figure:
    """Draw a dot at each site that has coordinates and a prediction."""
    parts = []
    for sites in tables:
        names = _axis_names(sites, x, y)
        parts.append([*map(sites.numbers, names), request.at(sites)])
    points = np.hstack(parts)
    east, north, values = points[:, np.isfinite(points).all(axis=0)]
    if not len(values):
        raise InputError("no site has both coordinates and a prediction")
    axes, shape = _new_map(float(np.ptp(east)), float(np.ptp(north)))
    colours = _colours(request.output)
    drawn: Any
    if len(values) > _MAX_DOTS:
        cells = (max(round(200 * shape), 1), 115)
        drawn = axes.hexbin(east, north, values, gridsize=cells, linewidths=0.2, **colours)
    else:
        size = min(90_000 * shape / len(values), 40)
        drawn = axes.scatter(east, north, size, values, marker="s", linewidths=0, **colours)
    drawn.set_rasterized(True)
    axes.set_aspect("equal", adjustable="datalim")
    return _labelled(axes, drawn, request, names)


def raster_map(request: Request, paths: RasterPaths, nodata: float | None) -> Figure:
    """Draw the predictions over rasters as an image."""
    request.tally.unit = "cell"
    with open_stack(paths) as stack:
        grid, step = stack.grid, ceil(max(stack.grid.shape) / _MAX_PIXELS)
        shape = ceil(grid.height / step), ceil(grid.width / step)
        bands = stack.choose(variable.name for variable in request.predictor.variables)
        values = stack.read(bands, None, shape)
        sites = stack.table(bands, values, np.arange(len(values[0])), nodata)
    left, bottom, right, top = grid.bounds
    axes, _ = _new_map(abs(right - left), abs(top - bottom))
    extent = 0, grid.width, grid.height, 0
    drawn = axes.imshow(
        request.at(sites).reshape(shape),
        extent=extent,
        interpolation="nearest",
        **_colours(request.output),
    )
    drawn.set_transform(Affine2D(np.reshape(grid.transform, (3, 3))) + axes.transData)
    axes.set(xlim=sorted((left, right)), ylim=sorted((bottom, top)))
    is_degrees = stack.crs and stack.crs.is_geographic
    return _labelled(axes, drawn, request, ("longitude", "latitude") if is_degrees else ("x", "y"))


def mark_records(
    figure: Figure,
    records: Table,
    species: str,
    x: str | None,
    y: str | None,
    rasters: Rasters | None,
) -> None:
    """Mark the rows that name the species, or every row of a table that is all numbers."""
    axes, columns = figure.axes[0], [records.column(name) for name in records.names if name]
    words = [one for one in columns if not one.is_numeric or name_key(one.name) == "species"]
    own = np.array([np.equal(one.text, species) for one in words]).any(axis=0) if words else True
    if rasters is None:
        east, north = map(records.numbers, _axis_names(records, x, y))
    else:
        with open_stack(rasters.paths) as stack:
            east, north = locate(stack, records, _axis_names(records, x, y), rasters.crs)
    (left, right), (bottom, top) = axes.get_xlim(), axes.get_ylim()
    inside = (left <= east) & (east <= right) & (bottom <= north) & (north <= top)
    if not (inside := inside & own & ~is_absent(records)).any():
        raise InputError(f"{records.source} has no record of {species!r} within the map")
    label = counted(int(inside.sum()), "record")
    axes.scatter(east[inside], north[inside], 8, "red", edgecolors="white", lw=0.3, label=label)
    axes.legend(loc="lower left", fontsize="small")


def _axis_names(table: Table, x: str | None, y: str | None) -> tuple[str, str]:
    if x and y:
        return x, y
    found = coordinates(table)
    if len(found) < 2:
        raise InputError(f"{table.source} has no columns named like coordinates: give both x and y")
    return x or found[0], y or found[1]


def _new_map(width: float, height: float) -> tuple[Axes, float]:
    """Make a panel of about the map's shape, and return that shape."""
    shape = min(max(width / height, 0.45), 1.8) if height else 1.8
    return new_figure(5.2 * shape + 1.9, 6).add_subplot(), shape


def _colours(output: Quantity) -> dict[str, Any]:
    if output == "mess":  # red marks the sites outside the training range
        return {"cmap": "RdYlBu", "vmin": -100, "vmax": 100}
    return {"vmin": 0, "vmax": 1} if output in ("cloglog", "logistic") else {}


def _labelled(axes: Axes, drawn: Any, request: Request, names: tuple[str, str]) -> Figure:
    axes.ticklabel_format(style="plain", useOffset=False)
    axes.locator_params(axis="x", nbins=4)
    title = "similarity to the training sites" if request.output == "mess" else request.species
    axes.set(xlabel=plain(names[0]), ylabel=plain(names[1]), title=plain(title))
    figure = cast(Figure, axes.figure)
    figure.colorbar(drawn, label=request.output, shrink=0.7)
    return figure
