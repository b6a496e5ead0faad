"""How good a set of change points is, with labels or without."""

import math
from collections.abc import Callable, Sequence
from functools import cache
from itertools import pairwise

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from shiftline.core.columns import centre_and_scale
from shiftline.core.errors import InputError
from shiftline.core.types import Floats
from shiftline.metrics.segmentation import annotated_f1, covering

Judge = Callable[[tuple[int, ...]], float]

_ORDER = 12
_CELLS = 4096


def against_labels(changes: Sequence[int], length: int) -> Judge:
    """The mean of covering and F1, whose margin is 1% of the length."""
    truth, margin = [list(changes)], max(0.01 * length, 5)
    return lambda found: (covering(truth, found, length) + annotated_f1(truth, found, margin)) / 2


def by_compression(values: Floats) -> Judge:
    """The nats a sample that the changes save, when each segment has its own autoregression.

    This model shares nothing with the scores, so it is an independent witness.
    """
    length, channels = values.shape
    order = min(_ORDER, length // 50 + 1)
    cell = -(-length * channels // (16 * _CELLS)) if length * channels > 16 * _CELLS else 1
    cell = max(cell, -(-length // _CELLS))
    moments = np.stack([_running_moments(channel, order, cell) for channel in values.T], 1)
    ridge = 1e-6 * np.eye(order + 2)

    @cache
    def code_length(first: int, stop: int) -> float:
        sums = moments[stop] - moments[first]
        counts = sums[:, 0, 0]
        # The last pivot is what the constant and the earlier samples leave of the newest.
        pivots = np.linalg.cholesky(sums / np.maximum(counts, 1)[:, None, None] + ridge)[:, -1, -1]
        inflation = np.maximum(counts, 2 * order) / np.maximum(counts - order - 1, 1)
        return float(counts @ np.log(pivots * np.sqrt(inflation)))

    price = (channels * (order + 2) + 1) * math.log(length) / 2  # As in the BIC.

    def saved(found: tuple[int, ...]) -> float:
        edges = [0, *(round(point / cell) for point in found), len(moments) - 1]
        split = sum(code_length(*pair) for pair in pairwise(edges)) + price * len(found)
        return float((code_length(0, edges[-1]) - split) / length)

    return saved


def _running_moments(channel: Floats, order: int, cell: int) -> Floats:
    """Sums of products of (1, the earlier samples, the sample) up to each multiple of `cell`."""
    if np.isnan(channel).all():
        raise InputError("a channel holds only missing values; leave it out")
    centre, scale = centre_and_scale(channel)
    padded = np.r_[[np.nan] * order, (channel - centre) / (scale or 1.0)]
    lagged = sliding_window_view(padded, order + 1)
    sums = np.zeros((-(-len(channel) // cell) + 1, order + 2, order + 2))
    for first in range(0, len(sums) - 1, 256):
        part = lagged[first * cell : (first + 256) * cell]
        rows = np.zeros((-(-len(part) // cell) * cell, order + 2))
        rows[: len(part)] = np.c_[np.ones(len(part)), part]
        rows[np.isnan(rows).any(1)] = 0
        cells = rows.reshape(-1, cell, order + 2)
        sums[first + 1 : first + 257] = cells.mT @ cells
    return sums.cumsum(0)
