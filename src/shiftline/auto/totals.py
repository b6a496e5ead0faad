"""A running total, such as a meter's, whose rate shows far better in its increments."""

import math
from bisect import bisect
from dataclasses import replace

import numpy as np

from shiftline.auto.contest import BEND, STEP
from shiftline.auto.level import Levels, find_levels
from shiftline.auto.outcomes import sorted_out
from shiftline.auto.placing import Break
from shiftline.auto.repeats import is_total, rounding
from shiftline.auto.running import despite_switching
from shiftline.auto.smoothing import median_of_five, moments, quantiles
from shiftline.auto.verdict import Verdict
from shiftline.core.types import Floats

_FAR = 3.0  # Times the largest usual move.


def with_rates(levels: Levels, y: Floats, t: Floats, alpha: float, wariness: float) -> Levels:
    """`levels` for a total `y`: its jumps, and the steps in its increments if those are more."""
    if not is_total(y):
        return levels
    rates = (y[1:] - y[:-1]) / (t[1:] - t[:-1])
    (usual,) = quantiles(rates[rates != 0], 0.5)
    sizes, backward = np.abs(rates) / _largest_usual(rates), rates * usual < 0
    # The search takes even a reset for one of many skewed increments. So these get a power law.
    log_p = math.log(len(y)) - np.where(backward, 3, 2) * np.log(np.maximum(sizes, 1))
    gross, apart = log_p < math.log(alpha), levels.search.shortest
    rates[backward | gross] = usual
    bends = _rate_changes(rates, t[1:] - t[1], alpha, wariness)
    if _is_routine(t[1:][backward & (sizes > _FAR)]):
        return replace(levels, breaks=bends)
    jumps = [_jump(at + 1, log_p.item(at)) for at in np.flatnonzero(gross).tolist()]
    # Any other step is a run of large increments, which chance brings too.
    odd = backward | (sizes > _FAR)
    steps = [b for b in levels.breaks if odd[max(b.low - 2, 0) : b.high + 1].any()]
    jumps += _clear_of(jumps, [b for b in steps if b.verdict.form != BEND], apart)
    curves = [b for b in levels.breaks if b.verdict.form != STEP or b.verdict.blur]
    others = max(_clear_of(jumps, curves, apart), _clear_of(jumps, bends, 4 * apart), key=len)
    return replace(levels, breaks=sorted(jumps + others))


def _is_routine(times: Floats) -> bool:
    """Whether resets come at a steady pace, as each midnight does."""
    gaps = np.diff(times)
    return len(gaps) >= 4 and bool(np.mean(np.abs(gaps / np.median(gaps) - 1) < 0.1) >= 0.8)


def _jump(at: int, log_p: float) -> Break:
    return Break(at, at, at, (at, at), Verdict(log_p, STEP, 1))


def _clear_of(taken: list[Break], breaks: list[Break], apart: int) -> list[Break]:
    places = sorted(item.index for item in taken)
    return [b for b in breaks if bisect(places, b.index - apart) == bisect(places, b.index + apart)]


def _rate_changes(rates: Floats, t: Floats, alpha: float, wariness: float) -> list[Break]:
    mean, variance = moments(rates)
    if variance <= 1e-10 * mean**2:  # A steady count, but for rounding.
        return []
    rates = (rates - mean) / math.sqrt(variance)
    inner = find_levels(rates, t, alpha, rounding(rates)[1], wariness)
    inner = despite_switching(inner, rates, t, alpha, wariness, math.inf)
    return [
        item._replace(verdict=Verdict(item.log_p, BEND, 1))
        for item in sorted_out("level", 1.0, inner.search, inner.breaks).lasting
        if item.verdict.form == STEP and item.verdict.degree < 2
    ]


def net_rate(y: Floats, t: Floats) -> float | None:
    """The slope of a stretch of a total without its resets; None if it has none, and is a line."""
    moves, strides = y[1:] - y[:-1], t[1:] - t[:-1]
    way = np.sign(np.sign(moves).sum())
    odd = np.abs(moves) > _FAR * _largest_usual(moves)
    if not (odd & (moves * way < 0)).any():
        return None
    return float(moves[~odd].sum() / strides[~odd].sum())


def misreadings(y: Floats) -> tuple[Floats, Floats]:
    """A total's usual course, and how far each reading lies out of order: above 1, too far."""
    usual = median_of_five(y)
    return usual, np.abs(y - usual) / (_FAR * _largest_usual(usual[1:] - usual[:-1]) + 1e-12)


def _largest_usual(moves: Floats) -> float:
    return quantiles(np.abs(np.append(moves[moves != 0], 0.0)), 0.9)[0]
