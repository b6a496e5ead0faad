"""Null models: series like the user's, with its trend, season and memory, but no change."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from shiftline.core.autoregression import burg, colour, shocks_of
from shiftline.core.checks import finite, whole
from shiftline.core.columns import bridged, centre_and_scale, refuse_infinity
from shiftline.core.containers import as_floats, as_series
from shiftline.core.errors import InputError
from shiftline.core.types import Bools, Floats
from shiftline.evidence.baseline import Baseline
from shiftline.evidence.calm import calm_baseline, wandered
from shiftline.evidence.warps import Warp, fit_warp, is_clipped

_FEWEST_VALUES = 16
_LONGEST_MEMORY = 32

# Takes a generator and a number of rows, and returns `(rows, channels)` of noise.
_Noise = Callable[[np.random.Generator, int], Floats]


@dataclass(frozen=True, eq=False)
class FittedNull:
    """A null model fitted to one series. Drawing from it is safe from several threads.

    Attributes:
        baselines: Each column's trend, season and steps, on the scale that evens out its noise.
    """

    baselines: tuple[Baseline, ...]
    _noise: _Noise
    _centre: Floats
    _scale: Floats
    _warps: tuple[Warp, ...]
    _levels: Floats
    _curves: Floats
    _missing: Bools
    _flat: bool
    _values: dict[int, Floats]

    def draw(self, rng: np.random.Generator, length: int | None = None) -> Floats:
        """One series without a change.

        Args:
            rng: The source of randomness.
            length: Its rows. By default it has the shape and the gaps of the fitted series.
                With a length it has no gaps, and trend and season run on.
        """
        if length is None:
            world = np.where(self._missing, np.nan, self._curves)
        else:
            world = np.column_stack([b.curve(whole("length", length)) for b in self.baselines])
        wanders = np.array([baseline.wander for baseline in self.baselines])
        world = self._levels + world + wandered(self._noise(rng, len(world)), wanders)
        for column, warp in zip(world.T, self._warps, strict=True):
            column[:] = warp.undo(column)
        world = self._centre + self._scale * world
        for number, values in self._values.items():
            column = world[:, number]
            ranked = np.argsort(column)[: np.count_nonzero(~np.isnan(column))]
            column[ranked] = values[
                (2 * np.arange(len(ranked)) + 1) * len(values) // (2 * len(ranked))
            ]
        return world[:, 0] if self._flat else world


@dataclass(frozen=True, kw_only=True)
class _AroundBaseline(ABC):
    trend: bool = True
    season: bool | float = True
    steps: bool = True
    keep_values: bool = False

    def __post_init__(self) -> None:
        if not isinstance(self.season, bool):
            finite("season", self.season, minimum=2)

    def sample(self, x: Floats, rng: np.random.Generator) -> Floats:
        """One series like `x` without a change, drawn with `rng`. For many, `fit` once."""
        return self.fit(x).draw(rng)

    def fit(self, x: Any) -> FittedNull:
        """Learn from `x`, a `(T,)` or `(T, d)` series, NaN where missing."""
        values = as_floats(x)
        series = as_series(values)
        missing = np.isnan(series)
        refuse_infinity(series)
        if (count := int((~missing).sum(axis=0).min())) < _FEWEST_VALUES:
            raise InputError(
                f"a null model needs at least {_FEWEST_VALUES} values in each column, "
                f"and one has {count}; pass a longer series"
            )
        centre, scale = centre_and_scale(series)
        standard = np.ascontiguousarray(((series - centre) / np.where(scale > 0, scale, 1)).T)
        warps = tuple(map(fit_warp, standard))
        even = [warp(column) for warp, column in zip(warps, standard, strict=True)]
        baselines = tuple(calm_baseline(c, self.trend, self.season, self.steps) for c in even)
        curves = np.column_stack([baseline.curve() for baseline in baselines])
        levels = np.nanmean(np.transpose(even) - curves, axis=0)
        noise = self._resampler([baseline.noise for baseline in baselines])
        known = enumerate(column[~np.isnan(column)] for column in series.T)
        kept = {i: np.sort(x) for i, x in known if self.keep_values or is_clipped(x)}
        flat = values.ndim == 1
        return FittedNull(
            baselines, noise, centre, scale, warps, levels, curves, missing, flat, kept
        )

    @abstractmethod
    def _resampler(self, columns: list[Floats]) -> _Noise: ...


@dataclass(frozen=True)
class AutoregressiveNull(_AroundBaseline):
    """A fitted autoregression, driven by its own residuals in a new order.

    It keeps autocorrelation, heavy tails and the correlation between channels' shocks.

    Args:
        max_order: The most lags to use; AIC chooses how many.
        trend: Keep a trend, straight or curved, if the series has one.
        season: Keep the cycles that the series has, or give their period in rows.
        steps: Take clear level steps out first, unless a wandering level explains them as well.
        keep_values: Swap in the series' own values, rank for rank, so that counts stay counts.
    """

    max_order: int = _LONGEST_MEMORY

    def __post_init__(self) -> None:
        super().__post_init__()
        whole("max_order", self.max_order, minimum=0)

    def _resampler(self, columns: list[Floats]) -> _Noise:
        lags = [_lags(column, self.max_order) for column in columns]
        shocks = _filled(np.column_stack(list(map(shocks_of, columns, lags))))
        shocks -= shocks.mean(axis=0)
        history = bridged(columns)
        order = max(map(len, lags))

        def noise(rng: np.random.Generator, length: int) -> Floats:
            # Starting from a real stretch needs no long run-in, however slowly memory fades.
            start = history[rng.integers(len(history) - order + 1) :][:order]
            run_in = 4 * order
            drawn = shocks[rng.integers(len(shocks), size=run_in + length)]
            return np.column_stack(
                [
                    colour(drawn[:, j].copy(), a, start[order - len(a) :, j].copy())[run_in:]
                    for j, a in enumerate(lags)
                ]
            )

        return noise


@dataclass(frozen=True)
class BlockBootstrap(_AroundBaseline):
    """Stretches of the series' own noise, joined in a random order.

    It keeps whatever happens within a block, such as bursts, with no model of it.

    Args:
        block: Rows in a block. By default it grows with the length and the memory.
        trend: Keep a trend, straight or curved, if the series has one.
        season: Keep the cycles that the series has, or give their period in rows.
        steps: Take clear level steps out first, unless a wandering level explains them as well.
        keep_values: Swap in the series' own values, rank for rank, so that counts stay counts.
    """

    block: int | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.block is not None:
            whole("block", self.block)

    def _resampler(self, columns: list[Floats]) -> _Noise:
        rows = _filled(np.column_stack(columns))
        n = len(rows)
        block = self.block or max(_block_length(column) for column in columns)
        if self.block and block > n // 2:
            raise InputError(f"block={block} leaves nothing to shuffle; use at most {n // 2}")

        def noise(rng: np.random.Generator, length: int) -> Floats:
            starts = rng.integers(n, size=-(-length // block))
            return np.take(rows, (starts[:, None] + np.arange(block)).ravel()[:length] % n, axis=0)

        return noise


@dataclass(frozen=True)
class PhaseRandomisation(_AroundBaseline):
    """The series' own spectrum with new phases.

    It keeps every auto- and cross-correlation, and makes the noise Gaussian.

    Args:
        trend: Keep a trend, straight or curved, if the series has one.
        season: Keep the cycles that the series has, or give their period in rows.
        steps: Take clear level steps out first, unless a wandering level explains them as well.
        keep_values: Swap in the series' own values, rank for rank, so that counts stay counts.
    """

    def _resampler(self, columns: list[Floats]) -> _Noise:
        n = len(columns[0])
        spectrum = np.fft.rfft(bridged(columns), axis=0)

        def noise(rng: np.random.Generator, length: int) -> Floats:
            turns = np.exp(2j * np.pi * rng.random((-(-length // n), len(spectrum), 1)))
            if n % 2 == 0:  # The fastest wave has a sign but no phase.
                turns[:, -1] = np.sign(turns[:, -1].real)
            return np.fft.irfft(spectrum * turns, n, axis=1).reshape(-1, len(columns))[:length]

        return noise


def _lags(column: Floats, max_order: int) -> Floats:
    return burg(column, min(max_order, len(column) // 10), 2.0)


def _block_length(column: Floats) -> int:
    """Twice the rule that is best for an AR(1) mean, as change statistics lean on slow swings."""
    lags = _lags(column, _LONGEST_MEMORY)
    variance = float(np.nanvar(column))
    if variance == 0:
        return 1
    long_run = float(np.nanvar(shocks_of(column, lags))) / (1 - lags.sum()) ** 2 / variance
    memory = abs(long_run - 1 / long_run) / 2 if long_run > 0 else math.inf
    length = 2 * (1.5 * len(column)) ** (1 / 3) * max(memory, 0.5) ** (2 / 3)
    return max(int(min(length, len(column) / 4)), 1)


def _filled(rows: Floats) -> Floats:
    """`rows` without the empty ones. A lone gap borrows another value of its column."""
    rows = rows[~np.isnan(rows).all(axis=1)]
    for column in rows.T:
        gaps = np.isnan(column)
        column[gaps] = np.resize(column[~gaps], gaps.sum())
    return rows
