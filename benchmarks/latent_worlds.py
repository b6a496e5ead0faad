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


def _unit(rng):
    """Noise of variance 1, with a memory from none to long."""
    memory = rng.uniform(0, 0.9)
    return noise(rng, lags=(memory,)) * np.sqrt(1 - memory**2)


def _between(rng, low, high):
    return np.exp(rng.uniform(np.log(low), np.log(high)))


def _stays(rng, mean):
    return np.cumsum(rng.random(N) < 1 / mean) % 2


def _long_stays(rng, switches):
    at = (np.arange(switches) + rng.uniform(0.7, 1.3, switches)) * N / (switches + 1)
    return np.searchsorted(at, _TIME) % 2


def _three_levels(rng):
    """Each level twice, with gaps from 4 to 100 deviations."""
    order = np.tile(rng.permutation(3), 2)
    at = (np.arange(5) + rng.uniform(0.7, 1.3, 5)) * N / 6
    return _between(rng, 4, 100) * order[np.searchsorted(at, _TIME)] + noise(rng) / NOISE_SD


_TIME = np.arange(N)
AWKWARD = {
    "walk under noise": lambda rng: (
        _between(rng, 0.01, 0.5) * rng.normal(size=N).cumsum() + rng.normal(size=N)
    ),
    "long memory under noise": lambda rng: (
        _between(rng, 0.05, 0.5) * noise(rng, lags=(0.99,)) + _unit(rng)
    ),
    "log-normal": lambda rng: np.exp(rng.uniform(0.2, 0.8) * noise(rng, lags=(0.8,)) * 0.6),
    "squared, as a power": lambda rng: (rng.uniform(3, 6) + noise(rng) / NOISE_SD) ** 2,
    "warm-up": lambda rng: (
        _unit(rng) - _between(rng, 3, 200) * np.exp(-_TIME / _between(rng, 20, 500))
    ),
    "speeding drift": lambda rng: (
        _unit(rng) + _between(rng, 3, 100) * (_TIME / N) ** rng.uniform(2, 8)
    ),
    "AR(1) at 0.95": lambda rng: noise(rng, lags=(0.95,)),
    "random walk": lambda rng: rng.normal(size=N).cumsum(),
    "exponential shocks": lambda rng: noise(rng, shocks=rng.exponential(size=N) - 1),
    "steady tone": lambda rng: (
        noise(rng) + _size(rng) * _wave(rng, np.full(N, rng.uniform(0.01, 0.2)))
    ),
    "AR(1) at 0.9, clipped in a sixth of its rows": lambda rng: np.maximum(
        noise(rng, lags=(0.9,)), -2.2
    ),
}

# Shifts are in deviations of the noise.
SWITCHING = {
    "shift 3": lambda rng: noise(rng) / NOISE_SD + 3 * switch(rng),
    "shift 2": lambda rng: noise(rng) / NOISE_SD + 2 * switch(rng),
    "shift 1.5": lambda rng: noise(rng) / NOISE_SD + 1.5 * switch(rng),
    "shift 1": lambda rng: noise(rng) / NOISE_SD + switch(rng),
    "shift 0.5, white noise": lambda rng: rng.normal(size=N) + 0.5 * switch(rng),
    "shift 2, one switch": lambda rng: noise(rng) / NOISE_SD + 2 * _long_stays(rng, 1),
    "shift 2, two switches": lambda rng: noise(rng) / NOISE_SD + 2 * _long_stays(rng, 2),
    "shift 3, stays of 50": lambda rng: noise(rng) / NOISE_SD + 3 * _stays(rng, 50),
    "shift 3, log-normal": lambda rng: np.exp(0.4 * (noise(rng) / NOISE_SD + 3 * switch(rng))),
    "two tones in turn": lambda rng: noise(rng) + 4 * _wave(rng, TONE * (1 + 1.5 * switch(rng))),
    "three levels": _three_levels,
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
