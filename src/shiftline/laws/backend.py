"""What differs between the CPU and a GPU. Everything else is written once, over `xp`."""

from collections.abc import Callable, Sequence
from typing import Any, Protocol, TypeVar

from shiftline.core.device import gpu_device
from shiftline.core.types import Floats, Ints

T = TypeVar("T")
R = TypeVar("R")

Array = Any  # A NumPy array or a torch tensor, as the backend has it.
Quantiles = Callable[[Array, Ints, slice, Floats], Array]


class Backend(Protocol):
    """Attributes:
    xp: NumPy or torch.
    device: What `xp` takes as `device=`.
    cells: How many float64 values one working array may hold.
    task_cells: The same for an array that each thread has its own of.
    task_pairs: How many (window, law) pairs make one task.
    """

    xp: Any
    device: Any
    cells: int
    task_cells: int
    task_pairs: int

    def floats(self, data: Any, name: str) -> Array:
        """A caller's data as float64 on the device. May share the caller's memory."""

    def put(self, array: Any) -> Array:
        """An array of either kind, on the device."""

    def map(self, task: Callable[[T], R], items: Sequence[T], label: str | None) -> list[R]: ...

    def eigh(self, samples: Array) -> tuple[Array, Array]:
        """Eigenvalues `(n, L)` and column eigenvectors of Hankel matrices given as `(n, 2L-1)`."""

    def triangle(self, vectors: Array) -> Array:
        """R of the QR factorisation."""

    def quantiles(self, vectors: Array, bounds: Ints) -> Quantiles:
        """Prepare to search the pools `vectors[bounds[p] : bounds[p + 1]]`.

        The result takes windows `(channels, n, L)`, each chosen pool's channel, the chosen pools
        and levels. It returns the quantiles of the squared projections, `(pools, levels, n)`,
        NaN for a window that holds one.
        """

    def tally(
        self, signal: Floats, starts: Ints, counts: Ints, stride: int, laws: Floats
    ) -> Floats:
        """Totals of each law's excess over the complete windows of each series, `(N, 6, laws)`.

        Series i has `counts[i]` windows from `signal[starts[i]]` on. `laws` is `(L + 1, laws)`,
        and its last row is the mark that a projection's excess is measured from. The totals are
        the windows, those with a positive excess, the sum of those excesses, the changes of
        sign between neighbouring windows, and the largest and smallest excess.
        """


def backend_for(device: Any) -> Backend:
    if (card := gpu_device(device)) is None:
        from shiftline.laws.cpu.backend import CpuBackend

        return CpuBackend()
    from shiftline.laws.gpu.backend import TorchBackend

    return TorchBackend(card)


def to_host(array: Array) -> Any:
    return array.detach().cpu().numpy() if hasattr(array, "detach") else array


def spans(total: int, size: int) -> list[slice]:
    """`range(total)` in near-equal pieces of at most `size`."""
    count = -(-total // max(size, 1))
    return [slice(total * i // count, total * (i + 1) // count) for i in range(count)]
