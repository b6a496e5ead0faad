"""`recover`, and its settings as an object that `certify` and `calibrate` can take."""

import warnings
from dataclasses import dataclass, fields, replace
from numbers import Integral
from typing import Any

from shiftline.core.checks import whole
from shiftline.core.containers import clock_of
from shiftline.core.detection import Detection
from shiftline.core.errors import InputError
from shiftline.core.protocols import NullModel
from shiftline.data.series import Target, TimeSeries, timeseries
from shiftline.latent.chain import MarkovChain
from shiftline.latent.design import MOST_STATES
from shiftline.latent.likelihoods import Likelihood, spectral_whittle
from shiftline.latent.result import LatentResult
from shiftline.latent.sampling import sample
from shiftline.latent.search import Finding, find_modes

_MOST_DRAWS = 10_000_000


class ConvergenceWarning(UserWarning):
    """The chains still disagreed after several longer runs, so no verdict is given."""


@dataclass(frozen=True)
class LatentModel:
    """A likelihood with the settings of `recover`. `latent_model` makes one.

    `model`, `states`, `chain`, `draws`, `warmup`, `chains`, `seed` and `decode_draws` mean what
    they do in `recover`.
    """

    model: Likelihood
    states: int | str = 2
    chain: MarkovChain | None = None
    draws: int | None = None
    warmup: int | None = None
    chains: int = 4
    seed: int = 0
    decode_draws: int = 150

    def __post_init__(self) -> None:
        if not isinstance(self.model, Likelihood):
            raise InputError(
                f"model must be a likelihood, not {self.model!r}; call spectral_whittle(), "
                "switching_ar() or custom_likelihood(...)"
            )
        allowed = "auto", "levels", *range(2, MOST_STATES + 1)
        if not isinstance(self.states, str | Integral) or self.states not in allowed:
            raise InputError(
                f"states must be 2 to {MOST_STATES}, 'levels' or 'auto', not {self.states!r}"
            )
        if not isinstance(self.chain, MarkovChain | None):
            raise InputError(f"chain must be a MarkovChain or None, not {self.chain!r}")
        lowest = {"draws": 8, "warmup": 0, "chains": 1, "seed": 0, "decode_draws": 1}
        for name, minimum in lowest.items():
            if getattr(self, name) is not None or name not in ("draws", "warmup"):
                whole(name, getattr(self, name), minimum)
        if self.chains * sum(self._lengths(rows=0)) > _MOST_DRAWS:
            raise InputError(f"more than {_MOST_DRAWS:,} draws in all were asked for; use fewer")

    @property
    def options(self) -> dict[str, Any]:
        """The settings, as keywords for `recover`."""
        return {field.name: getattr(self, field.name) for field in fields(self)[1:]}

    @property
    def null_model(self) -> NullModel:
        """Worlds for `certify` and `calibrate`."""
        return self.model.null_model

    @property
    def thread_safe(self) -> bool:
        """Whether several worlds may be fitted at once."""
        return self.model.thread_safe

    def with_options(self, **options: Any) -> "LatentModel":
        """A copy with `options`, which are settings of `recover`."""
        if unknown := options.keys() - self.options.keys():
            raise InputError(
                f"there is no setting {min(unknown)!r}; choose from {', '.join(self.options)}"
            )
        return replace(self, **options)

    def run(self, data: Any, target: Target = None) -> LatentResult:
        """`recover` on the `target` columns of `data`, with these settings."""
        series = timeseries(data).select(target)
        finding = self._find(series)
        result = self._sample(series, finding)
        if finding.could_fire and not result.converged:
            warnings.warn(
                f"the fit has not converged (R-hat {result.rhat_max:.2f}, {result.ess_min:.0f} "
                f"effective draws, {result.divergences} divergences), so no mechanism fires; try "
                "more draws, fewer states or the other likelihood",
                ConvergenceWarning,
                stacklevel=3,
            )
        return result

    def detect(self, data: Any) -> Detection:
        """The switches, if any mechanism fires, as rows of `data`."""
        result = self.run(data)
        clock = data.clock[data.ticks] if isinstance(data, TimeSeries) else clock_of(data)
        changes = result.change_points if result.fired() else ()
        return Detection(changes, result.statistic, clock=clock)

    def statistic(self, series: Any) -> float:
        """Twice the log likelihood that the states gain over a single one in `series`."""
        return self._find(timeseries(series)).statistic

    def fired(self, series: Any, seed: int) -> tuple[str, ...]:
        """The blocks that fire in `series` with this sampler `seed`. Samples only if some could."""
        series = timeseries(series)
        finding = self._find(series)
        return (
            replace(self, seed=seed)._sample(series, finding).fired() if finding.could_fire else ()
        )

    def _lengths(self, rows: int) -> tuple[int, int]:
        """Draws and warm-up. A long series makes each dear, and its posterior easy to sample."""
        usual = 1000 if rows <= 100_000 else 200
        return self.draws or usual, usual if self.warmup is None else self.warmup

    def _find(self, series: TimeSeries) -> Finding:
        return find_modes(self.model.designs(series), self.chain or self.model.chain, self.states)

    def _sample(self, series: TimeSeries, finding: Finding) -> LatentResult:
        budget = self.chains, *self._lengths(len(series.ticks)), self.seed
        drawn = sample(finding.mode, *budget, insist=finding.could_fire)
        return LatentResult(series, self.model, finding, drawn, self.decode_draws)


def latent_model(model: Likelihood | None = None, **options: Any) -> LatentModel:
    """Bundle a likelihood `model`, by default `spectral_whittle()`, with `recover`'s `options`."""
    return LatentModel(spectral_whittle() if model is None else model).with_options(**options)


def recover(
    data: Any,
    target: Target = None,
    model: Likelihood | None = None,
    *,
    states: int | str = 2,
    chain: MarkovChain | None = None,
    draws: int | None = None,
    warmup: int | None = None,
    chains: int = 4,
    seed: int = 0,
    decode_draws: int = 150,
) -> LatentResult:
    """Find when each hidden state was on, and what it changed.

    Args:
        data: A `timeseries`, table or array. Missing values are summed out.
        target: The column to read, or several that switch together; all by default.
        model: The likelihood; `spectral_whittle()` by default.
        states: 2 to 6; "levels" for 2, or one for each level that is plain to see; or "auto"
            to add more for as long as they pay their way.
        chain: The prior on how long states last; by default the likelihood's own.
        draws: Draws to keep from each chain; by default 1,000, or 200 past 100,000 rows. A fit
            that has not converged takes more.
        warmup: Draws of each chain that only tune the sampler, with the same default.
        chains: How many chains to run.
        seed: Seeds the sampler. The search for the best mode has no randomness.
        decode_draws: How many draws to average for the state probabilities.
    """
    likelihood = spectral_whittle() if model is None else model
    settings = LatentModel(likelihood, states, chain, draws, warmup, chains, seed, decode_draws)
    return settings.run(data, target)
