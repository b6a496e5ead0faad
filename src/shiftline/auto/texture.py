"""Signals whose level is the spread or the rhythm of another, so that one search finds all."""

import math

import numpy as np

from shiftline.auto.seasons import season_at, wave
from shiftline.auto.smoothing import robust_scale, running_mean
from shiftline.core.kernel import vector_kernel
from shiftline.core.types import Floats
from shiftline.evidence.autoregression import burg

_LOCAL = 24


@vector_kernel
def shocks_of(noise: Floats, lags: Floats) -> Floats:
    """What `lags` cannot predict. The first few samples copy later ones, having no past."""
    order, shocks = len(lags), noise.copy()
    for j in range(order):
        ahead, lag = shocks[j + 1 :], lags[j]
        for i in range(len(ahead)):
            ahead[i] -= lag * noise[i]
    for i in range(order):
        shocks[i] = shocks[2 * order - 1 - i]
    return shocks


@vector_kernel
def _echoes(shocks: Floats, noise: Floats) -> Floats:
    """Each shock times the last value, and times earlier shocks, all freed of the local spread."""
    n = len(shocks)
    sizes, out = np.empty(n), np.zeros((4, n))
    for i in range(n):
        sizes[i] = abs(shocks[i])
    spread = running_mean(sizes, _LOCAL)
    for i in range(n):
        sizes[i] = min(max(shocks[i] / (spread[i] + 1e-12), -2.5), 2.5)
    typical = 1e-12
    for i in range(n):
        typical += abs(noise[i]) / (spread[i] + 1e-12) / n
    for i in range(6, n):
        out[0, i] = sizes[i] * min(max(noise[i - 1] / (spread[i] + 1e-12) / typical, -2.0), 2.0)
        out[1, i] = sizes[i] * sizes[i - 1]
        out[2, i] = sizes[i] * sizes[i - 2]
        out[3, i] = sizes[i] * (sizes[i - 3] + sizes[i - 4] + sizes[i - 5] + sizes[i - 6])
    return out


def textures(noise: Floats, t: Floats, frequencies: tuple[float, ...]) -> list[tuple[str, Floats]]:
    """Each with the kind of change that a step in it shows. `noise` has no trend or season."""
    n = len(noise)
    lags = burg(noise, min(8, n // 10), math.log(n))
    shocks = shocks_of(noise, lags)
    shocks -= running_mean(shocks, 2 * _LOCAL)
    found = [("spread", np.sqrt(np.abs(shocks)))]
    if n >= 60:
        # Without memory, the last value is the last shock.
        found += [("rhythm", row) for row in _echoes(shocks, noise)[int(not len(lags)) :]]
    signals = []
    for kind, signal in found:
        signal -= signal.mean()
        for frequency in frequencies[:3]:
            signal -= season_at(signal, t, frequency)
        signals.append((kind, signal))
    if frequencies:
        limit = 4 * robust_scale(noise)
        clipped = np.clip(noise, -limit, limit)
        for frequency in frequencies[:2]:
            for signal in wave(t, frequency) * clipped:
                signals.append(("season", signal))
    return signals
