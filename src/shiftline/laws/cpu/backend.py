"""The CPU's backend: NumPy, and Numba kernels on threads."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import numpy as np

from shiftline.core.containers import as_floats
from shiftline.core.parallel import parallel_map
from shiftline.core.types import Floats, Ints
from shiftline.laws.backend import Quantiles, to_host
from shiftline.laws.cpu.jacobi import hankel_eigh
from shiftline.laws.cpu.quantiles import PoolSearch
from shiftline.laws.cpu.tally import tally

T = TypeVar("T")
R = TypeVar("R")


class CpuBackend:
    xp: Any = np
    device: Any = "cpu"
    cells = 1 << 21
    task_cells = 1 << 16
    task_pairs = 1 << 24

    def floats(self, data: Any, name: str) -> Floats:
        return as_floats(data, name)

    def put(self, array: Any) -> Any:
        return to_host(array)

    def map(self, task: Callable[[T], R], items: Sequence[T], label: str | None) -> list[R]:
        # For one short series, limiting BLAS would take as long as the work.
        return [task(items[0])] if len(items) == 1 else parallel_map(task, items, label)

    def eigh(self, samples: Floats) -> tuple[Floats, Floats]:
        return hankel_eigh(samples)

    def triangle(self, vectors: Floats) -> Any:
        return np.linalg.qr(vectors, mode="r")

    def quantiles(self, vectors: Floats, bounds: Ints) -> Quantiles:
        return PoolSearch(vectors, bounds)

    def tally(
        self, signal: Floats, starts: Ints, counts: Ints, stride: int, laws: Floats
    ) -> Floats:
        totals = np.empty((len(starts), 6, laws.shape[1]))
        tally(signal, starts, counts, stride, laws, totals)
        return totals
