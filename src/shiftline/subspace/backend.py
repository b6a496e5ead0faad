"""What the algorithm needs from an array library beyond what NumPy and torch share."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Protocol

from shiftline.core.types import Bools, Floats

Array = Any  # A float64 NumPy array or torch tensor.


class Krylov(Protocol):
    """For each of a batch of matrices `A`, an orthonormal basis of `v, AᵀA v, (AᵀA)² v, …`."""

    def advance(self, goal: int, count: int) -> tuple[Array, Array]:
        """Take Lanczos steps up to `goal`. The largest Ritz values `(K, count)`, and residuals."""

    def finish(self, chosen: Bools) -> Array:
        """The Ritz vectors `(chosen, count, columns)` that go with the last values."""

    def keep(self, chosen: Bools) -> None:
        """Go on with the `chosen` matrices alone."""


@dataclass(frozen=True)
class Backend:
    """An array namespace and the few steps that each device does in its own way.

    Attributes:
        xp: `numpy` or `torch`.
        device: Where arrays are made.
        most_threads: How many tasks may run at once, each with its own `budget`.
        budget: How many numbers the arrays of one batch may hold.
        key_spacing: Fifteenths of a window from one key position to the next, for SST and ESST.
        widest: `(a matrix's rows)`: past so many more vectors, widening its basis costs more
            than halving its block.
        to_host: An array as NumPy's.
        windows: `(a, length)`: a view of every run of that length along the last axis.
        eigenpairs: `(matrices, count)`: the largest eigenvalues `(K, count)` of positive
            semidefinite matrices, from their upper triangles, and the eigenvectors `(K, count, n)`.
        extend_basis: `(basis, j, vectors)`: make each of a list of `(K, n)` vectors orthonormal
            to the rows before it, and store them as `basis[:, j:]`.
        krylov: `(matrices, v)`: the start of their Krylov spaces.
        rough_krylov: The same in float32, for plain products by FFT, where that is quicker.
        extremes: `(vectors (K, v, p), basis (K, p, n) or None)`: the least and the greatest
            entry of each row of their product.
        spectra: `(K, a, b, samples)` signals, prepared for `correlate`, given the length of
            the shortest vector that will go in or come out.
        correlate: `(spectra, vectors, length, swap)`: as in `correlation.correlate`.
        slide: `(left (K, d, p, R), right (K, d, q, R), rows, step)`: their products over `d` and
            over every window of `rows`, `step` apart: `(K, windows, p, q)`.
    """

    xp: Any
    device: Any
    most_threads: int
    budget: int
    key_spacing: int
    widest: Callable[[int], int]
    to_host: Callable[[Array], Any]
    windows: Callable[[Array, int], Array]
    eigenpairs: Callable[[Array, int], tuple[Array, Array]]
    extend_basis: Callable[[Array, int, list[Array]], None]
    krylov: Callable[[Any, Floats], Krylov]
    rough_krylov: Callable[[Any, Floats], Krylov] | None
    extremes: Callable[[Array, Array | None], tuple[Array, Array]]
    spectra: Callable[[Array, int], Array]
    correlate: Callable[[Array, Array, int, bool], Array]
    slide: Callable[[Array, Array, int, int], Array]

    def put(self, values: Any) -> Array:
        return self.xp.asarray(values, device=self.device)

    def zeros(self, *shape: int) -> Array:
        return self.xp.zeros(shape, dtype=self.xp.float64, device=self.device)

    def empty(self, *shape: int) -> Array:
        return self.xp.empty(shape, dtype=self.xp.float64, device=self.device)
