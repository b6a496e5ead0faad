"""Small kernels for lines, running medians, and the smooth baseline between breaks."""

import math

import numpy as np

from shiftline.core.kernel import vector_kernel
from shiftline.core.types import Floats, Ints
from shiftline.core.vectors import dot

_FITTED = 4096
_SORTED = 20_000


@vector_kernel
def moments(y: Floats) -> tuple[float, float]:
    """The mean and the variance."""
    mean = variance = 0.0
    for i in range(len(y)):
        mean += y[i]
    mean /= len(y)
    for i in range(len(y)):
        variance += (y[i] - mean) ** 2
    return mean, variance / len(y)


@vector_kernel
def line(y: Floats, t: Floats) -> tuple[float, float, float]:
    """The least-squares line's value at `t[0]` and its slope, and the energy that it leaves."""
    (mean, variance), (middle, spread) = moments(y), moments(t)
    cross = 0.0
    for i in range(len(y)):
        cross += (t[i] - middle) * (y[i] - mean)
    slope = cross / (spread * len(y) + 1e-300)
    return mean - slope * (middle - t[0]), slope, max(variance * len(y) - slope * cross, 0.0)


@vector_kernel
def median_of_five(y: Floats) -> Floats:
    """The running median; a trend may carry on at the ends, by Tukey's end-point rule."""
    n = len(y)
    out = np.empty(n)
    for i in range(n - 4):
        low = max(min(y[i], y[i + 1]), min(y[i + 3], y[i + 4]))
        high = min(max(y[i], y[i + 1]), max(y[i + 3], y[i + 4]))
        out[i + 2] = max(min(low, high), min(max(low, high), y[i + 2]))
    for k in range(4):
        i, inward = (1 - k, 1) if k < 2 else (n - 4 + k, -1)
        near = out[i + inward]
        onward = 3 * near - 2 * out[i + 2 * inward]
        out[i] = max(min(near, onward), min(max(near, onward), y[i]))
    return out


@vector_kernel
def clipped(y: Floats, around: Floats, limit: float) -> Floats:
    """`y`, held within `limit` of `around`."""
    out = np.empty(len(y))
    for i in range(len(y)):
        out[i] = min(max(y[i], around[i] - limit), around[i] + limit)
    return out


@vector_kernel
def legendre(t: Floats, first: float, last: float, degree: int, rows: Floats) -> None:
    """Fill the first `rows` with polynomials up to `degree` over the times `first` to `last`."""
    scale = 2 / max(last - first, 1e-300)
    for i in range(len(t)):
        rows[0, i] = 1.0
    for k in range(1, degree + 1):
        row, previous, older = rows[k], rows[k - 1], rows[max(k - 2, 0)]
        up, down = (2 * k - 1) / k, (k - 1) / k
        for i in range(len(t)):
            row[i] = up * ((t[i] - first) * scale - 1) * previous[i] - down * older[i]


@vector_kernel
def eliminate(gram: Floats, k: int) -> None:
    """Take row `k` out of the later rows of an upper-triangular Gram matrix."""
    for i in range(k + 1, len(gram)):
        share = gram[k, i] / gram[k, k]
        for j in range(i, len(gram)):
            gram[i, j] -= share * gram[k, j]


@vector_kernel
def back_substitute(gram: Floats, degree: int, weights: Floats) -> None:
    """Fill in the polynomials' `weights`, given the later ones, to make the residual."""
    for k in range(degree, -1, -1):
        weights[k] = -dot(gram[k, k + 1 :], weights[k + 1 :]) / gram[k, k]


@vector_kernel
def combine(weights: Floats, rows: Floats, out: Floats) -> None:
    for i in range(len(out)):
        out[i] = 0.0
    for k in range(len(weights)):
        weight, row = weights[k], rows[k]
        for i in range(len(out)):
            out[i] += weight * row[i]


@vector_kernel
def baseline(y: Floats, t: Floats, edges: Ints, degree: int, samples_per_term: int) -> Floats:
    """A least-squares polynomial between each pair of `edges`, of lower degree in short ones."""
    out, rows = np.empty(len(y)), np.empty((degree + 1, min(len(y), _FITTED)))
    for k in range(len(edges) - 1):
        start, stop = edges[k], edges[k + 1]
        terms = min(degree, 1 + (stop - start) // samples_per_term, stop - start - 1)
        gram, weights = np.zeros((terms + 2, terms + 2)), np.zeros(terms + 2)
        for low in range(start, stop, _FITTED):  # A piece at a time stays in the cache.
            high = min(low + _FITTED, stop)
            legendre(t[low:high], t[start], t[stop - 1], terms, rows)
            for i in range(terms + 1):
                gram[i, terms + 1] += dot(y[low:high], rows[i])
                for j in range(i, terms + 1):
                    gram[i, j] += dot(rows[i, : high - low], rows[j])
        for i in range(terms + 1):
            gram[i, i] += 1e-13 * (stop - start)
            eliminate(gram, i)
        weights[terms + 1] = -1.0
        back_substitute(gram, terms, weights)
        for low in range(start, stop, _FITTED):
            high = min(low + _FITTED, stop)
            legendre(t[low:high], t[start], t[stop - 1], terms, rows)
            combine(weights[: terms + 1], rows, out[low:high])
    return out


def correlation(y: Floats, lag: int) -> float:
    """Of a centred `y` with itself `lag` samples on; 0 if there is no such lag."""
    return dot(y[lag:], y[:-lag]) / (dot(y, y) + 1e-300) if 0 < lag < len(y) else 0.0


def quantiles(y: Floats | Ints, *shares: float) -> list[float]:
    """Order statistics, from an even sample of a long `y`. Far quicker than `np.quantile`."""
    ordered = y[:: len(y) // _SORTED * 2 + 1].copy()
    ordered.sort()
    return [ordered.item(round(share * (len(ordered) - 1))) for share in shares]


def robust_scale(deviations: Floats) -> float:
    """A standard deviation that outliers do not move, and that survives many exact zeros."""
    half, most = quantiles(np.abs(deviations), 0.5, 0.85)
    scale = max(half / 0.6745, most / 1.44)
    return scale if scale > 1e-12 else math.sqrt(dot(deviations, deviations) / len(deviations))
