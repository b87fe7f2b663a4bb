"""A context manager that limits BLAS to one thread while a problem is solved.

numpy and scipy can each bring their own BLAS, with its own pool of threads. A solver switches
between the two many times in a step, on small matrices. The two pools then compete for the cores,
which is slower than using one thread.
"""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from threading import Lock
from typing import Any

from threadpoolctl import ThreadpoolController

FEW_ENTRIES = 2_000  # a smaller table is not worth the cost of setting the limit

# The limit belongs to the process, so of the solves in several threads, the last one lifts it.
_LOCK, _LIMIT = Lock(), ExitStack()
_solves = 0


@contextmanager
def one_thread(entries: int) -> Iterator[None]:
    """Limit every BLAS to one thread, unless the table of features has very few ``entries``."""
    global _solves
    if entries < FEW_ENTRIES:
        yield
        return
    with _LOCK:
        if not _solves:
            _LIMIT.enter_context(_controller().limit(limits=1, user_api="blas"))
        _solves += 1
    try:
        yield
    finally:
        with _LOCK:
            _solves -= 1
            if not _solves:
                _LIMIT.close()


@cache
def _controller() -> Any:
    import scipy.linalg  # noqa: F401 (a controller sees only the libraries that are loaded)

    return ThreadpoolController()
