"""Signals whose level is the spread or the rhythm of another, so that one search finds all."""

import math

import numpy as np

from shiftline.auto.seasons import season_at
from shiftline.auto.smoothing import line, moments, robust_scale
from shiftline.core.autoregression import burg
from shiftline.core.kernel import vector_kernel
from shiftline.core.types import Bools, Floats
from shiftline.core.vectors import dot, running_mean

_LOCAL = 24
_SMOOTH = 0.97
_SPIKE = 4.0
_STEP_PRICE = 4.0


@vector_kernel
def whitened(noise: Floats, lags: Floats) -> Floats:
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


def _swell(noise: Floats, t: Floats) -> Floats:
    """The running mean, but a line at each end, where a mean would lag behind a slope."""
    half = 2 * _LOCAL
    swell = running_mean(noise, half)
    for near, end in (slice(2 * half), slice(half)), (slice(-2 * half, None), slice(-half, None)):
        onset, slope, _ = line(noise[near], t[near])
        swell[end] = onset + slope * (t[end] - t[near][0])
    return swell


def textures(
    noise: Floats,
    unit: Floats | float,
    t: Floats,
    frequencies: tuple[float, ...],
    resting: Bools | None,
    bounded: bool,
) -> list[tuple[str, Floats]]:
    """Each with the kind of change that a step in it shows.

    `noise` has no trend or season, and is roughly even in its `unit`. Samples `resting` at a
    limit say nothing about it. A `bounded` signal is often at one, and has more memory whenever
    it is far from there.
    """
    n, noise = len(noise), noise / unit
    lags = burg(noise, min(8, n // 10), math.log(n))
    shocks = whitened(noise, lags)
    limit = _SPIKE * robust_scale(shocks)  # A spike would leak into all the shocks around it.
    shocks -= running_mean(shocks.clip(-limit, limit), 2 * _LOCAL)
    sizes = np.sqrt(np.abs(shocks))
    # A spike is no change of spread, but a loud stretch must keep its height.
    sizes = np.minimum(sizes, 2 * running_mean(sizes, _LOCAL // 2))
    # The unit is added as a logarithm, since as a factor it would leave the loud side noisier.
    found = [("spread", sizes + moments(sizes)[0] / 2 * np.log(unit))]
    if n >= 60:
        quick = noise - _swell(noise, t)  # A slow swell would pass for memory.
        # Without memory the last value is the last shock, and in very smooth noise it is no news.
        plain = not len(lags) or dot(quick[1:], quick[:-1]) > _SMOOTH * dot(quick, quick)
        found += [("rhythm", row) for row in _echoes(shocks, quick)[int(plain or bounded) :]]
    for _, signal in found:
        if resting is not None:
            signal[resting] = moments(signal[~resting])[0]
        signal -= moments(signal)[0]
        for frequency in frequencies[:3]:
            signal -= season_at(signal, t, frequency)
    return found


def follows_level(texture: Floats, y: Floats, cuts: list[int]) -> bool:
    """Whether the level of `y` explains one of its `textures` as well as steps at `cuts` do."""
    n = len(texture)
    by_steps = sum(moments(part)[1] * len(part) for part in np.split(texture, cuts))
    return line(texture, running_mean(y, _LOCAL // 4))[2] < by_steps * math.exp(
        _STEP_PRICE * (len(cuts) - 1) / n
    )
