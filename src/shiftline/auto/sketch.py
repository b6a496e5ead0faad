"""The descriptive tier: the best drawing of a series in flat and straight pieces."""

import math

import numpy as np

from shiftline.core.kernel import vector_kernel
from shiftline.core.types import Floats, Ints

_POINTS = 400


@vector_kernel
def _partition(y: Floats, t: Floats, price: float, slope_price: float, shortest: int) -> Ints:
    """For each prefix of `(d, m)` values, where the last piece of its cheapest drawing starts."""
    d, m = y.shape
    # Running sums, backward, so that the loop over starts reads them in order.
    st, stt = np.zeros(m + 1), np.zeros(m + 1)
    sy, sty = np.zeros((d, m + 1)), np.zeros((d, m + 1))
    for i in range(m):
        st[i + 1], stt[i + 1] = st[i] + t[i], stt[i] + t[i] * t[i]
        for k in range(d):
            sy[k, i + 1], sty[k, i + 1] = sy[k, i] + y[k, i], sty[k, i] + t[i] * y[k, i]
    best, starts, totals = np.full(m + 1, -np.inf), np.zeros(m + 1, np.int64), np.empty(m)
    best[0] = 0.0
    for stop in range(shortest, m + 1):
        count = stop - shortest + 1
        for a in range(count):
            totals[a] = best[a] - price
        for k in range(d):
            ys, tys = sy[k], sty[k]
            for a in range(count):
                share, time, total = 1.0 / (stop - a), st[stop] - st[a], ys[stop] - ys[a]
                cross = tys[stop] - tys[a] - time * total * share
                spread = stt[stop] - stt[a] - time * time * share + 1e-9
                totals[a] += total * total * share + max(cross * cross / spread - slope_price, 0.0)
        for a in range(count):
            if totals[a] > best[stop]:
                best[stop], starts[stop] = totals[a], a
    return starts


PRICE, SLOPE = 3.0, 0.5


def sketch(y: Floats, t: Floats) -> list[int]:
    """The breaks in `(d, T)` values of unit variance without gaps, found on a coarse grid."""
    d, n = y.shape
    size = -(-n // _POINTS)
    starts = np.arange(0, n - size + 1, size)
    counts = np.diff(starts, append=n)
    means, times = np.add.reduceat(y, starts, axis=1) / counts, np.add.reduceat(t, starts) / counts
    # A long series is drawn with no more pieces than a short one that looks the same.
    price = PRICE * math.log(n) / min(size, 2)
    times = (times - times.mean()) / (t[-1] - t[0])
    previous = _partition(means, times, price * (1 + d) / 2, price * SLOPE, 3 if size == 1 else 2)
    cuts, at = [], previous[-1]
    while at:
        cuts.append(int(starts[at]))
        at = previous[at]
    return cuts[::-1]
