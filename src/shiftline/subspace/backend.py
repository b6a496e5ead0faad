"""What the algorithm needs from an array library beyond what NumPy and torch share."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

Array = Any  # A float64 NumPy array or torch tensor.


@dataclass(frozen=True)
class Backend:
    """An array namespace and the few steps that each device does in its own way.

    Attributes:
        xp: `numpy` or `torch`.
        device: Where arrays are made.
        threaded: Whether tasks should run on all cores.
        budget: How many numbers the arrays of one batch may hold.
        to_host: An array as NumPy's.
        windows: `(a, length)`: a view of every run of that length along the last axis.
        eigenpairs: `(matrices, count)`: the largest eigenvalues `(K, count)` of positive
            semidefinite matrices, from their upper triangles, and the eigenvectors `(K, count, n)`.
        extend_basis: `(basis, j, vectors)`: make each vector orthonormal to `basis[:, :j]` and
            store it as `basis[:, j]`. Returns its part along `basis[:, j - 1]`, and the length
            of its new part.
        lanczos_steps: `lanczos.plain_steps`, or a faster equal.
        extremes: `(vectors (K, v, p), basis (K, p, n) or None)`: the least and the greatest
            entry of each row of their product.
        spectra: `(K, a, b, samples)` signals, prepared for `correlate`.
        correlate: `(spectra, vectors, length, swap)`: as in `correlation.correlate`.
        slide: `(first, left, right, rows, step)`: from the products `(K, p, q)` over the first
            `rows` of `left (K, d, p, R)` and `right (K, d, q, R)`, those of every later window
            of `rows`, `step` apart: `(K, windows, p, q)`.
    """

    xp: Any
    device: Any
    threaded: bool
    budget: int
    to_host: Callable[[Array], Any]
    windows: Callable[[Array, int], Array]
    eigenpairs: Callable[[Array, int], tuple[Array, Array]]
    extend_basis: Callable[[Array, int, Array], tuple[Array, Array]]
    lanczos_steps: Callable[[Any, Array, Array, int, int], None]
    extremes: Callable[[Array, Array | None], tuple[Array, Array]]
    spectra: Callable[[Array], Array]
    correlate: Callable[[Array, Array, int, bool], Array]
    slide: Callable[[Array, Array, Array, int, int], Array]

    def put(self, values: Any) -> Array:
        return self.xp.asarray(values, device=self.device)

    def zeros(self, *shape: int) -> Array:
        return self.xp.zeros(shape, dtype=self.xp.float64, device=self.device)

    def empty(self, *shape: int) -> Array:
        return self.xp.empty(shape, dtype=self.xp.float64, device=self.device)
