"""The exponentially weighted moving average chart."""

import math
from typing import Any

from shiftline.core.checks import positive
from shiftline.core.errors import InputError
from shiftline.core.inline import inlined
from shiftline.core.kernel import kernel
from shiftline.core.types import Floats
from shiftline.online.algorithm import CompiledAlgorithm, Kernels
from shiftline.online.driver import Progress, drive_step
from shiftline.online.memory import (
    MEAN,
    OWN,
    arrive,
    directed,
    learn,
    standardised,
    watching,
)

_SMOOTHING, _AVERAGE, _VARIANCE, _SIZE = range(OWN, OWN + 4)


@inlined
def _step(s: Floats, x: float) -> float:
    x = arrive(s, x)
    z = 0.0
    if watching(s):
        new, old = s[_SMOOTHING], 1 - s[_SMOOTHING]
        s[_AVERAGE] = old * s[_AVERAGE] + new * standardised(s, x - s[MEAN])
        s[_VARIANCE] = old * old * s[_VARIANCE] + new * new
        z = s[_AVERAGE] / math.sqrt(s[_VARIANCE])
    learn(s, x)
    return directed(s, z, -z)


@kernel
def _scan(job: Any) -> Progress:
    return drive_step(_step, job)


class EWMA(CompiledAlgorithm):
    """A fading average of standardised samples, in its own standard errors.

    Args:
        learning_period_size: Samples to learn from before the statistic leaves 0.
        smoothing: The newest sample's weight, up to 1. Small weights find small shifts.
        adaptive_estimation: Keep refining the mean and spread after the learning period.
        direction: Watch for shifts "up", "down" or "both".
    """

    kernels = Kernels(_step, _scan)

    def __init__(
        self,
        learning_period_size: int,
        smoothing: float = 0.2,
        adaptive_estimation: bool = True,
        *,
        direction: str = "both",
    ) -> None:
        memory = self._new_memory(_SIZE, learning_period_size, adaptive_estimation, direction)
        self.smoothing = memory[_SMOOTHING] = positive("smoothing", smoothing)
        if smoothing > 1:
            raise InputError(f"smoothing must be at most 1, not {smoothing!r}")
        super().__init__(memory)
