"""Segment costs and searches, written straight from their definitions."""

from functools import cache
from itertools import pairwise

import numpy as np

from shiftline.offline import Autoregressive, Count, Kernel, Linear, Mean, Variance
from shiftline.offline.noise import observed, variance_floor

COSTS = {
    "mean": Mean(scale=1),
    "variance": Variance(),
    "linear": Linear(scale=1),
    "autoregressive": Autoregressive(1),
    "count": Count(),
    "kernel": Kernel(bandwidth=1.5),
}


def _squared_error(regressors, y):
    design = np.column_stack([np.ones(len(y)), *regressors])
    return np.sum((y - design @ np.linalg.lstsq(design, y)[0]) ** 2)


def _column_cost(name, column, floor, start, stop, order):
    at = np.arange(start, stop)
    if name == "autoregressive":
        at = np.array([t for t in at if t >= order and not np.isnan(column[t - order : t]).any()])
    at = at.astype(int)[~np.isnan(column[at.astype(int)])]
    y = column[at]
    if not len(y):
        return 0.0
    if name == "count":
        return 2 * (y.sum() - y.sum() * np.log(y.mean() or 1))
    if name == "autoregressive":
        error = _squared_error([column[at - lag] for lag in range(1, order + 1)], y)
    else:
        error = _squared_error([at], y) if name == "linear" else np.sum((y - y.mean()) ** 2)
    return error if name in ("mean", "linear") else len(y) * np.log(error / len(y) + floor**2)


def segment_cost(name, x, order=1):
    x = x.reshape(len(x), -1)
    floors = [variance_floor(observed(column)) for column in x.T]

    @cache
    def cost(start, stop):
        if name == "kernel":
            rows = x[start:stop][~np.isnan(x[start:stop]).any(axis=1)] / 1.5
            gram = np.exp(-np.sum((rows[:, None] - rows) ** 2, axis=2) / 2)
            return len(rows) - gram.sum() / max(len(rows), 1)
        pairs = zip(x.T, floors, strict=True)
        return sum(_column_cost(name, c, floor, start, stop, order) for c, floor in pairs)

    return cost


def total(cost, points, n):
    return sum(cost(start, stop) for start, stop in pairwise([0, *points, n]))


def least_by_number(cost, n, min_size):
    """The least total with 0, 1, 2, … changes. Nothing is pruned."""
    table = np.full((n + 1, n + 1), np.inf)
    for start in range(n):
        for stop in range(start + min_size, n + 1):
            table[start, stop] = cost(start, stop)
    best, least = table[0], []
    for _ in range(n // min_size):
        least.append(best[n])
        best = (best[:, None] + table).min(axis=0)
    return np.array(least)


def example(name, rng, n, columns=1, changes=3, strength=2.0):
    """A series whose regimes differ in what the named cost models, and its changes."""
    points = (np.arange(1, changes + 1) * n) // (changes + 1)
    odd = (np.searchsorted(points, np.arange(n), "right") % 2)[:, None]
    noise = rng.normal(size=(n, columns))
    if name == "count":
        x = rng.poisson(4 + 3 * strength * odd, (n, columns)).astype(float)
    elif name == "variance":
        x = noise * (1 + strength * odd)
    elif name == "autoregressive":
        x = noise
        for t in range(1, n):
            x[t] += 0.8 * np.tanh(strength) * (1 - 2 * odd[t]) * x[t - 1]
    else:
        x = noise + strength * odd + (0.05 * np.arange(n)[:, None] if name == "linear" else 0)
    return x, points
