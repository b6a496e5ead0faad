"""Quiet signals as sensors give them: each a function `(rng, length)`, and the size of a plain step.

A plain step is 4 standard deviations of the noise, with cycles and wander left out, or at least
3 counts. `FRESH` was not looked at while the default alarm was designed.
"""

import numpy as np
from scipy.signal import lfilter


def ar(rng, n, memory):
    """AR(1) noise of unit variance."""
    shocks = rng.normal(size=n)
    shocks[1:] *= np.sqrt(1 - memory**2)
    return lfilter([1], [1, -memory], shocks)


def wave(rng, n, period):
    return np.sin(2 * np.pi * (np.arange(n) / period + rng.random()))


def cycle(period, size):
    return lambda rng, n: size * wave(rng, n, period) + rng.normal(size=n)


def wander(memory, size):
    return lambda rng, n: size * ar(rng, n, memory) + rng.normal(size=n)


def held(values, rows):
    return np.repeat(values, rows)[: len(values)]


KNOWN = {
    "White": (lambda rng, n: rng.normal(size=n), 4),
    "AR(1) 0.5": (lambda rng, n: ar(rng, n, 0.5), 4),
    "AR(1) 0.9": (lambda rng, n: ar(rng, n, 0.9), 4),
    "Cycle of 24, size 3": (cycle(24, 3), 4),
    "Cycle of 288, size 10": (cycle(288, 10), 4),
    "Cycle of 1,440, size 1": (cycle(1440, 1), 4),
    "Cycle of 1,440, size 3": (cycle(1440, 3), 4),
    "Cycle of 1,440, size 20": (cycle(1440, 20), 4),
    "Cycle of 10,000, size 3": (cycle(10_000, 3), 4),
    "Wander 0.99, size 2": (wander(0.99, 2), 4),
    "Wander 0.999, size 1": (wander(0.999, 1), 4),
    "Random walk in noise": (
        lambda rng, n: 0.05 * rng.normal(size=n).cumsum() + rng.normal(size=n),
        4,
    ),
    "Rounded AR(1) 0.9, 0.3 counts": (lambda rng, n: np.round(0.3 * ar(rng, n, 0.9)), 3),
    "Rounded white, 0.25 counts": (lambda rng, n: np.round(0.25 * rng.normal(size=n)), 3),
    "Rounded cycle": (
        lambda rng, n: np.round(2 * wave(rng, n, 1440) + 0.15 * rng.normal(size=n)),
        3,
    ),
    "Counts, mean 0.3": (lambda rng, n: rng.poisson(0.3, n), 3),
    "Counts, mean 4": (lambda rng, n: rng.poisson(4, n), 8),
    "Counts with a cycle": (lambda rng, n: rng.poisson(9 + 7 * wave(rng, n, 1440)), 12),
    "Student t(3)": (lambda rng, n: rng.standard_t(3, n) / np.sqrt(3), 4),
    "Exponential": (lambda rng, n: rng.exponential(size=n), 4),
}
FRESH = {
    "Day and week, in 5 minutes": (
        lambda rng, n: 5 * wave(rng, n, 288) + 3 * wave(rng, n, 2016) + ar(rng, n, 0.4),
        4,
    ),
    "Cycle of 96 with overtones": (
        lambda rng, n: sum(4 / k * wave(rng, n, 96 / k) for k in (1, 2, 3)) + rng.normal(size=n),
        4,
    ),
    "Sunshine": (
        lambda rng, n: 15 * np.maximum(wave(rng, n, 1440), 0) + rng.normal(size=n),
        4,
    ),
    "Cycle of 8,640, size 8, in AR(1) 0.7": (
        lambda rng, n: 8 * wave(rng, n, 8640) + ar(rng, n, 0.7),
        4,
    ),
    "Warming up": (lambda rng, n: -30 * np.exp(-np.arange(n) / 600) + rng.normal(size=n), 4),
    "Flicker noise": (
        lambda rng, n: sum(ar(rng, n, 1 - 0.25**k) for k in range(7)) / np.sqrt(2),
        4,
    ),
    "Moving average of 8": (
        lambda rng, n: np.convolve(rng.normal(size=n + 7), np.ones(8), "valid") / np.sqrt(8),
        4,
    ),
    "Each reading held for 5 rows": (lambda rng, n: held(ar(rng, n, 0.8), 5), 4),
    "Rounded wander": (
        lambda rng, n: np.round(ar(rng, n, 0.998) + 0.1 * rng.normal(size=n)),
        3,
    ),
    "Rounded AR(1) 0.97, 0.4 counts": (lambda rng, n: np.round(0.2 + 0.4 * ar(rng, n, 0.97)), 3),
    "Counts, mean 0.02": (lambda rng, n: rng.poisson(0.02, n), 3),
    "Overdispersed counts": (lambda rng, n: rng.negative_binomial(2, 0.4, n), 11),
    "Glitches in 1 row of 500": (
        lambda rng, n: rng.normal(size=n) + 40 * (rng.random(n) < 0.002),
        4,
    ),
    "Lognormal AR(1) 0.8": (lambda rng, n: np.exp(0.5 * ar(rng, n, 0.8)) / 0.6, 4),
}
