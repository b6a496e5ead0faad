"""Gram–Schmidt, and Lanczos steps that stay inside one kernel."""

import numpy as np

from shiftline.core.kernel import kernel
from shiftline.core.parallel import stop_if_cancelled
from shiftline.core.simd import LANES, across, empty_lanes, load_at, splat, store_at
from shiftline.core.types import Floats
from shiftline.subspace.cpu import correlation as fft
from shiftline.subspace.hankel import Hankel
from shiftline.subspace.lanczos import plain_steps


def extend_basis(basis: Floats, j: int, vectors: Floats) -> tuple[Floats, Floats]:
    """See `Backend`."""
    basis[:, j] = vectors
    along, length = np.empty((2, len(basis)))
    _extend_all(basis, j, along, length)
    return along, length


def lanczos_steps(
    matrices: Hankel, basis: Floats, tridiagonal: Floats, done: int, goal: int
) -> None:
    """`plain_steps`, without a return to Python or a change of layout between the two products."""
    if not matrices.fft or matrices.layout.level is not None:
        plain_steps(matrices, basis, tridiagonal, done, goal)
        return
    groups, runs, channels, size, _ = matrices.spectra.shape
    spectra = matrices.spectra.reshape(groups, -1, size, LANES)
    buffers = empty_lanes(runs, size), empty_lanes(channels, size)
    by_run = basis.reshape(len(basis), -1, matrices.layout.width)
    stride = max(1, (1 << 22) // spectra.size)  # Often enough for Ctrl-C.
    for first in range(done, goal, stride):
        stop_if_cancelled()
        steps = first, min(first + stride, goal)
        _advance(
            spectra,
            fft.twiddles_for(size),
            matrices.rows,
            basis,
            by_run,
            tridiagonal,
            *steps,
            *buffers,
        )


@kernel
def _advance(
    spectra: Floats,
    twiddles: Floats,
    rows: int,
    basis: Floats,
    by_run: Floats,
    tridiagonal: Floats,
    done: int,
    goal: int,
    vectors: Floats,
    images: Floats,
) -> None:
    runs, channels = len(vectors), len(images)
    one = min(runs, 1)  # Not a literal, for which `multiply` would be compiled again.
    for group in range(len(spectra)):
        first = group * LANES
        for j in range(done, goal):
            for run in range(runs):
                fft.gather(by_run, first, j * runs + run, vectors[run])
                fft.forward(vectors[run], twiddles)
            for channel in range(channels):
                image = images[channel]
                fft.multiply(spectra[group], channel, channels, vectors, image)
                fft.inverse(image, twiddles)
                fft.clear(image, rows)
                fft.forward(image, twiddles)
            for run in range(runs):
                fft.multiply(spectra[group], run * channels, one, images, vectors[run])
                fft.inverse(vectors[run], twiddles)
                fft.scatter(vectors[run], by_run, first, (j + 1) * runs + run)
            for b in range(first, min(first + LANES, len(basis))):
                tridiagonal[b, j, j], tridiagonal[b, j, j + 1] = _extend(basis[b], j + 1)


@kernel
def _extend_all(basis: Floats, j: int, along: Floats, length: Floats) -> None:
    for b in range(len(basis)):
        along[b], length[b] = _extend(basis[b], j)


@kernel
def _extend(basis: Floats, j: int) -> tuple[float, float]:
    """Make row `j` orthonormal to those before it, sweeping again after heavy cancellation."""
    n = basis.shape[1]
    # The last two rows first: a Lanczos vector has little along the others.
    along = _remove(basis, j, j - 1, max(j - 2, 0))
    after = _squares(basis, j)
    floor = 1e-36 * (after + along * along) + 1e-250
    for _ in range(5):
        if after < floor:  # Nothing new: any other direction will do.
            for t in range(n):
                basis[j, t] = (t + 3) * (t + 7) * (j + 5) * 40503 % 65521 / 32760 - 1
            floor, after = 0.0, _squares(basis, j)
        for i in range(j - 1, -1, -2):
            _remove(basis, j, i, max(i - 1, 0))
        before, after = after, _squares(basis, j)
        if after > 0.01 * before and after > floor:
            break
    unit = 1.0 / np.sqrt(after + 1e-300)
    for t in range(n):
        basis[j, t] *= unit
    return along, np.sqrt(after) if floor else 0.0


@kernel
def _remove(basis: Floats, j: int, a: int, b: int) -> float:
    """Take rows `a` and `b`, which may be one, out of row `j`. Returns the part along `a`."""
    n = basis.shape[1]
    whole = n - n % LANES
    sum_a = sum_b = splat(0.0)
    for t in range(0, whole, LANES):
        entry = load_at(basis, j * n + t)
        sum_a += entry * load_at(basis, a * n + t)
        sum_b += entry * load_at(basis, b * n + t)
    part_a: float = across(sum_a)
    part_b: float = across(sum_b)
    for t in range(whole, n):
        part_a += basis[j, t] * basis[a, t]
        part_b += basis[j, t] * basis[b, t]
    part_b *= a != b
    for t in range(0, whole, LANES):
        entry = load_at(basis, j * n + t) - splat(part_a) * load_at(basis, a * n + t)
        store_at(basis, j * n + t, entry - splat(part_b) * load_at(basis, b * n + t))
    for t in range(whole, n):
        basis[j, t] -= part_a * basis[a, t] + part_b * basis[b, t]
    return part_a


@kernel
def _squares(basis: Floats, j: int) -> float:
    n, lanes = basis.shape[1], splat(0.0)
    for t in range(j * n, j * n + n - n % LANES, LANES):
        lanes += load_at(basis, t) * load_at(basis, t)
    total: float = across(lanes)
    for t in range(n - n % LANES, n):
        total += basis[j, t] * basis[j, t]
    return total
