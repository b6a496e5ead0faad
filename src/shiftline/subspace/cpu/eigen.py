"""The leading eigenpairs of many small positive semidefinite matrices, eight at a time.

Householder reduction, bisection and inverse iteration have no branch that depends on the data,
so each vector lane can work on a matrix of its own.
"""

from itertools import accumulate

import numpy as np

from shiftline.core.inline import borrowed, inlined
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
    store_apart,
)
from shiftline.core.types import Floats

# Matrices are scaled to unit trace. Below this, an eigenvalue is rounding error.
_SMALLEST = 1e-15
_TINY = 1e-100
# To rounding error: a clean oscillation has two eigenvalues that differ by little more.
_BISECTIONS = 48
# Sooner, once each bracket is this many times narrower than the gaps beside it. Four inverse
# iterations then leave only rounding error.
_ISOLATED = 4096.0


def leading_eigenpairs(
    matrices: Floats, count: int, is_tridiagonal: bool = False
) -> tuple[Floats, Floats]:
    """Eigenvalues `(K, count)`, largest first, and unit eigenvectors `(K, count, n)`.

    `matrices` is `(K, n, n)` or, if `is_tridiagonal`, the diagonal and the one beside `(K, 2, n)`.
    """
    total, _, n = matrices.shape
    values, vectors = np.empty((total, count)), np.empty((total, count, n))
    packed = 0 if is_tridiagonal else n * (n + 1) // 2
    rows = (packed, n + 1, n + 1, 2 * count * n, 3 * (count + 1), count * n)
    space = empty_lanes(sum(rows))
    parts = [space[end - size : end] for size, end in zip(rows, accumulate(rows), strict=True)]
    _solve(np.ascontiguousarray(matrices), values, vectors, *parts)
    return values, vectors


@kernel
def _solve(
    matrices: Floats,
    values: Floats,
    vectors: Floats,
    packed: Floats,
    diagonal: Floats,
    beside: Floats,
    work: Floats,
    found: Floats,
    directions: Floats,
) -> None:
    total, count, n = vectors.shape
    packed, diagonal, beside = borrowed(packed), borrowed(diagonal), borrowed(beside)
    work, found, directions = borrowed(work), borrowed(found), borrowed(directions)
    for first in range(0, total, LANES):
        lanes, trace = min(LANES, total - first), splat(_TINY)
        if len(packed):
            for i in range(n):
                trace += load_apart(matrices, (first * n + i) * n + i, n * n, lanes)
            shrink = 1.0 / trace
            for i in range(n):
                for j in range(i, n):
                    entry = load_apart(matrices, (first * n + i) * n + j, n * n, lanes)
                    store(packed, _row(i, n) + j, entry * shrink)
            _tridiagonalise(packed, diagonal, beside, work, n)
        else:
            for i in range(n):
                store(diagonal, i, load_apart(matrices, 2 * first * n + i, 2 * n, lanes))
                store(beside, i, load_apart(matrices, (2 * first + 1) * n + i, 2 * n, lanes))
                trace += load(diagonal, i)
            for i in range(n):
                store(diagonal, i, load(diagonal, i) / trace)
                store(beside, i, load(beside, i) / trace)
        # One more entry, for `_bisect` to take them in pairs. It adds a negative eigenvalue.
        store(beside, n - 1, splat(0.0))
        store(beside, n, splat(0.0))
        store(diagonal, n, splat(-1.0))
        _bisect(diagonal, beside, found, n)
        _inverse_iterate(diagonal, beside, found, directions, work, n)
        _reflect_back(packed, directions, n if len(packed) else 0, count)
        for k in range(count):
            store_apart(values, first * count + k, count, lanes, load(found, k) * trace)
        for at in range(count * n):
            store_apart(vectors, first * count * n + at, count * n, lanes, load(directions, at))


@inlined
def _row(i: int, n: int) -> int:
    """Entry (i, j) of the packed upper triangle is at `_row(i, n) + j`."""
    return i * n - (i * (i + 1) >> 1)


@inlined
def _tridiagonalise(packed: Floats, diagonal: Floats, beside: Floats, work: Floats, n: int) -> None:
    """Row `s` of `packed` ends up holding `v` of the s-th reflection `I - v vᵀ`."""
    zero = splat(0.0)
    for s in range(n):
        v = _row(s, n)
        store(diagonal, s, load(packed, v + s))
        if s == n - 1:
            break
        squares = zero
        for j in range(s + 1, n):
            squares += load(packed, v + j) * load(packed, v + j)
        head, norm = load(packed, v + s + 1), root(squares)
        norm = if_above(head, zero, norm, zero - norm)
        store(beside, s, zero - norm)
        store(packed, v + s + 1, head + norm)
        unit = if_above(squares, splat(_TINY), splat(1.0) / root(squares + head * norm), zero)
        for j in range(s + 1, n):
            store(packed, v + j, load(packed, v + j) * unit)
            store(work, j, zero)
        along = zero
        for i in range(s + 1, n):
            row, vi = _row(i, n), load(packed, v + i)
            product = load(work, i) + load(packed, row + i) * vi
            for j in range(i + 1, n):
                entry = load(packed, row + j)
                product += entry * load(packed, v + j)
                store(work, j, load(work, j) + entry * vi)
            store(work, i, product)
            along += product * vi
        along *= splat(0.5)
        for j in range(s + 1, n):
            store(work, j, load(work, j) - along * load(packed, v + j))
        for i in range(s + 1, n):
            row, vi, wi = _row(i, n), load(packed, v + i), load(work, i)
            for j in range(i, n):
                entry = load(packed, row + j) - vi * load(work, j)
                store(packed, row + j, entry - wi * load(packed, v + j))


@inlined
def _bisect(diagonal: Floats, beside: Floats, found: Floats, n: int) -> None:
    """Sturm counts on a log scale, all eigenvalues at once so that the divisions overlap.

    One more is found than is wanted, for its gap. Each lane stops by its own gaps alone.
    """
    count, zero, one = len(found) // 3, splat(0.0), splat(1.0)
    pivots, tallies, moving = count, 2 * count, one
    ratio = (1.1 / _SMALLEST) ** 0.5
    for k in range(count):
        store(found, k, splat(_SMALLEST * ratio))
    for _ in range(_BISECTIONS):
        for k in range(count):
            store(found, pivots + k, one)
            store(found, tallies + k, zero)
        coupling = zero
        for i in range(0, n, 2):  # Two pivots for one division: the first is `scaled / earlier`.
            entry, following = load(diagonal, i), load(diagonal, i + 1)
            between = load(beside, i) * load(beside, i)
            for k in range(count):
                shift, earlier = load(found, k), load(found, pivots + k)
                scaled = (entry - shift) * earlier - coupling + _TINY
                pivot = following - shift - between * earlier / scaled + _TINY
                store(found, pivots + k, pivot)
                above = if_above(scaled * earlier, zero, one, zero) + if_above(
                    pivot, zero, one, zero
                )
                store(found, tallies + k, load(found, tallies + k) + above)
            coupling = load(beside, i + 1) * load(beside, i + 1)
        ratio = np.sqrt(ratio)
        up = if_above(moving, zero, splat(ratio), one)
        down = if_above(moving, zero, splat(1.0 / ratio), one)
        for k in range(count):
            move = if_above(load(found, tallies + k), splat(k + 0.5), up, down)
            store(found, k, load(found, k) * move)
        least_gap = _ISOLATED * (ratio - 1)
        if least_gap < 1:
            crowded = zero
            for k in range(count - 1):
                crowded = if_above(
                    load(found, k), load(found, k + 1) * (1 + least_gap), crowded, one
                )
            moving *= crowded
            if not across(moving):
                break


@inlined
def _inverse_iterate(
    diagonal: Floats, beside: Floats, found: Floats, directions: Floats, factors: Floats, n: int
) -> None:
    """Eigenvectors of the tridiagonal matrix, and their Rayleigh quotients into `found`.

    Each recurrence waits on its last step, so those of all the eigenvalues take turns.
    """
    count, zero = len(found) // 3 - 1, splat(0.0)
    carried, multipliers = count + 1, count * n
    for i in range(n):
        entry, side = load(diagonal, i), load(beside, i)
        for k in range(count):
            shift = load(found, k)
            pivot, least = entry - shift - (load(found, carried + k) if i else zero), shift * 1e-15
            inverse = 1.0 / if_above(pivot * pivot, least * least, pivot, least)
            store(factors, k * n + i, inverse)
            store(factors, multipliers + k * n + i, side * inverse)
            store(found, carried + k, side * side * inverse)
            # Any start will do, if tied eigenvalues get different ones.
            start = ((i + 3) * (i + 7) * (k + 5) * 40503 & 1023) - 511.5
            store(directions, k * n + i, splat(start))
    for iteration in range(4):
        for i in range(1, n):
            for at in range(i, count * n, n):
                before = load(directions, at - 1) * load(factors, multipliers + at - 1)
                store(directions, at, load(directions, at) - before)
        for at in range(n - 1, count * n, n):
            store(directions, at, load(directions, at) * load(factors, at))
        for i in range(n - 2, -1, -1):
            for at in range(i, count * n, n):
                entry = load(directions, at) * load(factors, at)
                after = load(directions, at + 1) * load(factors, multipliers + at)
                store(directions, at, entry - after)
        if iteration & 1:
            _orthonormalise(directions, n, count)
    for k in range(count):
        quotient = coupled = zero
        for i in range(n):
            entry = load(directions, k * n + i)
            quotient += entry * (entry * load(diagonal, i) + coupled + coupled)
            coupled = entry * load(beside, i)
        store(found, k, quotient)


@inlined
def _orthonormalise(directions: Floats, n: int, count: int) -> None:
    """Each vector in turn leaves all the later ones, whose sums do not wait on each other."""
    for z in range(0, count * n, n):
        squares = splat(_TINY)
        for i in range(n):
            squares += load(directions, z + i) * load(directions, z + i)
        unit = 1.0 / root(squares)
        for i in range(n):
            store(directions, z + i, load(directions, z + i) * unit)
        for later in range(z + n, count * n, n):
            along = splat(0.0)
            for i in range(n):
                along += load(directions, z + i) * load(directions, later + i)
            for i in range(n):
                entry = load(directions, later + i) - along * load(directions, z + i)
                store(directions, later + i, entry)


@inlined
def _reflect_back(packed: Floats, directions: Floats, n: int, count: int) -> None:
    for s in range(n - 2, -1, -1):
        v = _row(s, n)
        for z in range(0, count * n, n):
            along = splat(0.0)
            for j in range(s + 1, n):
                along += load(packed, v + j) * load(directions, z + j)
            for j in range(s + 1, n):
                store(directions, z + j, load(directions, z + j) - along * load(packed, v + j))
