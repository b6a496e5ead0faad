"""Workers in other processes, which may die in the middle of a task."""

import os
import pickle
import signal
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, wait
from typing import Any, Protocol, TypeVar

from shiftline.core.errors import InputError

T = TypeVar("T")
R = TypeVar("R")

_ONE_THREAD = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")


class Pool(Protocol):
    """What `as_finished` needs of local processes and of a cluster alike."""

    def room(self) -> int:
        """How many tasks to have under way. Raises if the pool can no longer finish any."""

    def submit(self, task: Callable[[T], R], item: T) -> "Future[R]": ...

    def crashed(self, future: "Future[Any]") -> bool:
        """Called once for each finished task: whether its worker died of it, or with it."""

    def close(self) -> None:
        """Abandon the tasks that are under way."""


def sendable(work: Any) -> bytes:
    """`work` for a worker to load, with the code of any class or function from a script."""
    import cloudpickle

    try:
        return bytes(cloudpickle.dumps(work))
    except (TypeError, AttributeError, pickle.PicklingError) as error:
        raise InputError(
            f"the work cannot be copied to a worker ({error}); keep open files and locks out of "
            "the detector"
        ) from None


def as_finished(
    task: Callable[[T], R], items: Iterable[T], pool: Pool
) -> Iterator[tuple[T, "Future[R] | None"]]:
    """Each item as soon as its task has ended, with None if the worker died.

    Only as many items are drawn as keep the pool busy, so memory does not grow with their number.
    """
    waiting, running = iter(items), dict[Future[R], T]()
    ended: list[tuple[T, Future[R] | None]] = []
    while True:
        for _, item in zip(range(pool.room() - len(running)), waiting, strict=False):
            running[pool.submit(task, item)] = item
        yield from ended  # Only now, so that no worker waits for the caller.
        if not running:
            return
        done = wait(running, timeout=1, return_when=FIRST_COMPLETED).done
        ended = [(running.pop(one), None if pool.crashed(one) else one) for one in done]


class Processes:
    """Fresh local interpreters, which neither fork the caller nor import its script.

    Each has an executor of its own, since a death breaks every task of an executor.
    """

    def __init__(self, count: int, threads: int) -> None:
        own = dict.fromkeys(("SHIFTLINE_THREADS", "POLARS_MAX_THREADS"), str(threads))
        self._count, self._environment = count, dict.fromkeys(_ONE_THREAD, "1") | own
        self._idle: list[Any] = []
        self._busy: dict[Future[Any], Any] = {}

    def room(self) -> int:
        return self._count

    def submit(self, task: Callable[[T], R], item: T) -> "Future[R]":
        from loky import BrokenProcessPool, ProcessPoolExecutor

        if self._idle:
            executor = self._idle.pop()
        else:
            executor = ProcessPoolExecutor(
                1, initializer=_serve, initargs=(os.getpid(),), env=self._environment
            )
        try:
            future: Future[R] = executor.submit(task, item)
        except BrokenProcessPool:  # It died between two tasks.
            executor.shutdown(kill_workers=True)
            return self.submit(task, item)
        self._busy[future] = executor
        return future

    def crashed(self, future: "Future[Any]") -> bool:
        from loky.process_executor import BrokenProcessPool, TerminatedWorkerError

        executor = self._busy.pop(future)
        if isinstance(future.exception(), TerminatedWorkerError):
            executor.shutdown(kill_workers=True)
            return True
        self._idle.append(executor)
        if isinstance(error := future.exception(), BrokenProcessPool):
            cause = str(error.__cause__ or error).strip('"\n').rpartition("\n")[2]
            raise InputError(
                f"a worker cannot load the task ({cause}); put the detector in a module that can "
                "be imported, or pass processes=False"
            )
        return False

    def close(self) -> None:
        for executor in (*self._idle, *self._busy.values()):
            executor.shutdown(kill_workers=True)
        self._idle, self._busy = [], {}


def _serve(parent: int) -> None:
    """Leave Ctrl-C to the parent, and do not outlive it if it is killed."""

    def follow() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if os.name == "posix":  # Elsewhere a launcher may stand between the two.
        threading.Thread(target=follow, daemon=True).start()
