"""Prediction over a stack of rasters, written to a GeoTIFF a window at a time."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from hme_cvx.arrays import Floats, blocks
from hme_cvx.errors import InputError
from hme_cvx.modeling.data.rasters import (
    WINDOW_CELLS,
    RasterPaths,
    Stack,
    Window,
    import_rasterio,
    open_stack,
)
from hme_cvx.modeling.data.tables import Table
from hme_cvx.modeling.fitted.outputs import Quantity
from hme_cvx.modeling.fitted.prediction import Predictor, Tally, column_names, read_complete
from hme_cvx.output import FilePath, check_outputs, whole_file

WINDOW_PREDICTIONS = 1 << 22  # cells × species, unless one block of the input holds more


def predict_rasters(
    predictor: Predictor,
    paths: RasterPaths,
    out: FilePath,
    output: Quantity,
    clamp: bool,
    nodata: float | None,
    progress: Callable[[float], object] | None = None,
) -> Tally:
    """Write a band of single-precision predictions for each species, with NaN for no data."""
    if Path(out).suffix.lower() not in (".tif", ".tiff"):
        raise InputError(f"cannot write {out}: the name of a GeoTIFF must end in .tif")
    names, tally = column_names(predictor, output), Tally(unit="cell")
    most = min(WINDOW_CELLS, WINDOW_PREDICTIONS // len(names))
    with open_stack(paths) as stack:
        check_outputs([out], [band.file.name for band in stack.bands])
        bands, profile = (
            stack.choose(one.name for one in predictor.variables),
            _profile(stack, most),
        )
        with whole_file(out) as draft:
            with import_rasterio().open(draft, "w", count=len(names), **profile) as file:
                file.descriptions = names
                for window, values in stack.scan(bands, most, progress):
                    sites = stack.table(bands, values, stack.cells(window), nodata)
                    result = _by_band(predictor, sites, output, clamp, tally)
                    file.write(result.reshape(len(names), *window.shape), window=window.ranges)
            _check_written(draft, out, window)
    return tally


def _by_band(
    predictor: Predictor, sites: Table, output: Quantity, clamp: bool, tally: Tally
) -> Floats:
    """Predict in single precision, shape (n_bands, n_cells), a few cells at a time."""
    values, complete = read_complete(predictor, sites, clamp and output != "mess", tally)
    result = np.full((len(column_names(predictor, output)), len(sites)), np.nan, np.float32)
    places = np.flatnonzero(complete)
    for part in blocks(len(places), max(len(result), len(values))):
        with np.errstate(over="ignore"):
            result[:, places[part]] = predictor.predict_values(values[:, part], output, clamp).T
    return result


def _profile(stack: Stack, most: int) -> dict[str, Any]:
    """Lay the output out in blocks that the windows cover whole, so that each is written once."""
    height, width = stack.grid.block_shapes[0]
    layout = {"tiled": True, "blockysize": height, "blockxsize": width}
    if width >= stack.grid.width or height % 16 or width % 16:
        layout = {"blockysize": stack.window_shape(most)[0]}
    grid = {key: getattr(stack.grid, key) for key in ("width", "height", "transform")}
    storage = {
        "compress": "deflate",
        "zlevel": 1,
        "predictor": 3,
        "interleave": "band",
        "bigtiff": "if_safer",
    }
    return {
        "driver": "GTiff",
        "dtype": "float32",
        "nodata": np.nan,
        "crs": stack.crs,
        **grid,
        **layout,
        **storage,
    }


def _check_written(draft: Path, out: FilePath, last: Window) -> None:
    """GDAL only logs a failure to write while it closes a file, so read the end back."""
    try:
        with import_rasterio().open(draft) as file:
            file.read(window=last.ranges)
    except OSError:
        raise InputError(f"cannot write {out}: it was cut short. Is the disk full?") from None
