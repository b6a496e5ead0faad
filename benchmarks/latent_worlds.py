"""Simulated days of minute readings, with and without a hidden switch."""

import numpy as np
from scipy.signal import lfilter

N = 1440
MEMORY = 0.7
NOISE_SD = 1 / np.sqrt(1 - MEMORY**2)
TONE = 0.045


def _dwells(rng, count):
    mean, variance = 240.0, 80.0**2
    return rng.negative_binomial(mean**2 / (variance - mean), mean / variance, count) + 1


def switch(rng, n=N):
    """A switch that dwells 240 rows at a time, give or take 80."""
    dwells = _dwells(rng, n // 50 + 2)
    return np.repeat(np.arange(len(dwells)) % 2, dwells)[:n]


def noise(rng, n=N, lags=(MEMORY,), shocks=None):
    shocks = rng.normal(size=n) if shocks is None else shocks
    return lfilter([1], [1, *(-a for a in lags)], np.concatenate([rng.normal(size=200), shocks]))[
        200:
    ]


def _size(rng):
    """From too faint to see to ten times the noise: the faint ones are the hard ones."""
    return NOISE_SD * np.exp(rng.uniform(np.log(0.2), np.log(10)))


def _wave(rng, frequencies):
    return np.sin(2 * np.pi * (np.cumsum(frequencies) + rng.random()))


def _memory_switch(rng, on):
    x, shocks = np.zeros(len(on)), rng.normal(size=len(on))
    for t in range(1, len(on)):
        x[t] = (0.8 if on[t] else 0.3) * x[t - 1] + shocks[t]
    return x


def sensors(rng, count, share, memory=MEMORY):
    """Columns that have this `share` of their noise in common. The rest has this `memory`."""
    own = [noise(rng, lags=(memory,)) * NOISE_SD * np.sqrt(1 - memory**2) for _ in range(count)]
    return np.sqrt(share) * noise(rng)[:, None] + np.sqrt(1 - share) * np.transpose(own)


QUIET = {
    "AR(1)": lambda rng: noise(rng),
    "AR(2)": lambda rng: noise(rng, lags=(1.2, -0.5)),
    "Student-t(3) shocks": lambda rng: noise(rng, shocks=rng.standard_t(3, N)),
    "linear trend": lambda rng: noise(rng) + _size(rng) * np.linspace(-1, 1, N),
    "daily cycle": lambda rng: noise(rng) + _size(rng) * _wave(rng, np.full(N, 1 / N)),
}

AWKWARD = {
    "AR(1) at 0.95": lambda rng: noise(rng, lags=(0.95,)),
    "random walk": lambda rng: rng.normal(size=N).cumsum(),
    "exponential shocks": lambda rng: noise(rng, shocks=rng.exponential(size=N) - 1),
    "steady tone": lambda rng: (
        noise(rng) + _size(rng) * _wave(rng, np.full(N, rng.uniform(0.01, 0.2)))
    ),
}

# Each takes a generator and the switch. The tone's amplitude is the noise's deviation.
PLANTED = {
    "level": lambda rng, on: noise(rng, len(on)) + 3 * NOISE_SD * on,
    "spread": lambda rng, on: noise(rng, len(on), shocks=rng.normal(size=len(on)) * (1 + on)),
    "freq": lambda rng, on: noise(rng, len(on)) + NOISE_SD * _wave(rng, TONE * (1 + on / 2)),
    "amp": lambda rng, on: (
        noise(rng, len(on)) + NOISE_SD * (1 + on) * _wave(rng, np.full(len(on), TONE))
    ),
    "rhythm": _memory_switch,
}


def meter(level_shift=1.0, n=N, seed=4):
    """A meter that chases a target which the switch moves, and the switch."""
    rng = np.random.default_rng(seed)
    dwells, total = [], 0
    while total < n:
        dwells.append(int(_dwells(rng, None)))
        total += dwells[-1]
    on = np.repeat(np.arange(len(dwells)) % 2, dwells)[:n]
    shocks = 0.1 * rng.normal(size=n) + 0.3 * level_shift * on
    shocks[0] = 0
    return 100 + lfilter([1], [1, -MEMORY], shocks), on
