"""Place a change of spread, rhythm or shape more exactly than the test that saw it can."""

import math

import numpy as np

from shiftline.auto.column import Clue, Column
from shiftline.auto.placing import marks
from shiftline.auto.texture import whitened
from shiftline.core.autoregression import burg

_FITTED = 5000
_NUDGE = 4
_CONVINCING = 15.0  # In log likelihood, over the place that the shape test gave.


def sharpened(column: Column, clue: Clue, start: int, stop: int) -> Clue:
    """`clue`, moved within its interval to where one autoregression hands over to another."""
    first, low, cut, high, last = map(column.at, (start, clue.low, clue.index, clue.high, stop))
    first, last = max(first, low - _FITTED), min(last, high + _FITTED)
    low, high = max(low, first + 20), min(high, last - 20)
    if not low <= cut <= high:
        return clue
    y, fits = column.y[first:last] - column.smooth[first:last], []
    # Each side is fitted clear of the doubtful stretch, if it can spare it.
    left, right = max(low - first, (cut - first) // 2), min(high, (cut + last) // 2) - first
    # The later side is predicted from its future, so that neither needs samples across the change.
    for side, way in (slice(0, left), 1), (slice(right, None), -1):
        size = len(y[side])
        lags = burg(y[side], min(12, size // 10), math.log(size))
        shocks = whitened(y[::way].copy(), lags)[::way]
        variance = float(np.minimum(shocks[side] ** 2, 9 * shocks[side].var()).mean()) + 1e-12
        near = shocks[low - first : high - first]
        fits.append(-4.5 * np.log1p(near * near / (7 * variance)) - math.log(variance) / 2)
    scores = np.concatenate(([0.0], np.cumsum(fits[0] - fits[1])))
    # An autoregression is a poor model of a waveform, so there it must be very sure to move far.
    periodic = column.levels is not None and (column.levels.seasons.beat or clue.test == "shape")
    place = low + marks(scores)[2]
    if periodic and abs(place - cut) > _NUDGE and scores.max() < scores[cut - low] + _CONVINCING:
        return clue
    return clue._replace(index=int(column.rows[place]))
