"""Dask's one home: it is imported only when a cluster is asked for."""

import logging
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from typing import Any, TypeVar

import shiftline
from shiftline.core.containers import is_a
from shiftline.core.errors import InputError
from shiftline.core.extras import load_extra
from shiftline.core.pools import sendable

T = TypeVar("T")
R = TypeVar("R")

# Seconds to wait for the scheduler, for its first worker, and for one to return once all are gone.
_CONNECTING, _STARTING, _RETURNING = 5, 10, 60
_LOST = "the scheduler went away or cancelled the work; start it, and run this again"


@contextmanager
def connected(address: str | None) -> Iterator[Any]:
    """For a command: a client of the scheduler at `address`, or None without an address."""
    if address is None:
        yield None
        return
    distributed = load_extra("distributed", "dask", "a cluster")
    try:
        client = distributed.Client(address, timeout=_CONNECTING, set_as_default=False)
    except (OSError, ValueError, RuntimeError):
        raise InputError(
            f"no Dask scheduler answers at {address!r}; start one with `dask scheduler`, and "
            "pass the address that it prints, such as tcp://HOST:8786"
        ) from None
    log = logging.getLogger("distributed.client")
    level = log.level
    log.setLevel(logging.CRITICAL)  # It would put a traceback before our line on a lost scheduler.
    try:
        Cluster(client).close()  # Checks the workers before any input is read.
        yield client
    finally:
        client.close(timeout=_CONNECTING)
        log.setLevel(level)


class Cluster:
    """The workers of a `distributed.Client`, as a `Pool`. All must have this shiftline."""

    def __init__(self, client: Any) -> None:
        if not is_a(client, "distributed", "Client"):
            raise InputError(f"client must be a dask.distributed.Client, not {client!r:.60}")
        self._client, self._guarded = client, _guard(shiftline.__version__)
        self._looked = self._staffed = time.monotonic()
        while not (threads := self._count_threads()):
            if time.monotonic() > self._staffed + _STARTING:
                raise InputError(
                    "the scheduler has no workers; start some with `dask worker ADDRESS`"
                )
            time.sleep(0.1)
        self.threads = threads
        for address, answer in client.run(self._guarded, None, on_error="return").items():
            if isinstance(answer, ImportError):
                raise InputError(f"{address}: {answer}")
        self._executor = client.get_executor(pure=False)

    def room(self) -> int:
        if (now := time.monotonic()) > self._looked + 2:
            self._looked = now
            if threads := self._count_threads():
                self.threads, self._staffed = threads, now
            elif now > self._staffed + _RETURNING:
                raise InputError("every worker has gone; start some, and run this again")
        return 3 * self.threads

    def submit(self, task: Callable[[T], R], item: T) -> "Future[R]":
        if self._client.status != "running":
            raise InputError(_LOST)
        future: Future[R] = self._executor.submit(self._guarded, sendable((task, item)))
        return future

    def crashed(self, future: "Future[Any]") -> bool:
        if future.cancelled():
            raise InputError(_LOST)
        error = future.exception()
        if isinstance(error, ImportError):
            raise InputError(f"a worker cannot run the task: {error}")
        return is_a(error, "distributed", "KilledWorker")

    def close(self) -> None:
        if self._client.status == "running":
            self._executor.shutdown(wait=False)

    def _count_threads(self) -> int:
        try:
            if self._client.status == "running":
                return int(sum(self._client.nthreads().values()))
        except OSError:
            pass
        raise InputError(_LOST)


def _guard(version: str) -> Callable[[bytes | None], Any]:
    """What a worker runs. As a closure it travels whole, so it can say that shiftline is missing.

    The call inside stays in bytes, so the scheduler needs no shiftline and loads none.
    """

    def shiftline_task(call: bytes | None) -> Any:
        import importlib.util
        import pickle

        installed = importlib.util.find_spec("shiftline") and importlib.import_module("shiftline")
        if (found := getattr(installed, "__version__", None)) != version:
            raise ImportError(
                f"the worker has {f'shiftline {found}' if found else 'no shiftline'}, and this is "
                f"{version}; install the same version on every worker"
            )
        if call is None:
            return None
        task, item = pickle.loads(call)
        # Within a map, the task keeps to the one thread that Dask gave it.
        return importlib.import_module("shiftline.core.parallel").parallel_map(task, [item])[0]

    return shiftline_task
