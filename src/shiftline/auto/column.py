"""Every test, on one column."""

import math
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from shiftline.auto.breaks import BreakSearch
from shiftline.auto.contest import STEP
from shiftline.auto.inputs import FEWEST_SAMPLES
from shiftline.auto.level import Levels, find_levels, shortest_segment
from shiftline.auto.smoothing import baseline, median_of_five, quantiles
from shiftline.auto.stuck import stuck_runs
from shiftline.auto.texture import textures
from shiftline.core.types import Floats, Ints
from shiftline.offline.shape import ShapeSearch

# How alpha is shared out. Rhythm's and the seasons' parts are divided among their signals.
SHARES = {"level": 0.4, "spread": 0.2, "rhythm": 0.15, "season": 0.05, "shape": 0.19, "stuck": 0.01}


class Clue(NamedTuple):
    """One test's evidence for a change. Indices are the table's; `log_p` is for all tests."""

    log_p: float
    index: int
    low: int
    high: int
    reach: tuple[int, int]
    column: int
    test: str
    form: int = STEP
    degree: int = 0


@dataclass(eq=False)
class Column:
    """What was learnt about one column. `y` is `(value - centre) / scale` at the table's `rows`."""

    number: int
    rows: Ints
    y: Floats
    t: Floats
    centre: float = 0.0
    scale: float = 1.0
    levels: Levels | None = None
    clues: list[Clue] = field(default_factory=list)
    stuck: list[tuple[int, int]] = field(default_factory=list)
    passing: list[tuple[int, int]] = field(default_factory=list)
    smooth: Floats = field(default_factory=lambda: np.zeros(0))
    log_p: float = 0.0

    @property
    def periods(self) -> tuple[float, ...]:
        if self.levels is None:
            return ()
        seasons = self.levels.seasons
        return tuple(1 / frequency for frequency in (*seasons.frequencies, seasons.slow) if frequency)

    def at(self, index: int) -> int:
        """The position in `y` of a row of the table, or of the next row that has a value."""
        return int(self.rows.searchsorted(index))


def examine(number: int, x: Floats, steps: Floats, alpha: float, tests: int) -> Column:
    """Run the tests on `x`, one of `tests` columns that share `alpha`."""
    (rows,) = (x == x).nonzero()
    column = Column(number, rows, x[rows], steps[rows])
    _find_stuck(column, alpha, tests)
    if len(column.y) < FEWEST_SAMPLES or column.y.min() == column.y.max():
        return column
    y = _standardise(column)
    t = column.t = column.t - column.t[0]
    rows = column.rows

    def record(test: str, share: float, log_p: float, found: list) -> None:
        cost = math.log(tests / share)
        column.log_p = min(column.log_p, log_p + cost)
        for item in found:
            reach = getattr(item, "reach", (item.low, item.high))
            index, low, high, *ends = rows[[item.index, item.low, item.high, *reach]].tolist()
            form = getattr(item, "form", STEP)
            column.clues.append(Clue(item.log_p + cost, index, low, high, tuple(ends), number, test, form, getattr(item, 'degree', 0)))

    levels = column.levels = find_levels(y, t, alpha * SHARES["level"] / tests, [])
    record("level", SHARES["level"], levels.search.log_p, levels.breaks)
    seasons = levels.seasons
    smooth = column.smooth = baseline(levels.search.y, t, levels.edges, 8, 60)
    noise = y - seasons.curve - smooth
    energy = noise @ noise / len(y)
    if len(y) < 30 or energy < max(1e-8, 2 * levels.search.floor if levels.search.floor else 0):
        return column
    signals = textures(noise, t, seasons.frequencies)
    even = np.arange(len(y), dtype=np.float64)
    for test, signal in signals:
        share = SHARES[test] / sum(other == test for other, _ in signals)
        least = 12 if test == "spread" else 25
        shortest = shortest_segment(len(y), seasons.cycle, least)
        search = BreakSearch(signal, even, shortest, degree=3 if test == "spread" else 0)
        found = search.find(alpha * share / tests)
        record(test, share, search.log_p, found)
    moving = y - smooth if smooth.var() > 0.1 * (y - smooth).var() else y
    shapes = ShapeSearch(moving[:, None], shortest_segment(len(y), 2 * seasons.cycle, 40))
    limit = alpha * SHARES["shape"] / tests
    splits = shapes.splits(limit)
    log_p = shapes.best(0, len(y)).log_p
    if splits and seasons.frequencies and CONFIRM:
        # A fixed period that drifts against the sampling makes near windows alike too.
        log_p = max(log_p, CONFIRM * ShapeSearch(noise[:, None]).best(0, len(y)).log_p)
        splits = splits if log_p <= math.log(limit) else []
    record("shape", SHARES["shape"], log_p, splits)
    return column


CONFIRM = 2


def _find_stuck(column: Column, alpha: float, tests: int) -> None:
    """Record stuck runs, and hide them from the other tests."""
    live, rows = np.ones(len(column.y), bool), column.rows
    for start, stop, log_p in stuck_runs(column.y):
        log_p += math.log(tests / SHARES["stuck"])
        if log_p <= math.log(alpha):
            live[start:stop] = False
            column.stuck.append((int(rows[start]), int(rows[stop - 1]) + 1))
            for at in rows[[edge for edge in (start, stop) if 0 < edge < len(rows)]].tolist():
                column.clues.append(Clue(log_p, at, at, at, (at, at), column.number, "stuck"))
            column.log_p = min(column.log_p, log_p)
    if column.stuck:
        column.rows, column.y, column.t = rows[live], column.y[live], column.t[live]


def _standardise(column: Column) -> Floats:
    """Centre and scale the column, and return it with its wildest spikes cut down."""
    (column.centre,) = quantiles(column.y, 0.5)
    size = float(np.abs(column.y / 2 - column.centre / 2).max())
    y = (column.y / 2 - column.centre / 2) / size
    middle = median_of_five(y)
    (usual,) = quantiles(np.abs(y - middle), 1 - max(0.01, min(4 / len(y), 0.2)))
    tamed = middle + np.clip(y - middle, -2 * usual, 2 * usual)
    spread = float(tamed.std()) or 1.0
    column.y, column.scale = y / spread, 2 * (size * spread)
    return tamed / spread
