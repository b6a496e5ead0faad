"""Changes of level and slope in one column, net of its seasons and outliers."""

from dataclasses import dataclass, replace

import numpy as np

from shiftline.auto.breaks import BreakSearch
from shiftline.auto.contest import STEP
from shiftline.auto.joining import joined_ramps
from shiftline.auto.onset import onset
from shiftline.auto.placing import Break
from shiftline.auto.seasons import FEWEST_CYCLES, Seasons, find_seasons, season_at, slow_wave
from shiftline.auto.sketch import sketch
from shiftline.auto.smoothing import (
    baseline,
    clipped,
    correlation,
    median_of_five,
    quantiles,
    robust_scale,
)
from shiftline.auto.verdict import BLOCKS
from shiftline.core.types import Floats, Ints
from shiftline.core.vectors import dot, running_mean

_CLIP = 3.5
_SEASON_ERROR = 0.005
_SLIP = 0.25  # A slip moves its cycle's mean by the edge over the period; this much is allowed.


@dataclass(frozen=True, eq=False)
class Levels:
    """The search, which holds the signal less seasons and spikes, its breaks, and its sketch."""

    search: BreakSearch
    breaks: list[Break]
    seasons: Seasons
    corners: list[int]

    @property
    def edges(self) -> Ints:
        return np.array([0, *(item.index for item in self.breaks), self.search.n])


def find_levels(y: Floats, t: Floats, alpha: float, floor: float, wariness: float) -> Levels:
    """Seasons and breaks each distort the other's estimate, so the two are found in turn."""
    whole = np.array([0, len(y)])
    flat = baseline(y, t, whole, 3, 30)
    seasons = find_seasons(y - flat, t)
    if seasons.frequencies and min(seasons.frequencies) * t[-1] < 40:  # So few cycles tilt a trend.
        flat = baseline(y - seasons.curve, t, whole, 3, 30)
        seasons = find_seasons(y - flat, t)
    if seasons.frequencies and _is_staircase(flat, seasons):
        seasons = Seasons((), np.zeros(len(y)), 0, 0.0)
    found = _search(y, t, seasons, floor, wariness, alpha, [])
    if hidden := _hidden_season(y, t, found.breaks):
        other = _search(y, t, hidden, floor, wariness, alpha, [])
        found = other if 3 * len(other.breaks) <= len(found.breaks) else found
    for turn in range(2):
        if found.breaks:
            flat = baseline(y - found.seasons.curve, t, found.edges, 1, 30)
            seasons = find_seasons(y - flat, t)
            seasons = seasons._replace(cycle=max(seasons.cycle, found.seasons.cycle))
        else:
            seasons = found.seasons
        if turn == 0 or found.seasons.slow:
            bends = [item.index for item in found.breaks if item.verdict.form != STEP]
            seasons = slow_wave(y, t, found.edges, bends, seasons)
        if seasons is found.seasons:
            break
        moved = seasons.curve - found.seasons.curve
        if dot(moved, moved) <= 1e-6 * len(y) and seasons.cycle == found.seasons.cycle:
            break
        earlier = [item.index for item in found.breaks]
        found = _search(y, t, seasons, floor, wariness, alpha, earlier)
        if not found.breaks:
            break
    return _or_onset(found, alpha)


def _or_onset(found: Levels, alpha: float) -> Levels:
    """An onset may stand in for no break, or for a lone bend that needed a curve to lie on."""
    if len(found.breaks) > 1 or any(
        b.verdict.form == STEP or b.verdict.degree < 2 for b in found.breaks
    ):
        return found
    best = sorted(found.breaks + onset(found.search, alpha), key=lambda item: item.log_p)[:1]
    return replace(found, breaks=best)


def _hidden_season(y: Floats, t: Floats, breaks: list[Break]) -> Seasons | None:
    """The season that evenly spaced `breaks` suggest. A slow swell can hide its few cycles.

    Between the steps of a staircase the level is flat, and so it suggests none.
    """
    if len(breaks) < 4 or sum(item.verdict.degree > 0 for item in breaks) < 0.4 * len(breaks):
        return None
    gaps = np.diff(t[[item.index for item in breaks]])
    even = gaps[np.abs(gaps - np.median(gaps)) <= 0.02 * gaps + 1]
    if len(even) < max(0.6 * len(gaps), 2) or t[-1] < FEWEST_CYCLES * even.mean():
        return None
    period = float(even.mean())
    curve = season_at(y - baseline(y, t, np.array([0, len(y)]), 8, 30), t, 1 / period)
    return Seasons((1 / period,), curve, round(period), 0.0)


def _is_staircase(trend: Floats, seasons: Seasons) -> bool:
    """Even steps in one direction look like a sawtooth on a trend, but the level never returns."""
    lag = int(0.3 / min(seasons.frequencies))
    if not 3 <= lag < len(trend):
        return False
    rise, fall = (quantiles(v[lag:] - v[:-lag], 0.5)[0] for v in (trend, seasons.curve))
    return abs(rise + fall) < 0.35 * abs(rise) and abs(rise) > 0.5 * robust_scale(seasons.curve)


def shortest_segment(n: int, cycle: int, least: int) -> int:
    """A change has to outlast a cycle and a half, unless the series holds few of them."""
    return max(min(least, max(n // 8, 3)), min(3 * cycle // 2, n // 8))


def _season_error(seasons: Seasons) -> float:
    """The variance of the error in a season's fit, which repeats and so hardly averages out."""
    curve, error, frequency = seasons.curve, 0.0, (*seasons.frequencies, 1.0)[0]
    # Unless a period is a whole number of steps, a sharp edge slips from one sample to the next.
    if abs(1 / frequency - round(1 / frequency)) > 1e-9:
        moves = np.abs(curve[1:] - curve[:-1])
        error = _SLIP * frequency * max(moves.max() - 2 * quantiles(moves, 0.75)[0], 0.0)
    return max(_SEASON_ERROR**2 * dot(curve, curve) / len(curve), error**2)


def _ripple(rest: Floats, beat: float) -> int:
    """The period of the strongest cycle, if the seasons have left it to dominate `rest`; or 0."""
    period = round(1 / beat) if beat else 0
    if period < 4:
        return 0
    quick = rest - running_mean(rest, period // 2)
    return period if correlation(quick, period) - correlation(quick, period // 2) > 1 else 0


def _search(
    y: Floats,
    t: Floats,
    seasons: Seasons,
    floor: float,
    wariness: float,
    alpha: float,
    hints: list[int],
) -> Levels:
    rest = y - seasons.curve
    floor += _season_error(seasons) * len(y) / max(BLOCKS, len(y) / BLOCKS)
    rest = clipped(rest, median_of_five(rest), _CLIP * robust_scale(rest[1:] - rest[:-1]) / 2**0.5)
    search = BreakSearch(
        rest,
        t,
        shortest_segment(len(y), seasons.cycle, 5),
        bends=True,
        floor=floor,
        wariness=wariness,
        ripple=_ripple(rest, seasons.beat),
    )
    corners = sketch(rest[None], t, search.shortest)
    breaks = joined_ramps(search.find(alpha, hints or corners), rest, t)
    if search.ripple:  # Its phase may jump with the step, and so move the steepest sample.
        breaks = [item.widened(search.ripple // 4, len(y)) for item in breaks]
    return Levels(search, breaks, seasons, corners)
