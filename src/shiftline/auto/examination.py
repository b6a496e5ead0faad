"""Every test, on one column."""

import math
from collections.abc import Callable
from functools import partial
from itertools import pairwise

import numpy as np

from shiftline.auto.breaks import BreakSearch
from shiftline.auto.column import Clue, Column, StuckRun
from shiftline.auto.inputs import FEWEST_SAMPLES
from shiftline.auto.level import Levels, find_levels, shortest_segment
from shiftline.auto.outcomes import (
    Outcome,
    despite_spread,
    halved,
    only_slips,
    sorted_out,
    without_seams,
)
from shiftline.auto.passing import longest_passing
from shiftline.auto.placing import Break
from shiftline.auto.repeats import fresh_readings, rounding, saturated, stuck_runs
from shiftline.auto.smoothing import baseline, clipped, median_of_five, moments, quantiles
from shiftline.auto.texture import follows_level, pulse, textures
from shiftline.auto.verdict import Verdict
from shiftline.auto.wobble import steadied, without_edges
from shiftline.core.parallel import parallel_map
from shiftline.core.types import Floats
from shiftline.core.vectors import dot
from shiftline.offline.shape_search import ShapeSearch, dither

# How alpha is shared out. A test with several signals divides its part among them.
SHARES = {"level": 0.45, "spread": 0.07, "rhythm": 0.2, "pulse": 0.05, "shape": 0.22, "stuck": 0.01}
_SHORT, _LONGER = 300, 700  # Wariness of a slow walk begins at this length, and grows over this.
_THREADED = 20_000
_STEADIEST_PULSE = 0.02  # No cycle is taken to repeat its size and phase more exactly.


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
        # A short series has no power to spare, and nor has one of many columns that share alpha.
        wariness = min(max(n - _SHORT, 0) / _LONGER, 1.0) * self.columns ** (-1 / 3)
        levels = column.levels = find_levels(y, t, self._level(SHARES["level"]), floor, wariness)
        outcome = sorted_out("level", SHARES["level"], levels.search, levels.breaks)
        edges = np.array([0, *(item.index for item in outcome.lasting), n])
        column.smooth = baseline(levels.search.y, t, edges, 8, 60)
        smooth = (
            baseline(levels.search.y, t, levels.edges, 8, 60) if outcome.passing else column.smooth
        )
        noise = y - levels.seasons.curve - smooth
        if n < 30 or dot(noise, noise) < 1e-8 * n or _noiseless(noise, quantum):
            self._record(outcome)
            return
        if not levels.seasons.cycle and _is_walk(noise, y - levels.seasons.curve):
            noise, smooth = noise + smooth, np.zeros(n)
        noise = _less_steep_start(noise, t, levels)
        resting = saturated(y, quantum)
        if quantum:  # Else the size of a rounding error would show where the baseline lies.
            blur = 0.4 * quantum * dither(n)
            y, noise = y + blur, noise + blur
        noise = without_edges(noise, levels.seasons)
        steady, one_tone, evolves = steadied(noise, t, levels.seasons)
        signals, beat = (
            textures(steady, t, levels.seasons.frequencies, resting),
            levels.seasons.beat,
        )
        searches: list[Callable[[], Outcome]] = [partial(self._shapes, y, smooth, levels, evolves)]
        # The pace of a strong cycle shows its rhythm best, and so takes half of that share.
        lent = SHARES["rhythm"] / 2 if beat else 0.0
        for test, signal in signals:
            share = (SHARES[test] - lent * (test == "rhythm")) / sum(k == test for k, _ in signals)
            searches.append(partial(self._texture, test, share, signal, levels))
        searches += self._pulses(y - smooth, beat, lent) if beat else []
        if n < _THREADED:
            shapes, *others = (search() for search in searches)
        else:
            shapes, *others = parallel_map(lambda search: search(), searches)
        spread = next(other for other in others if other.test == "spread")
        alpha = self._level(outcome.share)
        outcome = despite_spread(outcome, levels, spread.lasting, steady, alpha)
        if evolves:  # The level and size of such a cycle wander more than a few lags can follow.
            outcome = halved(outcome, alpha)
            others = [halved(o, self._level(o.share)) if o.test == "pulse" else o for o in others]
        self._record(without_seams(outcome, shapes, levels.seasons.cycle, n))
        alone = shapes.lasting and not column.clues and not any(other.lasting for other in others)
        # A lone sinusoid's outline changes with its size and pace, which have their own tests.
        if alone and (one_tone or (levels.seasons.frequencies and only_slips(noise))):
            shapes = shapes._replace(lasting=[])
        self._record_patterns(shapes, others)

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

    def _texture(self, test: str, share: float, signal: Floats, levels: Levels) -> Outcome:
        n, (least, degree) = len(signal), (15, 2) if test == "spread" else (25, 0)
        even = np.arange(n, dtype=np.float64)
        search = BreakSearch(signal, even, shortest_segment(n, levels.seasons.cycle, least), degree)
        found = search.find(self._level(share))
        cuts = [item.index for item in found]
        if cuts and test == "spread" and follows_level(signal, levels.search.y, cuts):
            return Outcome(test, share, 0.0, [], [])
        # Within a cycle, these signals rise and fall with its phase, which can shift a step.
        slack = round(0.6 * max(levels.seasons.cycle, 1 / (levels.seasons.beat or math.inf)))
        return sorted_out(test, share, search, [_widened(item, slack, n) for item in found])

    def _pulses(self, y: Floats, beat: float, lent: float) -> list[Callable[[], Outcome]]:
        """Searches in the size and the pace of the strongest cycle."""
        starts, sizes, paces = pulse(y, self.column.t, beat)
        even, half = np.arange(len(starts), dtype=np.float64), SHARES["pulse"] / 2

        def search_in(
            signal: Floats, unit: float, share: float, degree: int, delay: int
        ) -> Outcome:
            floor = (_STEADIEST_PULSE * unit) ** 2
            search = BreakSearch(signal - moments(signal)[0], even, 4, degree, floor=floor)
            found = []
            for index, low, high, (first, last), verdict in search.find(self._level(share)):
                span = max(high - low, 4, len(signal) // 50)
                before, after = signal[max(index - span, 0) : index], signal[index : index + span]
                if abs(moments(after)[0] - moments(before)[0]) < _STEADIEST_PULSE * unit:
                    continue
                index, low, high, first, last = starts[
                    [index, low - 1, high + 1, first - 2, last + 2]
                ]
                low = max(low - 2 * delay, 1)
                found.append(Break(index - delay, low, high, (min(first, low), last), verdict))
            return Outcome("pulse", share, search.log_p, found, [])

        if len(starts) < FEWEST_SAMPLES:
            return []
        # A pace runs from the middle of the cycle before, so it shows a change half a cycle late.
        delay = int(quantiles(np.diff(starts) / 2, 0.5)[0])
        return [
            partial(search_in, sizes, moments(sizes)[0], half, 3, 0),
            partial(search_in, paces, 1.0, half + lent, 0, delay),
        ]

    def _shapes(self, y: Floats, smooth: Floats, levels: Levels, evolves: bool) -> Outcome:
        n, rest, share = len(y), moments(y - smooth)[1], SHARES["shape"]
        trend = sum(moments(smooth[a:b])[1] * (b - a) for a, b in pairwise(levels.edges)) / n
        # What a strong trend leaves is partly its misfit, whose shape varies along the series.
        trust = 0.2 if trend > 50 * rest else 0.4 if trend > 0.5 * rest else 1.0
        y = y - smooth if moments(smooth)[1] > 0.1 * rest else y
        cycle = levels.seasons.cycle
        search = ShapeSearch(y[:, None], shortest_segment(n, 3 * cycle, 40), cycle * evolves)
        found = [
            Break(index, low, high, (low, high), Verdict(trust * log_p))
            for index, _, log_p, low, high in search.splits(math.log(self._level(share)) / trust)
        ]
        log_p = min([trust * search.best(0, n).log_p, *(item.log_p for item in found)])
        return Outcome("shape", share, log_p, found, [])

    def _record_patterns(self, shapes: Outcome, others: list[Outcome]) -> None:
        self._record(shapes)
        # A pattern that repeats exactly enough to show one change plainly also shows its drift.
        limit = max(0.4 * shapes.log_p, -25.0) if shapes.lasting else 0.0
        for other in others:
            self._record(other._replace(lasting=[b for b in other.lasting if b.log_p <= limit]))

    def _record(self, outcome: Outcome) -> None:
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


def _widened(item: Break, slack: int, n: int) -> Break:
    low, high = max(item.low - slack, 1), min(item.high + slack, n - 1)
    reach = min(item.reach[0], low), max(item.reach[1], high)
    return item._replace(low=low, high=high, reach=reach)


def _less_steep_start(noise: Floats, t: Floats, levels: Levels) -> Floats:
    """A polynomial cannot follow the start of a logarithm, and its misfit would pass for memory."""
    moves = noise[1:] - noise[:-1]
    if dot(moves, moves) < dot(noise, noise) or moments(noise[:16])[0] ** 2 < moments(noise)[1]:
        return noise  # Persistent noise strays as far by itself.
    misfit = np.log1p(t)
    misfit -= baseline(misfit, t, levels.edges, 8, 60)
    return noise - dot(noise, misfit) / (dot(misfit, misfit) + 1e-300) * misfit


def _is_walk(noise: Floats, y: Floats) -> bool:
    """Whether `y` only wanders. A baseline then adds slopes, which swamp its calmest parts."""
    if dot(noise[1:], noise[:-1]) < 0.99 * dot(noise, noise):
        return False
    with_baseline, without = (quantiles(np.abs(v[1:] - v[:-1]), 0.25)[0] for v in (noise, y))
    return without < with_baseline


def _noiseless(noise: Floats, quantum: float) -> bool:
    """Whether all that the baseline leaves is its own smooth misfit."""
    bends = noise[2:] - 2 * noise[1:-1] + noise[:-2]
    return not quantum and quantiles(np.abs(bends), 0.9)[0] < 1e-5


def _standardise(column: Column) -> Floats:
    """Centre and scale the column, and return it with its wildest spikes cut down."""
    (column.centre,) = quantiles(column.y, 0.5)
    y = column.y / 2 - column.centre / 2  # Halves cannot overflow.
    size = max(y.max(), -y.min()).item()
    y /= size
    middle = median_of_five(y)
    (usual,) = quantiles(np.abs(y - middle), 1 - max(0.01, min(4 / len(y), 0.2)))
    # A smooth series is its own median but for its turning points, which are no spikes.
    tamed = clipped(y, middle, 2 * max(usual, quantiles(np.abs(y[1:] - y[:-1]), 0.5)[0]))
    spread = math.sqrt(moments(tamed)[1]) or 1.0
    column.y, column.t, column.scale = y / spread, column.t - column.t[0], 2 * (size * spread)
    return tamed / spread
