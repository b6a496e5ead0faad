"""Rules out most places for a change in one column's mean, by looking a few samples each way.

Take an upward change in a best segmentation, and the level midway between its two means. Moving
the change gains nothing, so every run of samples that ends at it averages below that level, and
every run that starts at it averages above, as far as the two segments reach. A segment of only
`p` samples must also earn the penalty, which puts its mean `√(penalty / p) / 2` or more from that
level. In noise, no level satisfies both sides at about eight places in nine.
"""

from typing import Any

import numpy as np

from shiftline.core.inline import inlined
from shiftline.core.kernel import kernel
from shiftline.core.simd import LANES, if_above, load_at, splat, store
from shiftline.core.types import Floats, Ints

_REACH = 16
_SHARES = 1 / np.arange(1.0, _REACH + 1)
# For a penalty of 1. The last stands for every longer segment too.
_CLEARANCES = np.append(np.sqrt(_SHARES[:-1]) / 2, 0)


def possible_changes(values: Floats, penalty: float) -> tuple[Ints, Floats, Floats]:
    """The places that are left, from 0 to the end, and the lengths and means between them."""
    places, (lengths, means) = np.empty(len(values) + 1, np.int64), np.empty((2, len(values)))
    clearances = penalty**0.5 * _CLEARANCES
    count = _screen(values, _SHARES, clearances, places, lengths, means, np.empty(LANES))
    return places[: count + 1], lengths[:count], means[:count]


@inlined
def _lower(a: Any, b: Any) -> Any:
    return if_above(a, b, b, a)


@inlined
def _higher(a: Any, b: Any) -> Any:
    return if_above(a, b, a, b)


@inlined
def _levels(values: Floats, first: int, step: int, shares: Floats, clearances: Floats) -> Any:
    """The highest level that one side can be above, and the lowest that it can be below."""
    total = splat(0.0)
    least = ceiling = splat(np.inf)
    most = floor = splat(-np.inf)
    for run in range(_REACH):  # Suppose that the segment has `run + 1` samples.
        total += load_at(values, first + run * step)
        mean, clearance = total * splat(shares[run]), splat(clearances[run])
        least, most = _lower(least, mean), _higher(most, mean)
        floor = _higher(floor, _lower(least, mean - clearance))
        ceiling = _lower(ceiling, _higher(most, mean + clearance))
    return floor, ceiling


@kernel
def _screen(
    values: Floats,
    shares: Floats,
    clearances: Floats,
    places: Ints,
    lengths: Floats,
    means: Floats,
    kept: Floats,
) -> int:
    places[0], count, start, total = 0, 0, 0, 0.0
    for first in range(1, len(values) + 1, LANES):
        keep = splat(1.0)
        if _REACH <= first <= len(values) - _REACH - LANES:
            left_floor, left_ceiling = _levels(values, first - 1, -1, shares, clearances)
            right_floor, right_ceiling = _levels(values, first, 1, shares, clearances)
            falls = if_above(left_floor, right_ceiling, keep, splat(0.0))
            keep = if_above(right_floor, left_ceiling, keep, falls)
        store(kept, 0, keep)
        for lane in range(min(LANES, len(values) + 1 - first)):  # No branch to mispredict.
            # Summed from the pool's first value, so that equal values have exactly that mean.
            total += values[first + lane - 1] - values[start]
            places[count + 1], means[count] = first + lane, total
            total *= 1.0 - kept[lane]
            count += int(kept[lane])
            start += int(kept[lane]) * (first + lane - start)
    for pool in range(count):
        lengths[pool] = places[pool + 1] - places[pool]
        means[pool] = values[places[pool]] + means[pool] / lengths[pool]
    return count
