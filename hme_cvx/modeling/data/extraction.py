"""From records with coordinates and a stack of rasters to the two tables of a fit."""

from collections import Counter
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
from hme_cvx.modeling.data.tables.nodata import certain_codes, is_nodata
from hme_cvx.modeling.data.variables import code_notes, is_complete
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
        labels = [name for name in columns.categorical if name_key(name) not in unused]
        bands = stack.choose([*names, *labels, *filter(None, [columns.effort])])
        cells = _cells(stack, *locate(stack, table, axes, rasters.crs))
        values, background, codes = _sample(stack, bands, cells, rasters, table.nodata)
    kept = [at for at, name in enumerate(table.names) if name not in background]
    presences = replace(
        table,
        names=(*(table.names[at] for at in kept), *background.names),
        cells=[*(table.cells[at] for at in kept), *values],
    )
    cells[~is_complete(values) & (cells >= 0)] = NO_DATA
    notes = *inputs.notes, *code_notes(codes, "cell")
    inputs = replace(inputs, presences=presences, background=background, cells=cells, notes=notes)
    for mark, cause in _CAUSES.items():
        inputs = inputs.without(np.asarray(inputs.cells == mark), cause)
    return inputs, replace(
        columns, covariates=names, categorical=labels, coordinates=axes, ignore=()
    )


def locate(
    stack: Stack, table: Table, axes: tuple[str, str], crs: str | None
) -> tuple[Floats, Floats]:
    """Find each row's place in the grid's system, and refuse rows that seem to be in another."""
    x, y = (table.numbers(name).copy() for name in axes)
    is_known = ~np.isnan(x + y)
    if not is_known.any():
        raise InputError(f"{table.source} has no row with both {axes[0]!r} and {axes[1]!r}")
    if crs is not None:
        x[is_known], y[is_known] = _transformed(stack, x[is_known], y[is_known], crs)
    east = x
    if stack.crs and stack.crs.is_geographic:  # a grid may run from 0° to 360°, or across 180°
        west = min(stack.grid.bounds.left, stack.grid.bounds.right)
        east = x + np.where(abs(x) > 360, 0, 360 * (x < west) - 360 * (x > west + 360))
    share = np.mean(_cells(stack, east[is_known], y[is_known]) >= 0)
    is_degrees = np.median(abs(x[is_known])) <= 360 and np.median(abs(y[is_known])) <= 90
    is_projected = stack.crs.is_projected if stack.crs else np.abs(stack.grid.bounds).max() > 360
    if share < 0.5 < np.mean(_cells(stack, y[is_known], x[is_known]) >= 0):
        cause = f"x and y seem to be swapped; {option('coordinates')} names x first"
    elif crs is None and is_degrees and is_projected and max(stack.grid.res) > 10:
        cause = f"they seem to be degrees, on a projected grid. Give {option('crs')} as EPSG:4326"
    elif not share:
        cause = f"none is on the grid. If they are in another system, name it with {option('crs')}"
    else:
        return east, y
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
    rasterio, placed = import_rasterio(), np.full((2, len(x)), np.inf)
    try:
        # One impossible latitude would make GDAL refuse all the points.
        is_real = (abs(y) <= 90) | (not rasterio.CRS.from_user_input(crs).is_geographic)
        placed[:, is_real] = rasterio.warp.transform(crs, stack.crs, x[is_real], y[is_real])
    except Exception as error:  # GDAL's errors have no public base class
        raise InputError(
            f"{option('crs')}: the records cannot be taken from {crs!r}: {error}"
        ) from None
    return placed[0], placed[1]


def _cells(stack: Stack, x: Floats, y: Floats) -> Indices:
    """Find each point's cell. The grid's outer edges belong to it."""
    shape = np.array(stack.grid.shape)[:, None]
    with np.errstate(invalid="ignore"):
        # Rounding must not move a point that is on a line between cells.
        places = np.round(moved(~stack.grid.transform, x, y)[::-1], 8)
        is_inside = ((places >= 0) & (places <= shape)).all(axis=0)
        rows, columns = np.minimum(np.floor(places), shape - 1)
        cells = np.where(is_inside, rows * stack.grid.width + columns, OFF_GRID)
    return np.where(np.isnan(x) | np.isnan(y), NO_COORDINATES, cells).astype(np.intp)


def _sample(
    stack: Stack, bands: Sequence[Band], cells: Indices, rasters: Rasters, nodata: float | None
) -> tuple[Floats, Table, Counter[tuple[str, float]]]:
    """Read the records' cells, and draw the background from the cells that have every value.

    Each cell has a random key, and those with the smallest keys are drawn. The keys depend only on
    the seed and the cell, so the draw is the same however a file is divided into blocks.
    The last result counts the cells of each band that hold an undeclared code for no data.
    """
    size = whole_number(option("n_background", "--background-size"), rasters.n_background, 1)
    salt = generator(option("random_state", "--seed"), rasters.seed).integers(
        2**63, dtype=np.uint64
    )
    recorded, drawn = np.full((len(bands), len(cells)), np.nan), np.empty((len(bands), 0))
    drawn_cells, codes = np.empty(0, dtype=np.intp), Counter[tuple[str, float]]()
    rows, columns = np.divmod(cells, stack.grid.width)
    for window, values in stack.scan(bands, progress=rasters.progress):
        here = stack.cells(window)
        inside = (window.rows.start <= rows) & (rows < window.rows.stop)
        inside &= (window.columns.start <= columns) & (columns < window.columns.stop)
        places = len(drawn_cells) + here.searchsorted(cells[inside])
        drawn, drawn_cells = np.hstack([drawn, values]), np.append(drawn_cells, here)
        drawn[is_nodata(drawn, nodata)] = np.nan
        for band, row in zip(bands, drawn, strict=True):
            for code in certain_codes(row) if nodata is not None else ():
                codes[band.name, code] += int((row == code).sum())
                row[row == code] = np.nan
        recorded[:, inside], is_whole = drawn[:, places], is_complete(drawn)
        drawn, drawn_cells = drawn[:, is_whole], drawn_cells[is_whole]
        if len(drawn_cells) > size:
            kept = _keys(drawn_cells, salt).argpartition(size)[:size]
            drawn, drawn_cells = drawn[:, kept], drawn_cells[kept]
    order = drawn_cells.argsort()
    return recorded, stack.table(bands, drawn[:, order], drawn_cells[order], nodata), codes


def _keys(cells: Indices, salt: np.uint64) -> NDArray[np.uint64]:
    """Hash the cells' numbers with the mixing function of SplitMix64."""
    keys = cells.astype(np.uint64) * np.uint64(0x9E3779B97F4A7C15) + salt
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB), (31, 1)):
        keys = (keys ^ keys >> np.uint64(shift)) * np.uint64(factor)
    return keys
