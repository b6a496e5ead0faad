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


def possible_changes(values: Floats, penalty: float) -> tuple[Ints, Floats]:
    """The ascending places that are left, from 0 to the end, and the means between them."""
    places, sums = np.empty(len(values) + 1, np.int64), np.empty(len(values) + 1)
    lengths = np.arange(1.0, _REACH + 1)
    clearances = np.sqrt(penalty / lengths) / 2
    clearances[-1] = 0  # This stands for every longer segment too.
    count = _screen(values, 1 / lengths, clearances, places, sums, np.empty(LANES))
    return places[: count + 1], sums[1 : count + 1] / np.diff(places[: count + 1])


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
    values: Floats, shares: Floats, clearances: Floats, places: Ints, sums: Floats, kept: Floats
) -> int:
    places[0], count, total = 0, 0, 0.0
    for first in range(1, len(values) + 1, LANES):
        keep = splat(1.0)
        if _REACH <= first <= len(values) - _REACH - LANES:
            left_floor, left_ceiling = _levels(values, first - 1, -1, shares, clearances)
            right_floor, right_ceiling = _levels(values, first, 1, shares, clearances)
            falls = if_above(left_floor, right_ceiling, keep, splat(0.0))
            keep = if_above(right_floor, left_ceiling, keep, falls)
        store(kept, 0, keep)
        for lane in range(min(LANES, len(values) + 1 - first)):  # No branch to mispredict.
            total += values[first + lane - 1]
            places[count + 1], sums[count + 1] = first + lane, total
            count += int(kept[lane])
            total *= 1.0 - kept[lane]
    return count
