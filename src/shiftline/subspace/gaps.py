"""Fill short gaps with what the signal itself predicts, so that a detector can see past them.

A straight line would not do: in a clean oscillation one such sample is a spike, and raises a peak.
So each missing sample is regressed on its nearest known neighbours, and on the samples whose
surroundings look most like its own. That is exact for tones, trends and repeating shapes.
"""

from collections.abc import Iterator

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from shiftline.core.chunks import chunks, gathered, is_long, padded, read, spans
from shiftline.core.columns import refuse_infinity
from shiftline.core.parallel import parallel_map
from shiftline.core.types import Bools, Floats

_LONGEST = 500
_LONGEST_UNTHINNED = 16  # Around a longer gap, only every so many samples are used.
_REACH = 511  # Samples on each side among which predictors are sought.
_SIDES = (32, 64)  # Least and most samples on each side that the regression is fitted to.
_IS_LOOKALIKE = (True, False, False) * 3 + (True,)  # Of each predictor; else it is a neighbour.
_LEAST_PREDICTORS = 4
_ROWS_EACH = 3  # Complete rows that a regression needs for each predictor.
_FARTHEST = (
    1.5  # A fill, or a predictor, may lie so many half ranges from its surroundings' middle.
)
_BATCH = 64


def has_gaps(values: Floats) -> bool:
    return any(np.isnan(part).any() for part in chunks(values))


def bridge_gaps(values: Floats, window: int) -> Floats:
    """A copy of `(T, d)` `values`, less the inner gaps that are short beside `window`."""
    (length, channels), side = values.shape, int(np.clip(2 * window, *_SIDES))
    longest = int(np.clip(window // 4, 1, _LONGEST))
    margin = _REACH * -(-longest // _LONGEST_UNTHINNED)

    for span in spans(length, channels):
        refuse_infinity(read(values, span), first_row=span.start)

    def parts() -> Iterator[Floats]:
        for span in spans(length, channels):
            pieces = (padded(c, span.start - margin, span.stop + margin, np.nan) for c in values.T)
            yield np.column_stack([_filled(piece, margin, longest, side) for piece in pieces])

    return gathered(parts(), values.shape, on_disk=is_long(values))


def _filled(x: Floats, margin: int, longest: int, side: int) -> Floats:
    """All of `x` but a `margin` at each end."""
    out = x[margin:-margin].copy()
    known, missing = np.flatnonzero(~np.isnan(x)), margin + np.flatnonzero(np.isnan(out))
    widths = np.r_[np.inf, np.diff(known) - 1, np.inf][known.searchsorted(missing)]
    strides = np.ceil(widths.clip(max=longest) / _LONGEST_UNTHINNED).astype(np.int64)
    low, high = known.searchsorted([missing - side * strides, missing + side * strides])
    hopeful = (widths <= longest) & (high - low > side * strides)  # Over half is known.
    missing, strides = missing[hopeful], strides[hopeful]

    def fill(first: int) -> None:
        places, stride = missing[first : first + _BATCH], strides[first : first + _BATCH]
        around = x[places[:, None] + stride[:, None] * np.arange(-_REACH, _REACH + 1)]
        out[places - margin] = _predicted(around, side)

    parallel_map(fill, range(0, len(missing), _BATCH), "bridging gaps")
    return out


def _predicted(around: Floats, side: int) -> Floats:
    """The middle sample of each row, or NaN if too few of the others are known."""
    own = slice(_REACH - side, _REACH + side + 1)
    low, high = np.fmin.reduce(around[:, own], 1), np.fmax.reduce(around[:, own], 1)
    centre, unit = low / 2 + high / 2, high / 2 - low / 2
    with np.errstate(over="ignore"):
        around = (around - centre[:, None]) / np.where(unit > 0, unit, np.inf)[:, None]
    # Or the rounding error of one outlier would swamp everything else in its row.
    around = around.clip(-100, 100)
    inputs, complete = _predictors(around, side)
    used = np.where(complete[:, None], inputs, 0)
    # Where the rows do not decide, the best look-alike is copied: neighbours foresee no edge.
    rest = np.where(complete, around[:, own] - inputs[:, 1], 0)[..., None]
    weights = np.linalg.solve(used @ used.mT + 1e-9 * np.eye(inputs.shape[1]), used @ rest)
    found = inputs[:, 1, side] + (weights[..., 0] * inputs[:, :, side]).sum(1)
    return np.where(complete.any(1), centre + unit * found.clip(-_FARTHEST, _FARTHEST), np.nan)


def _predictors(around: Floats, side: int) -> tuple[Floats, Bools]:
    """The `(K, predictors, 2 * side + 1)` inputs of each regression, and its complete rows.

    The first is a constant. One that would leave too few rows is all zeros, and if too many
    are, no row is complete.
    """
    stretches, each = sliding_window_view(around, 2 * side + 1, 1), np.arange(len(around))
    barred = np.where(np.abs(around[:, side:-side]) <= _FARTHEST, 0, np.inf)
    distance = np.abs(np.arange(side, around.shape[1] - side) - _REACH - 0.25)
    # Rounded, so that the data's unit does not decide among equally good ones. Distance does.
    mismatch = _mismatch(around, side).round(6) + 1e-9 * distance
    complete = ~np.isnan(stretches[:, _REACH - side])
    inputs, count = [np.ones(complete.shape)], np.zeros(len(around))
    for is_lookalike in _IS_LOOKALIKE:
        best = ((mismatch if is_lookalike else distance) + barred).argmin(1)
        stretch = stretches[each, best]
        left = complete & ~np.isnan(stretch)
        taken = (left.sum(1) >= _ROWS_EACH * (count + 2)) & (barred[each, best] == 0)
        barred[each, best], complete[taken], count = np.inf, left[taken], count + taken
        inputs.append(np.where(taken[:, None], stretch, 0))
    return np.stack(inputs, 1), complete & (count >= _LEAST_PREDICTORS)[:, None]


def _mismatch(around: Floats, side: int) -> Floats:
    """The mean squared difference between the middle of each row and each other stretch of it."""
    size, own = around.shape[1] + 1, slice(_REACH - side, _REACH + side + 1)
    known, values = ~np.isnan(around), np.nan_to_num(around)
    powers = np.stack([known, values, values**2])
    theirs, ours = np.fft.rfft(powers, size), np.fft.rfft(powers[..., own], size).conj()
    squares = theirs[2] * ours[0] - 2 * theirs[1] * ours[1] + theirs[0] * ours[2]
    squares, pairs = np.fft.irfft([squares, theirs[0] * ours[0]])[..., : size - 1 - 2 * side]
    comparable = 4 * pairs.round() > known[:, own].sum(1)[:, None]
    return np.where(comparable, squares / pairs.clip(min=1), 1e9)
