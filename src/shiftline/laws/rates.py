"""A channel read by its rate of change, as a meter should be."""

from dataclasses import replace

import numpy as np

from shiftline.core.types import Floats, Ints
from shiftline.laws.batch import Batch

# A move this many times faster than both of its neighbours is a reset, or a join of two files.
_JUMP = 10
# An interval up to this many times the usual one is only the wait for a reading.
_WAIT = 3
# Coarser than the rounding error in a large total, so that a steady count has one rate.
_PRECISION = np.float32


def with_rates(batch: Batch, channels: Ints) -> Batch:
    """With each series' rates in those `channels`. The series must not overlap."""
    if not len(channels):
        return batch
    rated = replace(batch, values=batch.values.copy())
    for series in map(rated.series, range(len(rated))):
        series[channels] = [rates(series[channel]) for channel in channels]
    return rated


def rates(channel: Floats) -> Floats:
    """The change per sample, spread over the samples for which a reading is held or missing."""
    places = np.flatnonzero(~np.isnan(channel))
    if len(places) < 2:
        return np.full(len(channel), np.nan)
    news = places[np.append(True, channel[places[1:]] != channel[places[:-1]])]
    waits = np.diff(news, append=len(channel))
    # The last is for the samples after the last change.
    paces = np.diff(channel[news], append=channel[news[-1]]) / waits
    if len(news) > 2:
        sizes = np.abs(np.pad(paces, 1))
        jumps = np.flatnonzero(sizes[1:-1] > _JUMP * np.maximum(sizes[:-2], sizes[2:]))
        paces[jumps] = paces[np.abs(jumps - 1)]
        # A recording starts and ends within a wait.
        for end, beside in ((0, 1), (-1, -2)):
            if waits[end] <= _WAIT * waits[beside]:
                paces[end] = paces[beside]
    fractions, exponents = np.frexp(paces)
    paces = np.ldexp(fractions.astype(_PRECISION).astype(float), exponents)
    result = np.append(np.full(news[0] + 1, paces[0]), paces.repeat(waits)[:-1])
    steps = np.diff(places, prepend=-1, append=len(channel))
    gaps = (steps > _WAIT * np.median(steps[1:-1])).repeat(steps)[:-1] & np.isnan(channel)
    return np.where(gaps, np.nan, result)
