"""What differs between the CPU and a GPU. Everything else is written once, over `xp`."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, Protocol, TypeVar

from numpy.typing import NDArray

from shiftline.core.device import gpu_device
from shiftline.core.types import Floats, Ints, Singles

if TYPE_CHECKING:
    from shiftline.laws.views import View

T = TypeVar("T")
R = TypeVar("R")

SUMMARIES = 5

Array = Any  # A NumPy array or a torch tensor, as the backend has it.
Quantiles = Callable[[Array, Ints, slice, Floats], Array]


class Backend(Protocol):
    """Where arrays live, and the few hot steps on them.

    Attributes:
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

    def tally(self, view: "View", laws: NDArray[Any]) -> Singles:
        """Each law's summaries over the complete windows of each series, `(N, SUMMARIES, laws)`.

        `laws` is `(L + 1, laws)`, and its last row is the mark that a projection's excess is
        measured from. The summaries are the shares of windows whose excess is positive, and of
        the other sign than the one before; the positive excesses' sum over one more than their
        count; and the largest and smallest excess. All are NaN if no window is complete.
        """


def backend_for(device: Any) -> Backend:
    if (card := gpu_device(device)) is None:
        from shiftline.laws.cpu.backend import CpuBackend

        return CpuBackend()
    from shiftline.laws.gpu.backend import TorchBackend

    return TorchBackend(card)


def to_host(array: Array) -> Any:
    return array.detach().cpu().numpy() if hasattr(array, "detach") else array


def even_parts(total: int, size: int) -> list[slice]:
    """`range(total)` in near-equal pieces of at most `size`."""
    count = -(-total // max(size, 1))
    return [slice(total * i // count, total * (i + 1) // count) for i in range(count)]
