"""What the checks of the theory share: their command line, their workers and their figures.

Each is a module with ``run(quick)``, which publishes its tables and returns what failed.
"""

import argparse
import sys

import numpy as np
from joblib import Parallel, delayed

from hme_cvx.output import whole_file
from validation.common import RESULTS, publish


def main(run, description, argv=None):
    """Run a check as a command. Returns 1 if anything failed."""
    parser = argparse.ArgumentParser(description=description.splitlines()[0])
    parser.add_argument("--quick", action="store_true", help="a small sample; writes no files")
    failures = run(parser.parse_args(argv).quick)
    for failure in failures:
        print("FAILED:", failure, file=sys.stderr)
    return int(bool(failures))


def each(function, cases, quick):
    """``function(*case)`` for every case, in order. A quick run is not worth starting workers."""
    return Parallel(n_jobs=1 if quick else -1)(delayed(function)(*case) for case in cases)


def show(name, text, quick):
    publish(name, text, None if quick else RESULTS)


def save_figure(name, figure):
    with whole_file(RESULTS / f"{name}.png") as draft:
        figure.savefig(draft, dpi=110, metadata={"Software": None})


def total_variation(first, second):
    """The largest over the classes."""
    return float(np.abs(first - second).sum(axis=1).max() / 2)
