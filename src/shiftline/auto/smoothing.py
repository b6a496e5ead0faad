"""Running medians and means, and the smooth baseline between breaks."""

import numpy as np

from shiftline.auto.contest import design, dot
from shiftline.core.kernel import vector_kernel
from shiftline.core.types import Floats, Ints


@vector_kernel
def median_of_five(y: Floats) -> Floats:
    """The running median; near the ends, that of the nearest whole window."""
    n = len(y)
    out = np.empty(n)
    for i in range(n - 4):
        low = max(min(y[i], y[i + 1]), min(y[i + 3], y[i + 4]))
        high = min(max(y[i], y[i + 1]), max(y[i + 3], y[i + 4]))
        out[i + 2] = max(min(low, high), min(max(low, high), y[i + 2]))
    out[0] = out[1] = out[2]
    out[n - 1] = out[n - 2] = out[n - 3]
    return out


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


@vector_kernel
def baseline(y: Floats, t: Floats, edges: Ints, degree: int, samples_per_term: int) -> Floats:
    """A least-squares polynomial between each pair of `edges`, of lower degree in short ones."""
    out = np.empty(len(y))
    for k in range(len(edges) - 1):
        start, stop = edges[k], edges[k + 1]
        terms = min(degree, 1 + (stop - start) // samples_per_term, stop - start - 1)
        rows = design(y[start:stop], t[start:stop], 0, terms)
        rest = rows[terms + 3]
        for i in range(terms + 1):
            row = rows[i]
            length = dot(row, row) + 1e-12
            for j in range(i + 1, terms + 2):
                later = rows[j] if j <= terms else rest
                share = dot(row, later) / length
                for s in range(len(row)):
                    later[s] -= share * row[s]
        for s in range(stop - start):
            out[start + s] = y[start + s] - rest[s]
    return out


def quantiles(y: Floats, *shares: float) -> list[float]:
    """Order statistics, from an even sample of a long `y`. Far quicker than `np.quantile`."""
    ordered = np.sort(y[:: len(y) // 20_000 * 2 + 1])
    return [float(ordered[round(share * (len(ordered) - 1))]) for share in shares]


def robust_scale(deviations: Floats) -> float:
    """A standard deviation that outliers do not move, and that survives many exact zeros."""
    sizes = np.abs(deviations)
    half, most = quantiles(sizes, 0.5, 0.85)
    return max(half / 0.6745, most / 1.44) or float(np.sqrt(sizes @ sizes / len(sizes)))
