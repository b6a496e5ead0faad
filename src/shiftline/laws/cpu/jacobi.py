"""Small Hankel eigenproblems by Jacobi rotations, eight side by side."""

import numpy as np

from shiftline.core.kernel import kernel
from shiftline.core.simd import (
    LANES,
    across,
    empty_lanes,
    if_above,
    load,
    load_apart,
    root,
    splat,
    store,
)
from shiftline.core.types import Floats

# Above this size LAPACK, one matrix at a time, is the faster.
_LARGEST = 24
_SWEEPS = 40
_NEGLIGIBLE = 1e-38


def hankel_eigh(samples: Floats) -> tuple[Floats, Floats]:
    """Eigenvalues, in no order, and column eigenvectors. No sample may be above 1 in size."""
    count, size = len(samples), (samples.shape[1] + 1) // 2
    if size > _LARGEST:
        values, vectors = np.linalg.eigh(samples[:, np.add.outer(range(size), range(size))])
        return values, vectors
    # The matrices lie along the last axis, where NumPy's later loops over them are long.
    found, work = np.empty((size + 1, size, -(-count // LANES) * LANES)), empty_lanes(2, size**2)
    _diagonalise(np.ascontiguousarray(samples.T), work[0], work[1], found)
    return found[size, :, :count].T, found[:size, :, :count].transpose(2, 0, 1)


@kernel
def _diagonalise(samples: Floats, a: Floats, v: Floats, found: Floats) -> None:
    count, n, groups = samples.shape[1], found.shape[1], found.shape[2] // LANES
    zero, one = splat(0.0), splat(1.0)
    for group in range(groups):
        first = group * LANES
        for i in range(n):
            for j in range(n):
                store(a, i * n + j, load_apart(samples, (i + j) * count + first, 1, count - first))
                store(v, i * n + j, splat(1.0 if i == j else 0.0))
        for _ in range(_SWEEPS):
            settled = True
            for p in range(n - 1):
                for q in range(p + 1, n):
                    off = load(a, p * n + q)
                    # A settled lane turns by exactly nothing, so its neighbours cannot affect it.
                    active = if_above(off * off, splat(_NEGLIGIBLE), one, zero)
                    if across(active) == 0:
                        continue
                    settled = False
                    gap = (load(a, q * n + q) - load(a, p * n + p)) * splat(0.5)
                    radius = root(gap * gap + off * off + (one - active))
                    tangent = active * off / if_above(zero, gap, gap - radius, gap + radius)
                    cosine = one / root(one + tangent * tangent)
                    sine = tangent * cosine
                    store(a, p * n + p, load(a, p * n + p) - tangent * off)
                    store(a, q * n + q, load(a, q * n + q) + tangent * off)
                    store(a, p * n + q, zero)
                    for k in range(n):
                        x, y = load(v, k * n + p), load(v, k * n + q)
                        store(v, k * n + p, cosine * x - sine * y)
                        store(v, k * n + q, sine * x + cosine * y)
                        if k != p and k != q:  # Only the upper triangle is kept.
                            kp, kq = min(k, p) * n + max(k, p), min(k, q) * n + max(k, q)
                            x, y = load(a, kp), load(a, kq)
                            store(a, kp, cosine * x - sine * y)
                            store(a, kq, sine * x + cosine * y)
            if settled:
                break
        for i in range(n * n):
            store(found, i * groups + group, load(v, i))
        for i in range(n):
            store(found, (n * n + i) * groups + group, load(a, i * n + i))
