"""Leading right singular vectors of a batch of Hankel matrices, each to its own convergence."""

from dataclasses import replace
from functools import lru_cache

import numpy as np

from shiftline.core.parallel import stop_if_cancelled
from shiftline.core.types import Floats
from shiftline.subspace.backend import Array
from shiftline.subspace.hankel import Hankel
from shiftline.subspace.plan import NEGLIGIBLE, Side


@lru_cache(maxsize=64)
def generic_vector(length: int) -> Floats:
    """A fixed vector of about unit length, with no relation to any signal."""
    return np.random.default_rng(0).normal(0, length**-0.5, length)


def leading_directions(matrices: Hankel, side: Side) -> Array:
    """`(K, side.kept, columns)`: orthonormal, the first `side.rank` of them converged."""
    backend, n = matrices.backend, side.layout.columns
    xp = backend.xp
    directions = backend.empty(len(matrices.stretches), side.kept, n)
    pending = np.arange(len(matrices.stretches))
    done, goal = 0, min(side.first_steps, n)
    # Mostly constant, since an offset makes the first vector so.
    start = generic_vector(n) + (100 if side.kept == 1 else 3) / n**0.5
    basis = backend.zeros(len(pending), 1, 1) + backend.put(start / np.linalg.norm(start))
    tridiagonal = backend.zeros(len(pending), 1, 1)
    while True:
        if goal >= basis.shape[1]:
            room = min(3 * goal // 2, n) + 1
            basis = _grown(basis, backend.empty(len(pending), room, n))
            tridiagonal = _grown(tridiagonal, backend.zeros(len(pending), room, room))
        backend.lanczos_steps(matrices, basis, tridiagonal, done, goal)
        values, vectors = backend.eigenpairs(tridiagonal[:, :goal, :goal], side.kept)
        directions[backend.put(pending)] = vectors @ basis[:, :goal]
        values = values[:, : side.rank]
        residuals = xp.abs(vectors[:, : side.rank, -1]) * tridiagonal[:, goal - 1, goal, None]
        loose = (residuals > side.tolerance * values) & (values > NEGLIGIBLE / 4 * values[:, :1])
        (again,) = np.nonzero(backend.to_host(loose.any(1)))
        if goal == n or not len(again):
            return directions
        index = backend.put(again)
        pending, matrices = pending[again], replace(matrices, stretches=matrices.stretches[index])
        basis, tridiagonal = basis[index], tridiagonal[index]
        done, goal = goal, min(goal + max(goal // 4, 2), n)


def plain_steps(matrices: Hankel, basis: Array, tridiagonal: Array, done: int, goal: int) -> None:
    """Extend the Krylov `basis` of `AᵀA`, and `AᵀA` in that basis, to `goal` steps."""
    for j in range(done, goal):
        stop_if_cancelled()
        image = matrices.normal(basis[:, j])
        tridiagonal[:, j, j], tridiagonal[:, j, j + 1] = matrices.backend.extend_basis(
            basis, j + 1, image
        )


def _grown(old: Array, new: Array) -> Array:
    new[:, : old.shape[1], : old.shape[2]] = old
    return new
