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
from shiftline.laws.stretches import typical_length

# Blocks in a typical stretch, and on each side of a step.
_BLOCKS, _SIDE = 24, 4
# A step, in deviations of the moves within stretches: in a steady quantity, and in any other.
_SMALL_STEP, _STEP = 3.5, 5.5
# The gap, in deviations, between classes that one window tells apart.
_CLEAR = 2.5
# With a smaller `Verdict.share`, a quantity cannot pass for the classes.
_SHARE = 0.4
# The share of a slow quantity's variance that is left in its long means.
_SLOW = 0.6
_CHANCE = 1e-3
_ROUNDING = 1e-9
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
    """Attributes:
    slow: It drifts, and does little else.
    share: Of the quantity's variance, what lies between the classes.
    apart: Which pairs of classes one window tells apart.
    """

    follows: bool = False
    drifts: bool = False
    slow: bool = False
    share: float = 0.0
    apart: Bools | bool = False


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


def judge(quantity: Floats, grid: Grid, rate: bool = False) -> Verdict:
    """`quantity` has a value or NaN for each sample, labelled or not.

    In a `rate` of change, noise hides how it drifts, so it never counts as steady.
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
    if not ((share > _SHARE and step > least) or _recurs(values, codes, spells)):
        # Means as long as the recording allows, up to a stretch, so that a wave cancels out.
        long = _smooth(means, min(max(len(means) // _BLOCKS, _SIDE), _BLOCKS))
        slow = bool(np.nanvar(long) > _SLOW * blocks.var(where=present))
        return Verdict(drifts=slow or (share > _SHARE and not steady), slow=slow, share=share)
    offsets = _smooth(means, grid.window) - levels[grid.codes]
    spreads = _deviations(offsets, _within(grid, 0, grid.window), grid)
    apart = np.abs(levels[:, None] - levels) > _CLEAR * np.hypot(spreads[:, None], spreads)
    return Verdict(follows=True, share=share, apart=apart)


def _in_blocks(samples: NDArray[Any], size: int) -> NDArray[Any]:
    return samples[: len(samples) // size * size].reshape(-1, size)


def _tamed(quantity: Floats, grid: Grid) -> tuple[Floats, float]:
    """In blocks, without spikes and from 0 to 1; and the least difference between two samples."""
    samples = [np.sort(x[~np.isnan(x)]) for x in (quantity[rows] for rows in grid.rows)]
    ends = [x[[len(x) // 50, -1 - len(x) // 50]] for x in samples if len(x)]
    if not ends or (reach := np.ptp(ends)) <= _ROUNDING * np.abs(ends).max():
        return np.zeros((len(grid.codes), 1)), 0.0
    blocks = ((_in_blocks(quantity, grid.size) - np.min(ends)) / reach).clip(0, 1)
    return blocks, np.diff(np.unique(np.concatenate(samples))).min() / reach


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
    """Whether the spells of each class agree beyond chance, by an analysis of variance."""
    _, firsts, spells = np.unique(spells, return_index=True, return_inverse=True)
    means, codes = _group_means(values, spells), codes[firsts]
    fitted, between = _group_means(means, codes)[codes], codes.max()
    within = len(means) - between - 1
    ratio = fitted.var() * within / max((means - fitted).var() * between, 1e-18)
    return bool(within > 1 and fdtrc(between, within, ratio) < _CHANCE)
