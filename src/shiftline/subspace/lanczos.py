"""Leading right singular vectors of a batch of Hankel matrices, each to its own convergence."""

from dataclasses import replace
from functools import lru_cache

import numpy as np

from shiftline.core.types import Floats, Ints
from shiftline.subspace.backend import Array, Backend, Krylov
from shiftline.subspace.hankel import Hankel
from shiftline.subspace.plan import NEGLIGIBLE, Side

# Float32 serves while the last eigenvalue that is wanted exceeds these shares of the first two.
# The first is mostly the offset, which the start vector keeps apart. The second's rounding error
# must stay under the tolerance, or it would decide when the steps end.
_FAINT, _FAINT_BESIDE_SECOND = 1e-7, 0.01
# Its rounding also seeds the twin of any tied singular value. So once a residual has fallen well
# below that rounding, no twin is still to come, and `Side.first_steps` need not be waited for.
_EARLY = 1e-9
_EARLY_STEPS = 7


@lru_cache(maxsize=64)
def generic_vector(length: int) -> Floats:
    """A fixed vector of about unit length, with no relation to any signal."""
    return np.random.default_rng(0).normal(0, length**-0.5, length)


def leading_directions(matrices: Hankel, side: Side) -> Array:
    """`(K, side.kept, columns)`: orthonormal, the first `side.rank` of them converged."""
    backend, total = matrices.backend, len(matrices.stretches)
    directions, pending = backend.empty(total, side.kept, side.layout.columns), np.arange(total)
    if backend.rough_krylov and side.may_be_rough(matrices.fft):
        space = backend.rough_krylov(matrices, _start(side, rough=True))
        pending = _converge(backend, space, side, directions, pending, rough=True)
        matrices = replace(matrices, stretches=matrices.stretches[pending])
    if len(pending):
        space = backend.krylov(matrices, _start(side, rough=False))
        _converge(backend, space, side, directions, pending, rough=False)
    return directions


@lru_cache(maxsize=64)
def _start(side: Side, rough: bool) -> Floats:
    """Mostly constant, since an offset makes the first vector so.

    In float32, any vector but the first that has much of the offset in it loses digits to it.
    """
    n = side.layout.columns
    start: Floats = generic_vector(n) + (100 if side.kept == 1 or rough else 3) / n**0.5
    return start / np.linalg.norm(start)


def _converge(
    backend: Backend, space: Krylov, side: Side, directions: Array, pending: Ints, rough: bool
) -> Ints:
    """Fill in the `pending` directions. Returns which of them need more than `rough` numbers."""
    n, too_faint = side.layout.columns, []
    goal = min(side.first_steps, n, max(side.rank + _EARLY_STEPS, side.kept) if rough else n)
    while True:
        values, residuals = (part[:, : side.rank] for part in space.advance(goal, side.kept))
        tolerance = side.tolerance if goal >= side.first_steps else min(_EARLY, side.tolerance)
        loose = (residuals > tolerance * values) & (values > NEGLIGIBLE / 4 * values[:, :1])
        again = backend.to_host(loose.any(1)) & (goal < n)
        finished = ~again
        if rough:
            least = _FAINT * values[:, 0].clip(min=_FAINT)
            least += _FAINT_BESIDE_SECOND * values[:, 1:2].sum(1)
            faint = ~(values[:, -1] > least)
            again, finished = again & ~faint, finished & ~faint
            too_faint.append(pending[faint])
        if finished.any():
            directions[backend.put(pending[finished])] = space.finish(finished)
        if not again.any():
            return np.concat(too_faint) if rough else pending[:0]
        if not again.all():
            space.keep(again)
        early = goal < side.first_steps
        goal += min(goal // 2, side.first_steps - goal) if early else max(goal // 4, 2)
        pending, goal = pending[again], min(goal, n)
