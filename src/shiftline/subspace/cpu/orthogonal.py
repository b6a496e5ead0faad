"""Gram–Schmidt, in float64 or float32, on rows that are padded with zeros to whole lanes."""

import numpy as np

from shiftline.core.inline import borrowed, inlined
from shiftline.core.kernel import kernel
from shiftline.core.simd import LANES, across, empty_lanes, load, store, zeros_for
from shiftline.core.types import Floats
from shiftline.subspace.cpu.fft import Reals

# What is left of a vector that lay in the span already would be rounding error, and a basis with
# that in it would change with the data's unit.
_DEPENDENT = 1e-11


def groups_for(length: int) -> int:
    """The groups of lanes in a padded row. Odd, or rows would compete for the same cache lines."""
    return -(-length // LANES) | 1


def extend_basis(basis: Floats, first: int, vectors: list[Floats]) -> None:
    """See `Backend`."""
    for j, vector in enumerate(vectors, first):
        basis[:, j] = vector
    orthonormalise(basis, first)


def orthonormalise(basis: Floats, first: int) -> None:
    """Make the rows of each `(p, n)` matrix orthonormal, given that those before `first` are."""
    _, p, n = basis.shape
    padded = empty_lanes(p, groups_for(n)).reshape(p, -1)
    padded[:, n:] = 0
    _orthonormalise(basis, first, padded)


@kernel
def _orthonormalise(basis: Floats, first: int, padded: Floats) -> None:
    padded, (total, p, n) = borrowed(padded), basis.shape
    for b in range(total):
        for j in range(p):
            for t in range(n):
                padded[j, t] = basis[b, j, t]
            if j >= first:
                extend(padded, j, padded[j], n, _DEPENDENT)
                for t in range(n):
                    basis[b, j, t] = padded[j, t]


@inlined
def extend(rows: Reals, j: int, vector: Reals, n: int, least: float) -> tuple[float, float]:
    """Make `vector` orthonormal to `rows[:j]`, and copy it to `rows[j]`.

    Returns its part along `rows[j - 1]`, and the length of its new part. If that is under
    `least` of the vector's own, the length is 0 and a fixed vector stands in.
    """
    groups, limits = len(vector) // LANES, np.finfo(vector.dtype)
    along = before = after = floor = 0.0
    # The last two rows go first, since a Lanczos vector has little along the others. Then all of
    # them, and again after heavy cancellation.
    for sweep in range(6):
        lowest = 0 if sweep else max(j - 2, 0)
        for last in range(j - 1, lowest - 1, -4):
            part = _remove(rows, last, min(last - lowest + 1, 4), vector, groups)
            along = along if sweep else part
        squares = zeros_for(vector)
        for t in range(groups):
            squares += load(vector, t) * load(vector, t)
        before, after = after, across(squares)
        if not sweep:
            floor = least**2 * (after + along * along) + limits.tiny / limits.eps**2
        if after < floor:  # Nothing new: any other direction will do.
            for t in range(n):
                vector[t] = (t + 3) * (t + 7) * (j + 5) * 40503 % 65521 / 32760 - 1
            floor, after = 0.0, n / 3
        elif sweep and after > 0.01 * before:
            break
    unit = 1.0 / np.sqrt(after + limits.tiny)
    for t in range(groups):
        entry = load(vector, t) * unit
        store(vector, t, entry)
        store(rows, j * groups + t, entry)
    return along, np.sqrt(after) if floor else 0.0


@inlined
def _remove(rows: Reals, last: int, count: int, vector: Reals, groups: int) -> float:
    """Take up to four rows, back from `last`, out of `vector`. Returns the part along `last`."""
    a, b = last * groups, (last - min(count - 1, 1)) * groups
    c, d = (last - min(count - 1, 2)) * groups, (last - count + 1) * groups
    sum_a = sum_b = sum_c = sum_d = zeros_for(vector)
    for t in range(groups):
        entry = load(vector, t)
        sum_a += entry * load(rows, a + t)
        sum_b += entry * load(rows, b + t)
        sum_c += entry * load(rows, c + t)
        sum_d += entry * load(rows, d + t)
    part_a: float = across(sum_a)
    part_b, part_c = across(sum_b) * (count > 1), across(sum_c) * (count > 2)
    part_d = across(sum_d) * (count > 3)
    for t in range(groups):
        entry = load(vector, t) - part_a * load(rows, a + t) - part_b * load(rows, b + t)
        store(vector, t, entry - part_c * load(rows, c + t) - part_d * load(rows, d + t))
    return part_a
