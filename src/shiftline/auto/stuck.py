"""Runs of one value that chance and rounding cannot explain."""

import math

import numpy as np

from shiftline.auto.inputs import runs
from shiftline.core.types import Floats

_SHORTEST = 6
_NEARBY = 50
_HABIT = 5  # A value that sticks this often, such as a night's zero, is the signal's own.


def stuck_runs(x: Floats) -> list[tuple[int, int, float]]:
    """The start, stop and log p-value of each run."""
    repeats = x[1:] == x[:-1]
    if np.count_nonzero(repeats) < _SHORTEST - 1:
        return []
    starts, stops = runs(repeats).T
    lengths, n = stops - starts + 1, len(repeats)
    # How often the value repeats on either side of each run.
    counts = np.concatenate(([0], np.cumsum(repeats)))
    before, after = np.maximum(starts - _NEARBY, 0), np.minimum(stops + _NEARBY, n)
    nearby = after - before - (stops - starts)
    rate = (counts[after] - counts[before] - (stops - starts) + 0.5) / (nearby + 1)
    # The same value's longest runs come first, so that its habitual length is a look-up.
    order = np.lexsort((-lengths, x[starts]))
    values = x[starts[order]]
    fifth = np.searchsorted(values, x[starts]) + _HABIT - 1
    habitual = fifth < np.searchsorted(values, x[starts], "right")
    habit = habitual * lengths[order.take(fifth, mode="clip")]
    # Repeats cluster in a slow or rounded signal, so each counts for only half.
    log_p = (lengths - 1) / 2 * np.log(rate) + math.log(n)
    odd = (lengths >= np.maximum(_SHORTEST, 4 * habit)) & (rate < 0.6) & (nearby > 4) & (log_p < 0)
    return list(zip(starts[odd].tolist(), (stops[odd] + 1).tolist(), log_p[odd].tolist(), strict=True))
