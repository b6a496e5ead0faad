"""Short vectors. Array expressions would allocate, and take far longer to compile."""

import numpy as np

from shiftline.core.kernel import vector_kernel
from shiftline.core.types import Floats


@vector_kernel
def dot(a: Floats, b: Floats) -> float:
    """Unlike BLAS, the same at any thread count."""
    total = 0.0
    for i in range(len(a)):
        total += a[i] * b[i]
    return total


@vector_kernel
def add_scaled(target: Floats, scale: float, source: Floats) -> None:
    for i in range(len(target)):
        target[i] += scale * source[i]


@vector_kernel
def assign(target: Floats, source: Floats) -> None:
    for i in range(len(target)):
        target[i] = source[i]


@vector_kernel
def product(matrix: Floats, vector: Floats, out: Floats) -> None:
    for i in range(len(out)):
        total = 0.0
        for j in range(len(vector)):
            total += matrix[i, j] * vector[j]
        out[i] = total


@vector_kernel
def running_mean(y: Floats, half: int) -> Floats:
    """The mean of the samples within `half` of each one."""
    n = len(y)
    sums, out = np.zeros(n + 1), np.empty(n)
    for i in range(n):
        sums[i + 1] = sums[i] + y[i]
    for i in range(n):
        low, high = max(i - half, 0), min(i + half + 1, n)
        out[i] = (sums[high] - sums[low]) / (high - low)
    return out
