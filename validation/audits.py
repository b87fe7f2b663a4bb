"""Audit Java Maxent's reference runs, and reproduce their predictions.

Run ``python -m validation.audits``. It needs ``maxent-runs`` under ``HME_CVX_DATA``.
"""

import re
import sys
import time
from pathlib import Path
from typing import NamedTuple

import numpy as np

from hme_cvx.modeling.data.tables import read_csv
from hme_cvx.modeling.data.variables import read_values
from hme_cvx.referee.java import audit, read_lambdas
from validation.common import DATA, markdown_table, publish

LQ = "autofeature=false product=false hinge=false"
# Each run's region and Maxent options.
RUNS = {
    "a_lq_default": ("awt", f"{LQ} outputformat=raw"),
    "b_lq_tight": ("awt", f"{LQ} convergencethreshold=0 maximumiterations=100000"),
    "c_defaults": ("awt", ""),
    "d_all_features": ("awt", "autofeature=false threshold=true"),
    "e_categorical": ("nsw", f"{LQ} togglelayertype=vegsys"),
    "f_lq_20_iterations": ("awt", f"{LQ} maximumiterations=20"),
    "g_lq_beta2": ("awt", f"{LQ} betamultiplier=2"),
}
GAIN_TOLERANCE = 1e-8
# Relative, and as close as the digits in Maxent's files allow.
PREDICTION_TOLERANCES = {
    "samples, raw": 1e-15,
    "maps, rounded as Maxent rounds": 2e-7,
    "maps, in double precision": 2e-5,
}


class Expected(NamedTuple):
    samples: int
    points: int
    candidates: int
    gain: float
    optimal_gain: float


def expected(folder: Path):
    """The figures that come with the runs, by (run, species)."""
    run_of = {run[0]: run for run in RUNS}
    row = r"^\| (\w) \| (\w+) \| (\d+) \| (\d+) \| (\d+) \| ([\d.]+) \| ([\d.]+) \|"
    text = (folder / "README.md").read_text(encoding="utf-8")
    return {
        (run_of[letter], species): Expected(*map(int, cells[:3]), *map(float, cells[3:]))
        for letter, species, *cells in re.findall(row, text, re.MULTILINE)
    }


def files(folder: Path, run, species):
    """The samples, background and model of one fit."""
    inputs = (
        folder / "inputs" / f"{RUNS[run][0]}_{part}.csv" for part in ("samples", "background")
    )
    return [*inputs, folder / run / f"{species}.lambdas"]


def miss(result, known: Expected):
    """How far an audit's gains are from the known ones; infinite if it built another problem."""
    problem = result.problem
    if (problem.counts[0], problem.n_points, problem.n_features) != known[:3]:
        return np.inf
    return max(abs(result.gain - known.gain), abs(result.optimal_gain - known.optimal_gain))


def prediction_errors(folder: Path, run):
    """The largest relative differences from one run's predictions, as PREDICTION_TOLERANCES."""
    (listing,) = (folder / run).glob("*_samplePredictions.csv")
    species = listing.name.split("_")[0]
    samples, background, lambdas = files(folder, run, species)
    model = read_lambdas(lambdas)

    def error(sites, theirs, column, output, **how):
        values = read_values(sites, model.variables)[:, : len(theirs)]
        ours = model.predict_values(values, output, True, **how)[:, 0]
        return np.abs(ours / theirs.numbers(column) - 1).max()

    def map_error(sites, path, **how):
        theirs = read_csv(path)
        column = theirs.names[2]  # such as "awt01 cloglog values"
        return error(read_csv(sites), theirs, column, column.split()[1], **how)

    records = read_csv(samples)
    first_rows = {}
    for row, key in enumerate(zip(*map(records.labels, records.names[:3]), strict=True)):
        if key[0] == species:
            first_rows.setdefault(key, row)
    records = records.take(np.array(list(first_rows.values())))
    maps = [(background, folder / run / f"{species}.csv")]
    for path in (folder / run).glob("*_projection.csv"):
        maps.append((folder / "inputs" / path.name.removeprefix(f"{species}_"), path))
    return [error(records, read_csv(listing), "Raw prediction", "raw")] + [
        max(map_error(*pair, single_precision=single) for pair in maps) for single in (True, False)
    ]


def main(folder: Path = DATA / "maxent-runs"):
    if not folder.is_dir():
        print("not run: set HME_CVX_DATA to a folder that holds maxent-runs")
        return 0
    rows, misses = [], []
    for (run, species), known in expected(folder).items():
        began = time.process_time()
        result = audit(*files(folder, run, species), RUNS[run][1])
        seconds = time.process_time() - began
        misses.append(miss(result, known))
        gains = f"{result.gain:.9f}", f"{result.optimal_gain:.9f}", f"{result.excess:.1e}"
        outcome = "passes" if result.passed else "fails"
        size = f"{result.problem.n_features:,}"
        rows.append([run, species, size, *gains, outcome, f"{misses[-1]:.0e}", f"{seconds:.2f}"])
    header = ["run", "species", "candidates", "Maxent's gain", "optimal gain", "excess", "at 1e-6"]
    errors = np.max([prediction_errors(folder, run) for run in RUNS], axis=0)
    publish(
        "audits",
        markdown_table([*header, "off the known gains by", "CPU seconds"], rows)
        + "\n"
        + markdown_table(
            ["predictions", "largest relative difference from Maxent's"],
            zip(PREDICTION_TOLERANCES, (f"{error:.1e}" for error in errors), strict=True),
        ),
    )
    return int(max(misses) > GAIN_TOLERANCE or any(errors > list(PREDICTION_TOLERANCES.values())))


if __name__ == "__main__":
    sys.exit(main())
