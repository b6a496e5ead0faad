"""What a change did to a column, in the column's own unit."""

import math

import numpy as np
from scipy.fft import next_fast_len, rfft

from shiftline.auto.column import Clue, Column
from shiftline.auto.contest import BEND, STEP
from shiftline.auto.inputs import Signals
from shiftline.auto.records import Effect
from shiftline.auto.repeats import is_total
from shiftline.auto.running import running
from shiftline.auto.seasons import SPARSEST, on_grid
from shiftline.auto.smoothing import clipped, line, moments
from shiftline.auto.totals import net_rate
from shiftline.auto.verdict import Verdict
from shiftline.core.types import Floats
from shiftline.core.vectors import dot

_COMPARED = 50_000
_FEWEST = 3
_PLAIN, _GLARING = 1.5, 6.0  # In deviations.
_WANDERS = 0.7
_WILD = 3.0  # Spikes beyond this many of the column's deviations are left out of its levels.


def effect_of(
    signals: Signals, column: Column, clues: list[Clue], start: int, index: int, stop: int
) -> tuple[Effect, float]:
    """The effect at `index` between its neighbours, and its size in standard deviations."""
    name, tests = signals.columns[column.number], {clue.test for clue in clues}
    cut = column.at(index)
    first, last = max(column.at(start), cut - _COMPARED), min(column.at(stop), cut + _COMPARED)
    if "stuck" in tests:
        x = signals.values[:, column.number]
        spreads = mean_and_spread(x[start:index])[1], mean_and_spread(x[index:stop])[1]
        return Effect(name, "stuck sensor", "standard deviation", *spreads), 3.0
    # Another column's change may lie right beside this one, or this column may have a gap.
    cut = min(max(cut, _FEWEST), len(column.y) - _FEWEST)
    sides = slice(min(first, cut - _FEWEST), cut), slice(cut, max(last, cut + _FEWEST))
    if "running" in tests and (effect_and_size := _while_running(name, column, sides)):
        return effect_and_size
    before, after = (_detrended(column.y[side], column.t[side]) for side in sides)
    ratio = _spread_ratio(before, after)
    # A level is weighed against the spread by their sizes, below.
    strongest = min((clue.log_p for clue in clues if clue.test != "spread"), default=0.0)
    shifted = "spread" in tests and _means_differ(column, sides)
    for clue in clues:
        if clue.test == "level" and clue.log_p <= max(strongest / 3, strongest):
            effect, size = _level(signals, column, clue.verdict, *sides)
            # Louder noise shifts the mean a little by chance, and the end of a fitted line more.
            # The spread of counts follows their level.
            bar = 0.5 * (not column.grain) if shifted else 2
            if "spread" not in tests or size > ratio * bar:
                return effect, size
    if shifted and column.levels:
        effect, size = _level(signals, column, Verdict(0.0, STEP, 0), *sides)
        bar = (
            _GLARING if max(_memory(before), _memory(after)) > _WANDERS else max(_PLAIN, ratio / 2)
        )
        if min(size, _level(signals, column, Verdict(0.0, STEP, 1), *sides)[1]) > bar:
            return effect, size  # Whichever test saw it best.
    periods = _period(before, column.t[sides[0]]), _period(after, column.t[sides[1]])
    if all(periods) and abs(math.log(periods[0] / periods[1])) > 0.03:
        return Effect(name, "rhythm", "period in samples", *periods), 1.0 + ratio
    if column.levels and column.periods and tests & {"spread", "rhythm"}:
        curve = column.levels.seasons.curve
        net = [_detrended(column.y[side] - curve[side], column.t[side]) for side in sides]
        # If the seasons go on as they were, it is the noise that changed.
        if not any(_period(y, column.t[side]) for y, side in zip(net, sides, strict=True)):
            (before, after), periods, ratio = net, (0.0, 0.0), _spread_ratio(*net)
    spreads = float(before.std()) * column.scale, float(after.std()) * column.scale
    memories = _memory(before), _memory(after)
    moved = abs(math.atanh(memories[0]) - math.atanh(memories[1]))
    error = math.sqrt(1 / len(before) + 1 / len(after))
    noisy = ratio > 0.2 or tests == {"spread"}
    if not all(periods) and moved > 2.5 * error and ("rhythm" in tests or not noisy):
        return Effect(name, "rhythm", "autocorrelation", *memories), moved + ratio
    kind = "spread" if noisy else "shape"
    return Effect(name, kind, "standard deviation", *spreads), 2 * ratio + (kind == "shape")


def _level(
    signals: Signals, column: Column, verdict: Verdict, left: slice, right: slice
) -> tuple[Effect, float]:
    assert column.levels is not None
    name, (_, form, degree, blur, wander) = signals.columns[column.number], verdict
    cut, both = right.start - left.start, slice(left.start, right.stop)
    t, tamed = column.t[both], column.levels.search.y[both]
    y = clipped(column.y[both] - column.levels.seasons.curve[both], tamed, _WILD)

    def fit(side: slice) -> tuple[float, float, float]:
        """A side's line at the change, its slope, and its scatter."""
        onset, slope, energy = line(y[side], t[side])
        return onset + slope * (t[cut] - t[side][0]), slope, math.sqrt(energy / len(y[side]))

    sides = slice(0, cut), slice(cut, None)
    (end, slope, first), (start, new_slope, second) = map(fit, sides)
    noise = max((first + second) / 2, 1e-3)
    swing = abs(new_slope - slope) * min(t[cut] - t[0], t[-1] - t[cut])
    if form == BEND or (form != STEP and swing > 3 * abs(start - end)):
        if is_total(column.y):
            slope = net_rate(column.y[left], column.t[left]) or slope
            new_slope = net_rate(column.y[right], column.t[right]) or new_slope
        per, step = signals.slope_unit()
        unit, measure = column.scale / step, f"slope per {per}"
        slopes = (0.0 if abs(s) * (t[-1] - t[0]) < 1e-9 else s * unit for s in (slope, new_slope))
        return Effect(name, "slope", measure, *slopes), swing / noise / 2
    # A ramp takes a while longer to settle, and so may those of the changes on either side.
    if blur := min(2 * blur, cut // 4, (len(y) - cut) // 4):
        sides = slice(blur, cut - blur), slice(cut + blur, -blur)
        end, start = (fit(side)[0] for side in sides)
    if wander or degree > 1:  # Only the nearest samples tell the level.
        back, ahead = (max(3 * wander or k // degree, blur, _FEWEST) for k in (cut, len(y) - cut))
        sides = slice(max(cut - blur - back, 0), cut - blur), slice(cut + blur, cut + blur + ahead)
        end, start = (fit(side)[0] for side in sides)
    if wander or (degree == 0 and form == STEP) or (blur and degree > 1):
        drift = min(slope, new_slope, key=abs) if degree and slope * new_slope > 0 else 0.0
        end, start = (moments(y[side] - drift * (t[side] - t[cut]))[0] for side in sides)
    before, after = column.reading(end), column.reading(start)
    return Effect(name, "level", "level", before, after), abs(start - end) / noise


def _while_running(
    name: str, column: Column, sides: tuple[slice, slice]
) -> tuple[Effect, float] | None:
    on = running(column.y)
    if on is None or not all(on[side].any() for side in sides):
        return None
    before, after = (column.y[side][on[side]] for side in sides)
    end, start = np.median(before), np.median(after)
    effect = Effect(name, "level", "level while running", *map(column.reading, (end, start)))
    return effect, float(2 * abs(start - end) / max(before.std() + after.std(), 1e-3))


def _means_differ(column: Column, sides: tuple[slice, slice]) -> bool:
    """By four standard errors, with each side's own variance."""
    left, right = (column.y[side] for side in sides)
    error = math.sqrt(left.var() / len(left) + right.var() / len(right))
    return bool(abs(left.mean() - right.mean()) > 4 * error)


def _detrended(y: Floats, t: Floats) -> Floats:
    onset, slope, _ = line(y, t)
    return y - onset - slope * (t - t[0])  # type: ignore[no-any-return]


def mean_and_spread(x: Floats) -> tuple[float, float]:
    """The mean and standard deviation of the known values, in any unit without overflow."""
    known = x[x == x] / 2
    if not len(known):
        return math.nan, math.nan
    first = known.item(0)
    known -= first
    size = max(known.max(), -known.min()).item() or 1.0
    mean, variance = moments(known / size)
    return 2 * (first + mean * size), 2 * (math.sqrt(variance) * size)


def _spread_ratio(before: Floats, after: Floats) -> float:
    return abs(math.log((before.std() + 1e-12) / (after.std() + 1e-12)))


def _memory(y: Floats) -> float:
    return min(max(dot(y[1:], y[:-1]) / (dot(y, y) + 1e-300), -0.999), 0.999)


def _period(y: Floats, t: Floats) -> float:
    """The period of a peak that holds a good part of the variance and repeats thrice, or 0."""
    if not 6 <= t[-1] - t[0] <= SPARSEST * len(y):  # Too brief, or mostly gaps.
        return 0.0
    y = on_grid(y, t - t[0])
    size = next_fast_len(max(4 * len(y), 8192) if len(y) < 5000 else 2 * len(y), real=True)
    power = np.abs(rfft(y, size)) ** 2
    peak = int(power.argmax())
    lobe = 2 * size // len(y)
    share = power[max(peak - lobe, 0) : peak + lobe + 1].sum() / (power.sum() + 1e-300)
    around = np.median(power[peak // 2 : 2 * peak + 1])
    stands_out = power[peak] > 3 * math.log(len(y)) * around and share > 0.1
    return size / peak if stands_out and peak * len(y) >= 3 * size else 0.0
