"""Singular vectors at a block of neighbouring positions, from one basis that they share.

With the basis `V` fixed, `A V` at the next position is the same array moved on by one row. So
one Hankel product serves the whole block, its Gram matrix slides, and each position is left with
a small Rayleigh–Ritz problem.
"""

from dataclasses import dataclass
from typing import Self

from shiftline.subspace.backend import Array, Backend
from shiftline.subspace.hankel import Hankel, Layout
from shiftline.subspace.plan import NEGLIGIBLE, Side

NONZERO = 1e-300  # Added to a divisor whose dividend is 0 whenever it is.


@dataclass(frozen=True)
class Projection:
    """`A V` for K blocks.

    Attributes:
        basis: `V`, as `(K, p, columns)`; None stands for the identity.
        image: `A V`, as `(K, channels, p, rows of the whole block)`.
        step: Rows from one position to the next.
    """

    backend: Backend
    layout: Layout
    basis: Array | None
    image: Array
    step: int

    @classmethod
    def of(cls, matrices: Hankel, basis: Array | None, step: int) -> Self:
        image = matrices.transposed() if basis is None else matrices.times(basis)
        return cls(matrices.backend, matrices.layout, basis, image, step)

    def products(self, other: Self) -> Array:
        """`(A V)ᵀ (A' V')` at each position: `(K, positions, p, p')`."""
        rows, level, channels = self.layout.rows, self.layout.level, self.image.shape[1]
        products = self.backend.slide(self.image, other.image, rows, self.step)
        if level is not None:
            size = channels * rows
            products -= self._sums()[..., None] * other._sums()[..., None, :] / size
            products += size * level**2 * self._ones()[..., None] * other._ones()[..., None, :]
        return products

    def solve(self, side: Side, spare: int) -> "Ritz":
        """The side's leading singular vectors at each position, and `spare` more."""
        grams = self.products(self)
        blocks, positions, p, _ = grams.shape
        if side.offset_only and self.basis is None:
            # Entries in [1, 2] make the second eigenvalue at most a ninth of the first.
            vectors = (self.backend.zeros(1, p) + 1) @ grams @ grams @ grams
            vectors /= self.backend.xp.sqrt((vectors**2).sum(3))[..., None]
            return Ritz(self, (vectors @ grams * vectors).sum(3), vectors)
        count = min(side.rank + (0 if side.offset_only else spare), p)
        values, vectors = self.backend.eigenpairs(grams.reshape(-1, p, p), count)
        values = values * (values > NEGLIGIBLE * values[:, :1])
        shape = (blocks, positions, count)
        return Ritz(self, values.reshape(shape), vectors.reshape(*shape, p))

    def _sums(self) -> Array:
        """The column sums of `A V` at each position."""
        windows = self.backend.windows(self.image.sum(1), self.layout.rows)
        return windows[:, :, :: self.step].sum(3).mT

    def _ones(self) -> Array:
        """The vector of ones in the basis."""
        if self.basis is None:
            return self.backend.zeros(1, 1, self.layout.columns) + 1
        return self.basis.sum(2)[:, None]


@dataclass(frozen=True)
class Ritz:
    """The leading singular vectors at each position of K blocks.

    Attributes:
        values: Squared singular values `(K, positions, count)`, 0 where negligible.
        vectors: Right singular vectors in the projection's basis, `(K, positions, count, p)`.
    """

    projection: Projection
    values: Array
    vectors: Array

    def top(self, rank: int) -> tuple[Array, Array]:
        return self.values[:, :, :rank], self.vectors[:, :, :rank]
