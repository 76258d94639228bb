"""How kernels are compiled and how they are spread over threads.

Kernels are serial and release the GIL; a thread pool runs them concurrently.
Numba's ``parallel=True`` is never used: depending on the threading layer, it aborts
under Optuna's threads or hangs after a fork.
"""

import os
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextvars import ContextVar
from functools import cache, partial
from typing import Any

import numba
from threadpoolctl import ThreadpoolController

from cvi_tune._shared_context import make_shared_context


def _compile[F: Callable[..., Any]](
    function: F, fastmath: set[str], **options: Any
) -> F:
    jit: Any = partial(
        numba.njit, nogil=True, error_model="numpy", fastmath=fastmath, **options
    )
    try:
        return jit(cache=True)(function)
    except RuntimeError:  # No directory is writable, so there is nowhere to cache.
        return jit()(function)


def kernel[F: Callable[..., Any]](function: F) -> F:
    """Compile on first use, keeping the order of floating-point operations."""
    return _compile(function, {"contract"})


def reducing_kernel[F: Callable[..., Any]](function: F) -> F:
    """Compile so that sums vectorise. Input must hold no NaN."""
    return _compile(function, {"contract", "reassoc", "nsz", "nnan"})


def inlined[F: Callable[..., Any]](function: F) -> F:
    """Compile a small helper into the kernels that call it."""
    return _compile(function, {"contract"}, forceinline=True)


def unfused[F: Callable[..., Any]](function: F) -> F:
    """Inline without fused multiply-adds, so that equal formulas give equal bits."""
    return _compile(function, set(), forceinline=True)


def get_thread_count() -> int:
    """Return ``NUMBA_NUM_THREADS``, which joblib lowers inside its workers."""
    return numba.config.NUMBA_NUM_THREADS  # type: ignore[attr-defined]


class DeadlineExceeded(BaseException):
    """``deadline`` has passed. Like KeyboardInterrupt, it is no failure of the task."""


#: The ``time.monotonic()`` after which ``thread_map`` starts no task.
deadline: ContextVar[float] = ContextVar("deadline", default=float("inf"))

_thread_state = threading.local()


@cache
def _get_pool(process_id: int, size: int) -> ThreadPoolExecutor:
    # Keyed by process: a forked child inherits the pool but not its threads.
    return ThreadPoolExecutor(
        size, "cvi_tune", initializer=lambda: setattr(_thread_state, "is_worker", True)
    )


def thread_map[T, R](function: Callable[[T], R], tasks: Iterable[T]) -> Iterator[R]:
    """Yield ``function(task)`` in task order, computed on the shared pool.

    A call from inside the pool runs serially, so nesting cannot deadlock or
    oversubscribe. The result must be consumed for the work to be done.
    """
    tasks, end_time = list(tasks), deadline.get()

    def run_task(task: T) -> R:
        if time.monotonic() > end_time:
            raise DeadlineExceeded
        with deadline.set(end_time):
            return function(task)

    if len(tasks) < 2 or get_thread_count() < 2 or hasattr(_thread_state, "is_worker"):
        return map(run_task, tasks)
    return _get_pool(os.getpid(), get_thread_count()).map(run_task, tasks)


def run_in_spans(function: Callable[[int, int], object], n: int, grain: int) -> None:
    """Call ``function(start, stop)`` on spans of ``range(n)``, none under ``grain``."""
    count = max(1, min(n // grain, 4 * get_thread_count()))
    for _ in thread_map(
        lambda i: function(i * n // count, (i + 1) * n // count), range(count)
    ):
        pass


_get_blas_controller = cache(ThreadpoolController)

#: Holds BLAS to one thread while the pool's threads call it.
limit_blas_threads = make_shared_context(
    lambda: _get_blas_controller().limit(limits=1, user_api="blas")
)
