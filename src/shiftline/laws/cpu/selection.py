"""Finding an order statistic: roughly among many keys, then exactly among a few values."""

import math
from typing import Any

import numpy as np

from shiftline.core.inline import inlined
from shiftline.core.keys import DROPPED_BITS, TOP, count_below
from shiftline.core.simd import LANES, if_above, load_at, splat, store_at
from shiftline.core.types import Floats

_FEW = 14
_COUNTED = 32
_INTERPOLATED_PASSES = 5


@inlined
def key_of(size: float) -> int:
    return int(np.int64(np.float32(min(max(size, 0.0), 1.0)).view(np.int32)) >> DROPPED_BITS)


@inlined
def size_of(key: int) -> float:
    return float(np.float64(np.int32(key << DROPPED_BITS).view(np.float32)))


@inlined
def close_in(keys: Any, at: int, size: int, rank: int, guess: int) -> tuple[int, int, int]:
    """Close keys `low <= keys' rank-th < high`, and how many keys are below `high`.

    Each pass counts below two probes, set either side of where interpolation expects the rank.
    """
    low, high, under_low, under_high = 0, TOP, 0, size
    spread = 16 + int(400 / math.sqrt(rank + 1.0))
    a, b, passes = guess - spread, guess + spread, 0
    while under_high - under_low > _FEW and high - low > 1:
        a = min(max(a, low + 1), high - 1)
        b = min(max(b, a + 1), high - 1)
        under_a, under_b = count_below(keys, at, size, a, b)
        if under_a > rank:
            high, under_high = a, under_a
        elif under_b > rank:
            low, under_low, high, under_high = a, under_a, b, under_b
        else:
            low, under_low = b, under_b
        passes += 1
        if passes >= _INTERPOLATED_PASSES:  # Ties or gaps: thirds always finish.
            a, b = low + (high - low) // 3, high - (high - low) // 3
            continue
        distance = min(rank + 1 - under_low, under_high - rank)
        if high == TOP:  # Near zero, the count grows in proportion to the size.
            distance = rank + 1 - under_low
            slope = size_of(low) / (under_low + 0.5)
        else:
            slope = (size_of(high) - size_of(low)) / (under_high - under_low)
        doubt = 0.2 if high == TOP or low == 0 else 0.02
        margin = slope * (2.5 + 0.7 * math.sqrt(distance) + doubt * distance)
        centre = size_of(low) + slope * (rank + 1 - under_low)
        a, b = key_of(max(centre - margin, centre / 8)), key_of(centre + margin) + 1
    return low, high, under_high


@inlined
def select(values: Floats, count: int, rank: int) -> tuple[float, float]:
    """The `rank`-th smallest of `values[:count]`, and the next or infinity.

    Spoils those values, which must not be negative, and `LANES` more after them.
    """
    first, last, following = 0, count, np.inf
    while last - first > _COUNTED:
        a, b, c = values[first], values[(first + last) // 2], values[last - 1]
        pivot = max(min(a, b), min(max(a, b), c))
        split = _partition(values, first, last, pivot, False)
        if rank < split:
            last, following = split, pivot
            continue
        if split == first:  # The pivot is the least: peel off all that equal it.
            split = _partition(values, first, last, pivot, True)
            if rank < split:
                if rank + 1 < split:
                    return pivot, pivot
                for i in range(split, last):
                    following = min(following, values[i])
                return pivot, following
        first = split
    # Among few, counting the values below each is quicker, as it has no branch to mispredict.
    zero, one = splat(0.0), splat(1.0)
    lower = upper = zero
    store_at(values, last, splat(following))
    for at in range(first, last + 1, LANES):
        group, smaller = load_at(values, at), splat(first)
        for i in range(np.uint64(first), np.uint64(last)):
            smaller += if_above(group, splat(values[i]), one, zero)
        larger = if_above(group, lower, group, lower), if_above(group, upper, group, upper)
        lower = if_above(smaller, splat(rank), lower, larger[0])
        upper = if_above(smaller, splat(rank + 1), upper, larger[1])
    return _largest(values, lower), _largest(values, upper)


@inlined
def _largest(scratch: Floats, lanes: Any) -> float:
    store_at(scratch, 0, lanes)
    largest = 0.0
    for lane in range(LANES):
        largest = max(largest, scratch[lane])
    return largest


@inlined
def _partition(values: Floats, first: int, last: int, pivot: float, equal_too: bool) -> int:
    """Lomuto's scheme without a branch, which would be mispredicted half the time."""
    split = np.uint64(first)
    for i in range(np.uint64(first), np.uint64(last)):
        value = values[i]
        values[i] = values[split]
        values[split] = value
        split += np.uint64(value <= pivot if equal_too else value < pivot)
    return int(np.int64(split))
