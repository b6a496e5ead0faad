"""Gram–Schmidt and Lanczos steps, each one for a whole batch."""

from dataclasses import replace
from functools import lru_cache
from typing import Any

import numpy as np

from shiftline.core.device import load_torch
from shiftline.core.parallel import stop_if_cancelled
from shiftline.core.types import Bools, Floats
from shiftline.subspace.backend import Array
from shiftline.subspace.hankel import Hankel
from shiftline.subspace.lanczos import generic_vector

torch = load_torch()


class Krylov:
    """See `backend.Krylov`."""

    def __init__(self, matrices: Hankel, start: Floats) -> None:
        backend, total = matrices.backend, len(matrices.stretches)
        self._backend, self._matrices, self._done = backend, matrices, 0
        self._basis = backend.zeros(total, 1, 1) + backend.put(start)
        self._tridiagonal = backend.zeros(total, 1, 1)

    def advance(self, goal: int, count: int) -> tuple[Array, Array]:
        backend, (total, room, n) = self._backend, self._basis.shape
        if goal >= room:
            room = min(3 * goal // 2, n) + 1
            self._basis = _grown(self._basis, backend.empty(total, room, n))
            self._tridiagonal = _grown(self._tridiagonal, backend.zeros(total, room, room))
        basis, tridiagonal = self._basis, self._tridiagonal
        for j in range(self._done, goal):
            stop_if_cancelled()
            image = self._matrices.normal(basis[:, j])
            tridiagonal[:, j, j], tridiagonal[:, j, j + 1] = _extend(basis, j + 1, image)
        values, self._vectors = backend.eigenpairs(tridiagonal[:, :goal, :goal], count)
        self._done = goal
        return values, self._vectors[:, :, -1].abs() * tridiagonal[:, goal - 1, goal, None]

    def finish(self, chosen: Bools) -> Array:
        found = self._vectors @ self._basis[:, : self._done]
        return found if chosen.all() else found[self._backend.put(np.flatnonzero(chosen))]

    def keep(self, chosen: Bools) -> None:
        index = self._backend.put(np.flatnonzero(chosen))
        self._matrices = replace(self._matrices, stretches=self._matrices.stretches[index])
        self._basis, self._tridiagonal = self._basis[index], self._tridiagonal[index]


def extend_basis(basis: Array, first: int, vectors: list[Array]) -> None:
    """See `Backend`."""
    for j, vector in enumerate(vectors, first):
        _extend(basis, j, vector)


def _grown(old: Array, new: Array) -> Array:
    new[:, : old.shape[1], : old.shape[2]] = old
    return new


@lru_cache(maxsize=8)
def _generic_on(device: Any, length: int) -> Array:
    return torch.tensor(generic_vector(length), device=device)


def _extend(basis: Array, j: int, vectors: Array) -> tuple[Array, Array]:
    """Fill `basis[:, j]`. Returns the part along the row before, and the new part's length."""
    earlier, new = basis[:, :j], vectors[:, None]
    # No larger than rounding error, so it matters only if nothing else is left of the vector.
    spare = _generic_on(basis.device, basis.shape[2]).roll(j)
    size = torch.linalg.vector_norm(new, dim=2, keepdim=True)
    parts = new @ earlier.mT
    new = new - parts @ earlier + (1e-15 * size + 1e-125) * spare
    for _ in range(2):
        new = new - new @ earlier.mT @ earlier
    length = torch.linalg.vector_norm(new, dim=2)
    basis[:, j] = new[:, 0] / (length + 1e-300)
    return parts[:, 0, -1], length[:, 0]
