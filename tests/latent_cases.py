"""Series and small budgets that the hidden-regime tests share."""

import numpy as np
from scipy.signal import lfilter

BUDGET = {"chains": 2, "draws": 200, "warmup": 150}
SWITCH = np.repeat([0, 1, 0, 1, 0, 1], [205, 330, 170, 250, 301, 184])
TIME = np.arange(len(SWITCH))


def red(seed=0, lags=(0.7,), shocks=None, n=1440):
    shocks = np.random.default_rng(seed).normal(size=n) if shocks is None else shocks
    return lfilter([1], [1, *(-a for a in lags)], shocks)


def wave(frequencies):
    return np.sin(2 * np.pi * np.cumsum(np.broadcast_to(frequencies, TIME.shape)))


def planted(block, seed=0):
    """A series in which `SWITCH` changes one mechanism."""
    shocks = np.random.default_rng(seed).normal(size=len(SWITCH))
    if block == "rhythm":
        for t in TIME[1:]:
            shocks[t] += (0.3 + 0.5 * SWITCH[t]) * shocks[t - 1]
        return shocks
    added = {
        "level": 5 * SWITCH,
        "spread": 0,
        "freq": 2 * wave(0.05 * (1 + SWITCH / 2)),
        "amp": 2 * (1 + SWITCH) * wave(0.05),
    }[block]
    return red(shocks=shocks * (1 + SWITCH * (block == "spread"))) + added
