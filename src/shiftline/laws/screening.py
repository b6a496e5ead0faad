"""Which channels of a recording to read, so that none tells the class by telling the time."""

from enum import IntEnum
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from shiftline.core.types import Bools, Floats, Ints
from shiftline.laws.batch import Batch
from shiftline.laws.following import Grid, Verdict, judge, lay_grid

_LAGS = (1, 2, 4, 8)
# In blocks: a third of a stretch.
_SETTLING = 8


class Use(IntEnum):
    """How a channel is read. From `COUNTER` on, it is left out."""

    WHOLE = 0
    DOUBTFUL = 1
    CHANGES = 2
    COUNTER = 3
    DRIFT = 4
    SPARE = 5


class _Finding(NamedTuple):
    """A channel is `useful` if its level, its rate or the size of its moves follows the classes."""

    counter: bool
    drifts: bool
    slow: bool
    useful: bool
    apart: Bools


def screen(stretches: Batch, labels: NDArray[Any], window: int) -> Ints:
    """Each channel's `Use`, from the labelled `stretches` of a whole recording, in time order."""
    grid = lay_grid(stretches, labels, window)
    findings = [_examine(channel, stretches, grid) for channel in stretches.values]
    counter, drifts, slow, useful, apart = map(np.array, zip(*findings, strict=True))
    timed = counter | drifts
    # Unless the rest are enough, a channel may hold what none of the quantities shows.
    spare = ~useful & apart.any(axis=0).all()
    lively = np.fmax.reduce(stretches.values, axis=1) > np.fmin.reduce(stretches.values, axis=1)
    empty = ~useful & (counter | (slow & (lively & ~counter & ~slow).any()))
    out = spare | empty | (timed & apart[~timed].any(axis=0).all())
    if not (lively & ~out).any():
        return np.where(timed, Use.DOUBTFUL, Use.WHOLE)
    rules = {
        Use.COUNTER: out & counter,
        Use.DRIFT: out & drifts,
        Use.SPARE: out,
        Use.CHANGES: timed & useful.any(),
        Use.DOUBTFUL: timed,
    }
    return np.select(list(rules.values()), list(rules), Use.WHOLE)


def _examine(channel: Floats, stretches: Batch, grid: Grid) -> _Finding:
    moves = [channel - np.append(np.full(lag, np.nan), channel[:-lag]) for lag in _LAGS]
    level, rate = judge(channel, grid), judge(moves[0], grid, rate=True)
    verdicts = [rate]
    if not (counts := _counts(channel, stretches)):
        # A level that takes the whole stretch to settle has no step, but its goal has.
        goal = judge(channel + _SETTLING * grid.size * moves[0], grid, rate=True)
        if not level.follows and goal.follows and goal.share > rate.share:
            level = Verdict(follows=True)
        verdicts += [level, *(judge(np.sqrt(np.abs(move)), grid) for move in moves)]
    apart = np.eye(len(grid.rows), dtype=bool)
    for verdict in verdicts:
        apart |= verdict.apart
    useful = any(verdict.follows for verdict in verdicts)
    return _Finding(counts, level.drifts, level.slow, useful, apart)


def _counts(channel: Floats, stretches: Batch) -> bool:
    """Whether a channel moves only one way, but for resets, and still does late in a stretch."""
    places = np.flatnonzero(~np.isnan(channel))
    signs = np.sign(np.diff(channel[places]))
    moved, ends = places[1:][signs != 0], stretches.starts + stretches.lengths
    late = moved.searchsorted(ends) > moved.searchsorted(ends - stretches.lengths // 2)
    return bool(late.any() and len(moved) >= 10 and abs(signs.sum()) >= 0.9 * len(moved))
