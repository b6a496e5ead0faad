"""The leading eigenpairs of many small positive semidefinite matrices, eight at a time.

Householder reduction, bisection and inverse iteration have no branch that depends on the data,
so each vector lane can work on a matrix of its own.
"""

from itertools import accumulate

import numpy as np

from shiftline.core.kernel import kernel
from shiftline.core.simd import (
    LANES,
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


def leading_eigenpairs(matrices: Floats, count: int) -> tuple[Floats, Floats]:
    """Eigenvalues `(K, count)`, largest first, and unit eigenvectors `(K, count, n)`."""
    total, n, _ = matrices.shape
    values, vectors = np.empty((total, count)), np.empty((total, count, n))
    rows = (n * (n + 1) // 2, n, n, n, n, 3 * count, count * n)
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
    more_work: Floats,
    found: Floats,
    directions: Floats,
) -> None:
    total, count, n = vectors.shape
    for first in range(0, total, LANES):
        lanes = min(LANES, total - first)
        for i in range(n):
            for j in range(i, n):
                entry = load_apart(matrices, (first * n + i) * n + j, n * n, lanes)
                store(packed, _row(i, n) + j, entry)
        trace = splat(_TINY)
        for i in range(n):
            trace += load(packed, _row(i, n) + i)
        shrink = splat(1.0) / trace
        for at in range(len(packed)):
            store(packed, at, load(packed, at) * shrink)
        _tridiagonalise(packed, diagonal, beside, work)
        _bisect(diagonal, beside, found)
        _inverse_iterate(diagonal, beside, found, directions, work, more_work)
        _reflect_back(packed, directions, n, count)
        for k in range(count):
            store_apart(values, first * count + k, count, lanes, load(found, k) * trace)
        for at in range(count * n):
            store_apart(vectors, first * count * n + at, count * n, lanes, load(directions, at))


@kernel
def _row(i: int, n: int) -> int:
    """Entry (i, j) of the packed upper triangle is at `_row(i, n) + j`."""
    return i * n - (i * (i + 1) >> 1)


@kernel
def _tridiagonalise(packed: Floats, diagonal: Floats, beside: Floats, work: Floats) -> None:
    """Row `s` of `packed` ends up holding `v` of the s-th reflection `I - v vᵀ`."""
    n, zero = len(diagonal), splat(0.0)
    for s in range(n):
        v = _row(s, n)
        store(diagonal, s, load(packed, v + s))
        if s == n - 1:
            store(beside, s, zero)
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


@kernel
def _bisect(diagonal: Floats, beside: Floats, found: Floats) -> None:
    """Sturm counts on a log scale, all eigenvalues at once so that the divisions overlap."""
    n, count = len(diagonal), len(found) // 3
    pivots, tallies, zero, one = count, 2 * count, splat(0.0), splat(1.0)
    ratio = (1.1 / _SMALLEST) ** 0.5
    for k in range(count):
        store(found, k, splat(_SMALLEST * ratio))
    for _ in range(_BISECTIONS):
        for k in range(count):
            store(found, pivots + k, one)
            store(found, tallies + k, zero)
        coupling = zero
        for i in range(n):
            entry = load(diagonal, i)
            for k in range(count):
                pivot = entry - load(found, k) - coupling / load(found, pivots + k)
                store(found, pivots + k, pivot)
                store(
                    found, tallies + k, load(found, tallies + k) + if_above(zero, pivot, zero, one)
                )
            coupling = load(beside, i) * load(beside, i) + splat(_TINY)
        ratio = np.sqrt(ratio)
        up, down = splat(ratio), splat(1.0 / ratio)
        for k in range(count):
            move = if_above(load(found, tallies + k), splat(k + 0.5), up, down)
            store(found, k, load(found, k) * move)


@kernel
def _inverse_iterate(
    diagonal: Floats,
    beside: Floats,
    found: Floats,
    directions: Floats,
    inverses: Floats,
    multipliers: Floats,
) -> None:
    """Eigenvectors of the tridiagonal matrix, and their Rayleigh quotients into `found`."""
    n, zero, one = len(diagonal), splat(0.0), splat(1.0)
    for k in range(len(found) // 3):
        z, shift, carried = k * n, load(found, k), zero
        least = shift * splat(1e-15)
        for i in range(n):
            pivot = load(diagonal, i) - shift - carried
            inverse = one / if_above(pivot * pivot, least * least, pivot, least)
            store(inverses, i, inverse)
            store(multipliers, i, load(beside, i) * inverse)
            carried = load(beside, i) * load(beside, i) * inverse
            # Any start will do, if tied eigenvalues get different ones.
            store(directions, z + i, splat(((i + 3) * (i + 7) * (k + 5) * 40503 & 1023) - 511.5))
        for _ in range(2):
            carried = zero
            for i in range(n):
                entry = load(directions, z + i) - carried
                store(directions, z + i, entry * load(inverses, i))
                carried = entry * load(multipliers, i)
            carried = zero
            for i in range(n - 1, -1, -1):
                carried = load(directions, z + i) - load(multipliers, i) * carried
                store(directions, z + i, carried)
            for earlier in range(0, z, n):
                along = zero
                for i in range(n):
                    along += load(directions, earlier + i) * load(directions, z + i)
                for i in range(n):
                    entry = load(directions, z + i) - along * load(directions, earlier + i)
                    store(directions, z + i, entry)
        squares, quotient, carried = splat(_TINY), zero, zero
        for i in range(n):
            entry = load(directions, z + i)
            squares += entry * entry
            quotient += entry * (entry * load(diagonal, i) + carried + carried)
            carried = entry * load(beside, i)
        store(found, k, quotient / squares)
        unit = one / root(squares)
        for i in range(n):
            store(directions, z + i, load(directions, z + i) * unit)


@kernel
def _reflect_back(packed: Floats, directions: Floats, n: int, count: int) -> None:
    for s in range(n - 2, -1, -1):
        v = _row(s, n)
        for z in range(0, count * n, n):
            along = splat(0.0)
            for j in range(s + 1, n):
                along += load(packed, v + j) * load(directions, z + j)
            for j in range(s + 1, n):
                store(directions, z + j, load(directions, z + j) - along * load(packed, v + j))
