"""Let the series choose between the built-in likelihoods."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from shiftline.core.protocols import NullModel
from shiftline.data.series import timeseries
from shiftline.latent.detector import LatentModel

# The slower tick model must gain this much more than the frame model to be worth its time.
_EDGE = 1.25
_FEWEST_FRAMES = 8
_MOST_TICKS = 20_000


@dataclass(frozen=True)
class EitherModel:
    """The frame model, unless the tick model sees clearly more. Null worlds choose again."""

    thread_safe: ClassVar[bool] = True

    frames: LatentModel
    ticks: LatentModel

    def choose(self, data: Any) -> LatentModel:
        rivals = self._rivals(data)
        return rivals[0] if len(rivals) == 1 else self._best(data)[1]

    def _rivals(self, data: Any) -> list[LatentModel]:
        values = timeseries(data).values
        known = (~np.isnan(values)).sum(axis=0).min()
        if known < _FEWEST_FRAMES * self.frames.model.tick_multiplier:
            return [self.ticks]
        return [self.frames, self.ticks] if len(values) <= _MOST_TICKS else [self.frames]

    def _best(self, data: Any) -> tuple[float, LatentModel]:
        scored = [(model.statistic(data), model) for model in self._rivals(data)]
        return scored[-1] if scored[-1][0] > _EDGE * scored[0][0] else scored[0]

    @property
    def null_model(self) -> NullModel:
        return self.frames.null_model

    def statistic(self, series: Any) -> float:
        return self._best(series)[0]

    def fired(self, series: Any, seed: int) -> tuple[str, ...]:
        return self.choose(series).fired(series, seed)
