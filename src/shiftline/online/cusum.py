"""Page's two-sided CUSUM, for the mean and for the variance."""

import math
from typing import Any

from shiftline.core.checks import finite
from shiftline.core.inline import inlined
from shiftline.core.kernel import kernel
from shiftline.core.types import Floats
from shiftline.online.algorithm import CompiledAlgorithm, Kernels
from shiftline.online.driver import Progress, drive_step
from shiftline.online.memory import (
    MEAN,
    OWN,
    SEEN,
    SQUARES,
    arrive,
    directed,
    in_spreads,
    learn,
    standardised,
    watching,
)

DELTA, UP, DOWN, AFTER_SUMS = range(OWN, OWN + 4)
_INFLATION = _PREVIOUS = AFTER_SUMS
# The mean and standard deviation of sqrt|z| for a standard normal z.
_ROOT_MEAN, _ROOT_SPREAD = 0.82218, 0.34914


@inlined
def accumulate(s: Floats, z: float) -> float:
    return climb(s, z - s[DELTA], -(z + s[DELTA]))


@inlined
def climb(s: Floats, up: float, down: float) -> float:
    s[UP] = max(0.0, s[UP] + up)
    s[DOWN] = max(0.0, s[DOWN] + down)
    return directed(s, s[UP], s[DOWN])


class TwoSidedCusum(CompiledAlgorithm):
    """Sums of the excess over `delta`, upward and downward."""

    def _sums_memory(
        self, size: int, learning: int, delta: float, adaptive: bool, direction: str
    ) -> Floats:
        memory = self._new_memory(size, learning, adaptive, direction)
        self.delta = memory[DELTA] = finite("delta", delta, 0)
        return memory

    def _details(self, s: Floats) -> dict[str, Any]:
        sums = {"up": float(s[UP]), "down": float(s[DOWN])}
        return {**super()._details(s), "statistics": sums}


class ForecastCusum(TwoSidedCusum):
    """Sums of forecast errors. It keeps no mean or variance of the signal to report."""

    def _details(self, s: Floats) -> dict[str, Any]:
        return {"statistics": super()._details(s)["statistics"]}


@inlined
def _mean_step(s: Floats, x: float) -> float:
    x = arrive(s, x)
    value = 0.0
    if watching(s):
        value = accumulate(s, in_spreads(x - s[MEAN], s[SQUARES] * s[_INFLATION], s[SEEN] - 1))
    learn(s, x)
    return value


@kernel
def _mean_scan(job: Any) -> Progress:
    return drive_step(_mean_step, job)


class PageTwoSidedCusum(TwoSidedCusum):
    """Accumulates evidence that the mean has moved.

    Args:
        learning_period_size: Samples to learn from before the statistic leaves 0.
        delta: Slack in standard deviations: half the shift that you most want to find.
        cov_reg: The share by which the variance is raised.
        adaptive_estimation: Keep refining the mean and spread after the learning period.
        direction: Watch for shifts "up", "down" or "both".
    """

    kernels = Kernels(_mean_step, _mean_scan)

    def __init__(
        self,
        learning_period_size: int,
        delta: float = 0.0,
        cov_reg: float = 1e-6,
        adaptive_estimation: bool = True,
        *,
        direction: str = "both",
    ) -> None:
        self.cov_reg = finite("cov_reg", cov_reg, 0)
        memory = self._sums_memory(
            _INFLATION + 1, learning_period_size, delta, adaptive_estimation, direction
        )
        memory[_INFLATION] = 1 + cov_reg
        super().__init__(memory)


@inlined
def _variance_step(s: Floats, x: float) -> float:
    x = arrive(s, x)
    value = 0.0
    if watching(s):
        jump = standardised(s, abs(x - s[_PREVIOUS]))
        z = (math.sqrt(jump * 0.5**0.5) - _ROOT_MEAN) * (1 / _ROOT_SPREAD)
        # A signal that has always been constant has not become quieter.
        value = accumulate(s, z if jump or s[SQUARES] else 0.0)
    learn(s, x)
    s[_PREVIOUS] = x if watching(s) else s[MEAN]
    return value


@kernel
def _variance_scan(job: Any) -> Progress:
    return drive_step(_variance_step, job)


class VarianceTwoSidedCUSUM(TwoSidedCusum):
    """Accumulates evidence that the steps between samples have grown or shrunk.

    Args:
        learning_period_size: Samples to learn from before the statistic leaves 0.
        delta: Slack, in standard deviations of the root of a step.
        adaptive_estimation: Keep refining the spread after the learning period.
        direction: Watch for the variance to go "up", "down" or "both".
    """

    kernels = Kernels(_variance_step, _variance_scan)

    def __init__(
        self,
        learning_period_size: int,
        delta: float = 0.0,
        adaptive_estimation: bool = True,
        *,
        direction: str = "both",
    ) -> None:
        size = _PREVIOUS + 1
        super().__init__(
            self._sums_memory(size, learning_period_size, delta, adaptive_estimation, direction)
        )
