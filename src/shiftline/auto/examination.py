"""Every test, on one column."""

import math
from bisect import bisect
from collections.abc import Callable
from functools import partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from shiftline.auto.breaks import BreakSearch
from shiftline.auto.column import Clue, Column, StuckRun
from shiftline.auto.inputs import FEWEST_SAMPLES
from shiftline.auto.level import Levels, find_levels, shortest_segment
from shiftline.auto.passing import lasting_and_passing, longest_passing
from shiftline.auto.placing import Break
from shiftline.auto.repeats import fresh_readings, rounding, stuck_runs
from shiftline.auto.smoothing import baseline, clipped, dot, median_of_five, moments, quantiles
from shiftline.auto.texture import pulse, textures
from shiftline.auto.verdict import Verdict
from shiftline.core.parallel import parallel_map
from shiftline.core.types import Floats
from shiftline.offline.shape import ShapeSearch, dither

# How alpha is shared out. A test with several signals divides its part among them.
SHARES = {"level": 0.45, "spread": 0.07, "rhythm": 0.2, "pulse": 0.05, "shape": 0.22, "stuck": 0.01}
_THREADED = 20_000
_LOUDER = 1.2  # A variance this many times that of the whole stretch is loud.
_STEADIEST_PULSE = 0.02  # No cycle is taken to repeat its size and phase more exactly.


class _Outcome(NamedTuple):
    """What one search found. `log_p` is the evidence for any lasting break, reported or not."""

    test: str
    share: float
    log_p: float
    lasting: list[Break]
    passing: list[tuple[int, int]]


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
        self._hide_repeats()
        if len(column.y) < FEWEST_SAMPLES or column.y.min() == column.y.max():
            column.centre = column.y.item(0) if len(column.y) else column.centre
            column.scale = abs(column.centre) or 1.0
            return
        y, t = _standardise(column), column.t
        n, (quantum, floor) = len(y), rounding(y)
        column.grain = quantum if 2 * floor * n >= 8 * quantum**2 else 0.0
        levels = column.levels = find_levels(y, t, self._level(SHARES["level"]), floor)
        outcome = _sorted_out("level", SHARES["level"], levels.search, levels.breaks)
        edges = np.array([0, *(item.index for item in outcome.lasting), n])
        column.smooth = baseline(levels.search.y, t, edges, 8, 60)
        smooth = (
            baseline(levels.search.y, t, levels.edges, 8, 60) if outcome.passing else column.smooth
        )
        noise = y - levels.seasons.curve - smooth
        if n < 30 or dot(noise, noise) < 1e-8 * n or _noiseless(noise, quantum):
            self._record(outcome)
            return
        if quantum:  # Else the size of a rounding error would show where the baseline lies.
            blur = 0.4 * quantum * dither(n)
            y, noise = y + blur, noise + blur
        signals = textures(noise, t, levels.seasons.frequencies)
        searches: list[Callable[[], _Outcome]] = [partial(self._shapes, y, smooth, levels)]
        for test, signal in signals:
            share = SHARES[test] / sum(other == test for other, _ in signals)
            searches.append(partial(self._texture, test, share, signal, levels.seasons.cycle))
        searches += self._pulses(y - smooth, levels.seasons.beat)
        if n < _THREADED:
            shapes, *others = (search() for search in searches)
        else:
            shapes, *others = parallel_map(lambda search: search(), searches)
        spread = next(other for other in others if other.test == "spread")
        self._record(self._despite_spread(outcome, levels, spread.lasting, noise))
        self._record_patterns(shapes, others, noise if levels.seasons.frequencies else None)

    def _level(self, share: float) -> float:
        return max(self.alpha * share / self.columns, 1e-300)

    def _hide_repeats(self) -> None:
        """Keep one sample of each held reading, and record stuck runs."""
        column = self.column
        if (fresh := fresh_readings(column.y)) is not None:
            column.keep(fresh)
        live, rows, n = np.ones(len(column.y), bool), column.rows, len(column.y)
        for start, stop, log_p in stuck_runs(column.y):
            log_p += math.log(self.columns / SHARES["stuck"])
            if log_p > math.log(self.alpha):
                continue
            live[start:stop] = False
            lasts = stop - start > longest_passing(n) or stop == n
            span = rows.item(start), rows.item(stop - 1) + 1
            column.stuck.append(StuckRun(*span, column.y.item(start), lasts))
            if lasts:
                column.log_p = min(column.log_p, log_p)
                for at in rows[[edge for edge in (start, stop) if 0 < edge < n]].tolist():
                    column.clues.append(Clue(log_p, at, at, at, (at, at), column.number, "stuck"))
        if column.stuck:
            column.keep(live)

    def _texture(self, test: str, share: float, signal: Floats, cycle: int) -> _Outcome:
        n, (least, degree) = len(signal), (15, 2) if test == "spread" else (25, 0)
        even = np.arange(n, dtype=np.float64)
        search = BreakSearch(signal, even, shortest_segment(n, cycle, least), degree)
        return _sorted_out(test, share, search, search.find(self._level(share)))

    def _pulses(self, y: Floats, beat: float) -> list[Callable[[], _Outcome]]:
        """Searches in the size and the pace of the strongest cycle, if there is one."""
        if not beat:
            return []
        starts, sizes, paces = pulse(y, self.column.t, beat)
        even, share = np.arange(len(starts), dtype=np.float64), SHARES["pulse"] / 2

        def search_in(signal: Floats, unit: float) -> _Outcome:
            floor = (_STEADIEST_PULSE * unit) ** 2
            search = BreakSearch(signal - moments(signal)[0], even, 4, 0, floor=floor)
            found = []
            for index, low, high, (first, last), verdict in search.find(self._level(share)):
                span = max(high - low, 4, len(signal) // 50)
                before, after = signal[max(index - span, 0) : index], signal[index : index + span]
                if abs(moments(after)[0] - moments(before)[0]) < _STEADIEST_PULSE * unit:
                    continue
                index, low, high, first, last = starts[
                    [index, low - 1, high + 1, first - 2, last + 2]
                ]
                found.append(Break(index, low, high, (first, last), verdict))
            return _Outcome("pulse", share, search.log_p, found, [])

        if len(starts) < FEWEST_SAMPLES:
            return []
        return [partial(search_in, sizes, moments(sizes)[0]), partial(search_in, paces, 1.0)]

    def _shapes(self, y: Floats, smooth: Floats, levels: Levels) -> _Outcome:
        n, rest, share = len(y), moments(y - smooth)[1], SHARES["shape"]
        trend = sum(moments(smooth[a:b])[1] * (b - a) for a, b in pairwise(levels.edges)) / n
        # What a strong trend leaves is partly its misfit, whose shape varies along the series.
        trust = 0.2 if trend > 50 * rest else 0.4 if trend > 0.5 * rest else 1.0
        y = y - smooth if moments(smooth)[1] > 0.1 * rest else y
        search = ShapeSearch(y[:, None], shortest_segment(n, 3 * levels.seasons.cycle, 40))
        found = [
            Break(index, low, high, (low, high), Verdict(trust * log_p))
            for index, _, log_p, low, high in search.splits(math.log(self._level(share)) / trust)
        ]
        log_p = min([trust * search.best(0, n).log_p, *(item.log_p for item in found)])
        return _Outcome("shape", share, log_p, found, [])

    def _despite_spread(
        self, outcome: _Outcome, levels: Levels, spreads: list[Break], noise: Floats
    ) -> _Outcome:
        """Keep the level breaks that also stand out of the loud stretch that they lie in.

        The level search assumes one spread, so a quiet stretch makes it too sure in a loud one.
        """
        edges, cuts = levels.edges.tolist(), [0, *(item.index for item in spreads), len(noise)]

        def stands(item: Break) -> bool:
            at, k = edges.index(item.index), bisect(cuts, item.index)
            first, last = edges[at - 1], edges[at + 1]
            start, stop = max(first, cuts[k - 1]), min(last, cuts[k])
            loud = moments(noise[start:stop])[1] > _LOUDER * moments(noise[first:last])[1]
            if not loud or min(item.index - start, stop - item.index) < levels.search.shortest:
                return True
            if any(other.reach[0] <= item.index <= other.reach[1] for other in spreads):
                return True
            verdict = levels.search.judge(start, item.index, stop)
            return verdict.log_p <= math.log(self._level(outcome.share))

        kept = list(filter(stands, outcome.lasting))
        if len(kept) == len(outcome.lasting):
            return outcome
        return outcome._replace(lasting=kept, log_p=min((b.log_p for b in kept), default=0.0))

    def _record_patterns(
        self, shapes: _Outcome, others: list[_Outcome], noise: Floats | None
    ) -> None:
        """Record what the searches in the pattern agree on. `noise` is what seasons leave."""
        alone = not self.column.clues and not any(other.lasting for other in others)
        # A fixed period that slips against the sampling makes near windows alike too.
        if shapes.lasting and alone and noise is not None:
            white = abs(dot(noise[1:], noise[:-1])) < 0.3 * dot(noise, noise)
            if ShapeSearch(noise[:, None]).best(0, len(noise)).z < (3.5 if white else 2.0):
                shapes = shapes._replace(lasting=[])
        self._record(shapes)
        # A pattern that repeats exactly enough to show one change plainly also shows its drift.
        limit = max(0.4 * shapes.log_p, -25.0) if shapes.lasting else 0.0
        for other in others:
            self._record(other._replace(lasting=[b for b in other.lasting if b.log_p <= limit]))

    def _record(self, outcome: _Outcome) -> None:
        column, cost = self.column, math.log(self.columns / outcome.share)
        # Evidence for a break that the search could not keep is not significant.
        least = -math.inf if outcome.lasting else math.log(self.alpha) + 1e-9
        column.log_p = min(column.log_p, max(outcome.log_p + cost, least))
        column.passing += outcome.passing
        for item in outcome.lasting:
            places = [item.index, item.low, item.high, *item.reach]
            index, low, high, first, last = column.rows[places].tolist()
            about = (first, last), column.number, outcome.test, item.verdict
            column.clues.append(Clue(item.log_p + cost, index, low, high, *about))


def _noiseless(noise: Floats, quantum: float) -> bool:
    """Whether all that the baseline leaves is its own smooth misfit."""
    bends = noise[2:] - 2 * noise[1:-1] + noise[:-2]
    return not quantum and quantiles(np.abs(bends), 0.9)[0] < 1e-5


def _sorted_out(test: str, share: float, search: BreakSearch, found: list[Break]) -> _Outcome:
    lasting, passing = lasting_and_passing(found, search.props, search.y)
    log_p = min((item.log_p for item in lasting), default=0.0) if found else search.log_p
    return _Outcome(test, share, log_p, lasting, [] if test == "rhythm" else passing)


def _standardise(column: Column) -> Floats:
    """Centre and scale the column, and return it with its wildest spikes cut down."""
    (column.centre,) = quantiles(column.y, 0.5)
    y = column.y / 2 - column.centre / 2  # Halves cannot overflow.
    size = max(y.max(), -y.min()).item()
    y /= size
    middle = median_of_five(y)
    (usual,) = quantiles(np.abs(y - middle), 1 - max(0.01, min(4 / len(y), 0.2)))
    tamed = clipped(y, middle, 2 * usual)
    spread = math.sqrt(moments(tamed)[1]) or 1.0
    column.y, column.t, column.scale = y / spread, column.t - column.t[0], 2 * (size * spread)
    return tamed / spread
