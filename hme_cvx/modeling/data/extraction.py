"""From records with coordinates and a stack of rasters to the two tables of a fit."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from hme_cvx.arrays import Floats, Indices
from hme_cvx.errors import InputError
from hme_cvx.messages import option
from hme_cvx.modeling.data.covariates import Columns, axes_of
from hme_cvx.modeling.data.inputs import Inputs
from hme_cvx.modeling.data.rasters import (
    Band,
    Rasters,
    Stack,
    describe,
    import_rasterio,
    moved,
    open_stack,
)
from hme_cvx.modeling.data.tables import Table
from hme_cvx.modeling.data.tables.labels import name_key
from hme_cvx.modeling.data.tables.nodata import is_nodata, undeclared_codes
from hme_cvx.modeling.data.variables import is_complete
from hme_cvx.problem.checks import generator, whole_number

NO_COORDINATES, OFF_GRID, NO_DATA = -1, -2, -3  # in place of a cell
_CAUSES = {
    NO_COORDINATES: "with no coordinates",
    OFF_GRID: "off the grid",
    NO_DATA: "on cells with no data",
}


def with_rasters(inputs: Inputs, columns: Columns, rasters: Rasters) -> tuple[Inputs, Columns]:
    """Give each record its cell's values, draw the background, and make bands the covariates."""
    if inputs.background is not None:
        raise InputError(f"the background is drawn from {option('rasters')}, so give no other")
    table = inputs.presences
    axes = axes_of(table, columns.coordinates, option("rasters"))
    with open_stack(rasters.paths) as stack:
        stack.choose(name for name in columns.ignore if name not in table)  # refuses a wrong name
        unused = {*map(name_key, [*columns.ignore, columns.effort or ""])}
        names = columns.covariates or [
            band.name for band in stack.bands if name_key(band.name) not in unused
        ]
        bands = stack.choose([*names, *columns.categorical, *filter(None, [columns.effort])])
        cells = locate(stack, table, axes, rasters.crs)
        values, background = _sample(stack, bands, cells, rasters, table.nodata)
    kept = [at for at, name in enumerate(table.names) if name not in background]
    presences = replace(
        table,
        names=(*(table.names[at] for at in kept), *background.names),
        cells=[*(table.cells[at] for at in kept), *values],
    )
    cells[~is_complete(values) & (cells >= 0)] = NO_DATA
    inputs = replace(inputs, presences=presences, background=background, cells=cells)
    for mark, cause in _CAUSES.items():
        inputs = inputs.without(np.asarray(inputs.cells == mark), cause)
    return inputs, replace(columns, covariates=names, coordinates=axes, ignore=())


def locate(stack: Stack, table: Table, axes: tuple[str, str], crs: str | None) -> Indices:
    """Find each row's cell, and refuse coordinates that seem to be in another system."""
    x, y = (table.numbers(name).copy() for name in axes)
    is_known = ~np.isnan(x + y)
    if not is_known.any():
        raise InputError(f"{table.source} has no row with both {axes[0]!r} and {axes[1]!r}")
    if crs is not None:
        x[is_known], y[is_known] = _transformed(stack, x[is_known], y[is_known], crs)
    cells = _cells(stack, x[is_known], y[is_known])
    share = np.mean(cells >= 0)
    is_degrees = np.median(abs(x[is_known])) <= 360 and np.median(abs(y[is_known])) <= 90
    is_projected = stack.crs.is_projected if stack.crs else np.abs(stack.grid.bounds).max() > 360
    if share < 0.5 < np.mean(_cells(stack, y[is_known], x[is_known]) >= 0):
        cause = f"x and y seem to be swapped; {option('coordinates')} names x first"
    elif crs is None and is_degrees and is_projected and max(stack.grid.res) > 10:
        cause = f"they seem to be degrees, on a projected grid. Give {option('crs')} as EPSG:4326"
    elif not share:
        cause = f"none is on the grid. If they are in another system, name it with {option('crs')}"
    else:
        found = np.full(len(table), NO_COORDINATES)
        found[is_known] = cells
        return found
    ranges = (
        f"{name} {np.nanmin(one):.8g} to {np.nanmax(one):.8g}"
        for name, one in zip(axes, (x, y), strict=True)
    )
    raise InputError(
        f"{table.source} has {' and '.join(ranges)}, and {stack.grid.name} has "
        f"{describe(stack.grid)}. The coordinates do not fit: {cause}"
    )


def _transformed(stack: Stack, x: Floats, y: Floats, crs: str) -> tuple[Floats, Floats]:
    if not stack.crs:
        raise InputError(f"{option('crs')} needs rasters that state their own coordinate system")
    try:
        east, north = import_rasterio().warp.transform(crs, stack.crs, x, y)
    except Exception as error:  # GDAL's errors have no public base class
        raise InputError(
            f"{option('crs')}: the records cannot be taken from {crs!r}: {error}"
        ) from None
    return np.array(east), np.array(north)


def _cells(stack: Stack, x: Floats, y: Floats) -> Indices:
    with np.errstate(invalid="ignore"):
        columns, rows = np.floor(moved(~stack.grid.transform, x, y))
        is_inside = (
            (rows >= 0) & (rows < stack.grid.height) & (columns >= 0) & (columns < stack.grid.width)
        )
        return np.where(is_inside, rows * stack.grid.width + columns, OFF_GRID).astype(np.intp)


def _sample(
    stack: Stack, bands: Sequence[Band], cells: Indices, rasters: Rasters, nodata: float | None
) -> tuple[Floats, Table]:
    """Read the records' cells, and draw the background from the cells that have every value.

    Each cell has a random key, and those with the smallest keys are drawn. The keys depend only on
    the seed and the cell, so the draw is the same however a file is divided into blocks.
    """
    size = whole_number(option("n_background", "--background-size"), rasters.n_background, 1)
    salt = generator(option("random_state", "--seed"), rasters.seed).integers(
        2**63, dtype=np.uint64
    )
    recorded, drawn = np.full((len(bands), len(cells)), np.nan), np.empty((len(bands), 0))
    drawn_cells = np.empty(0, dtype=np.intp)
    rows, columns = np.divmod(cells, stack.grid.width)
    for window, values in stack.scan(bands, progress=rasters.progress):
        here = stack.cells(window)
        inside = (window.rows.start <= rows) & (rows < window.rows.stop)
        inside &= (window.columns.start <= columns) & (columns < window.columns.stop)
        places = len(drawn_cells) + here.searchsorted(cells[inside])
        drawn, drawn_cells = np.hstack([drawn, values]), np.append(drawn_cells, here)
        drawn[is_nodata(drawn, nodata)] = np.nan
        for row in drawn if nodata is not None else ():
            codes = [code for code, is_certain in undeclared_codes(row).items() if is_certain]
            row[np.isin(row, codes)] = np.nan
        recorded[:, inside], is_whole = drawn[:, places], is_complete(drawn)
        drawn, drawn_cells = drawn[:, is_whole], drawn_cells[is_whole]
        if len(drawn_cells) > size:
            kept = _keys(drawn_cells, salt).argpartition(size)[:size]
            drawn, drawn_cells = drawn[:, kept], drawn_cells[kept]
    order = drawn_cells.argsort()
    return recorded, stack.table(bands, drawn[:, order], drawn_cells[order], nodata)


def _keys(cells: Indices, salt: np.uint64) -> NDArray[np.uint64]:
    """Hash the cells' numbers with the mixing function of SplitMix64."""
    keys = cells.astype(np.uint64) * np.uint64(0x9E3779B97F4A7C15) + salt
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB), (31, 1)):
        keys = (keys ^ keys >> np.uint64(shift)) * np.uint64(factor)
    return keys
