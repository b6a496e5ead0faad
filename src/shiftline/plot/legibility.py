"""What a line must leave out to be read rightly. The report's script does the same at each zoom."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

_FEW = 0.02
_FAR = 10
_SHORTEST = 20
_VISIBLE = 1 / 300  # Of the time axis.


def off_scale(y: NDArray[Any]) -> NDArray[np.bool_]:
    """The few values, such as a logger's -9999, that would flatten the rest of the line."""
    known = np.sort(y[np.isfinite(y)]).astype(float)
    few = max(1, int(_FEW * len(known)))
    if len(known) < _SHORTEST or (low := known[few]) == (high := known[-1 - few]):
        return np.zeros(len(y), bool)
    reach = _FAR * (high - low)
    return np.asarray((y < low - reach) | (y > high + reach))


def holes(x: NDArray[np.float64]) -> NDArray[np.intp]:
    """The first sample after each stretch without readings, which a line would seem to fill.

    A step is set against its neighbours too, so that a slower pace keeps its line.
    """
    steps = np.diff(x)
    if not (steps > 0).any():
        return np.zeros(0, np.intp)
    beside = np.pad(steps, 1)
    usual = np.maximum(np.maximum(beside[:-2], beside[2:]), np.median(steps[steps > 0]))
    found = (steps > _FAR * usual) & (steps > _VISIBLE * np.ptp(x))
    found[[0, -1]] = False  # A lone sample at either end would have no line at all.
    return np.flatnonzero(found) + 1
