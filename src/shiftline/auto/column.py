"""Every test, on one column."""

import math
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from shiftline.auto.breaks import Break, BreakSearch, Verdict
from shiftline.auto.inputs import FEWEST_SAMPLES
from shiftline.auto.level import Levels, find_levels, rounding, shortest_segment
from shiftline.auto.passing import lasting_and_passing, longest_passing
from shiftline.auto.seasons import Seasons
from shiftline.auto.smoothing import baseline, median_of_five, quantiles
from shiftline.auto.stuck import stuck_runs
from shiftline.auto.texture import pulse, textures
from shiftline.core.types import Floats, Ints
from shiftline.offline.shape import ShapeSearch, dither

# How alpha is shared out. Rhythm's and the seasons' parts are divided among their signals.
SHARES = {"level": 0.4, "spread": 0.2, "rhythm": 0.15, "pulse": 0.05, "shape": 0.19, "stuck": 0.01}


class Clue(NamedTuple):
    """One test's evidence for a change. Indices are the table's; `log_p` is for all tests."""

    log_p: float
    index: int
    low: int
    high: int
    reach: tuple[int, int]
    column: int
    test: str
    verdict: Verdict = Verdict(0.0)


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
    stuck: list[tuple[int, int, float, bool]] = field(default_factory=list)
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


def examine(number: int, x: Floats, steps: Floats, alpha: float, columns: int) -> Column:
    """Run the tests on `x`, one of several `columns` that share `alpha`."""
    (rows,) = (x == x).nonzero()
    column = Column(number, rows, x[rows], steps[rows])
    _Examination(column, alpha, columns).run()
    return column


class _Examination:
    def __init__(self, column: Column, alpha: float, columns: int) -> None:
        self.column, self.alpha, self.columns = column, alpha, columns

    def run(self) -> None:
        column = self.column
        self._stuck()
        if len(column.y) < FEWEST_SAMPLES or column.y.min() == column.y.max():
            return
        y, column.t = _standardise(column), column.t - column.t[0]
        quantum, floor = rounding(y)
        levels = column.levels = find_levels(y, column.t, self._level(SHARES["level"]), floor)
        lasting = self._record("level", SHARES["level"], levels.search, levels.breaks)
        edges = np.array([0, *(item.index for item in lasting), len(y)])
        column.smooth = baseline(levels.search.y, column.t, edges, 8, 60)
        smooth = column.smooth
        if column.passing:
            smooth = baseline(levels.search.y, column.t, levels.edges, 8, 60)
        noise = y - levels.seasons.curve - smooth
        if len(y) < 30 or noise @ noise < 1e-8 * len(y):
            return
        if quantum:  # Else the size of a rounding error would show where the baseline lies.
            blur = 0.4 * quantum * dither(len(y))
            y, noise = y + blur, noise + blur
        self._textures(noise, levels.seasons)
        self._pulse(y - smooth, levels.seasons.beat)
        self._shapes(y, smooth, noise, levels)
        # A pattern that repeats exactly enough to show one change plainly also shows its drift.
        if patterns := [clue.log_p for clue in column.clues if clue.test == "shape"]:
            limit = max(min(patterns) * REL, -CAP)
            column.clues = [c for c in column.clues if c.test in ("level", "stuck", "shape") or c.log_p <= limit]

    def _level(self, share: float) -> float:
        return self.alpha * share / self.columns

    def _stuck(self) -> None:
        """Record stuck runs, and hide them from the other tests."""
        column = self.column
        live, rows, n = np.ones(len(column.y), bool), column.rows, len(column.y)
        for start, stop, log_p in stuck_runs(column.y):
            log_p += math.log(self.columns / SHARES["stuck"])
            if log_p > math.log(self.alpha):
                continue
            live[start:stop] = False
            lasts = stop - start > longest_passing(n) or stop == n
            column.stuck.append((int(rows[start]), int(rows[stop - 1]) + 1, float(column.y[start]), lasts))
            if lasts:
                column.log_p = min(column.log_p, log_p)
                for at in rows[[edge for edge in (start, stop) if 0 < edge < n]].tolist():
                    column.clues.append(Clue(log_p, at, at, at, (at, at), column.number, "stuck"))
        if column.stuck:
            column.rows, column.y, column.t = rows[live], column.y[live], column.t[live]

    def _textures(self, noise: Floats, seasons: Seasons) -> None:
        signals = textures(noise, self.column.t, seasons.frequencies)
        even = np.arange(len(noise), dtype=np.float64)
        for test, signal in signals:
            share = SHARES[test] / sum(other == test for other, _ in signals)
            least, degree = (15, 2) if test == "spread" else (25, 0)
            search = BreakSearch(signal, even, shortest_segment(len(noise), seasons.cycle, least), degree)
            self._record(test, share, search, search.find(self._level(share)))

    def _pulse(self, y: Floats, beat: float) -> None:
        if not beat:
            return
        starts, *signals = pulse(y, self.column.t, beat)
        if len(starts) < FEWEST_SAMPLES:
            return
        even, share = np.arange(len(starts), dtype=np.float64), SHARES["pulse"] / 2
        for signal, least in zip(signals, (PULSE * float(signals[0].mean()), PULSE), strict=True):
            search = BreakSearch(signal - signal.mean(), even, 4, 0, floor=least**2)
            found = [
                item._replace(
                    index=starts[item.index],
                    low=starts[item.low - 1],
                    high=starts[item.high + 1],
                    reach=(starts[item.reach[0] - 2], starts[item.reach[1] + 2]),
                )
                for item in search.find(self._level(share))
            ]
            self._keep("pulse", share, search.log_p, found)

    def _shapes(self, y: Floats, smooth: Floats, noise: Floats, levels: Levels) -> None:
        n, rest, seasons = len(y), (y - smooth).var(), levels.seasons
        trend = sum(part.var() * len(part) for part in np.split(smooth, levels.edges[1:-1])) / n
        # What a strong trend leaves is partly its misfit, whose shape varies along the series.
        trust = 0.4 if trend > 0.5 * rest else 1.0
        y = y - smooth if smooth.var() > 0.1 * rest else y
        search = ShapeSearch(y[:, None], shortest_segment(n, 3 * seasons.cycle, 40))
        found = [
            Break(item.index, item.low, item.high, (item.low, item.high), Verdict(trust * item.log_p))
            for item in search.splits(self._level(SHARES["shape"]) ** (1 / trust))
        ]
        if found and seasons.frequencies and not self.column.clues:
            # A fixed period that slips against the sampling makes near windows alike too.
            found = found if ShapeSearch(noise[:, None]).best(0, n).z > 2 else []
        self._keep("shape", SHARES["shape"], min([trust * search.best(0, n).log_p, *(item.log_p for item in found)]), found)

    def _record(self, test: str, share: float, search: BreakSearch, found: list[Break]) -> list[Break]:
        """Keep the breaks that last, and return them."""
        lasting, passing = lasting_and_passing(found, search.y)
        if test != "rhythm":
            self.column.passing += passing
        log_p = min((item.log_p for item in lasting), default=0.0) if found else search.log_p
        self._keep(test, share, log_p, lasting)
        return lasting

    def _keep(self, test: str, share: float, log_p: float, found: list[Break]) -> None:
        column, cost = self.column, math.log(self.columns / share)
        # Without a finding, the evidence is for a break that the search could not keep.
        column.log_p = min(column.log_p, log_p + cost if found else max(log_p + cost, math.log(self.alpha) + 1e-9))
        for item in found:
            index, low, high, first, last = column.rows[[item.index, item.low, item.high, *item.reach]].tolist()
            place = index, low, high, (first, last)
            column.clues.append(Clue(item.log_p + cost, *place, column.number, test, item.verdict))


REL, CAP, PULSE = 0.4, 20, 0.02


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
