"""Read grids as Java Maxent does, and repeat its random draw of background cells.

Maxent's reading of an ASCII grid differs from GDAL's. It takes the header by position, so that
``xllcenter`` means a corner, and it allows decimal commas. ``.mxe`` is a format of its own.
"""

import gzip
import struct
import zlib
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from hme_cvx.arrays import Floats, Indices, frozen
from hme_cvx.errors import InputError
from hme_cvx.modeling.data.rasters import import_rasterio

SUFFIXES = (".mxe", ".asc", ".grd", ".bil")  # in the order in which Maxent looks for a layer

_MXE_TYPES = (">i2", ">f4", "i1", ">i4", ">f8", "u1")
# java.util.Random's linear congruential generator, as its documentation specifies it.
_MULTIPLIER, _INCREMENT, _MODULUS = 0x5DEECE66D, 11, 1 << 48
_DRAWS_AT_ONCE = 1024


class Frame(NamedTuple):
    """Where a grid lies. Its *cells* are numbered row after row, from the top left."""

    left: float
    bottom: float
    cell_size: float
    n_rows: int
    n_columns: int

    def positions(self, x: Floats, y: Floats) -> tuple[Floats, Floats]:
        """Find each site's row and column, which may be outside the grid."""
        rows = self.n_rows - 1 - np.floor((y - self.bottom) / self.cell_size)
        return rows, np.floor((x - self.left) / self.cell_size)

    def cells(self, x: Floats, y: Floats) -> Indices:
        """Find each site's cell, which is −1 outside the grid."""
        rows, columns = self.positions(x, y)
        inside = (rows >= 0) & (rows < self.n_rows) & (columns >= 0) & (columns < self.n_columns)
        return np.where(inside, rows * self.n_columns + columns, -1).astype(np.intp)


def find_grid(folder: Path, name: str) -> Path:
    """Find the file of a layer."""
    for suffix in SUFFIXES:
        for path in (folder / f"{name}{suffix}", folder / f"{name}{suffix.upper()}"):
            if path.is_file():
                return path
    raise InputError(f"{folder} has no grid named {name!r} ({', '.join(SUFFIXES)})")


def read_grid(path: Path) -> tuple[Frame, Floats]:
    """Read a grid's frame, and its cells in single precision with NaN for no data."""
    reader = {".asc": _read_ascii, ".mxe": _read_mxe}.get(path.suffix.lower(), _read_binary)
    try:
        frame, nodata, stored = reader(path)
        with np.errstate(over="ignore"):
            cells = stored[: frame.n_rows * frame.n_columns].astype(np.float32)
            cells[cells == np.float32(nodata)] = np.nan
        if len(cells) < frame.n_rows * frame.n_columns or not frame.cell_size > 0:
            raise ValueError("it is cut short")
    except (
        ValueError,
        OverflowError,
        IndexError,
        EOFError,
        OSError,
        struct.error,
        zlib.error,
    ) as error:
        raise InputError(f"{path} is not a grid that Maxent can read: {error}") from None
    return frame, cells


def _read_ascii(path: Path) -> tuple[Frame, float, Floats]:
    *header, body = path.read_bytes().replace(b",", b".").split(None, 12)
    n_columns, n_rows, left, bottom, size, nodata = map(float, header[1::2])
    cells = np.fromstring(body.rstrip(b"\x1a"), sep=" ")
    return Frame(left, bottom, size, int(n_rows), int(n_columns)), nodata, cells


def _read_mxe(path: Path) -> tuple[Frame, float, Floats]:
    """Read a compressed Java object stream, whose data come in blocks that state their lengths."""
    stream, at, data = gzip.decompress(path.read_bytes()), 4, bytearray()
    while at < len(stream):
        start = at + (2 if stream[at] == 0x77 else 5)
        at = start + int.from_bytes(stream[at + 1 : start])
        data += stream[start:at]
    header = struct.Struct(">dddiiii")
    left, bottom, size, n_rows, n_columns, nodata, kind = header.unpack_from(data)
    cells = np.frombuffer(data, _MXE_TYPES[kind], n_rows * n_columns, header.size)
    return Frame(left, bottom, size, n_rows, n_columns), nodata, cells


def _read_binary(path: Path) -> tuple[Frame, float, Floats]:
    with import_rasterio().open(path) as file:
        frame = Frame(file.bounds.left, file.bounds.bottom, file.res[0], *file.shape)
        return frame, np.nan if file.nodata is None else file.nodata, file.read(1).ravel()


@lru_cache(maxsize=1)  # Every model of a run has the same draw.
def draw_background(n_cells: int, size: int) -> Indices:
    """Repeat the reservoir sample that Maxent draws without ``randomseed``, from the seed 0.

    The first ``size`` cells fill the reservoir. Each later cell draws a whole number below its own
    position, counted from 1, and takes that place in the reservoir if there is one.
    """
    chosen = np.arange(min(size, n_cells))
    # The state after k steps is powers[k − 1] × state + sums[k − 1], modulo 2⁴⁸.
    powers = np.multiply.accumulate(np.full(_DRAWS_AT_ONCE, _MULTIPLIER, np.uint64))
    sums = (powers.cumsum() - powers + 1) * _INCREMENT
    state, cell = np.uint64(_MULTIPLIER), size
    while cell < n_cells:
        bounds = np.arange(cell, min(cell + _DRAWS_AT_ONCE, n_cells)) + 1
        states = (powers * state + sums)[: len(bounds)] % _MODULUS
        bits = (states >> 17).astype(np.int64)
        places = np.where(bounds & (bounds - 1), bits % bounds, bits * bounds >> 31)
        # Java draws again where the remainder would be biased, which shifts all later draws.
        is_biased = bits - bits % bounds + bounds > 1 << 31
        n_good = int(is_biased.argmax()) if is_biased.any() else len(bounds)
        for at in np.flatnonzero(places[:n_good] < size).tolist():
            chosen[places[at]] = cell + at
        state, cell = states[min(n_good, len(bounds) - 1)], cell + n_good
    return frozen(chosen)
