"""Level steps, found only so that they are not mistaken for trend, season or memory."""

import math

import numpy as np

from shiftline.core.autoregression import noise_cost
from shiftline.core.kernel import kernel
from shiftline.core.types import Floats, Ints

_FIRST_BLOCK = 16
_SHORTEST = 4


@kernel
def step_penalty(count: int, n: int) -> float:
    """The price of `count` steps. The entry fee keeps wandering noise from buying one."""
    return 2 * math.log(n) * count + 4 if count else 0.0


@kernel
def without_steps(x: Floats, edges: Ints) -> Floats:
    """`x` less its mean between each pair of `edges`, which run from 0 to its length."""
    out = np.empty(len(x))
    for i in range(len(edges) - 1):
        part, target = x[edges[i] : edges[i + 1]], out[edges[i] : edges[i + 1]]
        total, count = 0.0, 0
        for t in range(len(part)):
            if part[t] == part[t]:
                total += part[t]
                count += 1
        mean = total / max(count, 1)
        for t in range(len(part)):
            target[t] = part[t] - mean
    return out


@kernel
def _gain(sums: Floats, counts: Floats, start: int, cut: int, stop: int) -> float:
    left, right = counts[cut] - counts[start], counts[stop] - counts[cut]
    contrast = (sums[cut] - sums[start]) * right - (sums[stop] - sums[cut]) * left
    return float(contrast * contrast / max(left * right * (left + right), 1.0))


def find_steps(x: Floats) -> tuple[Ints, float]:
    """The edges of the best staircase under autoregressive noise, and its penalised cost."""
    if len(x) > 400:
        edges, cost = _merged(x, _FIRST_BLOCK)
        if 3 * _FIRST_BLOCK * len(edges) < len(x):  # Else there may be more steps than blocks.
            return edges, cost
    return _merged(x, _SHORTEST)


@kernel
def _merged(x: Floats, block: int) -> tuple[Ints, float]:
    """Short blocks are merged in rounds, weakest step first, and every round is priced."""
    n = len(x)
    sums, counts = np.zeros(n + 1), np.zeros(n + 1)
    for t in range(n):
        sums[t + 1] = sums[t] + (x[t] if x[t] == x[t] else 0.0)
        counts[t + 1] = counts[t] + (x[t] == x[t])
    size = max(n // block, 1) + 1
    edges = np.empty(size, np.int64)
    for i in range(size):
        edges[i] = i * n // (size - 1)
    gains = np.zeros(size)
    best, best_cost = edges, math.inf
    while True:
        for i in range(1, size - 1):
            start, stop = edges[i - 1], edges[i + 1]
            gains[i] = _gain(sums, counts, start, edges[i], stop)
            for cut in range(start + _SHORTEST, stop - _SHORTEST + 1):
                gain = _gain(sums, counts, start, cut, stop)
                if gain > gains[i]:
                    gains[i], edges[i] = gain, cut
        cost = noise_cost(without_steps(x, edges[:size])) + step_penalty(size - 2, n)
        if cost < best_cost:
            best, best_cost = edges[:size].copy(), cost
        if size == 2:
            return best, best_cost
        # Drop the weakest, and those nearly as weak; never two neighbours, as one may be real.
        weakest, log_total = math.inf, 0.0
        for i in range(1, size - 1):
            weakest = min(weakest, gains[i])
            log_total += math.log(gains[i] + 1e-300)
        limit = max(weakest, math.exp(log_total / (size - 2))) if size > 14 else weakest
        kept, dropped = 1, False
        for i in range(1, size):
            weak = i < size - 1 and gains[i] <= limit and not dropped
            dropped = weak and (i == size - 2 or gains[i] <= gains[i + 1])
            if not dropped:
                edges[kept] = edges[i]
                kept += 1
        size = kept
