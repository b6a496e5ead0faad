"""The peaks of a score, and how far each stands out from both its sides, a chunk at a time."""

from collections.abc import Iterator

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from shiftline.core.chunks import chunks, gathered, is_long, padded, spans
from shiftline.core.types import Floats, Ints

# The score is averaged into cells, this many to the least distance between two changes.
_CELLS = 12
_SMOOTHING = 5
_SURROUNDINGS = 10 * _CELLS
_THRESHOLDS = (2.0, 10.0)


def find_peaks(scores: Floats, distance: int, floor: float) -> tuple[Ints, Floats, float]:
    """Where the peaks are, their ratios to their surroundings, and a ratio that is seldom reached.

    Args:
        scores: NaN where there is none.
        distance: Peaks closer than this are one.
        floor: Scores under this are as good as zero.
    """
    cell = max(distance // _CELLS, 1)
    reach, count = -(-distance // cell), -(-len(scores) // cell)
    level = gathered(_smoothed_cells(scores, cell, floor), (count,), on_disk=is_long(scores))
    if not any((part > 0).any() for part in chunks(scores)):
        return np.empty(0, np.int64), np.empty(0), _THRESHOLDS[0]
    found = [_summits(level, span, reach) for span in spans(count, _CELLS)]
    peaks, heights, bases = map(np.concat, zip(*found, strict=True))
    if np.isnan(bases).any():
        bases[np.isnan(bases)] = np.quantile(_known(level), 0.25, overwrite_input=True)
    points = _centres(scores, peaks * cell, (bases + heights) / 2, cell, distance // 2)
    return points, heights / bases, _usual_threshold(_known(level))


def _smoothed_cells(scores: Floats, cell: int, floor: float) -> Iterator[Floats]:
    """Running means, one per cell; NaN where the cell has no score."""
    side = _SMOOTHING // 2
    for span in spans(-(-len(scores) // cell), cell):
        part = padded(scores, (span.start - side) * cell, (span.stop + side) * cell, np.nan)
        known, starts = np.isfinite(part), np.arange(0, len(part), cell)
        sums = np.add.reduceat(np.where(known, part, 0), starts)
        counts = np.add.reduceat(known, starts, dtype=np.int64)
        wide_sums, wide_counts = (
            sum(x[i : i + span.stop - span.start] for i in range(_SMOOTHING))
            for x in (sums, counts)
        )
        yield np.maximum(wide_sums / np.where(counts[side:-side], wide_counts, np.nan), floor)


def _summits(level: Floats, span: slice, reach: int) -> tuple[Ints, Floats, Floats]:
    """The cells in `span` that are highest within `reach`, their levels, and their surroundings'.

    That is the higher of the two sides' medians, so that a noisier regime is not full of peaks,
    or NaN if both sides are too short.
    """
    first, size = span.start - _SURROUNDINGS, span.stop - span.start
    part = padded(level, first, span.stop + _SURROUNDINGS, np.nan)

    def moved(cells: int) -> Floats:
        return part[_SURROUNDINGS + cells :][:size]

    before, after = np.zeros((2, size))
    for cells in range(1, reach + 1):
        np.fmax(before, moved(-cells), out=before)
        np.fmax(after, moved(cells), out=after)
    peaks = _SURROUNDINGS + np.flatnonzero((moved(0) > before) & (moved(0) >= after))
    sides = sliding_window_view(part, _SURROUNDINGS - reach // 2)
    left, right = (
        _medians(sides[starts], 2 * reach) for starts in (peaks - _SURROUNDINGS, peaks + reach // 2)
    )
    return first + peaks, part[peaks], np.fmax(left, right)


def _medians(rows: Floats, least: int) -> Floats:
    """Of each row's numbers, or NaN if it has fewer than `least`."""
    counts, each = np.isfinite(rows).sum(1), np.arange(len(rows))
    ranked = np.sort(rows)
    middle = (ranked[each, (counts - 1) // 2] + ranked[each, counts // 2]) / 2
    return np.where(counts >= least, middle, np.nan)


def _centres(scores: Floats, points: Ints, half_heights: Floats, cell: int, side: int) -> Ints:
    """The centre of mass of what each peak has above half its height."""
    centres, offsets = points.copy(), np.arange(-side, cell + side)
    for span in spans(len(scores)):
        near = slice(*points.searchsorted([span.start, span.stop]))
        if near.start == near.stop:
            continue
        part = padded(scores, span.start - side, span.stop + cell + side, np.nan)
        around = sliding_window_view(part, len(offsets))[points[near] - span.start]
        tops = np.fmax(around - half_heights[near, None], 0)
        mass = tops.sum(1)
        shifts = (tops * offsets).sum(1) / np.where(mass > 0, mass, 1)
        centres[near] = np.round(points[near] + shifts)
    return centres


def _known(level: Floats) -> Floats:
    """A copy of the levels that exist: the one array that grows with the signal."""
    known, count = np.empty(len(level)), 0
    for part in chunks(level):
        part = part[np.isfinite(part)]
        known[count : (count := count + len(part))] = part
    return known[:count]


def _usual_threshold(level: Floats) -> float:
    """Far beyond the usual change over one event's length, which few events disturb.

    `level` is overwritten.
    """
    change = level[:-_CELLS]
    for span in spans(len(change)):
        change[span] = np.abs(np.log(level[_CELLS:][span] / change[span]))
    usual = np.median(change, overwrite_input=True) if len(change) else 0.0
    return float(np.clip(np.exp(3.8 * usual), *_THRESHOLDS))
