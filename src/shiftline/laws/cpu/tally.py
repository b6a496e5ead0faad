"""The classifier's hot kernel: eight laws at a time along each series."""

import numpy as np

from shiftline.core.kernel import kernel
from shiftline.core.simd import LANES, if_above, load_at, splat, store_at
from shiftline.core.types import Floats, Ints


@kernel
def tally(
    signal: Floats, starts: Ints, counts: Ints, stride: int, laws: Floats, totals: Floats
) -> None:
    """`Backend.tally`, for a multiple of eight laws."""
    dimension, width = len(laws) - 1, laws.shape[1]
    zero, one = splat(0.0), splat(1.0)
    for series in range(len(starts)):
        for first in range(0, width, LANES):
            mark = zero - load_at(laws, dimension * width + first)
            positive = surplus = crossings = previous = zero
            largest, smallest = splat(-np.inf), splat(np.inf)
            windows, follows = 0, False
            for start in range(starts[series], starts[series] + counts[series]):
                excess, check = mark, 0.0
                for j in range(dimension):
                    sample = signal[np.uint64(start + j * stride)]
                    excess += splat(sample) * load_at(laws, j * width + first)
                    check += sample
                if np.isnan(check):
                    follows = False
                    continue
                above = if_above(excess, zero, one, zero)
                positive += above
                surplus += above * excess
                if follows:
                    crossings += (above - previous) * (above - previous)
                largest = if_above(excess, largest, excess, largest)
                smallest = if_above(smallest, excess, excess, smallest)
                previous, follows = above, True
                windows += 1
            at = series * 6 * width + first
            store_at(totals, at, splat(windows))
            store_at(totals, at + width, positive)
            store_at(totals, at + 2 * width, surplus)
            store_at(totals, at + 3 * width, crossings)
            store_at(totals, at + 4 * width, largest)
            store_at(totals, at + 5 * width, smallest)
