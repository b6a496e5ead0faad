"""The baseline of a world without a change, which may also curve or wander.

A staircase or a slow wave can follow either. Worlds built on those would lack what the series
has, and so make it look as if it had changed.
"""

import math
from dataclasses import replace

import numpy as np

from shiftline.core.autoregression import colour, noise_cost
from shiftline.core.types import Floats
from shiftline.evidence.baseline import SLOW_REPEATS, Baseline, Drift, fit_baseline, refit

_BENDS = (2, 3, 4, 6, 8, 11, 15, 20)
_MOST_BENDS, _ROWS_PER_BEND = 30, 16
_WANDERS = 0.5 ** np.arange(1, 11, 0.5)
_FEWEST_TURNS = 8  # A level that renews itself less often than this is a trend.
# Lines closer than this share of their frequency are no overtones of each other.
_CLOSE = 0.1


def calm_baseline(x: Floats, trend: bool, season: bool | float, steps: bool) -> Baseline:
    """The best of `fit_baseline`, a curve if `trend`, and a wandering level if `steps`."""
    best = fit_baseline(x, trend, season, steps)
    n, cycles = len(x), best.drift.frequencies
    if season is True and (steady := _without_sidebands(cycles)) != cycles:
        best, cycles = refit(x, best.edges, replace(best.drift, frequencies=steady)), steady
    # Waves may only have stood in for the curve or the walk, so both are tried without.
    fast = tuple(f for f in cycles if season is not True or f * n >= SLOW_REPEATS)
    most_bends = min(n // _ROWS_PER_BEND, _MOST_BENDS) if trend else 0
    # A walk taken for steps or drift invents a change, so against those it is free. In a level
    # series it must gain as much as a step would, or it would swallow frequent switches.
    moves = len(best.edges) > 2 or best.drift.trend or fast != cycles
    walk_price = 0.0 if moves else 2 * math.log(n)
    rivals, unbroken = [best], np.array([0, n])
    for kept in dict.fromkeys([cycles, fast, () if season is True else cycles]):
        rivals += [refit(x, unbroken, Drift(n, False, kept, k)) for k in _BENDS if k <= most_bends]
        for tilted in dict.fromkeys([False, trend]) if steps else ():
            rivals.append(_wandering(refit(x, unbroken, Drift(n, tilted, kept)), walk_price))
    best = min(rivals, key=lambda baseline: baseline.cost)
    if not best.drift.bends:
        return best
    # The cheapest curve rounds a sharp start off, and a search would notice the difference.
    bends = min(round(2.5 * best.drift.bends), most_bends)
    return refit(x, unbroken, replace(best.drift, bends=bends))


def _without_sidebands(frequencies: tuple[float, ...]) -> tuple[float, ...]:
    """Of three or more close lines, only the first found.

    The others draw when that tone swells and fades, which is a change and no season.
    """
    found = np.array(frequencies)
    close = np.abs(found[:, None] - found) < _CLOSE * found
    crowded = close.sum(axis=1) > 2
    return tuple(f for i, f in enumerate(frequencies) if not (close[i, :i] & crowded[:i]).any())


def _wandering(baseline: Baseline, price: float) -> Baseline:
    """Its noise as the errors of a fading average, at the best of several speeds."""
    known = ~np.isnan(baseline.noise)
    values, best = baseline.noise[known], replace(baseline, cost=math.inf)
    for wander in _WANDERS[len(values) * _WANDERS >= _FEWEST_TURNS].tolist():
        moves = np.diff(values, prepend=values[: round(1 / wander)].mean())
        errors = baseline.noise.copy()
        errors[known] = colour(moves, np.array([1 - wander]), np.zeros(1))
        cost = noise_cost(errors) + baseline.drift.price + price
        if cost < best.cost:
            best = replace(baseline, noise=errors - np.nanmean(errors), cost=cost, wander=wander)
    return best


def wandered(noise: Floats, wanders: Floats) -> Floats:
    """The reverse for `(rows, columns)` of noise, each with its share. The walks are centred."""
    if not wanders.any():
        return noise
    walks = wanders * (noise.cumsum(axis=0) - noise)
    return np.asarray(noise + walks - walks.mean(axis=0))
