"""Where the noise grows or shrinks several times over, as when a machine starts.

Any average across such a leap carries the loud side into the quiet one, where it would pass for
a further change. So each side gets a baseline and a unit of its own.
"""

import math
from dataclasses import replace
from itertools import pairwise

import numpy as np

from shiftline.auto.breaks import BreakSearch
from shiftline.auto.inputs import runs
from shiftline.auto.level import Levels
from shiftline.auto.passing import longest_passing
from shiftline.auto.smoothing import robust_scale
from shiftline.core.types import Floats

_GROSS = math.log(4.0)  # Five deviations of two windows' ratio in Gaussian noise.
_BLOCK, _BLOCKS = 8, 4  # A window is at least this long, and two cycles.
_PARTS, _SWELL = 4, 8.0


def roughness(y: Floats, quantum: float) -> Floats:
    """The size of each bend. Equal readings, in steps of `quantum`, are no proof of quiet."""
    return np.asarray(np.abs(y[2:] - 2 * y[1:-1] + y[:-2]) + quantum / 2)


def find_leaps(bends: Floats, cycle: int) -> list[int]:
    """Where a signal's `roughness` changes abruptly and for long. This is no test."""
    if (n := len(bends) + 2) <= 2 * _BLOCK * _BLOCKS:
        return []
    # The lesser of each bend's two neighbours, so that a step is no leap.
    sums = _summed(np.pad(np.minimum(bends[2:], bends[:-2]), 1, "edge"))
    span = max(_BLOCKS, 2 * cycle // _BLOCK)
    windows = np.log(sums[span * _BLOCK :: _BLOCK] - sums[: -span * _BLOCK : _BLOCK] + 1e-12)
    ratios = np.abs(windows[span + 1 :] - windows[: -span - 1])  # A block lies between the two.
    if not (ratios > _GROSS).any():
        return []
    peaks = (a + int(ratios[a:b].argmax()) for a, b in runs(ratios > _GROSS).tolist())
    edges = [0, *((peak + span) * _BLOCK + _BLOCK // 2 for peak in peaks), n]
    wary = _summed(bends)  # One loud sample on the quiet side would spoil it.
    for i in range(1, len(edges) - 1):
        edges[i] = _likeliest(wary, *edges[i - 1 : i + 2])
    return [edges[i] for i in range(1, len(edges) - 1) if _is_leap(sums, *edges[i - 1 : i + 2])]


def _is_leap(sums: Floats, start: int, cut: int, stop: int) -> bool:
    """Whether the sides differ, and nearly as much right at `cut`. A curve flattens gradually."""

    def ratio(first: int, last: int) -> float:
        before, after = sums[cut] - sums[first], sums[last] - sums[cut]
        return math.log(after / (last - cut) + 1e-12) - math.log(before / (cut - first) + 1e-12)

    whole, near = ratio(start, stop), ratio(max(cut - 2 * _BLOCK, 0), min(cut + 2 * _BLOCK, stop))
    quiet = cut - start if whole > 0 else stop - cut
    # No further change would last in a brief quiet, and a brief start may only be a steep curve.
    if quiet < longest_passing(len(sums)) or cut < _BLOCK * _BLOCKS:
        return False
    return abs(whole) > 0.8 * _GROSS and near / whole > min(0.6, _GROSS / abs(whole))


def swell_seams(bends: Floats) -> list[int]:
    """Even parts for the baseline, if the noise grows as much as in a leap, but gradually."""
    size = len(bends) // _PARTS
    if size < 2 * _BLOCK * _BLOCKS:
        return []
    parts = bends[: _PARTS * size].reshape(_PARTS, size).sum(axis=1)
    return list(range(size, _PARTS * size, size)) * bool(parts.max() > _SWELL * parts.min())


def with_quiet_steps(levels: Levels, rough: Floats, leaps: list[int], alpha: float) -> Levels:
    """Add the steps in quiet stretches of `rough`, which the loud ones had drowned."""
    search, found = levels.search, []
    units = np.broadcast_to(loudness(rough, leaps), search.n)
    edges = sorted({*levels.edges.tolist(), *leaps})
    for start, stop in pairwise(edges):
        inner = slice(start + _BLOCK, max(stop - _BLOCK, 0))
        part = search.y[inner]
        if units[start] < 1 / _SWELL and len(part) >= 4 * search.shortest and np.ptp(part):
            t, share = search.t[inner], (stop - start) / search.n
            y, floor = (part - part.mean()) / part.std(), search.floor / part.var()
            own = BreakSearch(y, t - t[0], search.shortest, bends=True, floor=floor, wariness=1.0)
            found += [item.moved(inner.start) for item in own.find(alpha * share)]
    return replace(levels, breaks=sorted(levels.breaks + found))


def _summed(sizes: Floats) -> Floats:
    """Running sums of `sizes`, which lack each end's sample, and are never quite 0."""
    return np.asarray((np.pad(sizes, (2, 1), "edge") + 1e-3 * sizes.mean()).cumsum())


def _likeliest(sums: Floats, start: int, cut: int, stop: int) -> int:
    """The best place for a leap, if sizes are exponential."""
    at = np.arange(min(start + _BLOCK, cut), max(stop - _BLOCK, cut) + 1)
    sides = (at - start, sums[at] - sums[start]), (stop - at, sums[stop] - sums[at])
    return int(at[np.argmin(sum(count * np.log(total / count) for count, total in sides))])


def loudness(noise: Floats, leaps: list[int]) -> Floats | float:
    """For each sample, the spread of `noise` between its `leaps`, as a share of the greatest."""
    if not leaps:
        return 1.0
    spreads = np.array([robust_scale(part) for part in np.split(noise, leaps)]) + 1e-12
    return np.repeat((spreads / spreads.max()).clip(1e-4), np.diff([0, *leaps, len(noise)]))
