"""A cycle that swells, fades or wanders is no fixed season, and no change of rhythm either."""

import math
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from shiftline.auto.seasons import Seasons, wave
from shiftline.auto.smoothing import baseline, correlation, quantiles, robust_scale
from shiftline.auto.texture import whitened
from shiftline.core.autoregression import burg
from shiftline.core.types import Floats
from shiftline.core.vectors import dot
from shiftline.offline.shape_search import dither

_CYCLES, _FEWEST = 4, 120  # In a piece.
_BEYOND_CHANCE = 2.0
_ECHOES = 0.3
_RANDOM = 0.1  # A waveform that evolves by chance leaves at least this share unpredictable.
_WHITE = 0.15
_KEPT = 0.75  # A true swell leaves less than this share of the noise.


class Steadied(NamedTuple):
    """`noise` less its wobble: that of `one_tone` in white noise, or a waveform that `evolves`.

    It `wobbles` if the fixed seasons had left any of the cycle.
    """

    noise: Floats
    wobbles: bool = False
    one_tone: bool = False
    evolves: bool = False


def steadied(noise: Floats, t: Floats, seasons: Seasons, cuts: list[int]) -> Steadied:
    """Take out of `noise` what the fixed `seasons` left of the strongest cycle.

    Its size and phase may jump at the `cuts`.
    """
    n, cycle = len(noise), seasons.cycle
    frequency = seasons.beat or (1 / cycle if cycle > 3 else 0.0)
    if not frequency:
        return Steadied(noise)
    noise = _less_gain(noise, t, seasons.curve) if seasons.frequencies else noise
    rest = _less_swell(noise, t, frequency, cuts)
    period = cycle or round(1 / frequency)
    echo, kept = correlation(rest, period), correlation(noise, cycle)
    halfway = max(correlation(rest, cycle // 2), 0.0)
    if cycle > 3 and kept > _ECHOES + halfway and echo > 0.7 * kept:
        # The whole waveform is off, so the last cycle predicts it best.
        rest = noise - kept * np.concatenate((noise[cycle : 2 * cycle], noise[:-cycle]))
        whole = dot(noise, noise) + dot(seasons.curve, seasons.curve)
        shocks = whitened(rest, burg(rest, min(8, n // 10), math.log(n)))
        return Steadied(rest, True, evolves=dot(shocks, shocks) > _RANDOM * whole)
    white = max(echo, correlation(rest, 1)) < _WHITE + 1 / math.sqrt(n)
    # Noise with memory lends a swell a little too, and carries a little over a whole cycle.
    recurs = correlation(noise, period) - max(correlation(noise, 1), 0.0) ** period
    wobbles = dot(rest, rest) < _KEPT * dot(noise, noise) or abs(recurs) > 0.05 + 2 / math.sqrt(n)
    return Steadied(rest, wobbles, one_tone=white and rest is not noise)


def without_edges(noise: Floats, seasons: Seasons) -> Floats:
    """A season's sharp edge now and then lands a sample off, which leaves a false spike."""
    if not seasons.frequencies:
        return noise
    limit, moves = 2.5 * robust_scale(noise), np.abs(np.diff(seasons.curve))
    sharp = moves.max() > 4 * (limit + quantiles(moves, 0.75)[0])
    # Even clipped spikes come in bursts, which a little noise drowns.
    return noise.clip(-limit, limit) + limit / 2.5 * dither(len(noise)) if sharp else noise


def _less_gain(noise: Floats, t: Floats, curve: Floats) -> Floats:
    """Take out a smooth growth or fading of the whole season, if there plainly is one."""
    n = len(noise)
    gain = baseline(noise * curve, t, np.array([0, n]), 3, 30) * (n / (dot(curve, curve) + 1e-300))
    rest = noise - gain * curve
    return rest if dot(rest, rest) < dot(noise, noise) * (1 - 30 / n) else noise


def _less_swell(noise: Floats, t: Floats, frequency: float, cuts: list[int]) -> Floats:
    """Take out any sinusoid whose size and phase change smoothly over each few cycles."""
    n = len(noise)
    density = min(t[-1] * frequency / _CYCLES / n, 1 / _FEWEST)
    starts = []
    for a, b in pairwise(sorted({0, *cuts, n})):
        count = max(round((b - a) * density), 1)
        starts.append(a + np.arange(count) * (b - a) // count)
    edges, rest = np.concatenate([*starts, [n]]), noise.copy()
    pieces = len(edges) - 1
    waves, energy = wave(t, frequency), dot(noise, noise)
    for turn in range(3):
        for row in waves:
            rest -= row * baseline(2 * rest * row, t, edges, 2, 1)
        if not turn and dot(rest, rest) > energy * (1 - _BEYOND_CHANCE * 6 * pieces / n):
            return noise
        rest -= baseline(rest, t, np.array([0, n]), 8, 60)  # The cycle had bent the baseline.
    return rest
