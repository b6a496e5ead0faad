"""A running total, such as a meter's, whose rate shows far better in its increments."""

import math
from dataclasses import replace

import numpy as np

from shiftline.auto.contest import BEND, STEP
from shiftline.auto.level import Levels, find_levels
from shiftline.auto.outcomes import sorted_out
from shiftline.auto.repeats import rounding
from shiftline.auto.smoothing import moments, quantiles
from shiftline.auto.verdict import Verdict
from shiftline.core.types import Floats

_FEWEST = 30
_BACKWARD = 0.01  # The share of moves that may be resets or corrections.
_FORWARD = 0.3


def is_total(y: Floats) -> bool:
    """Whether `y` moves often, and nearly always the same way."""
    moves = y[1:] - y[:-1]
    backward, forward = sorted(np.count_nonzero(side) for side in (moves < 0, moves > 0))
    return bool(
        len(y) >= _FEWEST and backward <= _BACKWARD * len(y) and forward >= _FORWARD * len(y)
    )


def with_rates(levels: Levels, y: Floats, t: Floats, alpha: float, wariness: float) -> Levels:
    """`levels`, with the steps in the increments of a total `y` as its bends, if those are more."""
    if not is_total(y):
        return levels
    rates = (y[1:] - y[:-1]) / (t[1:] - t[:-1])
    (usual,) = quantiles(rates[rates != 0], 0.5)
    rates[rates * usual < 0] = usual
    mean, variance = moments(rates)
    if variance <= 1e-10 * mean**2:  # A steady count, but for rounding.
        return levels
    rates = (rates - mean) / math.sqrt(variance)
    inner = find_levels(rates, t[1:] - t[1], alpha, rounding(rates)[1], wariness)
    lasting = sorted_out("level", 1.0, inner.search, inner.breaks).lasting
    bends = [
        item._replace(verdict=Verdict(item.log_p, BEND, 1))
        for item in lasting
        if item.verdict.form == STEP and item.verdict.degree < 2
    ]
    if len(bends) <= len(levels.breaks):
        return levels
    jumps = [
        item
        for item in levels.breaks
        if item.verdict.form == STEP
        and all(abs(item.index - bend.index) >= levels.search.shortest for bend in bends)
    ]
    return replace(levels, breaks=sorted(jumps + bends))
