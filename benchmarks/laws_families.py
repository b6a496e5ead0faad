"""Simulated classification problems, each with another kind of difference between classes."""

import numpy as np
from scipy.signal import lfilter


def plateau_and_ramps(rng, label, t=128):
    """A plateau, a rising ramp or a falling ramp, anywhere in strong noise."""
    start, width = rng.integers(16, 32), rng.integers(32, 96)
    ramp = np.linspace(0, 1, width)
    x = rng.normal(size=t)
    x[start : start + width] += rng.normal(6, 1) * (np.ones(width), ramp, ramp[::-1])[label]
    return x


def step_order(rng, label, t=128):
    """Two up or down steps, whose order is the class."""
    x = rng.normal(size=t)
    first = rng.integers(0, 50)
    for start, bit in ((first, label & 1), (rng.integers(first + 32, 97), label >> 1)):
        half = rng.integers(8, 16)
        x[start : start + 2 * half] = np.repeat([-5, 5], half) * (2 * bit - 1)
    return x


def hidden_shape(rng, label, t=400):
    """A short triangle or sine, once, anywhere in noise."""
    u = np.linspace(0, 1, 30)
    x = rng.normal(size=t)
    start = rng.integers(0, t - 30)
    x[start : start + 30] += 3 * (1 - 2 * abs(2 * u - 1), np.sin(4 * np.pi * u))[label]
    return x


def resonance(rng, label, t=300):
    """Noise through resonators of slightly different pitch."""
    pitch = 0.6 + 0.07 * label
    return lfilter([1], [1, -1.8 * np.cos(pitch), 0.81], rng.normal(size=t + 50))[50:]


def spectrum_peak(rng, label, t=250):
    """Aligned smooth curves that differ in one small peak."""
    u = np.linspace(0, 1, t)
    peaks = np.exp(-(((u - np.linspace(0.1, 0.9, 9)[:, None]) / 0.04) ** 2))
    small = np.exp(-(((u - 0.33 - 0.1 * label) / 0.02) ** 2))
    return rng.normal(1, 0.15, 9) @ peaks + 0.04 * small + rng.normal(0, 0.02, t)


def warped_outline(rng, label, t=200):
    """One of many similar outlines, warped in time."""
    u = np.cumsum(np.exp(0.03 * np.cumsum(rng.normal(size=t))))
    weights = np.random.default_rng(0).normal(size=8)
    weights += 0.3 * np.random.default_rng(label + 1).normal(size=8) + rng.normal(0, 0.15, 8)
    return weights @ np.sin(np.arange(1, 9)[:, None] * np.pi * u / u[-1]) + rng.normal(0, 0.1, t)


def coupled_channels(rng, label, t=100):
    """Three channels, of which one follows another at a lag that is the class."""
    x = lfilter([1], [1, -0.8], rng.normal(size=(3, t + 10)))
    x[1] = 0.7 * np.roll(x[0], 2 * label) + 0.7 * x[1]
    return x[:, 10:]


# Each family with its number of classes and of training series per class.
FAMILIES = {
    plateau_and_ramps: (3, 6),
    step_order: (4, 15),
    hidden_shape: (2, 10),
    resonance: (4, 10),
    spectrum_peak: (3, 12),
    warped_outline: (12, 5),
    coupled_channels: (3, 15),
}


def simulate(family, count, seed):
    """`count` series as `(count, channels, time)`, and their labels."""
    rng = np.random.default_rng(seed)
    labels = np.arange(count) % FAMILIES[family][0]
    return np.array([np.atleast_2d(family(rng, label)) for label in labels]), labels
