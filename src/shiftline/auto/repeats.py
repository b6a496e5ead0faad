"""Why a value repeats: it is rounded, held between readings, or stuck."""

import math

import numpy as np

from shiftline.auto.inputs import runs
from shiftline.auto.smoothing import quantiles
from shiftline.auto.verdict import BLOCKS
from shiftline.core.types import Bools, Floats, Ints

_SHORTEST = 6
_RESTING = 40
_NEARBY = 50
_BRIEF = 10
_SELDOM = 0.002
_HABIT = 5  # A value that sticks this often, such as a night's zero, is the signal's own.
_FEWEST_COUNTS, _FORWARD = 30, 0.01
_BACKWARD = 0.02  # The share of a total's moves that may be resets or corrections.


def is_total(y: Floats) -> bool:
    """Whether `y` moves often, and nearly always the same way."""
    backward, forward = sorted(map(np.count_nonzero, (y[1:] < y[:-1], y[1:] > y[:-1])))
    enough = forward >= max(min(_FEWEST_COUNTS, len(y) - 3), _FORWARD * len(y))
    return bool(len(y) >= _FEWEST_COUNTS and enough and backward <= _BACKWARD * forward)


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
    kinds = x[starts] * (not is_total(x))  # A total rests at a new value each time.
    order = np.lexsort((-lengths, kinds))
    fifth = np.searchsorted(kinds[order], kinds) + _HABIT - 1
    habitual = fifth < np.searchsorted(kinds[order], kinds, "right")
    habit = habitual * lengths[order.take(fifth, mode="clip")]
    # Repeats cluster in a slow or rounded signal, so each counts for only half.
    log_p = (lengths - 1) / 2 * np.log(rate) + math.log(n)
    # A signal that drifts into its highest or lowest value rests at a limit, and may stay a while.
    moves = np.abs(np.diff(x))
    entries = moves[np.where(starts > 0, starts - 1, np.minimum(stops, n - 1))]
    eased = entries <= 2 * quantiles(np.append(moves[~repeats], 0.0), 0.9)[0]
    # Only a smooth signal drifts. White noise can fall to its lowest value from anywhere.
    unit = (x / 2 - x[0] / 2) / (np.ptp(x / 2) or 1.0)
    eased &= np.diff(unit).var() < unit.var()
    resting = eased & at_a_limit(x)[starts]
    shortest = np.where(resting, np.maximum(_RESTING, 8 * habit), np.maximum(_SHORTEST, 4 * habit))
    odd = (lengths >= shortest) & (rate < 0.6) & (nearby > 4) & (log_p < 0)
    found = zip(starts[odd].tolist(), (stops[odd] + 1).tolist(), log_p[odd].tolist(), strict=True)
    return [run for run in found if not _amid_flicker(x, *run[:2])]


def _amid_flicker(x: Floats, start: int, stop: int) -> bool:
    """A slow, rounded signal flickers less and less to a second value, and later more and more."""
    near = min(max((stop - start) // 4, 10), _NEARBY)
    sides = x[max(start - near, 0) : start + 1], x[stop - 1 : stop + near]
    rests = np.mean(np.concatenate(sides) == x[start]) > 2 / 3
    return bool(rests) and all(len(np.unique(side)) <= 2 for side in sides)


def at_a_limit(x: Floats) -> Bools:
    return (x == x.min()) | (x == x.max())  # type: ignore[no-any-return]


def without_sentinels(y: Floats) -> Floats:
    """Lines across the lone readings of one far value, such as -9999, that come throughout."""
    for odd in y == y.min(), y == y.max():
        if not 6 <= (count := np.count_nonzero(odd)) < 0.2 * len(y):
            continue
        real, lone = y[~odd], 2 * np.count_nonzero(odd[1:] & odd[:-1]) < count
        far = np.abs(real - y[odd][0]).min() > 5 * np.ptp(real) > 0
        if lone and far and all(part.any() for part in np.array_split(odd, 3)):
            return np.asarray(np.interp(np.arange(len(y)), np.flatnonzero(~odd), real))
    return y


def saturated(y: Floats, quantum: float) -> Bools | None:
    """Where `y`, of unit variance, stays at a limit; None if it is only rounded, or never does."""
    if quantum > 0.1:
        return None
    resting = at_a_limit(y) & np.concatenate(([False], y[1:] == y[:-1]))
    return resting if 2 <= np.count_nonzero(resting) < 0.8 * len(y) else None


def fresh_readings(x: Floats) -> Bools | None:
    """If a slow sensor's readings are each written several times, which samples are new."""
    moved = x[1:] != x[:-1]
    if not 12 <= np.count_nonzero(moved) <= 0.55 * len(x):
        return None
    starts = np.concatenate(([0], np.flatnonzero(moved) + 1))
    lengths = np.diff(starts, append=len(x))
    (hold,) = quantiles(lengths, 0.5)
    if hold < 2:
        return None
    age, length = np.arange(len(x)) - starts.repeat(lengths), lengths.repeat(lengths)
    if len(starts) > 20 and np.mean(np.abs(lengths - hold) <= hold / 4) >= 0.8:
        usual = 1.5 * hold
    elif _filled_forward(x[starts], lengths, hold):
        # Random waits have a geometric tail, which falls to a quarter with each upper quartile.
        usual = quantiles(lengths, 0.75)[0] * math.log(len(starts) / _SELDOM, 4)
    else:
        return None
    # A longer hold keeps a sample for each reading that it missed, and so may prove stuck.
    missed = (length > usual) & (age % hold == 0) & (length - age > hold / 2)
    return (age == 0) | missed  # type: ignore[no-any-return]


def _filled_forward(values: Floats, lengths: Ints, hold: float) -> bool:
    """Whether readings come at random times, so that holds are brief and of all lengths.

    A rounded signal holds too, but then moves by one step; a sparse one returns to one value.
    """
    least, middle = quantiles(np.abs(np.diff(values / 2)), 0, 0.5)
    return bool(
        hold <= _BRIEF
        and quantiles(lengths, 0.15)[0] <= hold / 2
        and lengths[lengths > _BRIEF * hold].sum() < lengths.sum() / 2
        and middle > 1.5 * least
        and np.unique(values, return_counts=True)[1].max() < 0.3 * len(values)
    )


def rounding(y: Floats) -> tuple[float, float]:
    """The step in which readings come, or 0, and the least noise variance to believe.

    A run of equal readings is no proof of zero noise.
    """
    moves = np.abs(y[1:] - y[:-1])
    slight = max(0.005 * quantiles(moves, 0.95)[0], 1e-12)
    moved = moves[moves > slight]
    if len(moved) > 0.9 * len(moves) or not len(moved):
        return 0.0, 0.0
    quantum = float(moved.min())
    if quantum < 1.05 * slight and np.count_nonzero(moves > 1e-12) > 0.9 * len(moves):
        return 0.0, 0.0  # Moves of every size, in a series with very calm parts.
    single = int(np.count_nonzero(moved < 1.5 * quantum))
    if single >= 8 and np.ptp(y) > 2.5 * quantum:
        # A slow signal keeps one rounding error for many samples, so that it does not average out.
        # Steps that never turn back are more likely meant.
        rises = np.count_nonzero(y[1:] - y[:-1] > slight)
        slow = np.ptp(y) > 3.5 * quantum and min(rises, len(moved) - rises) >= 4
        dwell = min(len(y) / len(moved) / 2, len(y) / BLOCKS) if slow else 1.0
        return quantum, quantum**2 / 12 * max(dwell, 1.0)
    # A few moves that each last, as of a set point, are no flicker.
    lasting = (
        single < 8
        and np.diff(np.flatnonzero(moves > slight), prepend=-1, append=len(moves)).min() > 8
    )
    return quantum, single * quantum**2 / len(moves) / (40 if lasting else 2)
