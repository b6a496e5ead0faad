"""Every test, on one column."""

import math
from collections.abc import Callable
from functools import partial
from itertools import pairwise

import numpy as np

from shiftline.auto.breaks import BreakSearch
from shiftline.auto.column import Clue, Column, StuckRun
from shiftline.auto.inputs import FEWEST_SAMPLES
from shiftline.auto.leaps import find_leaps, loudness, roughness, swell_seams, with_quiet_steps
from shiftline.auto.level import Levels, find_levels, shortest_segment
from shiftline.auto.noise import noise_and_trend, standardise, trend_between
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
from shiftline.auto.pulse import pulse, pulse_breaks
from shiftline.auto.repeats import (
    at_a_limit,
    fresh_readings,
    is_total,
    rounding,
    saturated,
    stuck_runs,
)
from shiftline.auto.running import despite_switching, running_breaks
from shiftline.auto.seasons import second_beat
from shiftline.auto.smoothing import moments
from shiftline.auto.texture import follows_level, textures
from shiftline.auto.tones import handovers
from shiftline.auto.totals import with_rates
from shiftline.auto.verdict import Verdict
from shiftline.auto.wobble import steadied, without_edges
from shiftline.core.parallel import parallel_map
from shiftline.core.types import Floats
from shiftline.offline.shape_search import ShapeSearch, dither

# How alpha is shared out. A test with several signals divides its part among them.
SHARES = {"level": 0.45, "spread": 0.07, "rhythm": 0.2, "pulse": 0.05, "shape": 0.22, "stuck": 0.01}
_WARY = 600  # Wariness of a slow walk grows with the length, up to about this one.
_TONES = 0.2  # Of the share that rhythm lends to a strong cycle.
_SECOND = 0.03  # What rhythm lends to the pulse of a second cycle, or to a machine's runs.
_BOUNDED = 0.25  # A signal that is at a limit so often is held back by it.
_PEGGED = 0.05
_THREADED = 20_000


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
        y, t = standardise(column), column.t
        n, (quantum, floor) = len(y), rounding(y)
        column.grain = quantum if 2 * floor * n >= 8 * quantum**2 else 0.0
        # A short series has no power to spare, and nor has one of many columns that share alpha.
        wariness = min(0.1 + max(n / _WARY, 1 / 3), 1.0) * self.columns ** (-1 / 3)
        alpha = self._alpha(SHARES["level"])
        levels = find_levels(y, t, alpha, floor, wariness)
        for revised in despite_switching, with_rates:
            levels = revised(levels, y, t, alpha, wariness)
        levels, outcome, smooth, leaps = self._baseline(y, levels, quantum)
        # The spread and rhythm of a total's increments follow their rate, and echo a reset.
        told = outcome.lasting and is_total(y)
        if told or (left := noise_and_trend(y, t, levels, smooth, quantum, leaps)) is None:
            self._record(outcome)
        else:
            self._patterns(y, *left, quantum, levels, outcome, leaps)

    def _baseline(
        self, y: Floats, levels: Levels, quantum: float
    ) -> tuple[Levels, Outcome, Floats, list[int]]:
        """The final levels, their outcome, the trend between all breaks, and the noise's leaps."""
        column, share = self.column, SHARES["level"]
        outcome = sorted_out("level", share, levels.search, levels.breaks)
        seams = [column.at(run.start) for run in column.stuck]
        smooth = trend_between(levels.search.y, column.t, outcome.lasting, seams)
        rough = y - levels.seasons.curve - smooth
        # To rest at a limit is not to be quiet.
        pegged = (resting := saturated(y, quantum)) is not None and resting.mean() > _PEGGED
        bends = roughness(rough, quantum)
        leaps = [] if pegged else find_leaps(bends, levels.seasons.cycle)
        if more := leaps or swell_seams(bends):
            levels, seams = with_quiet_steps(levels, rough, leaps, self._alpha(share)), seams + more
            outcome = sorted_out("level", share, levels.search, levels.breaks)
            smooth = trend_between(levels.search.y, column.t, outcome.lasting, seams)
        column.levels, column.smooth = levels, smooth
        if outcome.passing:
            smooth = trend_between(levels.search.y, column.t, levels.breaks, seams)
        return levels, outcome, smooth, leaps

    def _patterns(
        self,
        y: Floats,
        noise: Floats,
        smooth: Floats,
        quantum: float,
        levels: Levels,
        level: Outcome,
        leaps: list[int],
    ) -> None:
        """Search the spread, the rhythm and the shape, and check them and the `level` together."""
        column, seasons, n = self.column, levels.seasons, len(y)
        resting, bounded = saturated(y, quantum), np.mean(at_a_limit(y)) > _BOUNDED
        if quantum:  # Else the size of a rounding error would show where the baseline lies.
            blur = 0.4 * quantum * dither(n)
            y, noise = y + blur, noise + blur
        noise = without_edges(noise, seasons)
        # The pace of a strong cycle shows its rhythm best, and so takes half of that share.
        lent = SHARES["rhythm"] / 2 if seasons.beat else 0.0
        pulses = self._pulses(y - smooth, seasons.beat, SHARES["pulse"], (1 - _TONES) * lent)
        cuts = [item.index for outcome in (level, *pulses) for item in outcome.lasting]
        steady, wobbles, one_tone, evolves = steadied(noise, column.t, seasons, cuts)
        if second := second_beat(steady, column.t, seasons.beat):
            pulses += self._pulses(steady, second, _SECOND, 0.0)
        runs = None if second or seasons.frequencies else self._runs(y, levels)
        kept = SHARES | {"rhythm": SHARES["rhythm"] - lent - _SECOND * bool(second or runs)}
        unit = loudness(steady, leaps)
        signals = textures(steady, unit, column.t, seasons.frequencies, resting, bool(bounded))
        searches: list[Callable[[], Outcome]] = []
        for test, signal in signals:
            share = kept[test] / sum(k == test for k, _ in signals)
            hints = leaps * (test == "spread")
            searches.append(partial(self._texture, test, share, signal, levels, wobbles, hints))
        shapes = self._shapes(y, smooth, levels, evolves, leaps)  # It has threads of its own.
        if seasons.beat:
            several = wobbles and not shapes.lasting
            searches.append(partial(self._tones, y, levels, _TONES * lent, several))
        others = pulses + parallel_map(lambda search: search(), searches, threaded=n >= _THREADED)
        spread = next(other for other in others if other.test == "spread")
        alpha = self._alpha(level.share)
        level = despite_spread(level, levels, spread.lasting, steady, alpha)
        if evolves:  # The level and size of such a cycle wander more than a few lags can follow.
            level = halved(level, alpha)
            others = [halved(o, self._alpha(o.share)) if o.test == "pulse" else o for o in others]
        if runs:
            self._record(runs)
        if runs and not seasons.cycle:  # Chance makes long runs and short ones come together.
            shapes, *others = (halved(o, self._alpha(o.share)) for o in (shapes, *others))
        self._record(without_seams(level, shapes, seasons.cycle, n))
        alone = shapes.lasting and not column.clues and not any(other.lasting for other in others)
        # A lone sinusoid's outline changes with its size and pace, which have their own tests.
        if alone and not second and (one_tone or (seasons.frequencies and only_slips(noise))):
            shapes = shapes._replace(lasting=[])
        self._record_patterns(shapes, others)

    def _alpha(self, share: float) -> float:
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

    def _texture(
        self,
        test: str,
        share: float,
        signal: Floats,
        levels: Levels,
        wobbles: bool,
        leaps: list[int],
    ) -> Outcome:
        n, (least, degree) = len(signal), (15, 2) if test == "spread" else (25, 0)
        if wobbles:
            degree = 4  # What a season leaves of a cycle swells and fades as their phases part.
        even = np.arange(n, dtype=np.float64)
        search = BreakSearch(signal, even, shortest_segment(n, levels.seasons.cycle, least), degree)
        found = search.find(self._alpha(share), leaps)
        cuts = [item.index for item in found]
        if cuts and not leaps and follows_level(signal, levels.search.y, cuts):
            return Outcome(test, share, 0.0, [], [])
        # Within a cycle, these signals rise and fall with its phase, which can shift a step.
        slack = round(0.6 * max(levels.seasons.cycle, 1 / (levels.seasons.beat or math.inf)))
        slack += 2 * bool(leaps)  # A leap is placed a sample or so into its quiet side.
        return sorted_out(test, share, search, [item.widened(slack, n) for item in found])

    def _pulses(self, y: Floats, beat: float, share: float, lent: float) -> list[Outcome]:
        """Searches in the size and the pace of a cycle. The pace also gets what is `lent`."""
        if not beat:
            return []
        starts, sizes, paces = pulse(y, self.column.t, beat)
        if len(starts) < FEWEST_SAMPLES:
            return []
        return [
            Outcome("pulse", part, *pulse_breaks(starts, signal, paced, self._alpha(part)), [])
            for signal, paced, part in ((sizes, False, share / 2), (paces, True, share / 2 + lent))
        ]

    def _runs(self, y: Floats, levels: Levels) -> Outcome | None:
        found = running_breaks(y, len(levels.breaks), self._alpha(_SECOND))
        return Outcome("running", _SECOND, *found, []) if found else None

    def _tones(self, y: Floats, levels: Levels, share: float, several: bool) -> Outcome:
        """The pulse again, from whole tones instead of single cycles."""
        seasons = levels.seasons
        # Two close tones can pass for one season, so the strongest stays in.
        if all(abs(f / seasons.beat - 1) > 0.1 for f in seasons.frequencies):
            y = y - seasons.curve
        found = handovers(y, self.column.t, levels.edges, seasons.beat, several)
        lasting = [item for item in found if item.log_p <= math.log(self._alpha(share))]
        return Outcome("pulse", share, min((b.log_p for b in found), default=0.0), lasting, [])

    def _shapes(
        self, y: Floats, smooth: Floats, levels: Levels, evolves: bool, leaps: list[int]
    ) -> Outcome:
        n, rest, share = len(y), moments(y - smooth)[1], SHARES["shape"]
        trend = sum(moments(smooth[a:b])[1] * (b - a) for a, b in pairwise(levels.edges)) / n
        # What a strong trend leaves is partly its misfit, whose shape varies along the series.
        steep = trend > 50 * rest or is_total(self.column.y)
        trust = 0.2 if steep else 0.4 if trend > 0.5 * rest else 1.0
        if not (levels.seasons.cycle or levels.seasons.beat):
            # Bursts and lulls come in runs, and each kind links to its own.
            trust = min(trust, 0.6)
        if leaps or moments(smooth)[1] > 0.1 * rest:
            y = (y - smooth) / loudness(y - smooth, leaps)
        cycle = levels.seasons.cycle
        search = ShapeSearch(y[:, None], shortest_segment(n, 3 * cycle, 40), cycle * evolves)
        found = [
            Break(index, low, high, (low, high), Verdict(trust * log_p))
            for index, _, log_p, low, high in search.splits(math.log(self._alpha(share)) / trust)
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
