"""Signals for the subspace benchmarks. Needs only NumPy, so the peer can import it too."""

import numpy as np


def tones(length, channels, window, seed=0):
    """Two noisy tones a channel, whose frequencies change every few windows."""
    rng = np.random.default_rng(seed)
    regime = np.arange(length) // (5 * window)
    periods = rng.uniform(0.15, 0.9, (regime[-1] + 1, channels)) * window
    phase = np.cumsum(2 * np.pi / periods[regime], axis=0)
    return np.sin(phase) + 0.4 * np.sin(2.3 * phase) + 0.2 * rng.normal(size=phase.shape)


def noise(length, channels, window, seed=0):
    """The hardest case: every singular value nearly ties with the next."""
    return np.random.default_rng(seed).normal(size=(length, channels))


SIGNALS = {"tones": tones, "noise": noise}
