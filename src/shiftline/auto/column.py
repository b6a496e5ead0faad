"""One column on its way through the tests, and the evidence that they leave on it."""

import math
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from shiftline.auto.level import Levels
from shiftline.auto.smoothing import moments, robust_scale
from shiftline.auto.verdict import Verdict
from shiftline.core.types import Floats, Ints

_FAR = 5.0  # In deviations of the noise.


class Clue(NamedTuple):
    """One test's evidence for a change. Indices are the table's; `log_p` is for all tests."""

    log_p: float
    index: int  # type: ignore[assignment]
    low: int
    high: int
    reach: tuple[int, int]
    column: int
    test: str
    verdict: Verdict = Verdict(0.0)


class StuckRun(NamedTuple):
    """The table's rows `start` up to `stop` all read `value`. A brief run is only an event."""

    start: int
    stop: int
    value: float
    lasts: bool


@dataclass(eq=False)
class Column:
    """What was learnt about one column.

    Attributes:
        number: Its place in the table.
        rows: The table's rows at which it has a live value.
        y: Those values, as `(value - centre) / scale` once `levels` is set.
        t: Their times, in usual steps.
        grain: If its readings flicker between whole steps, the size of a step in `y`; else 0.
        levels: None if the column is constant or nearly empty.
        smooth: A polynomial between each pair of lasting changes of level.
        passing: Spans of `y` that two breaks open and close.
        log_p: The evidence for any change in it, allowing for the other columns.
    """

    number: int
    rows: Ints
    y: Floats
    t: Floats
    centre: float = 0.0
    scale: float = 1.0
    grain: float = 0.0
    levels: Levels | None = None
    smooth: Floats = field(default_factory=lambda: np.zeros(0))
    clues: list[Clue] = field(default_factory=list)
    stuck: list[StuckRun] = field(default_factory=list)
    passing: list[tuple[int, int]] = field(default_factory=list)
    log_p: float = 0.0

    @property
    def periods(self) -> tuple[float, ...]:
        """Its seasons, in usual steps."""
        if self.levels is None:
            return ()
        seasons = self.levels.seasons
        return tuple(float(1 / f) for f in (*seasons.frequencies, seasons.slow) if f)

    @property
    def trend(self) -> tuple[float, float] | None:
        """Its first and last smooth level, if it moves far beyond its noise without a break."""
        if self.levels is None or self.levels.breaks:
            return None
        y = self.levels.search.y
        noise = math.sqrt(moments(y - self.smooth)[1])
        # A polynomial rounds a steep end off.
        slack = 3 * robust_scale(y[1:] - y[:-1])
        ends = self.smooth[[0, -1]].clip(y[[0, -1]] - slack, y[[0, -1]] + slack)
        first, last = ends.clip(self.y.min(), self.y.max()).tolist()
        if abs(last - first) <= _FAR * max(noise, self.grain):
            return None
        return self.reading(first), self.reading(last)

    def reading(self, level: float) -> float:
        """A `level` of `y` in the column's unit. Rounding error would show a zero as 1e-15."""
        value = self.centre + self.scale * float(level)
        return 0.0 if abs(value) < 1e-12 * self.scale else value

    def at(self, index: int) -> int:
        """The position in `y` of a row of the table, or of the next row that has a value."""
        return int(self.rows.searchsorted(index))

    def keep(self, wanted: np.typing.NDArray[np.bool_]) -> None:
        """Hide the other samples from the tests."""
        self.rows, self.y, self.t = self.rows[wanted], self.y[wanted], self.t[wanted]
