"""The run length at every threshold, from runs at one.

A run's ladder is the record highs of its statistic. Under any lower threshold, the run would
have ended at the first rung above it.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from shiftline.core.kernel import kernel
from shiftline.core.types import Floats
from shiftline.online.driver import RESET, SKIPPED
from shiftline.online.running import Marks


@kernel
def rungs_of(statistics: Floats, marks: Marks) -> Floats:
    """A row for each rung: its height and the samples spent on it. Each run starts at -inf."""
    rungs = np.empty((2 * len(statistics), 2))
    count, ended, height, span = 0, True, 0.0, 0
    for t in range(len(statistics)):
        if marks[t] == SKIPPED:
            continue
        if ended:
            rungs[count, 0] = height = -math.inf
            rungs[count, 1] = span = 0
            count += 1
        if statistics[t] > height:
            rungs[count, 0] = height = statistics[t]
            count, span = count + 1, 0
        rungs[count - 1, 1] = span = span + 1
        ended = (marks[t] & RESET) != 0
    return rungs[:count].copy()


class Estimate(NamedTuple):
    threshold: float
    run_length: float
    alarms: int
    error: float  # The standard error, as a share of the run length.
    finished: Floats  # The lengths of the runs that ended in an alarm.

    @property
    def dispersion(self) -> float:
        """The variance of the waits between alarms: 1 if alarms come as if by chance."""
        return max(self.alarms, 1) * self.error**2


class Ladders:
    """Many runs. One that was cut short counts with its samples but without an alarm."""

    def __init__(self, rungs: Sequence[Floats], skip_period: int, relearns: bool = False) -> None:
        self._heights, self._spans = np.concatenate(rungs).T
        self._starts = np.flatnonzero(self._heights == -math.inf)
        self._peaks = np.maximum.reduceat(self._heights, self._starts)
        self._skip_period, self._relearns = skip_period, relearns

    def at(self, threshold: float) -> Estimate:
        ended = self._peaks > threshold
        below = np.add.reduceat(self._spans * (self._heights <= threshold), self._starts)
        lengths = below + ended + self._skip_period * (ended if self._relearns else 1)
        alarms = int(ended.sum())
        mean = float(lengths.sum()) / (alarms or 0.5)
        error = math.sqrt(((lengths - mean * ended) ** 2).sum()) / lengths.sum()
        return Estimate(threshold, mean, alarms, float(error), lengths[ended])

    def nearest(self, run_length: float, ceiling: float = math.inf) -> Estimate | None:
        """The threshold, up to `ceiling`, that is crossed and comes closest to `run_length`."""
        heights = np.unique(self._heights[np.isfinite(self._heights)])
        # Halfway between heights, so that rounding cannot tip a tie. Never as high as the next.
        levels = np.minimum((heights[:-1] + heights[1:]) / 2, np.nextafter(heights[1:], -np.inf))
        levels = np.minimum(levels[heights[:-1] <= ceiling], ceiling)
        low, high = 0, len(levels) - 1
        while high - low > 1:
            middle = (low + high) // 2
            if self.at(levels[middle]).run_length < run_length:
                low = middle
            else:
                high = middle
        pair = [self.at(float(level)) for level in levels[low : high + 1]]
        return min(pair, key=lambda e: abs(math.log(e.run_length / run_length)), default=None)
