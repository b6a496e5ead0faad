"""What all likelihoods share: their part in `certify`, and preparing a series."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike
from scipy.ndimage import median_filter

from shiftline.core.checks import finite, one_of
from shiftline.core.columns import centre_and_scale, refuse_infinity
from shiftline.core.errors import InputError
from shiftline.core.protocols import NullModel
from shiftline.core.types import Floats, Ints
from shiftline.data.series import Target, TimeSeries, timeseries
from shiftline.evidence.baseline import Baseline, Drift, fit_baseline, refit
from shiftline.latent.chain import MarkovChain, logits_of
from shiftline.latent.design import Design
from shiftline.latent.posterior import Posterior

if TYPE_CHECKING:
    from shiftline.latent.detector import LatentModel

DRIFT_PRIOR = (0.0, 3.0, 1.0)
_MOST_COLUMNS = 16
_LARGEST = 1e306  # Larger values overflow in their differences.
_FINEST_STEP = 1e-4
_FLAT_RUN = 16
# A glitch is this many times further from its neighbours than 99% of the readings are.
_GLITCH = 12
# In more ticks than this, steps and a single slow wave are not mistaken for each other.
_LONGEST_AMBIGUOUS = 20_000


class Likelihood(ABC):
    """How a regime shows in the data."""

    thread_safe: ClassVar[bool] = True

    @property
    @abstractmethod
    def blocks(self) -> tuple[str, ...]:
        """The mechanisms that may differ between states."""

    @property
    @abstractmethod
    def chain(self) -> MarkovChain:
        """The chain prior that suits its steps."""

    @property
    @abstractmethod
    def tick_multiplier(self) -> int:
        """Ticks in a step."""

    @property
    def offset(self) -> int:
        """Ticks before the first step."""
        return 0

    @property
    @abstractmethod
    def null_model(self) -> NullModel:
        """Worlds for `certify` and `calibrate`."""

    @property
    @abstractmethod
    def fewest_values(self) -> int:
        """The shortest column that it can fit."""

    @abstractmethod
    def _designs(self, values: Floats) -> Sequence[Design]: ...

    def designs(self, series: TimeSeries) -> Sequence[Design]:
        """Internal: the rival ways to bind it to `series`, which is checked first."""
        if len(series.columns) > _MOST_COLUMNS:
            raise InputError(
                f"the series has {len(series.columns)} columns, and {_MOST_COLUMNS} is the limit; "
                "name the ones to read (time runs down the rows)"
            )
        refuse_infinity(series.values, series.columns)
        for name, column in zip(series.columns, series.values.T, strict=True):
            known = column[~np.isnan(column)]
            if len(known) < self.fewest_values:
                shorter = self.tick_multiplier > 1
                raise InputError(
                    f"column {name!r} is too short: it has {len(known)} values and this "
                    f"likelihood needs {self.fewest_values}; pass a longer series"
                    + (", a shorter window, or switching_ar()" if shorter else "")
                )
            if np.abs(known).max() > _LARGEST:
                raise InputError(f"column {name!r} holds values beyond {_LARGEST:g}; rescale it")
            if known.min() == known.max():
                raise InputError(f"column {name!r} is constant, so it has no regimes; leave it out")
        return self._designs(series.values)

    def log_likelihood(
        self,
        data: Any,
        target: Target = None,
        *,
        own: ArrayLike,
        shared: ArrayLike = (),
        moves: ArrayLike,
        start: ArrayLike,
    ) -> float:
        """The log likelihood with the path summed out, at parameters on the sampler's scale.

        Args:
            data: A `timeseries`, table or array.
            target: The column or columns to read.
            own: A row for each state, ordered as in `LatentResult.parameters`.
            shared: The parameters that the states share.
            moves: The transition matrix.
            start: The distribution of the first state.
        """
        design = self.designs(timeseries(data).select(target))[0]
        posterior = Posterior(design, self.chain, np.size(start))
        wanted = (posterior.states, len(design.own_priors)), (len(design.shared_priors),)
        if (np.shape(own), np.shape(shared)) != wanted or np.shape(moves) != (np.size(start),) * 2:
            raise InputError(f"own and shared must have shapes {wanted}, and moves must be square")
        posterior.model.start[:] = start
        logits = logits_of(np.asarray(moves, dtype=np.float64))
        theta = np.concatenate([logits, np.ravel(own), np.ravel(shared)])
        return posterior.climb(theta, np.eye(len(theta)), 0, 0.0)[1]

    def with_options(self, **options: Any) -> "LatentModel":
        """This likelihood with `options`, which are settings of `recover`."""
        from shiftline.latent.detector import latent_model

        return latent_model(self, **options)

    def statistic(self, series: Any) -> float:
        """Twice the log likelihood that two states gain over one in `series`."""
        return self.with_options().statistic(series)

    def fired(self, series: Any, seed: int) -> tuple[str, ...]:
        """The blocks that `recover` would fire in `series` with this `seed`."""
        return self.with_options().fired(series, seed)


def check_noise(noise: str, season: bool | float) -> None:
    one_of("noise", noise, ("robust", "gaussian"))
    if not isinstance(season, bool):
        finite("season", season, minimum=2)


@dataclass(frozen=True, eq=False)
class Columns:
    """A series made ready: `raw = centre + scale * (values + its drift)`.

    Attributes:
        values: `(d, n)`, NaN where missing.
        noise: The same without clear level steps.
        steps: The ticks of those steps, for each column.
        basis: `(terms, n)` regressors, whose weights correct the drift that was taken out.
        unit: Each scale as a share of the raw column's deviation.
        grain: The variance of rounding. Each value counts as blurred by it, so that no state
            can win by fitting ties exactly.
    """

    values: Floats
    noise: Floats
    steps: tuple[Ints, ...]
    basis: Floats
    centre: Floats
    scale: Floats
    unit: Floats
    grain: Floats
    price: float = 0.0


def plain_columns(raw: Floats, skip: int = 0) -> Columns:
    """Standardised by the rows after `skip`, and nothing more."""
    centre, scale = centre_and_scale(raw[skip:])
    if not scale.all():
        raise InputError(f"a column is constant after its first {skip} rows; leave it out")
    values = np.ascontiguousarray(((raw - centre) / scale).T)
    ones = np.ones(len(values))
    return Columns(values, values, (), np.empty((0, len(raw))), centre, scale, ones, 1e-14 * ones)


def drifting_columns(
    raw: Floats, trend: bool, season: bool | float, shortest_period: float
) -> list[Columns]:
    """Rival ways to take the drift out, the best for a single state first.

    A switch that keeps good time looks like a season to one state, and steps can hide a slow
    season, so in those cases the search also gets the other story.
    """
    plain, n = plain_columns(_without_glitches(raw)), len(raw)
    found = [fit_baseline(x, trend, season, True, shortest_period) for x in plain.values]
    curves = np.array([baseline.curve() for baseline in found])
    unit = np.maximum(np.nanstd(plain.values - curves, axis=1), 1e-9)
    grain = (np.array([_resolution(x) for x in plain.values]) / unit).clip(_FINEST_STEP) ** 2 / 12
    noise = np.array([baseline.noise for baseline in found]) / unit[:, None]
    steps = tuple(baseline.edges[1:-1] for baseline in found)

    def columns(baselines: list[Baseline]) -> Columns:
        flat = plain.values - [baseline.curve() for baseline in baselines]
        mean, drifts = np.nanmean(flat, axis=1), [baseline.drift for baseline in baselines]
        values, basis = (flat - mean[:, None]) / unit[:, None], _union(drifts).basis()
        centre, price = plain.centre + plain.scale * mean, sum(map(_price, drifts))
        return Columns(values, noise, steps, basis, centre, plain.scale * unit, unit, grain, price)

    def rival(drifts: list[Drift]) -> Columns:
        return columns(list(map(refit, plain.values, [b.edges for b in found], drifts)))

    rivals = [columns(found)]
    cycles = [f * n for baseline in found for f in baseline.drift.frequencies]
    if season is True and cycles:
        rivals.append(rival([replace(baseline.drift, frequencies=()) for baseline in found]))
    if season is True and (cycles or any(map(len, steps))) and n <= _LONGEST_AMBIGUOUS:
        rivals.append(rival([Drift(n, trend, (1 / n,))] * len(found)))
    return rivals


def _without_glitches(raw: Floats) -> Floats:
    """Lone wild readings, such as a logger's 9999, as missing. They would set scale and lags."""
    clean = raw.copy()
    for column in clean.T:
        known = np.flatnonzero(~np.isnan(column))
        away = np.abs(column[known] - median_filter(column[known], 9, mode="mirror"))
        if usual := np.quantile(away, 0.99, method="lower"):
            column[known[away > _GLITCH * usual]] = np.nan
    return clean


def _price(drift: Drift) -> float:
    """A switch pays for each turn and a wave does not, so a wave that repeats costs extra."""
    repeats = max(drift.frequencies, default=0) * drift.n
    return drift.price + 10 * min(max(repeats - 1, 0), 3)


def _union(drifts: list[Drift]) -> Drift:
    n, frequencies = drifts[0].n, list[float]()
    for frequency in (f for drift in drifts for f in drift.frequencies):
        if all(abs(frequency - other) * n > 0.25 for other in frequencies):
            frequencies.append(frequency)
    return Drift(n, any(drift.trend for drift in drifts), tuple(frequencies))


def _resolution(x: Floats) -> float:
    """The step to which values were rounded. Two or three levels are a signal, not rounding."""
    known = x[~np.isnan(x)]
    gaps, moves = np.diff(np.unique(known)), np.diff(known)
    step = float(gaps.min()) if len(gaps) > 2 else float(gaps.min()) / 4
    moved = np.flatnonzero(moves)
    if np.diff(moved, prepend=-1, append=len(moves)).max() < _FLAT_RUN:
        return step
    # A machine that is off reads exactly the same for long. Unblurred, that state is too
    # narrow for the search and the sampler to move in.
    return max(step, float(np.median(np.abs(moves[moved]))) / 4)


def check_usable(usable: Floats, fewest: int, order: int) -> None:
    if (count := int(usable.sum(axis=1).min())) < fewest:
        raise InputError(
            f"too many values are missing: only {count} follow {order} others without a gap, and "
            f"{fewest} must; resample to a coarser clock, or use fewer lags"
        )


def lagged(values: Floats, order: int) -> Floats:
    """`(d, order + 1, n - order)`: each value, and then its lags."""
    n = values.shape[1]
    return np.stack([values[:, order - j : n - j] for j in range(order + 1)], axis=1)


def equilibrium(intercept: Floats, lags: Floats) -> tuple[Floats, Floats]:
    """Draws of each state's mean, and the share of a new mean that the next tick takes up.

    The mean is `intercept / (1 - sum(lags))`, linearised, as a few draws divide by nearly zero.
    """
    pull = 1 - lags.sum(axis=-1)
    usual = np.maximum(pull.mean(axis=0), 1e-3)
    centre = intercept.mean(axis=0) / usual
    wobble = intercept - intercept.mean(axis=0) - (pull - pull.mean(axis=0)) * centre
    return centre + wobble / usual, usual
