"""Outliers and passing events: what happened, but did not last."""

import math
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from shiftline.auto.column import Column
from shiftline.auto.inputs import runs
from shiftline.auto.smoothing import median_of_five, quantiles, robust_scale
from shiftline.core.types import Floats

_ONSET = 2.0  # An excursion lasts while it stays this many deviations out.


class Episode(NamedTuple):
    """An event in one column. Indices are the table's; values are in the column's unit."""

    start: int
    stop: int
    size: float
    column: int
    kind: str
    value: float
    usual: float


def episodes(column: Column, cuts: list[int], tests: int) -> list[Episode]:
    """The events in one column, each judged against the segment that holds it."""
    if column.levels is None:
        return []
    n, seasons = len(column.y), column.levels.seasons
    away = column.y - seasons.curve - column.smooth
    spikes = column.y - seasons.curve
    spikes -= median_of_five(spikes)
    # Gaussian noise passes this limit in about one series of a hundred.
    limit = math.sqrt(2 * math.log(n * tests) + 6)
    spans = list(column.passing)
    sizes = np.zeros(n)
    for start, stop in pairwise(sorted({0, n, *map(column.at, cuts)})):
        if stop - start < 5:
            continue
        part = slice(start, stop)
        sizes[part] = _sizes(away[part], seasons.cycle, column.levels.search.floor)
        flagged = sizes[part] > limit
        if flagged.any():
            reach = runs(sizes[part] > _ONSET)
            peaks = np.maximum.reduceat(sizes[part], reach[:, 0])
            for a, b in (reach[peaks > limit] + start).tolist():
                if b - a <= 4:  # Neighbours that are merely high are no part of an outlier.
                    inside = a + np.flatnonzero(sizes[a:b] > limit)
                    a, b = int(inside[0]), int(inside[-1]) + 1
                spans.append((a, b))
        # In persistent noise, a spike can be plain without leaving the usual range.
        sharp = _sizes(spikes[part], seasons.cycle, column.levels.search.floor, stiffness=1.6)
        sharp[:2] = sharp[-2:] = 0.0
        sizes[part] = np.maximum(sizes[part], sharp)
        spans += (runs(sharp > limit) + start).tolist()
    found = []
    for start, stop in _joined(spans):
        peak = start + int(sizes[start:stop].argmax())
        gap = away[peak] if stop - start > 2 or abs(away[peak]) > 2 * abs(spikes[peak]) else spikes[peak]
        value, usual = (column.centre + column.scale * float(column.y[peak] - k) for k in (0, gap))
        kind = "outlier" if stop - start <= 2 else "excursion"
        rows = int(column.rows[start]), int(column.rows[stop - 1]) + 1
        found.append(Episode(*rows, float(sizes[peak]), column.number, kind, value, usual))
    return found


def _sizes(deviations: Floats, cycle: int, floor: float, stiffness: float = 1.0) -> Floats:
    """Distances from the median, in a deviation that heavy tails and regular peaks widen."""
    distances = np.abs(deviations - quantiles(deviations, 0.5)[0])
    scale = robust_scale(distances) if np.count_nonzero(distances > 1e-6) > 2 else 0.0
    if len(distances) >= 100:
        scale = max(scale, quantiles(distances, 0.95)[0] / 2.6 * TAIL)
    if cycle and len(distances) >= 3 * cycle:
        peaks = distances[: len(distances) // cycle * cycle].reshape(-1, cycle).max(axis=1)
        scale = max(scale, quantiles(peaks, 0.75)[0] / 3)
    scale = max(scale * stiffness * (1 + 5 / len(distances)), math.sqrt(3 * floor), 1e-3)
    return distances / scale


TAIL = 1.0


def _joined(spans: list[tuple[int, int]]) -> list[tuple[int, int]]:
    """Spans with less between them than the longer one lasts are one event."""
    joined: list[tuple[int, int]] = []
    for start, stop in sorted(map(tuple, spans)):
        while joined and start - joined[-1][1] < max(stop - start, joined[-1][1] - joined[-1][0]) / 2:
            start, stop = joined[-1][0], max(stop, joined.pop()[1])
        joined.append((start, stop))
    return joined
