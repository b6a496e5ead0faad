"""The one `map`: over threads, whose kernels release the GIL, or over a Dask cluster."""

import os
import sys
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from functools import lru_cache
from typing import Any, TypeVar

from threadpoolctl import ThreadpoolController

from shiftline.core.checks import whole
from shiftline.core.errors import InputError

T = TypeVar("T")
R = TypeVar("R")

_worker = threading.local()


def thread_count() -> int:
    """`SHIFTLINE_THREADS` if set, else the cores that this process may use."""
    if setting := os.environ.get("SHIFTLINE_THREADS"):
        return whole("SHIFTLINE_THREADS", int(setting) if setting.isdecimal() else setting)
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def parallel_map(
    task: Callable[[T], R],
    items: Sequence[T],
    label: str | None = None,
    threaded: bool = True,
    client: Any = None,
    most_threads: int = sys.maxsize,
) -> list[R]:
    """`[task(item) for item in items]`, on all cores if `threaded`, or on a Dask `client`.

    Ctrl-C waits for the running tasks, so keep each near 100 ms or call `stop_if_cancelled`.
    Cut the items without regard to the thread count, and the result cannot depend on it. A nested
    call runs in its caller's thread. With a `label`, a terminal shows progress after a second.
    `most_threads` bounds the memory of tasks that each need much.
    """
    if client is not None:
        return _on_cluster(task, items, label, client)
    if getattr(_worker, "cancelled", None):
        return [task(item) for item in items]
    cancelled = threading.Event()

    def run(item: T) -> R:
        _worker.cancelled = cancelled
        try:
            return task(item)
        finally:
            _worker.cancelled = None

    threads = min(thread_count() if threaded else 1, most_threads, len(items))
    with one_blas_thread():
        if threads <= 1:
            return list(progress(map(run, items), len(items), label))
        pool = ThreadPoolExecutor(threads)
        try:
            return list(progress(pool.map(run, items), len(items), label))
        finally:
            cancelled.set()
            pool.shutdown(cancel_futures=True)


def _on_cluster(
    task: Callable[[T], R], items: Sequence[T], label: str | None, client: Any
) -> list[R]:
    """Items travel in batches, since each trip takes some milliseconds and a copy of `task`."""
    from shiftline.core.cluster import Cluster
    from shiftline.core.pools import as_finished

    def run(batch: tuple[int, Sequence[T]]) -> list[R]:
        return [task(item) for item in batch[1]]

    results: dict[int, list[R]] = {}
    with closing(Cluster(client)) as cluster:
        size = max(len(items) // (4 * cluster.threads), 1)
        batches = [(start, items[start : start + size]) for start in range(0, len(items), size)]
        for (start, _), future in progress(as_finished(run, batches, cluster), len(batches), label):
            if future is None:
                raise InputError("one task keeps ending its worker; give the workers more memory")
            results[start] = future.result()
    return [result for start in sorted(results) for result in results[start]]


def stop_if_cancelled() -> None:
    """End a task of `parallel_map` early once Ctrl-C or another task's error has ended the map."""
    cancelled = getattr(_worker, "cancelled", None)
    if cancelled and cancelled.is_set():
        raise CancelledError


def progress(steps: Iterable[T], total: int, label: str | None) -> Iterable[T]:
    """`steps`, with a bar on a terminal once they have taken a second."""
    if label is None or total < 2 or sys.stderr is None or not sys.stderr.isatty():
        return steps
    from tqdm import tqdm

    layout = "{l_bar}{bar}| {elapsed}<{remaining}"
    return tqdm(steps, label, total, delay=1, leave=False, bar_format=layout)


@lru_cache(maxsize=1)
def _controller(_modules_loaded: int) -> Any:
    """Finding the loaded BLAS libraries is slow, and only an import can add one."""
    return ThreadpoolController()


class _BlasLimit:
    """The limit is process-wide: the first caller in sets it, and the last one out lifts it."""

    def __init__(self) -> None:
        self._callers = 0
        self._limit = ExitStack()
        self.renew_lock()

    def renew_lock(self) -> None:
        self._lock = threading.Lock()

    @contextmanager
    def single_threaded(self) -> Iterator[None]:
        """Inside, matrix products round alike on any number of cores."""
        with self._lock:
            if not self._callers:
                controller = _controller(len(sys.modules))
                self._limit.enter_context(controller.limit(limits=1, user_api="blas"))
            self._callers += 1
        try:
            yield
        finally:
            with self._lock:
                self._callers -= 1
                if not self._callers:
                    self._limit.close()


_blas = _BlasLimit()
one_blas_thread = _blas.single_threaded
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_blas.renew_lock)
