"""Signals whose level is the spread or the rhythm of another, so that one search finds all."""

import math

import numpy as np

from shiftline.auto.seasons import season_at, wave
from shiftline.auto.smoothing import dot, moments, quantiles, running_mean
from shiftline.core.autoregression import burg
from shiftline.core.kernel import vector_kernel
from shiftline.core.types import Floats, Ints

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
    # Many lags can predict two rhythms at once and leave no trace of either. One lag cannot.
    memory, surprise = dot(noise[1:], noise[:-1]) / (dot(noise, noise) + 1e-300), np.zeros(n)
    for i in range(1, n):
        surprise[i] = noise[i] - memory * noise[i - 1]
        out[0, i] = abs(surprise[i])
    spread, typical = running_mean(out[0], _LOCAL), 1e-12
    for i in range(n):
        spread[i] += 1e-12
        typical += abs(noise[i]) / spread[i] / n
    for i in range(1, n):
        last = min(max(noise[i - 1] / spread[i] / typical, -2.0), 2.0)
        out[0, i] = min(max(surprise[i] / spread[i], -2.5), 2.5) * last
    for i in range(6, n):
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
    sizes = np.sqrt(np.abs(shocks))
    # A spike is no change of spread, but a loud stretch must keep its height.
    found = [("spread", np.minimum(sizes, 2 * running_mean(sizes, _LOCAL // 2)))]
    if n >= 60:
        quick = noise - running_mean(noise, 2 * _LOCAL)  # A slow swell would pass for memory.
        # Without memory, the last value is the last shock.
        found += [("rhythm", row) for row in _echoes(shocks, quick)[int(not len(lags)) :]]
    for _, signal in found:
        signal -= moments(signal)[0]
        for frequency in frequencies[:3]:
            signal -= season_at(signal, t, frequency)
    return found


def pulse(y: Floats, t: Floats, frequency: float) -> tuple[Ints, Floats, Floats]:
    """Cycle by cycle: the first sample, the amplitude at `frequency`, and the gain in phase."""
    turns = (t * frequency / math.ceil(8 * frequency)).astype(np.int64)
    starts = np.flatnonzero(np.diff(turns, prepend=-1))
    counts = np.diff(starts, append=len(y))
    y = y - np.repeat(np.add.reduceat(y, starts) / counts, counts)
    real, imaginary = np.add.reduceat(wave(t, frequency) * y, starts, axis=1) / counts
    whole = counts >= 0.8 * quantiles(counts, 0.5)[0]
    phasors = (real + 1j * imaginary)[whole]
    return starts[whole][1:], np.abs(phasors[1:]), np.angle(phasors[1:] * phasors[:-1].conj())
