"""One BLAS thread for a solve.

numpy and scipy each bring a pool of threads. A solve switches between the two many times a step,
on small matrices, and the pools then fight for the cores: several times slower than one thread.
"""

from contextlib import AbstractContextManager, nullcontext
from functools import cache
from typing import Any

from threadpoolctl import ThreadpoolController

FEW_ENTRIES = 2_000  # BLAS starts no threads for less than this


def one_thread(entries: int) -> AbstractContextManager[Any]:
    """Hold every BLAS to one thread, for work on a table with so many ``entries``."""
    if entries < FEW_ENTRIES:
        return nullcontext()
    limiter: AbstractContextManager[Any] = _controller().limit(limits=1, user_api="blas")
    return limiter


@cache
def _controller() -> Any:
    import scipy.linalg  # noqa: F401 (a controller sees only the libraries that are loaded)

    return ThreadpoolController()
