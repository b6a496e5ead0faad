"""The switching autoregression."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.ndimage import uniform_filter1d

from shiftline.core.autoregression import least_squares
from shiftline.core.checks import whole
from shiftline.core.errors import InputError
from shiftline.core.protocols import NullModel
from shiftline.core.types import Floats
from shiftline.evidence.nulls import AutoregressiveNull
from shiftline.latent.chain import MarkovChain
from shiftline.latent.design import LEAST_SPREAD, Design, Guess, Reading, prior_rows
from shiftline.latent.likelihoods.ar_kernels import Ticks
from shiftline.latent.likelihoods.base import Likelihood, check_noise
from shiftline.latent.likelihoods.columns import (
    DRIFT_PRIOR,
    Columns,
    drifting_columns,
    plain_columns,
)
from shiftline.latent.likelihoods.lags import check_usable, equilibrium, lagged
from shiftline.latent.likelihoods.levels import plain_levels

_FEWEST_STEPS = 32
_MOST_LAGS = 32
_FREEDOM_PRIOR = (math.log(15), 1.2, 1.0)


@dataclass(frozen=True)
class SwitchingAR(Likelihood):
    """Each reading follows from the `p` before it. `switching_ar` makes one."""

    p: int
    noise: str
    trend: bool
    season: bool | float

    @property
    def blocks(self) -> tuple[str, ...]:
        return "level", "rhythm", "spread"

    @property
    def chain(self) -> MarkovChain:
        return MarkovChain(60, 1)

    @property
    def null_model(self) -> NullModel:
        return AutoregressiveNull(trend=self.trend, season=self.season)

    @property
    def tick_multiplier(self) -> int:
        return 1

    @property
    def offset(self) -> int:
        return self.p

    @property
    def fewest_values(self) -> int:
        return self.p + _FEWEST_STEPS

    def _designs(self, values: Floats) -> list[Design]:
        if self.noise == "gaussian":
            return [TickDesign(plain_columns(values, self.p), self.p, heavy=False)]
        rivals = drifting_columns(values, self.trend, self.season, shortest_period=2)
        return [TickDesign(columns, self.p, heavy=True) for columns in rivals]


def switching_ar(
    p: int = 3, *, noise: str = "robust", trend: bool = True, season: bool | float = True
) -> SwitchingAR:
    """Regimes that change the `level`, `rhythm` (lag coefficients) or `spread`, tick by tick.

    Args:
        p: The number of lags.
        noise: "robust" has Student-t shocks around a trend and season. "gaussian" is the
            textbook model, which takes any of those three for a regime.
        trend: With robust noise, allow for a straight trend.
        season: With robust noise, allow for cycles, or give their period in ticks.
    """
    check_noise(noise, season)
    if whole("p", p) > _MOST_LAGS:
        raise InputError(f"p must be at most {_MOST_LAGS}, not {p}; for a long cycle, set season")
    return SwitchingAR(int(p), noise, bool(trend), season)


class TickDesign(Design):
    def __init__(self, columns: Columns, order: int, heavy: bool) -> None:
        self.columns, self.order, self.heavy, self.price = columns, order, heavy, columns.price
        count, n = columns.values.shape
        rows = lagged(columns.values, order)
        self.usable = np.where(np.isnan(rows).any(axis=1), 0.0, 1.0)
        check_usable(self.usable, _FEWEST_STEPS, order)
        self.values = np.nan_to_num(columns.values)
        self.edges = np.arange(order, n + 1)
        own = [(0.0, 1.0, 0.3), (-1.0, 1.0, 0.3)] + [(0.0, 0.5, 0.3)] * order
        shared = [DRIFT_PRIOR] * len(columns.basis) + [_FREEDOM_PRIOR] * heavy
        self.own_priors, self.shared_priors = prior_rows(own * count), prior_rows(shared * count)
        guesses, self._shocks = [], []
        for block, usable, grain in zip(rows, self.usable, columns.grain, strict=True):
            block = np.where(usable > 0, block, 0)
            lags = least_squares(block @ block.T)
            shocks = block[0] - lags @ block[1:]
            guesses += [0.0, math.log(shocks @ shocks / usable.sum() + grain) / 2, *lags]
            self._shocks.append(shocks)
        self.guess = np.concatenate([guesses, self.shared_priors[:, 0]])
        names = ["intercept", "log_spread", *(f"lag_{j + 1}" for j in range(order))]
        self.own_names = tuple(names)
        drift = [f"drift_{j}" for j in range(len(columns.basis))]
        self.shared_names = tuple(drift + ["log_freedom"] * heavy)

    def data(self, states: int) -> Ticks:
        count, n = self.values.shape
        shocks, tails = np.zeros((2, count, states, n - self.order))
        known = self.values, self.usable, self.columns.basis, self.columns.grain, int(self.heavy)
        return Ticks(*known, np.empty((count + 1, n)), shocks, tails)

    def clues(self, own: Floats, shared: Floats) -> Iterator[Floats]:
        for values, shocks, usable in zip(self.values, self._shocks, self.usable, strict=True):
            size = np.abs(shocks)
            calm = np.clip(shocks, -3 * size.mean(), 3 * size.mean())
            level, lag = values[self.order :] * usable, values[self.order - 1 : -1]
            for clue in level, np.abs(calm), calm * lag:
                for width in min(15, len(clue) // 12 + 1), min(91, len(clue) // 4):
                    share = uniform_filter1d(usable, width) + 1e-3
                    yield (uniform_filter1d(clue, width) + 1e-3 * clue.mean()) / share

    def plain_guess(self) -> Guess | None:
        if (levels := plain_levels(self.columns, self.order)) is None:
            return None
        own = np.array([np.hstack([state, levels.lags]).ravel() for state in levels.own])
        return Guess(self, levels.path[self.order :], own, self.shared_priors[:, 0])

    def readings(self, own: Floats, shared: Floats) -> list[Reading]:
        found, columns = [], self.columns
        for c, mine in enumerate(np.split(own, len(self.values), axis=2)):
            intercept, log_spread, lags = mine[..., 0], mine[..., 1], mine[..., 2:]
            mean, pull = equilibrium(intercept, lags)
            level = columns.centre[c] + columns.scale[c] * mean
            if self.heavy:  # New lags alone would move the intercept, but not the mean.
                intercept = mean * pull.mean()
            found.append(Reading("level", c, "mean", intercept * columns.unit[c], level))
            for j, lag in enumerate(np.moveaxis(lags, 2, 0), 1):
                found.append(Reading("rhythm", c, f"lag {j} coefficient", lag, lag))
            spread = columns.scale[c] * np.exp(log_spread)
            found.append(Reading("spread", c, "shock size", log_spread, spread, LEAST_SPREAD))
        return found
