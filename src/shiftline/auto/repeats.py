"""Why a value repeats: it is rounded, held between readings, or stuck."""

import math

import numpy as np

from shiftline.auto.inputs import runs
from shiftline.auto.smoothing import quantiles
from shiftline.core.types import Bools, Floats

_SHORTEST = 6
_NEARBY = 50
_HABIT = 5  # A value that sticks this often, such as a night's zero, is the signal's own.


def stuck_runs(x: Floats) -> list[tuple[int, int, float]]:
    """The start, stop and log p-value of each run that chance and rounding cannot explain."""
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
    return list(
        zip(starts[odd].tolist(), (stops[odd] + 1).tolist(), log_p[odd].tolist(), strict=True)
    )


def fresh_readings(x: Floats) -> Bools | None:
    """If a slow sensor's readings are each written several times, which samples are new."""
    moved = x[1:] != x[:-1]
    if not 20 <= np.count_nonzero(moved) <= 0.55 * len(x):
        return None
    starts = np.concatenate(([0], np.flatnonzero(moved) + 1))
    lengths = np.diff(starts, append=len(x))
    (hold,) = quantiles(lengths, 0.5)
    if hold < 2 or np.count_nonzero(np.abs(lengths - hold) <= hold / 4) < 0.8 * len(lengths):
        return None
    age, length = np.arange(len(x)) - starts.repeat(lengths), lengths.repeat(lengths)
    return (age % hold == 0) & ((age == 0) | (length - age > hold / 2))  # type: ignore[no-any-return]


def rounding(y: Floats) -> tuple[float, float]:
    """The step in which readings come, or 0, and the least noise variance to believe.

    A run of equal readings is no proof of zero noise.
    """
    moves = np.abs(y[1:] - y[:-1])
    moved = moves[moves > max(0.005 * quantiles(moves, 0.95)[0], 1e-12)]
    if len(moved) > 0.9 * len(moves) or not len(moved):
        return 0.0, 0.0
    quantum = float(moved.min())
    single = int(np.count_nonzero(moved < 1.5 * quantum))
    if single >= 8 and np.ptp(y) > 2.5 * quantum:
        return quantum, quantum**2 / 12
    return quantum, single * quantum**2 / len(moves) / 2
