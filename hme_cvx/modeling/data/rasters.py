"""A stack of aligned rasters, read a window at a time through rasterio."""

from __future__ import annotations

import re
import warnings
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from hme_cvx.arrays import Floats, Indices
from hme_cvx.errors import InputError
from hme_cvx.messages import option, quoted
from hme_cvx.modeling.data.tables import Table
from hme_cvx.modeling.data.tables.labels import name_key, tidy
from hme_cvx.modeling.data.tables.nodata import certain_codes, is_nodata
from hme_cvx.output import FilePath

RasterPaths = FilePath | Sequence[FilePath]

SUFFIXES = (".tif", ".tiff", ".asc")
WINDOW_CELLS = 1 << 17  # enough to hide the cost of a call, and few enough to stay in cache
CACHE_BYTES = 64 << 20  # GDAL's default is a twentieth of the machine's memory
ALIGNED = 0.01  # of a cell; an ASCII grid rounds its corner and its cell size


@dataclass(frozen=True)
class Rasters:
    """Where the covariates come from, and how to sample them.

    Attributes
    ----------
    crs
        The records' coordinate system, if it is not the rasters'.
    n_background, seed
        How many cells to draw for the background, and the seed of the draw.
    progress
        Called with the share of the cells that has been read.
    """

    paths: RasterPaths
    crs: str | None = None
    n_background: int = 10_000
    seed: Any = 0
    progress: Callable[[float], object] | None = None


class Band(NamedTuple):
    """One band of an open file.

    Attributes
    ----------
    number
        The band's position in the file, counted from 1.
    has_mask
        Whether the file marks its missing cells in a mask or an alpha band.
    """

    name: str
    file: Any
    number: int
    has_mask: bool

    def values(self, stored: Floats) -> Floats:
        """Turn stored numbers into values, with NaN for no data."""
        file, at = self.file, self.number - 1
        code, scale, offset = file.nodatavals[at], file.scales[at], file.offsets[at]
        if code is not None and not np.isnan(code):
            with np.errstate(over="ignore"):
                stored = np.where(stored == code, np.nan, stored)
        if (scale, offset) == (1, 0):
            return stored
        # Scaling would disguise a code. The 0 gives it company in a window that has nothing else.
        codes = certain_codes(np.append(stored, np.zeros(1)))
        is_missing = np.isin(stored, codes) | is_nodata(stored, None)
        return np.where(is_missing, np.nan, stored.astype(float) * scale + offset)


class Window(NamedTuple):
    """A rectangle of cells."""

    rows: slice
    columns: slice

    @property
    def ranges(self) -> tuple[tuple[int, int], ...]:
        """The form that rasterio takes."""
        return tuple((part.start, part.stop) for part in self)

    @property
    def shape(self) -> list[int]:
        return [stop - start for start, stop in self.ranges]


class Stack:
    """Bands on one grid. A *cell* is numbered by its position, row after row.

    Attributes
    ----------
    grid
        The open file that gives the shape, the transform and the layout of blocks.
    """

    def __init__(self, files: Sequence[Any], reader: Executor) -> None:
        self._reader = reader
        self.grid, self.source = files[0], ", ".join(file.name for file in files)
        self.crs: Any = next((file.crs for file in files if file.crs), None)
        bands = [band for file in files for band in _bands(file)]
        uses = Counter(band.name for band in bands)
        # Files that were cut from one stack often carry the same description.
        self.bands = [
            band._replace(name=_stem(band.file))
            if uses[band.name] > 1 and band.file.count == 1
            else band
            for band in bands
        ]
        for file in files:
            self._check_alignment(file)
        for index, band in enumerate(self.bands):
            for other in (one for one in self.bands[:index] if one.name == band.name):
                raise InputError(
                    f"{other.file.name} and {band.file.name} both have a band named {band.name!r}"
                )

    def choose(self, names: Iterable[str]) -> list[Band]:
        """Find some bands by name, or by the name of a file that has only one.

        Names match as those of columns do, except that the fifth band of ``bio.tif`` is only ever
        ``bio_5``: it may not be the variable ``bio5``.
        """
        alone = {_stem(band.file): band for band in self.bands if band.file.count == 1}
        exact = alone | {band.name: band for band in self.bands}
        loose = {
            name_key(name): band
            for name, band in exact.items()
            if name != f"{_stem(band.file)}_{band.number}"
        }
        found = {name: exact.get(name, loose.get(name_key(name))) for name in names}
        if absent := [name for name, band in found.items() if band is None]:
            known = quoted(band.name for band in self.bands)
            raise InputError(f"the rasters have no band {quoted(absent)}; they have {known}")
        return [band._replace(name=name) for name, band in found.items() if band]

    def window_shape(self, most: int = WINDOW_CELLS) -> tuple[int, int]:
        """Choose whole blocks of the first file, about ``most`` cells in all."""
        height, width = self.grid.block_shapes[0]
        if width >= self.grid.width:
            return min(max(most // self.grid.width, 1), self.grid.height), self.grid.width
        return height, width * max(most // (height * width), 1)

    def windows(self, most: int = WINDOW_CELLS) -> list[Window]:
        height, width = self.window_shape(most)
        n_rows, n_columns = self.grid.shape
        return [
            Window(slice(row, min(row + height, n_rows)), slice(at, min(at + width, n_columns)))
            for row in range(0, n_rows, height)
            for at in range(0, n_columns, width)
        ]

    def scan(
        self,
        bands: Sequence[Band],
        most: int = WINDOW_CELLS,
        progress: Callable[[float], object] | None = None,
    ) -> Iterator[tuple[Window, list[Floats]]]:
        """Yield each window and its values. The next is unpacked while the caller works."""
        windows = self.windows(most)
        ahead = self._reader.submit(self.read, bands, windows[0])
        for done, window in enumerate(windows, 1):
            values = ahead.result()
            if done < len(windows):
                ahead = self._reader.submit(self.read, bands, windows[done])
            yield window, values
            if progress is not None:
                progress(done / len(windows))

    def cells(self, window: Window) -> Indices:
        rows, columns = np.ogrid[window]
        return (rows * self.grid.width + columns).ravel()  # type: ignore[no-any-return]

    def read(
        self, bands: Sequence[Band], window: Window | None, shape: tuple[int, int] | None = None
    ) -> list[Floats]:
        """Read each band's cells in a window, with NaN where there is no data or a mask.

        With ``shape``, the nearest cells are taken to fill a grid of that shape.
        """
        rows: list[Floats] = [np.empty(0)] * len(bands)
        for file in dict.fromkeys(band.file for band in bands):
            own = {at: band.number for at, band in enumerate(bands) if band.file is file}
            read = {"window": window and window.ranges, "out_shape": shape and (len(own), *shape)}
            try:
                stored = file.read([*own.values()], **read).reshape(len(own), -1)
            except OSError as error:
                raise InputError(f"{file.name} is damaged: {error.__cause__ or error}") from None
            for at, row in zip(own, stored, strict=True):
                rows[at] = bands[at].values(row)
            if any(bands[at].has_mask for at in own):
                masks = file.read_masks([*own.values()], **read).reshape(len(own), -1)
                for at, mask in zip(own, masks, strict=True):
                    rows[at] = np.where(mask, rows[at], np.nan)
        return rows

    def table(
        self, bands: Sequence[Band], values: Iterable[Floats], cells: Indices, nodata: float | None
    ) -> Table:
        """Present some cells' values as a table, so that they are checked as any table's are."""
        names = tuple(band.name for band in bands)
        return Table(self.source, names, list(values), cells, "cell", nodata=nodata)

    def _check_alignment(self, file: Any) -> None:
        grid, corners = self.grid, [(0, 0), (file.width, 0), (0, file.height)]
        shifts = [
            np.subtract(moved(~grid.transform, *moved(file.transform, *at)), at) for at in corners
        ]
        if file.crs and file.crs != self.crs and file.crs.to_dict() != self.crs.to_dict():
            fault = f"its coordinate system is {file.crs}, not {self.crs}"
        elif file.shape != grid.shape or np.abs(shifts).max() > ALIGNED:
            fault = f"it has {describe(file)}, against {describe(grid)}"
        else:
            return
        raise InputError(
            f"{file.name} does not align with {grid.name}: {fault}. Resample the rasters to one "
            "grid, as gdalwarp or terra's project does"
        )


@contextmanager
def open_stack(paths: RasterPaths) -> Iterator[Stack]:
    """Open GeoTIFF files or ASCII grids, and check that they share a grid."""
    listed = (
        [paths] if isinstance(paths, str | PathLike) else list(paths) if np.iterable(paths) else []
    )
    if not listed or not all(isinstance(path, str | PathLike) for path in listed):
        raise InputError(f"{option('rasters')} must be the paths of one or more raster files")
    rasterio = import_rasterio()
    with rasterio.Env(GDAL_CACHEMAX=CACHE_BYTES), ExitStack() as opened:
        files = [opened.enter_context(_open(rasterio, path)) for path in listed]
        for file in (file for file in files if file.driver == "AAIGrid"):
            _check_ascii_grid(file)
        yield Stack(files, opened.enter_context(ThreadPoolExecutor(1)))  # it ends before they close


def import_rasterio() -> Any:
    try:
        import rasterio.warp
    except ImportError:
        raise InputError("rasters need rasterio: pip install rasterio") from None
    return rasterio


def is_raster(given: object) -> bool:
    """Whether ``given`` is the path of a raster, or a list of paths."""
    if isinstance(given, list | tuple):
        return bool(given) and all(isinstance(one, str | PathLike) for one in given)
    return isinstance(given, str | PathLike) and str(given).lower().endswith(SUFFIXES)


def moved(transform: Any, x: Any, y: Any) -> tuple[Any, Any]:
    """Apply an affine transform, whose own operator differs between releases of its library."""
    a, b, c, d, e, f = transform[:6]
    return a * x + b * y + c, d * x + e * y + f


def describe(file: Any) -> str:
    """Say what grid a file has, for a message."""
    left, bottom, right, top = file.bounds
    corners = f"({left:.8g}, {bottom:.8g}) to ({right:.8g}, {top:.8g})"
    return f"{file.width} × {file.height} cells from {corners}"


def _open(rasterio: Any, path: FilePath) -> Any:
    if not Path(path).is_file():  # GDAL would take a name that is no file for an address
        raise InputError(f"{path} is not a file")
    with warnings.catch_warnings():
        warnings.simplefilter("error", rasterio.errors.NotGeoreferencedWarning)
        try:
            return rasterio.open(Path(path))
        except (rasterio.errors.RasterioIOError, rasterio.errors.NotGeoreferencedWarning) as error:
            raise InputError(f"{path} is not a raster with coordinates: {error}") from None


def _check_ascii_grid(file: Any) -> None:
    """GDAL reads a word as 0, and shifts every later cell if a value is lacking or spare."""
    count = 0
    with open(file.name, "rb") as lines:
        for number, line in enumerate(lines, 1):
            if not count and re.match(rb"(?i)\s*(ncols|nrows|[xy]ll|cellsize|d[xy]|nodata)", line):
                continue
            count += len(line.split())
            if line.lower().replace(b"nan", b"").translate(None, b"0123456789+-.,e \t\r\n\x1a"):
                raise InputError(f"{file.name}, line {number}: a value is not a number")
    if count != file.width * file.height:
        raise InputError(f"{file.name} has {count} values for {file.width} × {file.height} cells")


def _stem(file: Any) -> str:
    return tidy(Path(file.name).stem)


def _bands(file: Any) -> list[Band]:
    """Name each band by its description, or else by its file."""
    alphas = [at for at in file.indexes if _is_alpha(file, at)]
    numbers, bands = [at for at in file.indexes if at not in alphas], []
    for at in numbers:
        name = file.descriptions[at - 1] or (f"{_stem(file)}_{at}" if numbers[1:] else _stem(file))
        flags = {flag.name for flag in file.mask_flag_enums[at - 1]}
        has_mask = bool(alphas) if "alpha" in flags else not flags & {"nodata", "all_valid"}
        bands.append(Band(tidy(name), file, at, has_mask))
    return bands


def _is_alpha(file: Any, number: int) -> bool:
    """Whether a band is only a mask. GDAL calls the last of any four bands of bytes alpha."""
    if file.colorinterp[number - 1].name != "alpha" or file.descriptions[number - 1]:
        return False
    sample = file.read(number, out_shape=(min(file.height, 512), min(file.width, 512)))
    return bool(np.isin(sample, (0, 255, 65535)).all())
