"""Fewer samples to draw, with no spike lost."""

from typing import Any

import numpy as np
from numpy.typing import NDArray


def extremes(y: NDArray[Any], size: int) -> NDArray[np.intp]:
    """The indices of both ends, and of the highest and the lowest of every `size` samples.

    A stretch with no value keeps one of its NaNs, so that the line breaks there.
    """
    if size <= 2:
        return np.arange(len(y))
    starts = np.arange(0, len(y), size)
    stretches = np.pad(y, (0, len(starts) * size - len(y)), "edge").reshape(-1, size)
    missing = np.isnan(stretches)
    lowest = np.where(missing, np.inf, stretches).argmin(axis=1)
    highest = np.where(missing, -np.inf, stretches).argmax(axis=1)
    return np.unique(np.r_[0, starts + lowest, starts + highest, len(y) - 1])
