"""The CPU's backend: NumPy, and Numba kernels on threads."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray
from scipy.linalg.lapack import dgeqrf

from shiftline.core.containers import as_floats
from shiftline.core.parallel import parallel_map
from shiftline.core.simd import LANES
from shiftline.core.types import Floats, Ints, Singles
from shiftline.laws.backend import SUMMARIES, Quantiles, to_host
from shiftline.laws.cpu.jacobi import hankel_eigh
from shiftline.laws.cpu.quantiles import PoolSearch
from shiftline.laws.cpu.tally import tally
from shiftline.laws.views import View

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
        # NumPy's wrapper takes ten times as long as a small pool's factorisation.
        columns = np.arange(vectors.shape[1])
        packed = dgeqrf(vectors)[0][: len(columns)]
        return packed * (columns[: len(packed), None] <= columns)

    def quantiles(self, vectors: Floats, bounds: Ints) -> Quantiles:
        return PoolSearch(vectors, bounds)

    def tally(self, view: View, laws: NDArray[Any]) -> Singles:
        summaries = np.empty((len(view.starts), SUMMARIES, laws.shape[1]), np.float32)
        run, sums = np.empty(SUMMARIES * LANES, laws.dtype), np.empty(SUMMARIES * LANES)
        signal = view.signal.astype(laws.dtype, copy=False)
        tally(signal, view.starts, view.counts, view.stride, laws, run, sums, summaries)
        return summaries
