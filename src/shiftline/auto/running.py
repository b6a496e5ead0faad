"""A machine that is switched on and off at will. Its level while it runs may change."""

import numpy as np

from shiftline.auto.breaks import BreakSearch
from shiftline.auto.inputs import FEWEST_SAMPLES, runs
from shiftline.auto.level import Levels, find_levels
from shiftline.auto.placing import Break
from shiftline.auto.smoothing import moments, quantiles
from shiftline.core.types import Bools, Floats

# Few samples lie between these shares of the range, since they are neither off nor on.
_OFF, _ON, _BETWEEN = 0.12, 0.3, 0.03
_FLOOD, _HABIT, _BRIEF = 6, 40, 25  # Steps that were found, switches, and samples in a stay.
_STEADIEST = 0.002  # Of the level. No run is taken to repeat it more exactly.


def running(y: Floats) -> Bools | None:
    """Where `y` is on, if it is always either at rest or well above that."""
    rest, top = quantiles(y, 0.05, 0.95)
    on = y > rest + _ON * (top - rest)
    between = np.count_nonzero(y > rest + _OFF * (top - rest)) - np.count_nonzero(on)
    if top <= rest or between >= _BETWEEN * np.count_nonzero(on):
        return None
    # Lone readings at rest are dropouts.
    return on if 2 * np.count_nonzero(on[1:] > on[:-1]) < np.count_nonzero(~on) else None


def despite_switching(
    levels: Levels, y: Floats, t: Floats, alpha: float, wariness: float, longest: float = _BRIEF
) -> Levels:
    """`levels`; or, if they mark a machine's many stays, up to `longest`, what outlasts those."""
    if len(levels.breaks) < _FLOOD or (on := running(y)) is None:
        return levels
    switches = np.count_nonzero(on[1:] != on[:-1])
    if switches < _HABIT or len(y) > longest * switches:
        return levels
    # A stay is worth one sample, so the mean is as uncertain as in noise of this variance.
    return find_levels(y, t, alpha, len(y) / switches, wariness)


def running_breaks(y: Floats, steps: int, alpha: float) -> tuple[float, list[Break]] | None:
    """The evidence for any step in the level from run to run, and the steps.

    It is None if `y` has too few runs, or if the `steps` found in its level already mark them.
    """
    if (on := running(y)) is None or len(spans := runs(on)) < max(FEWEST_SAMPLES, 2 * steps):
        return None
    starts, stops = spans.T
    # A run's first and last readings may be partly at rest.
    skip = stops - starts > 2
    sums = np.append(0.0, y.cumsum())
    levels = (sums[stops - skip] - sums[starts + skip]) / (stops - starts - 2 * skip)
    mean = moments(levels)[0]
    floor = (_STEADIEST * (mean - y.min())) ** 2
    search = BreakSearch(levels - mean, np.arange(len(levels), dtype=np.float64), 4, floor=floor)
    found = []
    for at, low, high, (first, last), verdict in search.find(alpha):
        low, first = starts.item(low - 1) + 1, starts.item(first - 1) + 1
        high, last = stops.item(high) - 1, stops.item(last) - 1
        found.append(Break(starts.item(at), low, high, (first, last), verdict))
    return search.log_p, found
