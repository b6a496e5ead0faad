"""Outliers and passing events: what happened, but did not last."""

import math
from bisect import bisect_left
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from shiftline.auto.column import Column
from shiftline.auto.inputs import runs
from shiftline.auto.repeats import is_total
from shiftline.auto.smoothing import baseline, median_of_five, quantiles, robust_scale
from shiftline.auto.totals import misreadings
from shiftline.core.types import Floats

_ONSET = 2.0  # An excursion lasts while it stays this many deviations out.
_MARGIN = 6.0  # Over 2 log n: Gaussian noise then has an event in about one series of a hundred.
_LONGEST_OUTLIER = 2


class Episode(NamedTuple):
    """An event in one column. Indices are the table's; values are in the column's unit."""

    start: int
    stop: int
    size: float
    column: int
    kind: str
    value: float
    usual: float


def episodes(column: Column, cuts: list[int], columns: int) -> list[Episode]:
    """The events in one of several `columns`, each judged against the segment that holds it."""
    found = [
        Episode(start, stop, 0.0, column.number, "stuck sensor", value, column.centre)
        for start, stop, value, lasts in column.stuck
        if not lasts
    ]
    if column.levels is None:
        return found
    n, cycle, grain = len(column.y), column.levels.seasons.cycle, column.grain
    y = column.y - column.levels.seasons.curve
    edges = sorted({0, n, *map(column.at, cuts)})
    lines, middle = (
        baseline(column.levels.search.y, column.t, np.array(edges), 1, 1),
        median_of_five(y),
    )
    limit = 2 * robust_scale(y - lines)
    lines += baseline(np.clip(y - lines, -limit, limit), column.t, np.array(edges), 1, 1)
    usual, sizes, spans = lines.copy(), np.zeros(n), list(column.passing)
    pooled = quantiles(np.abs(y - lines), 0.5)[0] / 0.6745
    steady = all(clue.test == "level" for clue in column.clues)
    total = is_total(column.y)
    for start, stop in pairwise(edges):
        if stop - start < 5:
            continue
        part = slice(start, stop)
        # A curve would bend towards a long excursion, so it is used only where a line fails.
        if robust_scale(y[part] - column.smooth[part]) < 0.6 * robust_scale(y[part] - lines[part]):
            usual[part] = column.smooth[part]
        usual[part] += quantiles(y[part] - usual[part], 0.5)[0]
        away = y[part] - usual[part]
        sizes[part] = _sizes(away, cycle, grain)
        crossings = int(np.count_nonzero((away[1:] > 0) != (away[:-1] > 0)))
        if crossings < 0.1 * len(away) and not cycle and not grain and steady:
            # A few slow swings say little about their own size, so all segments are asked.
            sizes[part] = np.abs(away) / max(pooled, 0.5 * robust_scale(away), 1e-3)
        if total:  # It has no usual range to stray from.
            course, off = misreadings(column.y[part])
            usual[part][off > 1] = (course + y[part] - column.y[part])[off > 1]
            spans += [(start + a, start + b) for a, b in runs(off > 1).tolist()]
            continue
        strays = _excursions(sizes[part], crossings, n * columns)
        spans += [(start + a, start + b) for a, b in strays]
        # In persistent noise, a spike can be plain without leaving the usual range.
        sharp = _sizes(y[part] - middle[part], cycle, grain) / 1.6
        sharp[:2] = sharp[-2:] = 0.0
        spikes = (sharp > math.sqrt(2 * math.log(n * columns) + _MARGIN)) & (sharp > sizes[part])
        if spikes.any():
            sizes[part][spikes], usual[part][spikes] = sharp[spikes], middle[part][spikes]
            spans += [(start + a, start + b) for a, b in runs(spikes).tolist()]
    for start, stop in _joined(spans):
        peak = start + int(sizes[start:stop].argmax())
        if _in_transit(y[peak], usual, sizes[peak], peak, (start, stop), edges):
            continue
        value = column.reading(column.y[peak])
        expected = value - column.scale * float(y[peak] - usual[peak])
        kind = "outlier" if stop - start <= _LONGEST_OUTLIER else "excursion"
        rows = int(column.rows[start]), int(column.rows[stop - 1]) + 1
        found.append(Episode(*rows, float(sizes[peak]), column.number, kind, value, expected))
    return found


def _sizes(deviations: Floats, cycle: int, grain: float) -> Floats:
    """Distances in units of a deviation that regular peaks and rounding widen."""
    distances = np.abs(deviations)
    scale = robust_scale(distances) if np.count_nonzero(distances > 1e-6) > 2 else 0.0
    if cycle and len(distances) >= 3 * cycle:
        peaks = distances[: len(distances) // cycle * cycle].reshape(-1, cycle).max(axis=1)
        scale = max(scale, quantiles(peaks, 0.75)[0] / 3)
    return distances / max(scale * (1 + 5 / len(distances)), 0.6 * grain, 1e-3)


def _excursions(sizes: Floats, crossings: int, samples: int) -> list[tuple[int, int]]:
    # Persistent noise crosses its median less often, and has as many fewer chances to stray.
    share = min(2 * (crossings + 1) / len(sizes), 1.0)
    limit = math.sqrt(2 * math.log(max(samples * share**2, 20)) + _MARGIN)
    if sizes.max() <= limit:
        return []
    reach, spans = runs(sizes > _ONSET), []
    for start, stop in reach[np.maximum.reduceat(sizes, reach[:, 0]) > limit].tolist():
        if stop - start <= 4:  # Neighbours that are merely high are no part of an outlier.
            inside = start + np.flatnonzero(sizes[start:stop] > limit)
            start, stop = int(inside[0]), int(inside[-1]) + 1
        spans.append((start, stop))
    return spans


def _in_transit(
    value: float, usual: Floats, size: float, peak: int, span: tuple[int, int], edges: list[int]
) -> bool:
    """Whether a span beside a change is only on its way to the level on the other side."""
    at = bisect_left(edges, span[0] - 2, 1)
    if at >= len(edges) - 1 or edges[at] > span[1] + 2:
        return False
    other = usual[edges[at] - (peak >= edges[at])]
    slack = 3 * abs(value - usual[peak]) / max(size, 1.0)
    return bool(min(other, usual[peak]) - slack < value < max(other, usual[peak]) + slack)


def _joined(spans: list[tuple[int, int]]) -> list[tuple[int, int]]:
    """Spans with less between them than half the longer one are one event."""
    joined: list[tuple[int, int]] = []
    for start, stop in sorted(spans):
        while joined:
            first, last = joined[-1]
            if 2 * (start - last) >= max(stop - start, last - first):
                break
            start, stop = first, max(stop, joined.pop()[1])
        joined.append((start, stop))
    return joined
