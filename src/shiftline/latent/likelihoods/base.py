"""What all likelihoods share: their checks on a series, and their part in `certify`."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike

from shiftline.core.checks import finite, one_of
from shiftline.core.columns import refuse_infinity
from shiftline.core.errors import InputError
from shiftline.core.protocols import NullModel
from shiftline.core.types import Floats
from shiftline.data.series import Target, TimeSeries, timeseries
from shiftline.latent.chain import MarkovChain, logits_of
from shiftline.latent.design import Design
from shiftline.latent.posterior import Posterior

if TYPE_CHECKING:
    from shiftline.latent.detector import LatentModel

_MOST_COLUMNS = 16
_RAREST_MOVE = 1e-12
_LARGEST = 1e306  # Larger values overflow in their differences.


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
            moves: The transition matrix, with rows that add up to 1 and no entry below 1e-12.
            start: The distribution of the first state.
        """
        design = self.designs(timeseries(data).select(target))[0]
        posterior = Posterior(design, self.chain, np.size(start))
        wanted = (posterior.states, len(design.own_priors)), (len(design.shared_priors),)
        if (np.shape(own), np.shape(shared)) != wanted or np.shape(moves) != (np.size(start),) * 2:
            raise InputError(f"own and shared must have shapes {wanted}, and moves must be square")
        moves, start = np.asarray(moves, dtype=np.float64), np.ravel(start)
        totals = np.append(moves.sum(axis=1), start.sum())
        if start.min() < 0 or moves.min() < _RAREST_MOVE or not np.allclose(totals, 1, atol=0.01):
            raise InputError(
                "start and each row of moves must be chances that add up to 1, and no move may be "
                f"rarer than {_RAREST_MOVE:g}; give an impossible one that chance"
            )
        posterior.model.start[:] = start
        theta = np.concatenate([logits_of(moves), np.ravel(own), np.ravel(shared)])
        return posterior.heights(theta)[1]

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
