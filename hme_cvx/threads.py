"""A context manager that limits BLAS to one thread while a problem is solved.

numpy and scipy can each bring their own BLAS, with its own pool of threads. A solver switches
between the two many times in a step, on small matrices. The two pools then compete for the cores,
which is slower than using one thread.
"""

from contextlib import AbstractContextManager, nullcontext
from functools import cache
from typing import Any

from threadpoolctl import ThreadpoolController

FEW_ENTRIES = 2_000  # a smaller table is not worth the cost of setting the limit


def one_thread(entries: int) -> AbstractContextManager[Any]:
    """Limit every BLAS to one thread, unless the table of features has very few ``entries``."""
    if entries < FEW_ENTRIES:
        return nullcontext()
    limiter: AbstractContextManager[Any] = _controller().limit(limits=1, user_api="blas")
    return limiter


@cache
def _controller() -> Any:
    import scipy.linalg  # noqa: F401 (a controller sees only the libraries that are loaded)

    return ThreadpoolController()
