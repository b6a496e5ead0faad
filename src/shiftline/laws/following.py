"""Whether a quantity follows a recording's classes, or only drifts.

With few labelled stretches, whatever drifts differs between the classes. A quantity that truly
follows them steps on the way from one to another, or comes back whenever its class does.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import fdtrc

from shiftline.core.types import Bools, Floats, Ints
from shiftline.laws.batch import Batch
from shiftline.laws.scaling import without_spikes
from shiftline.laws.stretches import typical_length

# Blocks in a typical stretch, and on each side of a step.
_BLOCKS, _SIDE = 24, 4
# A step, in deviations of the moves within stretches: in a steady quantity, and in any other.
_SMALL_STEP, _STEP = 3.5, 5.5
# With a smaller `Verdict.share`, a quantity cannot pass for the classes.
_SHARE = 0.4
# The share of a slow quantity's variance that is left in its long means.
_SLOW = 0.6
_CHANCE = 1e-3
# No spread counts as less, so that rounding error is no gap.
_EXACT = 1e-6
_SAMPLES = 1000


@dataclass(frozen=True, eq=False)
class Grid:
    """A recording in blocks of `size` samples, of which `window` are judged at once.

    Attributes:
        stretches, codes: Each block's labelled stretch and its class, or -1.
        spells: Likewise, with the stretches of one class as one until another class comes.
        rows: Some samples of each class.
    """

    size: int
    window: int
    stretches: Ints
    codes: Ints
    spells: Ints
    rows: list[Ints]


class Verdict(NamedTuple):
    """What a quantity does over a recording.

    Attributes:
        follows: It steps between the classes, or comes back with them.
        drifts: It does not follow them, but wanders enough to pass for them.
        share: Of its variance, what lies between the classes.
        gaps: Between each two classes, in deviations of one window's mean.
    """

    follows: bool = False
    drifts: bool = False
    share: float = 0.0
    gaps: Floats | float = 0.0


def lay_grid(stretches: Batch, labels: NDArray[Any], window: int) -> Grid:
    codes = np.unique(labels, return_inverse=True)[1]
    size = max(typical_length(stretches.lengths, labels) // _BLOCKS, 1)
    owners = np.full(stretches.values.shape[1], -1)
    for index, (start, length) in enumerate(zip(stretches.starts, stretches.lengths, strict=True)):
        owners[start : start + length] = index
    first, last = _in_blocks(owners, size)[:, [0, -1]].T
    own = np.where(first == last, first, -1)
    spells = np.cumsum(np.diff(codes, prepend=codes[0]) != 0)
    codes, spells = np.append(codes, -1), np.append(spells, -1)
    rows = [np.flatnonzero(codes[owners] == code) for code in range(codes.max() + 1)]
    rows = [each[:: len(each) // _SAMPLES + 1] for each in rows]
    return Grid(size, max(window // size, 1), own, codes[own], spells[own], rows)


def judge(quantity: Floats, grid: Grid, rate: bool = False, size: bool = False) -> Verdict:
    """`quantity` has a value or NaN for each sample, labelled or not.

    In a `rate` of change, noise hides how it drifts, so it never counts as steady. The `size`
    of moves seldom drifts, so if it is steady, classes that differ beyond chance need no step.
    """
    blocks, grain = _tamed(quantity, grid)
    present = ~np.isnan(blocks)
    with np.errstate(invalid="ignore"):
        means = blocks.sum(axis=1, where=present) / present.sum(axis=1)
    smooth = _smooth(means, _SIDE)
    known = np.flatnonzero(_within(grid, 0, _SIDE) & ~np.isnan(smooth))
    values, codes, spells = smooth[known], grid.codes[known], grid.spells[known]
    if len(np.unique(codes)) < len(grid.rows) or not values.var():
        return Verdict()
    levels = _group_means(values, codes)
    share = float(levels[codes].var() / values.var())

    moves, usual = _moves(means, _SIDE, grid)
    if np.isnan(usual):
        return Verdict()
    turns = np.flatnonzero(np.diff(spells))
    ways = zip(known[turns], known[turns + 1], strict=True)
    step = max(np.fmax.reduce(moves[left : right + _SIDE], initial=0) for left, right in ways)
    # Noise moves less between longer means, and a drift more, or unseen between the stretches.
    steady = not rate and usual < _moves(means, 1, grid)[1] and np.ptp(levels) < 3 * step
    # A coarsely rounded value moves by one grain at a time, even when it drifts.
    least = max((_SMALL_STEP if steady else _STEP) * usual, min(1.5 * grain, np.ptp(levels) / 2))
    offsets = _smooth(means, grid.window) - levels[grid.codes]
    spreads = _deviations(offsets, _within(grid, 0, grid.window), grid).clip(_EXACT)
    gaps = np.nan_to_num(np.abs(levels[:, None] - levels) / np.hypot(spreads[:, None], spreads))
    differs = size and steady and _beyond_chance(values[::_SIDE], codes[::_SIDE])
    if (share > _SHARE and (step > least or differs)) or _recurs(values, codes, spells):
        return Verdict(follows=True, share=share, gaps=gaps)
    # Means as long as the recording allows, up to a stretch, so that a wave cancels out.
    long = _smooth(means, min(max(len(means) // _BLOCKS, _SIDE), _BLOCKS))
    slow = bool(np.nanvar(long) > _SLOW * blocks.var(where=present))
    return Verdict(drifts=slow or (share > _SHARE and not steady), share=share, gaps=gaps)


def _in_blocks(samples: NDArray[Any], size: int) -> NDArray[Any]:
    return samples[: len(samples) // size * size].reshape(-1, size)


def _tamed(quantity: Floats, grid: Grid) -> tuple[Floats, float]:
    """In blocks, without spikes and from 0 to 1; and the least difference between two samples."""
    samples = [quantity[rows] for rows in grid.rows]
    shares, reach = without_spikes(quantity, samples)
    grain = np.nanmin(np.diff(np.unique(np.concatenate(samples)))) / reach if reach else 0.0
    return _in_blocks(shares, grid.size), grain


def _smooth(means: Floats, width: int) -> Floats:
    """The mean of those `width` blocks from each on that are not gaps."""
    present = ~np.isnan(means)
    totals, counts = (
        np.convolve(x, np.ones(width))[width - 1 :] for x in (np.nan_to_num(means), present)
    )
    return np.where(counts > 0, totals / counts.clip(1), np.nan)


def _within(grid: Grid, before: int, after: int) -> Bools:
    """Where the blocks from `before` back to just short of `after` ahead are of one stretch."""
    padded = np.pad(grid.stretches, (before, after - 1), constant_values=-1)
    first, last = padded[: len(grid.codes)], padded[before + after - 1 :]
    return np.asarray((first == last) & (first >= 0))


def _moves(means: Floats, side: int, grid: Grid) -> tuple[Floats, float]:
    """How far the `side` blocks from each on are from those before, and how far is usual."""
    smooth = _smooth(means, side)
    moves = np.abs(smooth - np.append(np.full(side, np.nan), smooth[:-side]))
    each = _deviations(moves, _within(grid, side, side), grid)
    return moves, float(np.sqrt(np.mean(each**2)))


def _deviations(offsets: Floats, chosen: Bools, grid: Grid) -> Floats:
    """Per class, by a quantile that passes over the time that a level takes to settle."""
    codes = np.where(chosen & ~np.isnan(offsets), grid.codes, -1)
    each = (np.abs(offsets[codes == code]) for code in range(len(grid.rows)))
    return np.array([np.sort(x)[int(0.68 * len(x))] if len(x) else np.nan for x in each])


def _group_means(values: Floats, groups: Ints) -> Floats:
    return np.asarray(np.bincount(groups, values) / np.bincount(groups))


def _recurs(values: Floats, codes: Ints, spells: Ints) -> bool:
    """Whether the spells of each class agree beyond chance."""
    _, firsts, spells = np.unique(spells, return_index=True, return_inverse=True)
    return _beyond_chance(_group_means(values, spells), codes[firsts])


def _beyond_chance(values: Floats, codes: Ints) -> bool:
    """Whether independent `values` differ between the classes, by an analysis of variance."""
    codes = np.unique(codes, return_inverse=True)[1]
    fitted, between = _group_means(values, codes)[codes], codes.max()
    within = len(values) - between - 1
    ratio = fitted.var() * within / max((values - fitted).var() * between, 1e-18)
    return bool(within > 1 and fdtrc(between, within, ratio) < _CHANCE)
