"""How things are timed and shown."""

import os
import platform
import re
import time
from importlib.metadata import version
from pathlib import Path
from statistics import median

from threadpoolctl import threadpool_info


def seconds(job):
    began = time.perf_counter()
    job()
    return time.perf_counter() - began


def typical(job, repeats=5, budget=3.0):
    """The median time after one warm-up, with fewer repeats of a long job."""
    first = seconds(job)
    if first > budget:
        return first
    return median(seconds(job) for _ in range(max(1, min(repeats, int(budget / first)))))


def alternate(ours, theirs, repeats):
    """Median times of two jobs that take turns. Each returns its own time."""
    ours()
    pairs = [(ours(), theirs()) for _ in range(repeats)]
    return tuple(map(median, zip(*pairs, strict=True)))


def shown(duration):
    return f"{duration:.3g} s" if duration >= 0.9995 else f"{1000 * duration:.3g} ms"


def machine():
    listing = Path("/proc/cpuinfo")
    named = re.search(r"model name\s*: (.*)", listing.read_text()) if listing.exists() else None
    pools = [pool for pool in threadpool_info() if pool["user_api"] == "blas"]
    blas = min(pools, key=lambda pool: pool["filepath"], default={})  # numpy's, before scipy's
    packages = ", ".join(f"{name} {version(name)}" for name in ("numpy", "scipy", "cvxpy"))
    return (
        f"{named[1] if named else platform.processor()}, {os.cpu_count()} cores; "
        f"{blas.get('internal_api')} {blas.get('version')} ({blas.get('architecture')} kernel), "
        f"threads: {blas.get('num_threads')}; Python {platform.python_version()}, {packages}.\n"
    )
