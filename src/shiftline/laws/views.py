"""What a group of the classifier's laws reads: a sum of channels, its differences or its mean."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from shiftline.core.inline import inlined
from shiftline.core.kernel import kernel
from shiftline.core.types import Floats, Ints
from shiftline.laws.batch import Batch

RAW, DIFFERENCES, SMOOTHED = range(3)
# The CPU takes four windows at a time, and so may run this many past a series' last.
SPARE = 3


class View(NamedTuple):
    """Some series as one group sees them, end to end.

    Attributes:
        signal: Each series, with zeros on both sides if windows overhang it, then `SPARE` NaN.
        starts: Where each series' first window starts.
        counts: How many windows each has.
        firsts: Where each one's first sample is.
        lengths: How many samples each has.
        stride: The step between a window's samples.
    """

    signal: Floats
    starts: Ints
    counts: Ints
    firsts: Ints
    lengths: Ints
    stride: int


def views_of(batch: Batch, groups: Ints, mixes: Floats) -> Iterator[View]:
    """Each group's view of `batch`, whose starts and lengths may have a row for each group."""
    kinds, dimensions, strides, overhangs = groups.T[..., None]
    each = np.zeros((len(groups), 1), np.int64)
    origins, lengths = batch.starts + each, batch.lengths + each
    # Past twice the longest series, a stride changes nothing but the room between them.
    strides = np.minimum(strides, 2 * lengths.max() + 1)
    spans = (dimensions - 1) * strides
    padding = (overhangs | (lengths <= spans + 4)) * spans
    sizes, counts = lengths + padding + SPARE, lengths + padding - spans
    ends = sizes.cumsum(axis=1)
    starts = ends - sizes
    firsts, mixed = starts + padding // 2, np.empty(lengths.max())
    for g, (kind, stride) in enumerate(np.hstack([kinds, strides]).tolist()):
        signal = np.zeros(ends[g, -1])
        series = origins[g], lengths[g], firsts[g], ends[g]
        _fill(batch.values, *series, mixes[g], kind, stride, mixed, signal)
        yield View(signal, starts[g], counts[g], firsts[g], lengths[g], stride)


@kernel
def _fill(
    values: Floats,
    origins: Ints,
    lengths: Ints,
    firsts: Ints,
    ends: Ints,
    mix: Floats,
    kind: int,
    stride: int,
    mixed: Floats,
    signal: Floats,
) -> None:
    for series in range(len(origins)):
        length, out = lengths[series], signal[firsts[series] :]
        plain = kind == RAW or (kind == SMOOTHED and stride == 1)
        total = out if plain else mixed
        for t in range(length):
            total[t] = 0.0
        for channel in range(len(mix)):
            weight, samples = mix[channel], values[channel, origins[series] :]
            for t in range(length if weight else 0):
                total[t] += weight * samples[t]
        if kind == DIFFERENCES:
            for t in range(length - 1):
                out[t + 1] = mixed[t + 1] - mixed[t]
        elif not plain:
            _moving_mean(mixed, length, stride, out)
        for t in range(ends[series] - SPARE, ends[series]):
            signal[t] = np.nan


@inlined
def _moving_mean(x: Floats, length: int, width: int, out: Floats) -> None:
    """The mean of those `width` samples around each that are present. A gap stays one."""
    ahead, total, count = (width - 1) // 2, 0.0, 0
    for t in range(-ahead, length):
        new = x[np.uint64(t + ahead)] if t + ahead < length else np.nan
        old = x[np.uint64(t + ahead - width)] if t + ahead >= width else np.nan
        total += (0.0 if math.isnan(new) else new) - (0.0 if math.isnan(old) else old)
        count += math.isnan(old) - math.isnan(new)
        if t >= 0:
            out[np.uint64(t)] = np.nan if math.isnan(x[np.uint64(t)]) else total / count


@kernel
def draw_windows(
    signal: Floats, firsts: Ints, lengths: Ints, stride: int, chances: Floats, windows: Floats
) -> None:
    """Fill `windows` from each series in turn, squeezed to fit.

    A row of `chances`, from 0 to 1, has the places to try until one window has no gap.
    """
    count, size = windows.shape
    for row in range(count):
        first, last = firsts[row % len(firsts)], lengths[row % len(firsts)] - 1
        step = max(min(last // (size - 1), stride), 1)
        room = max(last - (size - 1) * step, 0) + 1
        for attempt in range(chances.shape[1]):
            place, check = int(chances[row, attempt] * room), 0.0
            for j in range(size):
                windows[row, j] = signal[first + min(place + j * step, last)]
                check += windows[row, j]
            if not math.isnan(check):
                break
