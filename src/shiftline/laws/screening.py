"""Which channels of a recording to read, so that none tells the class by telling the time."""

from enum import IntEnum
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from shiftline.core.types import Floats, Ints
from shiftline.laws.batch import Batch
from shiftline.laws.following import Grid, judge, lay_grid
from shiftline.laws.rates import rates

_LAGS = (1, 2, 4, 8)
# In blocks: a third of a stretch.
_SETTLING = 8
# The gap, as in `Verdict`, between classes that one window tells apart.
_CLEAR = 2.5
# With a smaller share of its variance between the classes, a counter's rate says nothing.
_STEADY_RATE = 0.05


class Use(IntEnum):
    """How a channel is read. From `COUNTER` on, it is left out."""

    WHOLE = 0
    DOUBTFUL = 1
    CHANGES = 2
    COUNTER = 3
    DRIFT = 4
    SPARE = 5


class _Finding(NamedTuple):
    """What a channel shows.

    Attributes:
        counter, drifts: How its level may tell the time.
        clock: It is a counter, with the same rate in every class.
        useful: Its level, its rate or the size of its moves follows the classes.
        gaps: The widest between each two classes, in whichever of those follow them.
        doubtful: The gaps in its level, if that drifts.
    """

    counter: bool
    drifts: bool
    clock: bool
    useful: bool
    gaps: Floats
    doubtful: Floats


def screen(stretches: Batch, labels: NDArray[Any], window: int) -> tuple[Ints, bool]:
    """Each channel's `Use`, and whether any clearly follows the labels.

    `stretches` are the labelled ones of a whole recording, in time order.
    """
    grid = lay_grid(stretches, labels, window)
    findings = [_examine(channel, stretches, grid) for channel in stretches.values]
    counter, drifts, clock, useful, gaps, doubtful = map(np.array, zip(*findings, strict=True))
    timed, apart = counter | drifts, gaps > _CLEAR
    # Unless the rest are enough, a channel may hold what none of the quantities shows.
    spare = ~useful & (clock | apart.any(axis=0).all())
    out = spare | (timed & apart[~timed].any(axis=0).all())
    lively = np.fmax.reduce(stretches.values, axis=1) > np.fmin.reduce(stretches.values, axis=1)
    if not (lively & ~out).any():
        return np.where(timed, Use.DOUBTFUL, Use.WHOLE), False
    # Losing a real signal is worse than keeping a level that may differ by accident.
    needed = ((doubtful > _CLEAR) & ~apart.any(axis=0)).any(axis=(1, 2))
    rules = {
        Use.COUNTER: out & counter,
        Use.DRIFT: out & drifts,
        Use.SPARE: out,
        Use.DOUBTFUL: drifts & ~useful & (needed | ~useful.any()),
        Use.CHANGES: timed,
    }
    return np.select(list(rules.values()), list(rules), Use.WHOLE), bool(useful.any())


def screen_named(stretches: Batch, labels: NDArray[Any], window: int) -> Ints:
    """Each `Use` of channels that must all be read."""
    grid = lay_grid(stretches, labels, window)
    return np.where([_counts(x, stretches, grid) for x in stretches.values], Use.CHANGES, Use.WHOLE)


def _examine(channel: Floats, stretches: Batch, grid: Grid) -> _Finding:
    gaps, alike = np.where(np.eye(len(grid.rows)), np.inf, 0), np.zeros((len(grid.rows),) * 2)
    if _counts(channel, stretches, grid):
        rate = judge(rates(channel), grid, rate=True)
        clock = not rate.follows and rate.share < _STEADY_RATE
        return _Finding(True, False, clock, rate.follows, gaps + rate.follows * rate.gaps, alike)
    moves = [channel - np.append(np.full(lag, np.nan), channel[:-lag]) for lag in _LAGS]
    level, rate = judge(channel, grid), judge(moves[0], grid, rate=True)
    # A level that takes the whole stretch to settle has no step, but its goal has.
    goal = judge(channel + _SETTLING * grid.size * moves[0], grid, rate=True)
    if not level.follows and goal.follows and goal.share > rate.share:
        level = level._replace(follows=True, drifts=False, gaps=0.0)
    verdicts = [level, rate, *(judge(np.sqrt(np.abs(move)), grid, size=True) for move in moves)]
    for verdict in verdicts:
        gaps = np.maximum(gaps, verdict.follows * verdict.gaps)
    useful = any(verdict.follows for verdict in verdicts)
    return _Finding(False, level.drifts, False, useful, gaps, alike + level.drifts * level.gaps)


def _counts(channel: Floats, stretches: Batch, grid: Grid) -> bool:
    """Whether a channel moves one way but for rare resets, and keeps its pace through a stretch."""
    places = np.flatnonzero(~np.isnan(channel))
    moves = np.diff(channel[places])
    moved, moves = places[1:][moves != 0], moves[moves != 0]
    resets = min((moves < 0).sum(), (moves > 0).sum())
    # A sawtooth that starts again in each window does not tell the time.
    if len(moves) < 10 or resets > min(len(moves) / 20, len(grid.codes) / grid.window):
        return False
    way = np.append(0, np.abs(moves).clip(max=np.quantile(np.abs(moves), 0.9)).cumsum())
    marks = stretches.starts + np.outer([0, 0.5, 1], stretches.lengths)
    early, late = np.diff(way[moved.searchsorted(marks)], axis=0).sum(axis=1)
    return bool(late > early / 2)
