"""The descriptive tier: the best drawing of a series in flat and straight pieces."""

import math

import numpy as np

from shiftline.auto.smoothing import baseline, moments
from shiftline.core.kernel import vector_kernel
from shiftline.core.types import Floats, Ints

_POINTS = 350
_VISIBLE = 0.007
_BEYOND_SCATTER = 6.0


@vector_kernel
def _partition(y: Floats, t: Floats, price: float, slope_price: float, shortest: int) -> Ints:
    """For each prefix of `(d, m)` values, where the last piece of its cheapest drawing starts."""
    d, m = y.shape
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


def sketch(y: Floats, t: Floats, shortest: int) -> list[int]:
    """The corners of `(d, T)` values of about unit variance, without gaps, on a coarse grid.

    A corner must explain a visible share of the variance, and far more than the scatter about
    the drawing could. That scatter depends on the drawing, so the two are found in turn.
    """
    d, n = y.shape
    size = -(-n // _POINTS)
    starts = np.arange(0, n - size + 1, size)
    m = len(starts)
    counts = np.full(m, size)
    counts[-1] += n % size
    means, times = np.add.reduceat(y, starts, axis=1) / counts, np.add.reduceat(t, starts) / counts
    times = (times - moments(times)[0]) / (t[-1] - t[0])
    shortest = max(-(-shortest // size), m // 25, 3)
    # Half the variance of the differences is the scatter, if that is white noise.
    scatter, edges = np.array([moments(row[1:] - row[:-1])[1] / 2 for row in means]), [0, m]
    for _ in range(4):
        prices = _VISIBLE * m + _BEYOND_SCATTER * math.log(m) * scatter
        scaled = means / np.sqrt(prices)[:, None]
        previous, edges = _partition(scaled, times, 1 + 0.15 * (d - 1), 0.5, shortest), [m]
        while edges[0]:
            edges.insert(0, int(previous[edges[0]]))
        if len(edges) == 2:
            break
        before, cuts = scatter, np.array(edges)
        scatter = np.array([moments(row - baseline(row, times, cuts, 1, 1))[1] for row in means])
        if (np.abs(scatter - before) <= 0.1 * before).all():
            break
    return starts[edges[1:-1]].tolist()  # type: ignore[no-any-return]
