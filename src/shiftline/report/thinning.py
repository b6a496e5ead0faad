"""Few enough points for a page, with no spike lost."""

import base64
from collections.abc import Sequence

import numpy as np

from shiftline.core.types import Floats, Ints
from shiftline.plot.thinning import extremes

BYTES_PER_POINT = 22  # Two doubles in base 64.
_NEAR = 150


def stride(length: int, budget: int) -> int:
    """How many samples `kept` takes a highest and a lowest from; 1 if it keeps them all."""
    return 1 if length <= budget else -(-length // max(3 * budget // 8, 1))


def kept(y: Floats, budget: int, places: Sequence[int] = ()) -> Ints:
    """About `budget` indices at most: each stretch's extremes, and all near the first `places`."""
    near = (
        np.arange(max(place - _NEAR, 0), min(place + _NEAR, len(y)))
        for place in places[: budget // (8 * _NEAR)]
    )
    return np.unique(np.concatenate([extremes(y, stride(len(y), budget)), *near]))


def packed(x: Floats, y: Floats, indices: Ints) -> str:
    """All of x and then all of y, as little-endian doubles in base 64."""
    doubles = np.concatenate([x[indices], y[indices]]).astype("<f8")
    return base64.b64encode(doubles.tobytes()).decode()
