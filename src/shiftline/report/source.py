"""The signals behind a result, and how to say where a sample stands."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from shiftline.core.types import Floats
from shiftline.plot.axis import TimeAxis, time_axis

_MILLISECOND = np.timedelta64(1, "ms")  # A browser's dates are no finer.


def _milliseconds(dates: Any) -> Any:
    return (dates - np.datetime64(0, "s")) / _MILLISECOND


@dataclass(frozen=True, eq=False)
class Source:
    """`(T, d)` values and their names, with each sample's time and row in its file if known.

    Where the values stand on an even clock, `samples` has each one's index in the user's data,
    or -1 if the clock skipped it.
    """

    values: Floats
    names: Sequence[str]
    clock: Any = None
    rows: Any = None
    samples: Any = None

    @cached_property
    def _kind(self) -> str:
        known = self.clock is not None and not isinstance(self.clock, pd.RangeIndex)
        return self.clock.dtype.kind if known and self.clock.dtype.kind in "Mmiuf" else ""

    @cached_property
    def daily(self) -> bool:
        return self._kind == "M" and self.clock.dropna().is_normalized

    @cached_property
    def axis(self) -> TimeAxis:
        """Each sample's place on a chart. Dates are in milliseconds."""
        clock = self.clock
        if not self._kind:
            return time_axis(pd.RangeIndex(len(self.values)), _milliseconds)
        if self._kind == "M" and clock[:1000].diff().median() < _MILLISECOND:
            seconds = time_axis(clock - clock.min(), _milliseconds)
            return seconds._replace(label=f"seconds since {clock.min()}")
        return time_axis(clock.rename(clock.name or "time"), _milliseconds)

    def when(self, index: int) -> str:
        """A sample's time, or its index if it has none."""
        if not self._kind or pd.isna(time := self.clock[index]):
            return f"index {index}"
        if self._kind in "Mm":
            return str(time.date() if self.daily else time)
        return f"{self.clock.name or 'time'} {time:.12g}"

    def between(self, low: int, high: int) -> str:
        if low == high:
            return self.when(low)
        first, last = self.when(low), self.when(high)
        shared = first.partition(" ")[0] + " "
        return f"{first} to {last.removeprefix(shared)}"

    @property
    def place_header(self) -> list[str]:
        return ["Time"] * bool(self._kind) + ["Index"] + ["Row"] * (self.rows is not None)

    def place(self, index: int) -> list[str]:
        """A sample's cells under `place_header`."""
        sample = index if self.samples is None else self.samples[index]
        numbers = [sample] if self.rows is None else [sample, self.rows[sample]]
        written = [str(number) if sample >= 0 else "-" for number in numbers]
        return [self.when(index)] * bool(self._kind) + written

    def extent(self) -> str:
        """What was examined, as a sentence."""
        count = len(self.values)
        signals = self.names[0] if len(self.names) == 1 else f"{len(self.names):,} signals"
        span = f", from {self.when(0)} to {self.when(count - 1)}" if self._kind else ""
        count = count if self.samples is None else int((self.samples >= 0).sum())
        return f"The data is {count:,} samples of {signals}{span}."
