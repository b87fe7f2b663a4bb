"""Prediction over a raster of ten million cells: time against elapid, and peak memory."""

import subprocess
import sys
from functools import partial
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

import hme_cvx
from validation.bench.timing import alternate, seconds, shown
from validation.common import markdown_table

SIDE, NAMES = 3163, [f"bio{index}" for index in range(9)]
LAYOUTS = {"tiles": {"tiled": True, "blockxsize": 256, "blockysize": 256}, "strips": {}}
# The peak is read in the child, since a forked process inherits its parent's.
MEASURED = """import sys; from hme_cvx.cli import main; assert main(sys.argv[1:]) == 0
print(next(line for line in open("/proc/self/status") if "VmHWM" in line).split()[1])"""


def write_climate(path, layout):
    """Smooth fields with noise, of which a tenth is sea. Returns 10,000 cells of land."""
    import rasterio

    rng, axis = np.random.default_rng(0), np.linspace(0, 1, SIDE, dtype=np.float32)
    bands = np.empty((len(NAMES), SIDE, SIDE), np.float32)
    for band in bands:
        across, down = (np.sin(rng.uniform(2, 12) * axis + rng.uniform(0, 6)) for _ in "xy")
        band[:] = (100 * (across + down[:, None]) + rng.normal(0, 5, band.shape)).round()
    bands[:, :, : SIDE // 10] = np.nan
    grid = {"width": SIDE, "height": SIDE, "count": len(NAMES), "dtype": "float32"}
    place = {"crs": "EPSG:4326", "transform": rasterio.Affine(0.01, 0, 0, 0, -0.01, 32)}
    with rasterio.open(path, "w", nodata=np.nan, compress="lzw", **grid, **place, **layout) as file:
        file.write(bands)
        file.descriptions = NAMES
    return bands[:, rng.integers(SIDE, size=10_000), rng.integers(SIDE // 10, SIDE, 10_000)].T


def fitted(background, n_species):
    rng = np.random.default_rng(1)
    chances = np.exp(background @ rng.normal(0, 0.005, (len(NAMES), n_species)))
    rows = np.concatenate([rng.choice(10_000, 100, p=one / one.sum()) for one in chances.T])
    tables = (dict(zip(NAMES, table.T, strict=True)) for table in (background[rows], background))
    species = np.arange(n_species).repeat(100)
    model = hme_cvx.HierarchicalMaxent().fit(next(tables), species, background=next(tables))
    return model, background[rows]


def rasters():
    if find_spec("elapid") is None:
        return print("Not run: elapid is not installed.\n")
    import elapid

    rows = []
    for name, layout in LAYOUTS.items():
        with TemporaryDirectory() as folder:
            path, out, saved = (str(Path(folder, one)) for one in ("in.tif", "out.tif", "m.json"))
            background = write_climate(path, layout)
            model, records = fitted(background, 1)
            peer = elapid.MaxentModel(feature_types=["linear", "quadratic"])
            peer.fit(np.vstack([records, background]), np.repeat([1, 0], [100, 10_000]))
            theirs = partial(elapid.apply_model_to_rasters, peer, [path], out, quiet=True)
            ours = partial(model.predict_rasters, path, out)
            times = alternate(partial(seconds, ours), partial(seconds, theirs), 3)
            fitted(background, 40)[0].save(saved)
            command = [sys.executable, "-c", MEASURED, "predict", saved, "--rasters", path]
            run = partial(subprocess.run, [*command, "--out", out], capture_output=True, check=True)
            results = []
            many = seconds(lambda run=run, results=results: results.append(run()))
            peak = f"{int(results[0].stdout.split()[-1]) / 1000:.0f} MB"
            rows.append([name, *map(shown, times), f"{times[1] / times[0]:.1f}", shown(many), peak])
    header = ["input", "one species", f"elapid {version('elapid')}", "times faster", "40 species"]
    return markdown_table([*header, "their peak memory"], rows)
