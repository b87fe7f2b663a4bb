"""One BLAS thread for the solver.

numpy and scipy each bring a pool of threads. The solver switches between the two many times a
step, on small matrices, and the pools then fight for the cores: several times slower than one.
"""

from contextlib import AbstractContextManager
from functools import cache
from typing import Any

from threadpoolctl import ThreadpoolController

_controller = cache(ThreadpoolController)


def one_thread() -> AbstractContextManager[Any]:
    limiter: AbstractContextManager[Any] = _controller().limit(limits=1, user_api="blas")
    return limiter
