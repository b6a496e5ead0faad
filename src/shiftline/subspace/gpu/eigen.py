"""The steps of `cpu.eigen` in Triton: one matrix a program, held in registers throughout."""

# mypy: disable-error-code="untyped-decorator, no-untyped-def"
import triton
import triton.language as tl

from shiftline.subspace.backend import Array

LARGEST = 64


def leading_eigenpairs(matrices: Array, count: int) -> tuple[Array, Array]:
    """See `Backend`. The matrices have at most `LARGEST` rows."""
    total, n, _ = matrices.shape
    values, vectors = matrices.new_empty(total, count), matrices.new_empty(total, count, n)
    side, wanted = (max(triton.next_power_of_2(size), 8) for size in (n, count))
    _solve[(total,)](
        matrices.contiguous(),
        matrices.new_empty(total, 2, side),
        values,
        vectors,
        n,
        count,
        side,
        wanted,
        num_warps=4 if side > 32 else 1,
    )
    return values, vectors


@triton.jit
def _entry(tile: tl.tensor, index: tl.tensor, at: tl.tensor, axis: tl.constexpr) -> tl.tensor:
    return tl.sum(tl.where(index == at, tile, 0.0), axis)


@triton.jit(do_not_specialize=["n", "count"])
def _solve(
    matrices, bands, values, vectors, n, count, SIDE: tl.constexpr, WANTED: tl.constexpr
) -> None:
    which, tiny = tl.program_id(0).to(tl.int64), tl.full((), 1e-100, tl.float64)
    i, k = tl.arange(0, SIDE), tl.arange(0, WANTED)
    row, column = i[:, None], i[None, :]
    upper = tl.minimum(row, column) * n + tl.maximum(row, column)
    a = tl.load(matrices + which * n * n + upper, (row < n) & (column < n), 0.0)
    trace = tl.sum(_entry(a, row, column, 0), 0) + tiny
    a *= 1 / trace

    reflections = tl.zeros_like(a)
    for s in range(n - 2):
        v = tl.where(i > s, _entry(a, row, s, 0), 0.0)
        head, squares = _entry(v, i, s + 1, 0), tl.sum(v * v, 0)
        norm = tl.where(head > 0, tl.sqrt(squares), -tl.sqrt(squares))
        unit = 1 / tl.sqrt(tl.maximum(squares + head * norm, tiny))
        v = tl.where(i == s + 1, v + norm, v) * tl.where(squares > tiny, unit, 0.0)
        w = tl.sum(a * v[:, None], 0)
        w -= 0.5 * tl.sum(w * v, 0) * v
        a -= v[:, None] * w[None, :] + w[:, None] * v[None, :]
        reflections = tl.where(row == s, v[None, :], reflections)
    diagonal, beside = _entry(a, row, column, 0), _entry(a, row, column + 1, 0)
    # Single entries come cheaper from memory than from other threads' registers.
    bands += which * 2 * SIDE
    tl.store(bands + i, diagonal)
    tl.store(bands + SIDE + i, beside * beside + tiny)
    tl.debug_barrier()

    # Each round cuts the bracket, from 1e-15 to just over 1 on a log scale, into four.
    low, ratio = tl.full((WANTED,), 1e-15, tl.float64), tl.full((), 34.6, tl.float64)
    for _ in range(24):
        ratio /= 4
        shifts = low[:, None] * tl.exp(ratio * (tl.arange(0, 4) + 1))[None, :]
        pivots, tally, coupling = shifts, tl.zeros((WANTED, 4), tl.int32), 0 * tiny
        for s in range(n):
            pivots = tl.load(bands + s) - shifts - coupling / pivots
            tally += (pivots >= 0).to(tl.int32)
            coupling = tl.load(bands + SIDE + s)
        low = tl.max(tl.where(tally > k[:, None], shifts, low[:, None]), 1)

    inverses, carried = tl.zeros((WANTED, SIDE), tl.float64), tl.zeros_like(low)
    for s in range(n):
        pivot = tl.load(bands + s) - low - carried
        inverse = 1 / tl.where(tl.abs(pivot) > 1e-15 * low, pivot, 1e-15 * low)
        inverses = tl.where(column == s, inverse[:, None], inverses)
        carried = tl.load(bands + SIDE + s) * inverse
    multipliers = inverses * beside[None, :]
    start = ((column + 3) * (column + 7) * (k[:, None] + 5) * 40503 & 1023).to(tl.float64)
    z = tl.where(column < n, start - 511.5, 0.0)
    for _ in range(2):
        for s in range(n - 1):
            z -= tl.where(column == s + 1, _entry(z * multipliers, column, s, 1)[:, None], 0.0)
        z *= inverses
        for s in range(n - 1):
            following = _entry(z, column, n - 1 - s, 1)[:, None]
            z -= tl.where(column == n - 2 - s, multipliers * following, 0.0)
        for s in range(count):
            u = _entry(z, k[:, None], s, 0)[None, :]
            u *= 1 / tl.sqrt(tl.sum(u * u) + tiny)
            rest = tl.where(k[:, None] > s, z - tl.sum(z * u, 1)[:, None] * u, z)
            z = tl.where(k[:, None] == s, u, rest)

    quotient = tl.sum(z * z * diagonal[None, :], 1)
    for s in range(n - 1):
        pair = _entry(z * beside[None, :], column, s, 1) * _entry(z, column, s + 1, 1)
        quotient += 2 * pair
    for s in range(n - 2):
        u = _entry(reflections, row, n - 3 - s, 0)[None, :]
        z -= tl.sum(z * u, 1)[:, None] * u
    tl.store(values + which * count + k, quotient * trace, k < count)
    inside = (k[:, None] < count) & (column < n)
    tl.store(vectors + (which * count + k[:, None]) * n + column, z, inside)
