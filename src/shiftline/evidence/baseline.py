"""Trend and season: the part of a series that moves without anything having changed."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from numpy.polynomial.legendre import legvander
from scipy.fft import next_fast_len, rfft

from shiftline.core.autoregression import burg, noise_cost, shocks_of
from shiftline.core.types import Floats, Ints
from shiftline.evidence.steps import find_steps, step_penalty, without_steps

# Prices in units of -2 log likelihood. The trend and the first cycle are cheap, because
# missing a real one invents a change, while keeping a false one only costs a little power.
_TREND_PRICE = 5.0
_FIRST_CYCLE_PRICE = 9.0
_MOST_CYCLES = 8
_STATED_HARMONICS = 4
# A few waves that repeat less often than this could draw any staircase, so one is the limit.
SLOW_REPEATS = 8
_FEWEST_REPEATS = 0.4


@dataclass(frozen=True)
class Drift:
    """A baseline's shape over `n` rows: a slope or none, cycles per row, and a curve's degree."""

    n: int
    trend: bool = False
    frequencies: tuple[float, ...] = ()
    bends: int = 0

    def basis(self, length: int | None = None) -> Floats:
        """`(terms, length)` regressors: the slope, a cosine and a sine a cycle, then the bends."""
        length = self.n if length is None else length
        time = np.arange(length) - (self.n - 1) / 2
        first = int(self.trend)
        rows = np.empty((first + 2 * len(self.frequencies), length))
        rows[:first] = time * (2 / self.n)
        # Two short tables multiply out to the whole wave, far quicker than a sine for each row.
        block = math.isqrt(length) + 1
        for i, turn in enumerate(2j * np.pi * np.array(self.frequencies)):
            wave = np.outer(np.exp(turn * time[::block]), np.exp(turn * np.arange(block))).ravel()
            rows[first + 2 * i], rows[first + 2 * i + 1] = wave[:length].real, wave[:length].imag
        if not self.bends:
            return rows
        # Past the last row the curve stays level, and so do slow waves, which may cancel in it.
        slow = np.flatnonzero(np.repeat(self.frequencies, 2) * self.n < SLOW_REPEATS) + first
        rows[slow, self.n :] = rows[slow, self.n - 1 : self.n]
        # In the root of time, which resolves a warm-up.
        root = np.sqrt(np.minimum(np.arange(length) / (self.n - 1), 1))
        return np.vstack([rows, legvander(2 * root - 1, self.bends).T[1:]])

    @property
    def price(self) -> float:
        """What these terms must gain, in -2 log likelihood, to be worth having."""
        price = _TREND_PRICE * self.trend + math.log(self.n) * self.bends
        if self.frequencies:
            price += _FIRST_CYCLE_PRICE + 3 * math.log(max(self.frequencies[0] * self.n, 1))
            price += 3 * math.log(self.n) * (len(self.frequencies) - 1)
        return price


@dataclass(frozen=True, eq=False)
class Baseline:
    """One column, split into drift, level steps between `edges`, and `noise`.

    If it has a `wander`, that share of each value of the noise stays in the level for good.
    """

    drift: Drift
    weights: Floats
    edges: Ints
    noise: Floats
    cost: float
    wander: float = 0.0

    def curve(self, length: int | None = None) -> Floats:
        """The trend and season alone, continued to `length` rows."""
        curve = self.weights @ self.drift.basis(length)
        if not self.drift.bends:
            return curve
        known = (self.weights @ self.drift.basis())[~np.isnan(self.noise)]
        return curve.clip(known.min(), known.max())  # Nothing holds it within a gap.


def fit_baseline(
    x: Floats,
    trend: bool = True,
    season: bool | float = True,
    steps: bool = True,
    shortest_period: float = 2.0,
) -> Baseline:
    """Find the trend and cycles that `x` really has, given its autocorrelation.

    Args:
        x: One column of about unit variance, NaN where missing.
        trend: Whether to look for a straight trend.
        season: Whether to look for cycles, or their period in rows.
        steps: Whether level steps compete, so that a step is not kept as a trend.
        shortest_period: Faster cycles are left in the noise.
    """
    n = len(x)
    stated: tuple[float, ...] = ()
    if not isinstance(season, bool):
        harmonics = (k / season for k in range(1, _STATED_HARMONICS + 1))
        stated = tuple(f for f in harmonics if f <= 1 / shortest_period)
    highest = 1 / shortest_period if season is True else 0.0

    def smooth(edges: Ints) -> Baseline:
        return _Search(x, edges, trend, highest).grow(Drift(n, False, stated))

    best = smooth(np.array([0, n]))
    if not steps:
        return best
    for drift, curve in _simpler(best, len(stated)):
        edges, cost = find_steps(x - curve)
        if (
            cost + drift.price < best.cost
            and len(edges) > 2
            and not np.array_equal(edges, best.edges)
        ):
            best = min(best, smooth(edges), key=_cost)
    for _ in range(2):
        edges, _cost_alone = find_steps(x - best.curve())
        if len(edges) == 2 or np.array_equal(edges, best.edges):
            break
        best = min(best, smooth(edges), key=_cost)
    return best


def refit(x: Floats, edges: Ints, drift: Drift) -> Baseline:
    """The baseline of `x` with just these terms and steps."""
    return _Search(x, edges, False, 0.0).grow(drift)


def _simpler(baseline: Baseline, stated: int) -> Iterator[tuple[Drift, Floats]]:
    """No drift, and then the first few cycles: a later one may only stand in for steps."""
    drift, weights = baseline.drift, baseline.weights
    if weights.size:
        yield Drift(drift.n), np.zeros(drift.n)
    for count in range(max(stated, 1), len(drift.frequencies)):
        fewer = replace(drift, frequencies=drift.frequencies[:count])
        yield fewer, weights[: drift.trend + 2 * count] @ fewer.basis()


def _cost(baseline: Baseline) -> float:
    return baseline.cost


class _Search:
    """Adds drift terms one at a time, with a free level between each pair of edges."""

    def __init__(self, x: Floats, edges: Ints, trend: bool, highest: float) -> None:
        self.n, self.edges, self.trend, self.highest = len(x), edges, trend, highest
        self.missing = np.isnan(x)
        self.x = np.nan_to_num(without_steps(x, edges))

    def grow(self, drift: Drift) -> Baseline:
        best = self._fit(drift)
        while True:
            options = [self._fit(replace(best.drift, trend=True))] if self._may_tilt(best) else []
            # A slope hides the cycles behind it, so they are sought in what it leaves.
            parent = min([best, *options], key=_cost)
            for frequency in self._peaks(parent):
                options += self._with_cycle(parent, frequency)
            better = min([best, *options], key=_cost)
            if better is best:
                return best
            best = better

    def _may_tilt(self, baseline: Baseline) -> bool:
        return self.trend and not baseline.drift.trend

    def _centred(self, rows: Floats) -> Floats:
        rows[:, self.missing] = np.nan
        for row in rows:
            row[:] = without_steps(row, self.edges)
        rows[:, self.missing] = 0.0
        return rows

    def _solve(self, rows: Floats) -> Floats:
        gram = rows @ rows.T + 1e-12 * self.n * np.eye(len(rows))
        return np.asarray(np.linalg.solve(gram, rows @ self.x), dtype=np.float64)

    def _fit(self, drift: Drift) -> Baseline:
        rows = self._centred(drift.basis())
        weights = self._solve(rows)
        noise = self.x - weights @ rows
        noise[self.missing] = np.nan
        cost = noise_cost(noise) + drift.price + step_penalty(len(self.edges) - 2, self.n)
        return Baseline(drift, weights, self.edges, noise, cost)

    def _peaks(self, baseline: Baseline) -> set[float]:
        """The strongest frequency, and the one that stands highest above its surroundings."""
        found = np.array(baseline.drift.frequencies)
        if len(found) >= min(_MOST_CYCLES, self.n // 16) or not self.highest:
            return set()
        size = next_fast_len(4 * self.n, real=True)
        grid = np.arange(int(size * self.highest) + 1) / size
        repeats = grid * self.n
        allowed = (repeats >= _FEWEST_REPEATS) & (grid <= 0.5)
        slow = found[found * self.n < SLOW_REPEATS] * self.n
        if slow.size:
            overtone = np.abs(repeats - slow[0] * np.round(repeats / slow[0])) < 0.2
            allowed &= (repeats >= SLOW_REPEATS) | (overtone & (slow[0] > 1.9) & (repeats > 3))
        for frequency in found:
            allowed &= np.abs(grid - frequency) * self.n > 1
        if not allowed.any():
            return set()
        white = shocks_of(baseline.noise, burg(baseline.noise, 4, math.log(self.n)))
        power = np.abs(rfft(np.nan_to_num([baseline.noise, white]), size)[:, : len(grid)])
        return {float(grid[peak]) for peak in np.argmax(power * allowed, axis=1)}

    def _with_cycle(self, parent: Baseline, frequency: float) -> list[Baseline]:
        drift = replace(parent.drift, frequencies=(*parent.drift.frequencies, frequency))
        rough = self._fit(drift)
        if parent.cost - rough.cost < -(drift.price - parent.drift.price) / 2:
            return []
        options = [rough, self._tuned(rough)]
        if self.trend and frequency * self.n < 3:  # A slow wave and a slope mimic each other.
            options.append(self._tuned(self._fit(replace(drift, trend=not drift.trend))))
        return options

    def _tuned(self, baseline: Baseline) -> Baseline:
        """Gauss-Newton steps on every frequency at once."""
        time = 2 * np.pi * (np.arange(self.n) / self.n - 0.5)
        first = int(baseline.drift.trend)
        for _ in range(8):
            rows, weights = baseline.drift.basis(), baseline.weights[:, None]
            cosines, sines = slice(first, None, 2), slice(first + 1, None, 2)
            slopes = time * (weights[sines] * rows[cosines] - weights[cosines] * rows[sines])
            move = self._solve(self._centred(np.vstack([rows, slopes])))[len(rows) :]
            moved = np.array(baseline.drift.frequencies) + np.clip(move, -0.25, 0.25) / self.n
            moved = np.clip(moved, _FEWEST_REPEATS / self.n, 0.5)
            trial = self._fit(replace(baseline.drift, frequencies=tuple(moved.tolist())))
            gain = baseline.cost - trial.cost
            if gain > 0:
                baseline = trial
            if gain < 0.5:
                break
        return baseline
