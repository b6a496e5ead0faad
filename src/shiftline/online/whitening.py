"""The inverse root of a covariance that changes a little with every sample.

Jacobi rotations start from the previous sample's axes, so a sweep or two is enough. They also
stay accurate when the channels' units differ by many orders of magnitude.
"""

import math

from shiftline.core.kernel import kernel
from shiftline.core.types import Floats

_TOLERANCE = 1e-10
_FLOOR = 1e-12
_MOST_SWEEPS = 30


@kernel
def diagonalise(matrix: Floats, axes: Floats, work: Floats, inverse_roots: Floats) -> None:
    """Turn the rows of `axes` into eigenvectors of `matrix`, which is overwritten."""
    d = len(matrix)
    for i in range(d):
        inverse_roots[i] = 0.0  # For now, the variance along axis i without correlation.
        for j in range(d):
            inverse_roots[i] += axes[i, j] ** 2 * matrix[j, j]
            total = 0.0
            for k in range(d):
                total += axes[i, k] * matrix[j, k]
            work[i, j] = total
    for i in range(d):
        for j in range(i, d):
            total = 0.0
            for k in range(d):
                total += work[i, k] * axes[j, k]
            matrix[i, j] = matrix[j, i] = total
    for _ in range(_MOST_SWEEPS):
        turned = False
        for p in range(d):
            for q in range(p + 1, d):
                first, second, shared = matrix[p, p], matrix[q, q], matrix[p, q]
                if abs(shared) <= _TOLERANCE * math.sqrt(abs(first)) * math.sqrt(abs(second)):
                    continue
                turned = True
                ratio = (second - first) / (2 * shared)
                tangent = math.copysign(1, ratio) / (abs(ratio) + math.sqrt(ratio * ratio + 1))
                cosine = 1 / math.sqrt(tangent * tangent + 1)
                sine = tangent * cosine
                for k in range(d):
                    a, b = matrix[p, k], matrix[q, k]
                    matrix[p, k] = matrix[k, p] = cosine * a - sine * b
                    matrix[q, k] = matrix[k, q] = sine * a + cosine * b
                    a, b = axes[p, k], axes[q, k]
                    axes[p, k], axes[q, k] = cosine * a - sine * b, sine * a + cosine * b
                matrix[p, p], matrix[q, q] = first - tangent * shared, second + tangent * shared
                matrix[p, q] = matrix[q, p] = 0.0
                a, b = inverse_roots[p], inverse_roots[q]
                inverse_roots[p] = cosine * cosine * a + sine * sine * b
                inverse_roots[q] = sine * sine * a + cosine * cosine * b
        if not turned:
            break
    for i in range(d):
        inverse_roots[i] = 1 / math.sqrt(max(matrix[i, i], _FLOOR * inverse_roots[i]))


@kernel
def whiten(vector: Floats, axes: Floats, inverse_roots: Floats, work: Floats) -> None:
    """Multiply `vector`, in place, by the symmetric inverse root."""
    d = len(vector)
    for i in range(d):
        total = 0.0
        for k in range(d):
            total += axes[i, k] * vector[k]
        work[i] = total * inverse_roots[i]
    for k in range(d):
        total = 0.0
        for i in range(d):
            total += axes[i, k] * work[i]
        vector[k] = total
