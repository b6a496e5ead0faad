"""A column in a standard unit, and the noise that its level and seasons leave."""

import math
from itertools import pairwise

import numpy as np

from shiftline.auto.column import Column
from shiftline.auto.level import Levels
from shiftline.auto.placing import Break
from shiftline.auto.smoothing import baseline, clipped, median_of_five, moments, quantiles
from shiftline.core.types import Floats, Ints
from shiftline.core.vectors import dot

_WHITE = 0.15  # The most lag-1 correlation of white noise.
_PIECE = 80
_SETTLING = np.array([_PIECE // 4, _PIECE // 2])


def standardise(column: Column) -> Floats:
    """Centre and scale the column, and return it with its wildest spikes cut down."""
    (column.centre,) = quantiles(column.y, 0.5)
    y = column.y / 2 - column.centre / 2  # Halves cannot overflow.
    size = max(y.max(), -y.min()).item()
    y /= size
    middle = median_of_five(y)
    (usual,) = quantiles(np.abs(y - middle), 1 - max(0.01, min(4 / len(y), 0.2)))
    # A smooth series is its own median but for its turning points, which are no spikes.
    tamed = clipped(y, middle, 2 * max(usual, quantiles(np.abs(y[1:] - y[:-1]), 0.5)[0]))
    spread = math.sqrt(moments(tamed)[1]) or 1.0
    column.y, column.t, column.scale = y / spread, column.t - column.t[0], 2 * (size * spread)
    return tamed / spread


def trend_between(y: Floats, t: Floats, breaks: list[Break]) -> Floats:
    """A polynomial between each pair of `breaks`. A step that takes a while has one of its own."""
    edges = {item.index + way * item.verdict.blur for item in breaks for way in (-1, 1)}
    return baseline(y, t, np.unique(np.clip([0, *edges, len(y)], 0, len(y))), 8, 60)


def noise_and_trend(
    y: Floats, t: Floats, levels: Levels, smooth: Floats, quantum: float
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
        if 0 < length <= first <= n - length:
            ramp, stand_in = slice(first, first + length), noise[first - length : first][::-1]
            smooth[ramp] += noise[ramp] - stand_in
            noise[ramp] = stand_in
    if not levels.seasons.cycle and _is_walk(noise, y - levels.seasons.curve):
        noise, smooth = noise + smooth, np.zeros(n)
    noise = _less_steep_start(noise, t, levels)
    cyclic = levels.seasons.cycle or levels.seasons.beat
    return noise if cyclic else _less_misfit(noise, t, levels.edges), smooth


def _less_misfit(noise: Floats, t: Floats, edges: Ints) -> Floats:
    """Where one polynomial misses a clean curve, the misfit would pass for memory.

    Short pieces follow the curve, and the shortest come after each break, where things settle. They
    are used if they leave white noise, which they cannot do if the noise itself has a memory.
    """
    if len(noise) < 3 * _PIECE or dot(noise[1:], noise[:-1]) < _WHITE * dot(noise, noise):
        return noise
    starts = [
        a + _SETTLING[: _SETTLING.searchsorted(b - a - _PIECE // 4)] for a, b in pairwise(edges)
    ]
    even = [np.arange(a + _PIECE, b - _PIECE // 2, _PIECE) for a, b in pairwise(edges)]
    rest = noise - baseline(noise, t, np.unique(np.concatenate([edges, *starts, *even])), 4, 6)
    return rest if dot(rest[1:], rest[:-1]) < _WHITE * dot(rest, rest) else noise


def _less_steep_start(noise: Floats, t: Floats, levels: Levels) -> Floats:
    """A polynomial cannot follow the start of a logarithm, and its misfit would pass for memory."""
    moves = noise[1:] - noise[:-1]
    if dot(moves, moves) < dot(noise, noise) or moments(noise[:16])[0] ** 2 < moments(noise)[1]:
        return noise  # Persistent noise strays as far by itself.
    misfit = np.log1p(t)
    misfit -= baseline(misfit, t, levels.edges, 8, 60)
    return noise - dot(noise, misfit) / (dot(misfit, misfit) + 1e-300) * misfit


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
