"""FOCuS: the best likelihood ratio over every change time and every shift size.

The best change time is always a corner of the convex hull of the cumulative sum, and the hull
of n noisy samples has about 2 ln(n) corners. So only those are kept.
"""

from typing import Any

from shiftline.core.inline import inlined
from shiftline.core.kernel import kernel
from shiftline.core.types import Floats
from shiftline.online.algorithm import CompiledAlgorithm, Counts, Kernels
from shiftline.online.driver import Progress, drive_step
from shiftline.online.memory import (
    COUNT,
    FALLS,
    MEAN,
    OWN,
    RISES,
    SEEN,
    SQUARES,
    arrive,
    learn,
    standardised,
    watching,
)

CORNERS = 64
# Each side of the hull is its number of corners, and then their (time, sum) pairs.
_TOTAL, _LOWER = OWN, OWN + 1
_UPPER = _LOWER + 1 + 2 * CORNERS
_SIZE = _UPPER + 1 + 2 * CORNERS


@inlined
def _thin(s: Floats, first: int, end: int, now: float) -> None:
    """Drop the corner whose neighbours stand in for it best. Only a smooth trend gets here."""
    victim, narrowest = first + 2, 1e300
    for i in range(first + 2, end - 2, 2):
        gap = (s[i + 2] - s[i - 2]) / min(s[i], now - s[i])
        if gap < narrowest:
            victim, narrowest = i, gap
    for i in range(victim, end - 2):
        s[i] = s[i + 2]


@inlined
def _extend(s: Floats, hull: int, now: float, total: float) -> float:
    """Add a point to a lower hull. Returns the most that a rise lowers the squared error."""
    first = hull + 1
    end = first + 2 * int(s[hull])
    while end > first + 2:
        time, height = s[end - 4], s[end - 3]
        if (s[end - 1] - height) * (now - time) < (total - height) * (s[end - 2] - time):
            break
        end -= 2
    best = 0.0
    for i in range(first + 2, end, 2):
        depth = s[i] * total - now * s[i + 1]
        best = max(best, depth * depth / (s[i] * (now - s[i])))
    if end == first + 2 * CORNERS:
        _thin(s, first, end, now)
        end -= 2
    s[end], s[end + 1] = now, total
    s[hull] = (end - first) // 2 + 1
    return best / now


@inlined
def _step(s: Floats, x: float) -> float:
    x = arrive(s, x)
    s[_TOTAL] += x
    gain = 0.0
    if s[RISES]:
        gain = _extend(s, _LOWER, s[COUNT], s[_TOTAL])
    if s[FALLS]:
        gain = max(gain, _extend(s, _UPPER, s[COUNT], -s[_TOTAL]))
    value = 0.0
    if watching(s) and gain:
        if s[SQUARES] > 0:
            value = 0.5 * gain * (s[SEEN] - 1) / s[SQUARES]
        else:
            value = 0.5 * standardised(s, x - s[MEAN]) ** 2
    learn(s, x)
    return value


@kernel
def _scan(job: Any) -> Progress:
    return drive_step(_step, job)


class FOCuS(CompiledAlgorithm):
    """The Gaussian log likelihood ratio of a shift in the mean, whatever its time and size.

    The mean before the shift is unknown too, so there is nothing to tune.

    Args:
        learning_period_size: Samples to learn the spread from before the statistic leaves 0.
        adaptive_estimation: Keep refining the spread after the learning period.
        direction: Watch for shifts "up", "down" or "both".
    """

    kernels = Kernels(_step, _scan)

    def __init__(
        self,
        learning_period_size: int,
        adaptive_estimation: bool = True,
        *,
        direction: str = "both",
    ) -> None:
        memory = self._new_memory(_SIZE, learning_period_size, adaptive_estimation, direction)
        memory[_LOWER] = memory[_UPPER] = 1  # Both sides start at (0, 0).
        super().__init__(memory)

    def _counts(self) -> Counts:
        return super()._counts() | dict.fromkeys((_LOWER, _UPPER), (1, CORNERS))
