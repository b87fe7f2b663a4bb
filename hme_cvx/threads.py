"""The use of threads: BLAS is limited to one, and large work is shared among our own.

numpy and scipy can each bring their own BLAS, with its own pool of threads. A solver switches
between the two many times in a step, on small matrices. The two pools then compete for the cores,
which is slower than using one thread. Large passes over the points are instead cut into pieces, for
as many threads as BLAS was allowed. So ``OMP_NUM_THREADS=1`` and threadpoolctl turn that off, and
joblib's workers do not compete. The pieces do not depend on the threads, so neither do the results.
"""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from contextvars import copy_context
from functools import cache
from threading import Lock
from typing import Any, TypeVar

from threadpoolctl import ThreadpoolController

FEW_ENTRIES = 2_000  # a smaller table is not worth the cost of setting the limit
LEAST_WORK = 50_000_000  # fewer multiplications than this are not worth starting threads for
COPY_WORK = 20  # copying one number takes as long as this many multiplications in a matrix product

# The limit belongs to the process, so of the solves in several threads, the last one lifts it.
_LOCK, _LIMIT = Lock(), ExitStack()
_solves, _threads = 0, 1

_Job = TypeVar("_Job")
_Result = TypeVar("_Result")


@contextmanager
def one_thread(entries: int) -> Iterator[None]:
    """Limit every BLAS to one thread, unless the table of features has very few ``entries``."""
    global _solves, _threads
    if entries < FEW_ENTRIES:
        yield
        return
    with _LOCK:
        if not _solves:
            # Some packages bring a BLAS that has no threads, so the largest pool decides.
            _threads = max((pool.num_threads for pool in _controller().lib_controllers), default=1)
            _LIMIT.enter_context(_controller().limit(limits=1))
        _solves += 1
    try:
        yield
    finally:
        with _LOCK:
            _solves -= 1
            if not _solves:
                _LIMIT.close()


def in_parallel(
    function: Callable[[_Job], _Result], jobs: Sequence[_Job], work: int
) -> list[_Result]:
    """Map a function over jobs that take about ``work`` multiplications, and keep their order."""
    if work >= LEAST_WORK and len(jobs) > 1:
        with one_thread(work):
            if _threads > 1:
                context = copy_context()  # it holds numpy's handling of floating-point errors
                with ThreadPoolExecutor(_threads) as pool:
                    return [*pool.map(lambda job: context.copy().run(function, job), jobs)]
    return [*map(function, jobs)]


@cache
def _controller() -> Any:
    import scipy.linalg  # noqa: F401 (a controller sees only the libraries that are loaded)

    return ThreadpoolController().select(user_api="blas")
