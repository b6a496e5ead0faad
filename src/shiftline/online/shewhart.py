"""The Shewhart chart of a moving average."""

from typing import Any

import numpy as np

from shiftline.core.checks import whole
from shiftline.core.errors import InputError
from shiftline.core.inline import inlined
from shiftline.core.kernel import kernel
from shiftline.core.types import Floats
from shiftline.online.algorithm import CompiledAlgorithm, Counts, Kernels
from shiftline.online.driver import Progress, drive_step
from shiftline.online.memory import (
    COUNT,
    MEAN,
    ORIGIN,
    OWN,
    SEEN,
    SQUARES,
    arrive,
    directed,
    in_spreads,
    learn,
    watching,
)

_WIDTH, _TOTAL, _LAP_TOTAL, _SLOT, _RING = range(OWN, OWN + 5)


@inlined
def _step(s: Floats, x: float) -> float:
    x = arrive(s, x)
    z = 0.0
    if watching(s) and s[SQUARES] > 0:
        z = in_spreads(s[_TOTAL] - s[_WIDTH] * s[MEAN], s[SQUARES] * s[_WIDTH], s[SEEN])
    learn(s, x)
    slot = _RING + int(s[_SLOT])
    s[_TOTAL] += x - s[slot]
    s[slot] = x
    s[_LAP_TOTAL] += x
    s[_SLOT] += 1
    if s[_SLOT] == s[_WIDTH]:  # A fresh sum each lap, so that rounding never builds up.
        s[_TOTAL], s[_LAP_TOTAL], s[_SLOT] = s[_LAP_TOTAL], 0.0, 0.0
    return directed(s, z, -z)


@kernel
def _scan(job: Any) -> Progress:
    return drive_step(_step, job)


class ShewhartControlChart(CompiledAlgorithm):
    """How many standard errors the mean of the last samples lies from the mean of all.

    Both means leave out the newest sample.

    Args:
        learning_period_size: Samples to learn from before the statistic leaves 0.
        window_size: Samples in the moving average, at most the learning period.
        direction: Watch for shifts "up", "down" or "both".
    """

    kernels = Kernels(_step, _scan)

    def __init__(
        self, learning_period_size: int, window_size: int, *, direction: str = "both"
    ) -> None:
        self.window_size = whole("window_size", window_size)
        memory = self._new_memory(_RING + window_size, learning_period_size, True, direction)
        if window_size > learning_period_size:
            raise InputError(
                f"window_size {window_size} exceeds learning_period_size "
                f"{learning_period_size}; shorten the window or learn for longer"
            )
        memory[_WIDTH] = window_size
        super().__init__(memory)

    def _counts(self) -> Counts:
        return super()._counts() | self._fixed(_WIDTH) | {_SLOT: (0, self.window_size - 1)}

    def _details(self, s: Floats) -> dict[str, Any]:
        window = np.roll(s[_RING:], -int(s[_SLOT]))[max(0, self.window_size - int(s[COUNT])) :]
        return {**super()._details(s), "window_contents": (window + s[ORIGIN]).tolist()}
