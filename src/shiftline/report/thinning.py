"""Few enough points for a page, with no spike lost."""

import base64
from collections.abc import Sequence

import numpy as np

from shiftline.core.types import Floats, Ints

BYTES_PER_POINT = 22  # Two doubles in base 64.
_NEAR = 150


def stride(length: int, budget: int) -> int:
    """How many samples `kept` takes a highest and a lowest from; 1 if it keeps them all."""
    return 1 if length <= budget else -(-length // max(3 * budget // 8, 1))


def kept(y: Floats, budget: int, places: Sequence[int] = ()) -> Ints:
    """About `budget` indices at most: each stretch's extremes, and all near the first `places`.

    A stretch with no value keeps one of its NaNs, so that the line breaks there.
    """
    size = stride(len(y), budget)
    if size == 1:
        return np.arange(len(y))
    starts = np.arange(0, len(y), size)
    stretches = np.pad(y, (0, len(starts) * size - len(y)), "edge").reshape(-1, size)
    missing = np.isnan(stretches)
    chosen = np.zeros(len(y), bool)
    chosen[[0, -1]] = True
    chosen[starts + np.where(missing, np.inf, stretches).argmin(axis=1)] = True
    chosen[starts + np.where(missing, -np.inf, stretches).argmax(axis=1)] = True
    for place in places[: budget // (8 * _NEAR)]:
        chosen[max(place - _NEAR, 0) : place + _NEAR] = True
    return np.flatnonzero(chosen)


def packed(x: Floats, y: Floats, indices: Ints) -> str:
    """All of x and then all of y, as little-endian doubles in base 64."""
    doubles = np.concatenate([x[indices], y[indices]]).astype("<f8")
    return base64.b64encode(doubles.tobytes()).decode()
