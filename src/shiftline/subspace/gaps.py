"""Fill short gaps with what the signal itself predicts, so that a detector can see past them.

In a clean oscillation a straight line is a spike, and raises a peak, so it is the last resort. Each
missing sample is regressed on its nearest known neighbours, and on the samples whose surroundings
look most like its own. A pulse, of which its surroundings say nothing, is taken from its repeats.
"""

from collections.abc import Iterator

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from shiftline.core.chunks import chunks, gathered, is_long, padded, read, spans
from shiftline.core.columns import refuse_infinity
from shiftline.core.parallel import parallel_map
from shiftline.core.types import Bools, Floats, Ints

_LONGEST = 500
_LONGEST_UNTHINNED = 16  # Around a longer gap, only every so many samples are used.
_REACH = 511  # Samples on each side among which predictors are sought.
_VIEW = 2 * _REACH + 1  # And those in which repeats are.
_SIDES = (32, 64)  # Least and most samples on each side that the regression is fitted to.
_IS_LOOKALIKE = (True, False, False) * 3 + (True,)  # Of each predictor; else it is a neighbour.
_ROWS_EACH = 3  # Complete rows that a regression needs for each predictor.
_FARTHEST = 1.5  # Half ranges from its surroundings' middle that a regression may reach.
_STANDS_OUT = 3  # Standard deviations of its surroundings, for what may be a pulse.
_UNLIKE = 1e9  # The mismatch of stretches with too few known samples in common.
_BATCH = 64


def has_gaps(values: Floats) -> bool:
    return any(np.isnan(part).any() for part in chunks(values))


def bridge_gaps(values: Floats, window: int) -> Floats:
    """A copy of `(T, d)` `values`, less the inner gaps that are short beside `window`."""
    (length, channels), side = values.shape, int(np.clip(2 * window, *_SIDES))
    longest = int(np.clip(window // 4, 1, _LONGEST))
    margin = _VIEW * -(-longest // _LONGEST_UNTHINNED)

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
    missing, widths = missing[widths <= longest], widths[widths <= longest]
    strides = np.ceil(widths / _LONGEST_UNTHINNED).astype(np.int64)

    def fill(first: int) -> None:
        places, stride = missing[first : first + _BATCH], strides[first : first + _BATCH]
        view = sliding_window_view(x, 2 * _VIEW + 1)[places - _VIEW]
        thin = stride > 1
        view[thin] = x[places[thin, None] + stride[thin, None] * np.arange(-_VIEW, _VIEW + 1)]
        found = _predicted(_middle(view, _REACH), side)
        found = np.where(np.isnan(found), _line(x, known, places), found)
        out[places - margin] = _with_pulses(found, view, side)

    parallel_map(fill, range(0, len(missing), _BATCH), "bridging gaps")
    return out


def _middle(rows: Floats, side: int) -> Floats:
    return rows[:, rows.shape[1] // 2 - side : rows.shape[1] // 2 + side + 1]


def _range(rows: Floats) -> tuple[Floats, Floats]:
    """The middle of each row's range, and half its width."""
    low, high = np.fmin.reduce(rows, 1), np.fmax.reduce(rows, 1)
    return low / 2 + high / 2, high / 2 - low / 2


def _line(x: Floats, known: Ints, places: Ints) -> Floats:
    """`np.interp`, but with no overflow, and exactly flat between equal samples."""
    after = known.searchsorted(places)
    left, right = known[after - 1], known[after]
    half = (x[right] / 2 - x[left] / 2) * ((places - left) / (right - left))
    line: Floats = x[left] + half + half
    return line


def _with_pulses(found: Floats, view: Floats, side: int) -> Floats:
    """`found` for each row's middle, or the mean of its two nearest repeats where that is surer.

    It is if `found` misses them by far more than they miss each other, or any sample around it.
    """
    centre, unit = _range(view)
    scaled = (view - centre[:, None]) / np.where(unit > 0, unit, np.inf)[:, None]
    own = np.ma.masked_invalid(_middle(scaled, side))
    stands_out = np.ma.filled(1 + abs(own.mean(1)) > _STANDS_OUT * own.std(1), False)
    rows = np.flatnonzero((unit > 0) & stands_out)
    scaled, each = scaled[rows], np.arange(len(rows))[:, None]

    mismatch = _mismatch(scaled, _REACH)
    beyond_side = (mismatch + mismatch[:, ::-1])[:, _REACH + side + 2 :]
    shifts = (side + 1 + beyond_side.round(9).argmin(1))[:, None] * [-1, 1, -2, 2, -3, 3]
    shifts[np.abs(shifts) > _VIEW - side] = 0  # The missing sample itself.
    nearest = np.argsort(np.isnan(scaled[each, _VIEW + shifts]), stable=True)[:, :2]
    starts = _VIEW - side + shifts[each, nearest]
    repeats = sliding_window_view(scaled, 2 * side + 1, 1)[each, starts]

    error = np.fmax.reduce(np.abs(repeats - _middle(scaled, side)[:, None]), (1, 2))
    error = np.maximum(error, np.ptp(repeats[..., side], 1))
    copied = (view[rows[:, None], starts + side] / 2).sum(1)
    is_surer = np.abs(copied / 2 - found[rows] / 2) / unit[rows] > 0.75 * error + 1e-7
    found = found.copy()
    found[rows[is_surer]] = copied[is_surer]
    return found


def _predicted(around: Floats, side: int) -> Floats:
    """The middle sample of each row, or NaN if too few of the others are known."""
    centre, unit = _range(_middle(around, side))
    with np.errstate(over="ignore"):
        around = (around - centre[:, None]) / np.where(unit > 0, unit, np.inf)[:, None]
    # Or the rounding error of one outlier would swamp everything else in its row.
    around = around.clip(-100, 100)
    inputs, complete = _predictors(around, side)
    used = np.where(complete[:, None], inputs, 0)
    # Where the rows do not decide, the best look-alike is copied: neighbours foresee no edge.
    rest = np.where(complete, _middle(around, side) - inputs[:, 1], 0)[..., None]
    weights = np.linalg.solve(used @ used.mT + 1e-9 * np.eye(inputs.shape[1]), used @ rest)
    found = inputs[:, 1, side] + (weights[..., 0] * inputs[:, :, side]).sum(1)
    return np.where(complete.any(1), centre + unit * found.clip(-_FARTHEST, _FARTHEST), np.nan)


def _predictors(around: Floats, side: int) -> tuple[Floats, Bools]:
    """The `(K, predictors, 2 * side + 1)` inputs of each regression, and its complete rows.

    The first is a constant. One that would leave too few rows is all zeros, and if all
    are, no row is complete.
    """
    stretches, each = sliding_window_view(around, 2 * side + 1, 1), np.arange(len(around))
    barred = np.where(np.abs(around[:, side:-side]) <= _FARTHEST, 0, np.inf)
    distance = np.abs(np.arange(side, around.shape[1] - side) - _REACH - 0.25)
    # Rounded, so that the data's unit does not decide among equally good ones. Distance does.
    mismatch = _mismatch(around, side).round(6) + 1e-9 * distance
    # One stray sample would give the gaps within its reach another kind of fill than the rest.
    has_choice = (mismatch + barred < _UNLIKE).sum(1) >= len(_IS_LOOKALIKE)
    complete = ~np.isnan(stretches[:, _REACH - side])
    inputs, count = [np.ones(complete.shape)], np.zeros(len(around))
    for is_lookalike in _IS_LOOKALIKE:
        best = ((mismatch if is_lookalike else distance) + barred).argmin(1)
        stretch = stretches[each, best]
        left = complete & ~np.isnan(stretch)
        taken = (left.sum(1) >= _ROWS_EACH * (count + 2)) & (barred[each, best] == 0)
        barred[each, best], complete[taken], count = np.inf, left[taken], count + taken
        inputs.append(np.where(taken[:, None], stretch, 0))
    return np.stack(inputs, 1), complete & (has_choice & (count > 0))[:, None]


def _mismatch(around: Floats, side: int) -> Floats:
    """The mean squared difference between the middle of each row and each other stretch of it."""
    size = around.shape[1] + 1
    own = slice(size // 2 - 1 - side, size // 2 + side)
    known, values = ~np.isnan(around), np.nan_to_num(around)
    powers = np.stack([known, values, values**2])
    theirs, ours = np.fft.rfft(powers, size), np.fft.rfft(powers[..., own], size).conj()
    squares = theirs[2] * ours[0] - 2 * theirs[1] * ours[1] + theirs[0] * ours[2]
    squares, pairs = np.fft.irfft([squares, theirs[0] * ours[0]])[..., : size - 1 - 2 * side]
    comparable = 4 * pairs.round() > known[:, own].sum(1)[:, None]
    return np.where(comparable, squares / pairs.clip(min=1), _UNLIKE)
