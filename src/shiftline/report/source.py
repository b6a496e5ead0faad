"""The signals behind a result, and how to say where a sample stands."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from shiftline.core.types import Floats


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
    def axis(self) -> tuple[Floats, bool, str]:
        """Each sample's place on a chart, whether that is a date in milliseconds, and the label."""
        clock = self.clock
        if not self._kind:
            return np.arange(len(self.values), dtype=np.float64), False, "index"
        dated, label = False, str(clock.name or "time")
        if self._kind == "M":
            unit = pd.Timedelta(milliseconds=1)
            dated = not clock[:1000].diff().median() < unit  # A browser's dates are no finer.
            label = "time" if clock.tz is None else f"time ({clock.tz})"
            if dated:
                clock = (clock.tz_localize(None) - pd.Timestamp(0).as_unit(clock.unit)) / unit
            else:
                clock, label = (clock - clock.min()).total_seconds(), f"seconds since {clock.min()}"
        elif self._kind == "m":
            clock, label = clock.total_seconds(), "seconds"
        # A sample without a time stands at the last known one.
        return pd.Series(clock, dtype=float).ffill().bfill().to_numpy(), dated, label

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
