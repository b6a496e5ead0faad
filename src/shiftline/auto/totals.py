"""A running total, such as a meter's, whose rate shows far better in its increments."""

import math
from dataclasses import replace

import numpy as np

from shiftline.auto.contest import BEND, STEP
from shiftline.auto.level import Levels, find_levels
from shiftline.auto.outcomes import sorted_out
from shiftline.auto.placing import Break
from shiftline.auto.repeats import is_total, rounding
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
    odd = (rates * usual < 0) | (np.abs(rates) > _FAR * _largest_usual(rates))
    # Any other step is a run of large increments, which chance brings too.
    jumps = [b for b in levels.breaks if odd[max(b.low - 2, 0) : b.high + 1].any()]
    others = [b for b in levels.breaks if b.verdict.form != STEP or b.verdict.blur]
    rates[rates * usual < 0] = usual
    bends, apart = _rate_changes(rates, t[1:] - t[1], alpha, wariness), levels.search.shortest
    jumps = [b for b in jumps if b.verdict.form != BEND]
    bends = [b for b in bends if all(abs(b.index - jump.index) >= apart for jump in jumps)]
    others = [b for b in others if b not in jumps]
    return replace(levels, breaks=sorted(jumps + max(others, bends, key=len)))


def _rate_changes(rates: Floats, t: Floats, alpha: float, wariness: float) -> list[Break]:
    mean, variance = moments(rates)
    if variance <= 1e-10 * mean**2:  # A steady count, but for rounding.
        return []
    rates = (rates - mean) / math.sqrt(variance)
    inner = find_levels(rates, t, alpha, rounding(rates)[1], wariness)
    return [
        item._replace(verdict=Verdict(item.log_p, BEND, 1))
        for item in sorted_out("level", 1.0, inner.search, inner.breaks).lasting
        if item.verdict.form == STEP and item.verdict.degree < 2
    ]


def misreadings(y: Floats) -> tuple[Floats, Floats]:
    """A total's usual course, and how far each reading lies out of order: above 1, too far."""
    usual = median_of_five(y)
    return usual, np.abs(y - usual) / (_FAR * _largest_usual(usual[1:] - usual[:-1]) + 1e-12)


def _largest_usual(moves: Floats) -> float:
    return quantiles(np.abs(np.append(moves[moves != 0], 0.0)), 0.9)[0]
