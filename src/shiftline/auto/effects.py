"""What a change did to a column, in the column's own unit."""

import math

import numpy as np
from scipy.fft import next_fast_len, rfft

from shiftline.auto.column import Clue, Column
from shiftline.auto.contest import BEND, STEP, dot
from shiftline.auto.inputs import Signals
from shiftline.auto.records import Effect
from shiftline.auto.smoothing import baseline
from shiftline.core.types import Floats

_COMPARED = 50_000
_FEWEST = 3


def effect_of(
    signals: Signals, column: Column, clues: list[Clue], start: int, index: int, stop: int
) -> tuple[Effect, float]:
    """The effect at `index` between its neighbours, and its size in standard deviations."""
    name, tests = signals.columns[column.number], {clue.test for clue in clues}
    cut = column.at(index)
    first, last = max(column.at(start), cut - _COMPARED), min(column.at(stop), cut + _COMPARED)
    if "stuck" in tests:
        x = signals.values[:, column.number]
        spreads = (_spread(x[a:b]) for a, b in ((start, index), (index, stop)))
        return Effect(name, "stuck sensor", "standard deviation", *spreads), 3.0
    # Another column's change may lie right beside this one, or this column may have a gap.
    cut = min(max(cut, _FEWEST), len(column.y) - _FEWEST)
    sides = slice(min(first, cut - _FEWEST), cut), slice(cut, max(last, cut + _FEWEST))
    strongest = min(clue.log_p for clue in clues)
    for clue in clues:
        if clue.test == "level" and clue.log_p <= max(strongest / 3, strongest):
            return _level(signals, column, clue, sides)
    before, after = (_detrended(column, side) for side in sides)
    spreads = (float(before.std()) * column.scale, float(after.std()) * column.scale)
    ratio = abs(math.log((before.std() + 1e-12) / (after.std() + 1e-12)))
    periods = _period(before), _period(after)
    if all(periods) and abs(math.log(periods[0] / periods[1])) > 0.03:
        return Effect(name, "rhythm", "period in samples", *periods), 1.0 + ratio
    memories = _memory(before), _memory(after)
    moved = abs(math.atanh(memories[0]) - math.atanh(memories[1]))
    error = math.sqrt(1 / len(before) + 1 / len(after))
    noisy = ratio > 0.2 or tests == {"spread"}
    if not all(periods) and moved > 2.5 * error and ("rhythm" in tests or not noisy):
        return Effect(name, "rhythm", "autocorrelation", *memories), moved + ratio
    kind = "spread" if noisy else "shape"
    return Effect(name, kind, "standard deviation", *spreads), 2 * ratio + (kind == "shape")


def _level(
    signals: Signals, column: Column, clue: Clue, sides: tuple[slice, slice]
) -> tuple[Effect, float]:
    assert column.levels is not None
    y, t, name = column.y - column.levels.seasons.curve, column.t, signals.columns[column.number]
    y = np.where(np.abs(y - column.levels.search.y) > 10, column.levels.search.y, y)
    corner = t[sides[1].start]
    lines = [_line(y[side], t[side] - corner) for side in sides]
    (end, slope), (start, new_slope) = lines
    noise = max(np.mean([_detrended(column, side).std() for side in sides]), 1e-3)
    swing = abs(new_slope - slope) * min(t[side][-1] - t[side][0] for side in sides)
    if clue.verdict.form == BEND or (clue.verdict.form != STEP and swing > 3 * abs(start - end)):
        per_unit, measure = column.scale / signals.step, f"slope per {signals.time_unit}"
        return Effect(name, "slope", measure, slope * per_unit, new_slope * per_unit), swing / noise / 2
    _, form, degree, blur, wander = clue.verdict
    if wander or degree > 1:  # Only the nearest samples tell the level.
        cut = sides[1].start
        reach = [3 * wander or (side.stop - side.start) // degree for side in sides]
        blur = min(blur, *((side.stop - side.start) // 4 for side in sides))
        sides = (
            slice(max(cut - blur - max(reach[0], _FEWEST), sides[0].start), cut - blur),
            slice(cut + blur, min(cut + blur + max(reach[1], _FEWEST), sides[1].stop)),
        )
        end, start = (_line(y[side], t[side] - corner)[0] for side in sides)
    if wander or (degree == 0 and form == STEP):
        end, start = (float(y[side].mean()) for side in sides)
    before, after = (column.centre + column.scale * level for level in (end, start))
    return Effect(name, "level", "level", before, after), abs(start - end) / noise


def _line(y: Floats, t: Floats) -> tuple[float, float]:
    """The least-squares line's value at time 0, and its slope."""
    middle = t.mean()
    slope = dot(t - middle, y) / dot(t - middle, t - middle)
    return float(y.mean() - slope * middle), slope


def _detrended(column: Column, side: slice) -> Floats:
    y = column.y[side]
    return y - baseline(y, column.t[side], np.array([0, len(y)]), 1, 1)


def _spread(x: Floats) -> float:
    known = x[x == x]
    size = float(np.ptp(known)) if len(known) else 0.0
    return float(((known - known[0]) / size).std()) * size if size else 0.0


def _memory(y: Floats) -> float:
    return min(max(dot(y[1:], y[:-1]) / (dot(y, y) + 1e-300), -0.999), 0.999)


def _period(y: Floats) -> float:
    """The period of a peak that holds a good part of the variance and repeats thrice, or 0."""
    size = next_fast_len(max(4 * len(y), 8192) if len(y) < 5000 else 2 * len(y), real=True)
    power = np.abs(rfft(y, size)) ** 2
    peak = int(power.argmax())
    lobe = 2 * size // len(y)
    share = power[max(peak - lobe, 0) : peak + lobe + 1].sum() / (power.sum() + 1e-300)
    around = np.median(power[peak // 2 : 2 * peak + 1])
    stands_out = power[peak] > 3 * math.log(len(y)) * around and share > 0.1
    return size / peak if stands_out and peak * len(y) >= 3 * size else 0.0
