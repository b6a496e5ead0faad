"""The classifier's hot kernel: eight laws by four windows at a time, along each series."""

import math
from typing import Any

import numpy as np

from shiftline.core.inline import inlined
from shiftline.core.kernel import kernel
from shiftline.core.simd import LANES, if_above, load_at, store_at, zeros_for
from shiftline.core.types import Floats, Ints, Singles

# Sums move to float64 after this many windows, before float32 starts to lose their terms.
_RUN = 2048


@inlined
def _counted(totals: Any, excess: Any, zero: Any) -> Any:
    """`totals` after one more window. A gap's NaN fails every comparison, and so adds nothing."""
    above, crossings, surplus, largest, smallest, previous = totals
    return (
        above + if_above(excess, zero, zero + 1.0, zero),
        crossings + if_above(zero, excess * previous, zero + 1.0, zero),
        surplus + if_above(excess, zero, excess, zero),
        if_above(excess, largest, excess, largest),
        if_above(smallest, excess, excess, smallest),
        excess,
    )


@inlined
def _complete_windows(signal: Any, count: int, dimension: int, stride: int) -> int:
    gaps = 0
    for t in range(count + (dimension - 1) * stride):
        gaps += math.isnan(signal[t])
    complete = count
    for t in range(count if gaps else 0):
        check = 0.0
        for j in range(dimension):
            check += signal[t + j * stride]
        complete -= math.isnan(check)
    return complete


@kernel
def tally(
    signal: Any,
    starts: Ints,
    counts: Ints,
    stride: int,
    laws: Any,
    run: Any,
    sums: Floats,
    summaries: Singles,
) -> None:
    """`Backend.tally`, for a multiple of eight laws. `run` and `sums` are scratch."""
    dimension, width = len(laws) - 1, laws.shape[1]
    zero = zeros_for(laws)
    for series in range(len(starts)):
        samples, count = signal[starts[series] :], counts[series]
        windows = _complete_windows(samples, count, dimension, stride)
        for first in range(0, width, LANES):
            mark = zero - load_at(laws, dimension * width + first)
            totals = zero, zero, zero, zero - np.inf, zero + np.inf, zero
            for i in range(3 * LANES):
                sums[i] = 0.0
            for begin in range(0, count, _RUN):
                totals = zero, zero, zero, totals[3], totals[4], totals[5]
                for t in range(begin, min(begin + _RUN, count), 4):
                    a = b = c = d = mark
                    for j in range(dimension):
                        taps, at = load_at(laws, j * width + first), np.uint64(t + j * stride)
                        a += taps * samples[at]
                        b += taps * samples[at + np.uint64(1)]
                        c += taps * samples[at + np.uint64(2)]
                        d += taps * samples[at + np.uint64(3)]
                    totals = _counted(_counted(totals, a, zero), b, zero)
                    totals = _counted(_counted(totals, c, zero), d, zero)
                for i in range(5):
                    store_at(run, i * LANES, totals[i])
                for i in range(3 * LANES):
                    sums[i] += run[i]
            known = 1.0 if windows else np.nan
            for i in range(LANES):
                law, share = np.uint64(first + i), known / windows
                summaries[series, 0, law] = sums[i] * share
                summaries[series, 1, law] = sums[LANES + i] * share
                summaries[series, 2, law] = known * sums[2 * LANES + i] / (sums[i] + 1)
                summaries[series, 3, law] = known * run[3 * LANES + i]
                summaries[series, 4, law] = known * run[4 * LANES + i]
