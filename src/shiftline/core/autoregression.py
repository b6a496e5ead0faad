"""Autoregressions: fitting them, taking them out of a series, and drawing from them."""

import math

import numpy as np

from shiftline.core.kernel import vector_kernel
from shiftline.core.types import Floats

# Rounding error in a series of unit variance: nothing smaller counts as a better fit.
_TINY_VARIANCE = 1e-20
_FEWEST_ROWS = 8


@vector_kernel
def burg(x: Floats, max_order: int, penalty: float) -> Floats:
    """The lag coefficients of a centred `x`, in which NaN marks a gap, by Burg's method.

    They are always stationary, and a gap costs only the rows that it touches.
    Their number minimises `rows * log(shock variance) + penalty * order`.
    """
    n = len(x)
    forward, backward, known = np.empty(n), np.empty(n), np.empty(n)
    rows = energy = 0.0
    for t in range(n):
        known[t] = x[t] == x[t]
        forward[t] = backward[t] = x[t] if x[t] == x[t] else 0.0
        rows += known[t]
        energy += forward[t] * forward[t]
    variance = energy / rows
    best_cost, best_order = rows * math.log(variance + _TINY_VARIANCE), 0
    lags = np.zeros((max_order + 1, max_order))
    for order in range(1, max_order + 1):
        ahead = forward[order:]
        cross = energy = pairs = 0.0
        for t in range(n - order):
            known[t] *= known[t + 1]
        for t in range(n - order):
            cross += known[t] * ahead[t] * backward[t]
            energy += known[t] * (ahead[t] * ahead[t] + backward[t] * backward[t])
            pairs += known[t]
        if pairs < max(_FEWEST_ROWS, rows / 8) or energy <= 0:
            break
        reflection = min(max(2 * cross / energy, -1 + 1e-9), 1 - 1e-9)
        for t in range(n - order):
            f, b = ahead[t], backward[t]
            ahead[t], backward[t] = f - reflection * b, b - reflection * f
        for j in range(order - 1):
            lags[order, j] = lags[order - 1, j] - reflection * lags[order - 1, order - 2 - j]
        lags[order, order - 1] = reflection
        variance *= 1 - reflection * reflection
        cost = rows * math.log(variance + _TINY_VARIANCE) + penalty * order
        if cost < best_cost:
            best_cost, best_order = cost, order
    return lags[best_order, :best_order].copy()


@vector_kernel
def noise_cost(x: Floats) -> float:
    """How badly a short autoregression explains `x`, as -2 log likelihood up to a constant.

    Shocks are capped at three deviations, so that explaining an outlier earns nothing.
    """
    price = math.log(len(x))
    lags = burg(x, int(np.int64(4)), price)  # A bare literal would compile `burg` a second time.
    order = len(lags)
    shocks = x[order:].copy()
    for j in range(order):
        lagged = x[order - 1 - j :]
        for t in range(len(shocks)):
            shocks[t] -= lags[j] * lagged[t]
    rows = count = energy = capped = 0.0
    for t in range(len(x)):
        rows += x[t] == x[t]
    for t in range(len(shocks)):
        count += shocks[t] == shocks[t]
        shocks[t] = shocks[t] * shocks[t] if shocks[t] == shocks[t] else 0.0
        energy += shocks[t]
    for t in range(len(shocks)):
        capped += min(shocks[t], 9 * energy / count)
    return rows * math.log(capped / count + _TINY_VARIANCE) + price * order


def least_squares(gram: Floats) -> Floats:
    """The weights that best predict the first variable of a Gram matrix from the others."""
    ridge = 1e-6 * np.eye(len(gram) - 1)
    return np.asarray(np.linalg.solve(gram[1:, 1:] + ridge, gram[0, 1:]), dtype=np.float64)


def shocks_of(x: Floats, lags: Floats) -> Floats:
    """What the lags leave unexplained: NaN at the start, and wherever a lag is missing."""
    shocks = np.convolve(x, np.concatenate(([1.0], -lags)))[: len(x)].astype(np.float64, copy=False)
    shocks[: len(lags)] = np.nan
    return shocks


@vector_kernel
def colour(shocks: Floats, lags: Floats, start: Floats) -> Floats:
    """The autoregression that `shocks` drive, following on from the values in `start`."""
    order = len(lags)
    x = np.empty(order + len(shocks))
    for t in range(order):
        x[t] = start[t]
    for t in range(len(shocks)):
        value = shocks[t]
        for j in range(order):
            value += lags[order - 1 - j] * x[t + j]
        x[t + order] = value
    return x[order:]
