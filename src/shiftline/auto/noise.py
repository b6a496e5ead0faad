"""A column in a standard unit, and the noise that its level and seasons leave."""

import math
from itertools import pairwise

import numpy as np

from shiftline.auto.column import Column
from shiftline.auto.level import Levels
from shiftline.auto.placing import Break
from shiftline.auto.repeats import without_sentinels
from shiftline.auto.smoothing import baseline, clipped, median_of_five, moments, quantiles
from shiftline.core.types import Floats
from shiftline.core.vectors import dot

_PIECES, _TERMS = 24, 5
_FORGETFUL = 0.7  # Noise with more memory lends the pieces too much to tell.
_PLAIN = 2.5


def standardise(column: Column) -> Floats:
    """Centre and scale the column, and return it with its wildest spikes cut down."""
    (column.centre,) = quantiles(column.y, 0.5)
    y = column.y / 2 - column.centre / 2  # Halves cannot overflow.
    size = max(y.max(), -y.min()).item()
    y /= size
    real = without_sentinels(y)
    middle = median_of_five(real)
    (usual,) = quantiles(np.abs(real - middle), 1 - max(0.01, min(4 / len(y), 0.2)))
    # A smooth series is its own median but for its turning points, which are no spikes.
    tamed = clipped(real, middle, 2 * max(usual, quantiles(np.abs(real[1:] - real[:-1]), 0.5)[0]))
    spread = math.sqrt(moments(tamed)[1]) or 1.0
    column.y, column.t, column.scale = y / spread, column.t - column.t[0], 2 * (size * spread)
    return tamed / spread


def trend_between(y: Floats, t: Floats, breaks: list[Break], seams: list[int]) -> Floats:
    """A polynomial between `breaks` and `seams`. A step that takes a while has one of its own."""
    edges = {item.index + way * item.verdict.blur for item in breaks for way in (-1, 1)}
    return baseline(y, t, np.unique(np.clip([0, *edges, *seams, len(y)], 0, len(y))), 8, 60)


def noise_and_trend(
    y: Floats, t: Floats, levels: Levels, smooth: Floats, quantum: float, leaps: list[int]
) -> tuple[Floats, Floats] | None:
    """What `smooth` and the seasons leave, and the trend to allow for; None if too little is left.

    `quantum` is the step in which the readings come, or 0.
    """
    n, noise = len(y), y - levels.seasons.curve - smooth
    if n < 30 or dot(noise, noise) < 1e-8 * n or _noiseless(noise, quantum):
        return None
    smooth = smooth.copy()
    for item in levels.breaks:  # The misfit along a ramp is no noise, so its neighbours stand in.
        first, length = item.index - item.verdict.blur, 2 * item.verdict.blur
        if 0 < length <= first <= n - length and all(abs(at - first) > length for at in leaps):
            ramp, stand_in = slice(first, first + length), noise[first - length : first][::-1]
            smooth[ramp] += noise[ramp] - stand_in
            noise[ramp] = stand_in
    if not levels.seasons.cycle and _is_walk(noise, y - levels.seasons.curve):
        noise, smooth = noise + smooth, np.zeros(n)
    misfit = _misfit(noise, t, levels)
    return noise - misfit, smooth + misfit


def _misfit(noise: Floats, t: Floats, levels: Levels) -> Floats | float:
    """What one polynomial misses of a clean curve, which would pass for memory; or 0.

    Short pieces follow it, and the shortest lie at the start of each segment, where things settle.
    They count if they take far more than the memory of what they leave could give them.
    """
    n, seasons = len(noise), levels.seasons
    cycle = max(seasons.cycle, 1 / (seasons.beat or math.inf))
    piece = max(n // _PIECES, min(max(n // 10, 50), 80))
    if n < 5 * piece or 4 * cycle > piece:  # The pieces would follow the cycle too.
        return 0.0
    doubling = 5 << np.arange((piece // 5).bit_length() - 1)
    starts = []
    for a, b in pairwise(levels.edges):
        inner = a + np.concatenate(([0], doubling, np.arange(piece, b - a, piece)))
        starts.append(inner[(inner == a) | (2 * (b - inner) > np.minimum(inner - a, piece))])
    edges = np.concatenate([*starts, [n]])
    misfit = baseline(noise, t, edges, _TERMS - 1, 5)
    rest = noise - misfit
    energy = dot(rest, rest) + 1e-300
    memory = max(dot(rest[1:], rest[:-1]) / energy, 0.0)
    taken, left = (np.add.reduceat(v * v, edges[:-1]) for v in (misfit, rest))
    variances = np.maximum(left / np.diff(edges), energy / n)  # A loud piece takes more by chance.
    chance = _TERMS * variances * (1 + memory) / (1 - memory + 1e-9)
    return misfit if memory < _FORGETFUL and (taken / chance).mean() > _PLAIN else 0.0


def _is_walk(noise: Floats, y: Floats) -> bool:
    """Whether `y` only wanders. A baseline then adds slopes, which swamp its calmest parts."""
    if dot(noise[1:], noise[:-1]) < 0.99 * dot(noise, noise):
        return False
    with_baseline, without = (quantiles(np.abs(v[1:] - v[:-1]), 0.25)[0] for v in (noise, y))
    return without < with_baseline


def _noiseless(noise: Floats, quantum: float) -> bool:
    """Whether all that the baseline leaves is its own smooth misfit."""
    bends = noise[2:] - 2 * noise[1:-1] + noise[:-2]
    return not quantum and quantiles(np.abs(bends), 0.9)[0] < 1e-5
