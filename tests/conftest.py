"""Fixtures for every test folder."""

import os
import runpy
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("quick")

ROOT = Path(__file__).resolve().parents[1]
DATA = Path(os.environ.get("HME_CVX_DATA", ROOT.parent / "shared"))


def data_folder(name):
    if not (DATA / name).is_dir():
        pytest.skip(f"needs the {name} data, which is not ours to ship: set HME_CVX_DATA")
    return DATA / name


@pytest.fixture(scope="session")
def nceas():
    return data_folder("nceas")


@pytest.fixture(scope="session")
def maxent_runs():
    return data_folder("maxent-runs")


@pytest.fixture(scope="session")
def real_rasters():
    return data_folder("rasters")


@pytest.fixture(scope="session")
def subtle_solver():
    """A function from the name of a bug, or None, to an L-BFGS-B solver that has it."""
    return runpy.run_path(data_folder("faults") / "solver" / "buggy_solvers.py")["make"]
