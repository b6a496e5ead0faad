"""Where a clock is uneven, found a chunk at a time so that it may be memory-mapped."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from shiftline.core.chunks import read, spans
from shiftline.core.types import Floats, Ints
from shiftline.core.wording import counted
from shiftline.data.table import tally

GAP = 1.9  # Times the usual step.
_UNITS = (("d", 86400), ("h", 3600), ("min", 60), ("s", 1), ("ms", 1e-3), ("µs", 1e-6))


@dataclass
class Tally:
    """How many rows are of some kind, and the first in the file."""

    count: int = 0
    first: int = 2**62

    def add(self, rows: Ints) -> None:
        self.count += len(rows)
        self.first = int(rows.min(initial=self.first))

    def phrase(self, noun: str) -> str:
        return tally(range(self.first, self.first + self.count), noun)


class Steps:
    """The uneven steps of a clock.

    Args:
        parts: Consecutive runs of ticks, oldest first, each with its rows in the file.
        sample: Enough of the steps to show the usual one.
        dated: Whether the ticks are the seconds of dates.
    """

    def __init__(self, parts: Iterable[tuple[Floats, Ints]], sample: Floats, dated: bool) -> None:
        forward = sample[sample > 0]
        usual = np.median(forward) if len(forward) else np.inf
        self._repeated, self._back, self._gaps = Tally(), Tally(), Tally()
        self._first_back, self._longest, self._overlaps = (0, 0.0), 0.0, False
        self._dated, self._count = dated, 0
        earlier = np.empty(0)
        for ticks, numbers in parts:
            steps = np.diff(ticks, prepend=earlier[-1:])
            ends = numbers[len(numbers) - len(steps) :]
            if (back := steps < 0).any():
                if not self._back.count:
                    self._first_back = int(ends[back][0]), -float(steps[back][0])
                self._overlaps |= np.diff(np.sort(np.r_[earlier, ticks])).min() <= usual / 2
            self._count += len(steps)
            self._back.add(ends[back])
            self._repeated.add(ends[steps == 0])
            self._gaps.add(ends[steps > GAP * usual])
            self._longest = steps.max(initial=self._longest)
            earlier = ticks if len(ticks) else earlier

    @property
    def may_often_repeat(self) -> bool:
        """Whether many times could come more than once, as those of several series do."""
        return bool(self._back.count) or 10 * self._repeated.count > self._count

    @property
    def in_order(self) -> bool:
        """Whether the clock only runs forward, or is now and then set back over itself."""
        back = self._back.count
        return not back or (self._overlaps and back <= max(2, self._count // 10))

    def notes(self) -> Iterator[str]:
        if self._repeated.count:
            yield f"kept {self._repeated.phrase('repeated time')}"
        if self._back.count:
            (row, seconds), others = self._first_back, self._back.count - 1
            size = f" {_duration(seconds)}" if self._dated else ""
            more = f" and {counted(others, 'more time')}" if others else ""
            yield f"the clock steps back{size} at row {row}{more} (every row kept)"
        if self._gaps.count:
            size = f", the longest {_duration(self._longest)}" if self._dated else ""
            yield self._gaps.phrase("unfilled gap") + size


def _duration(seconds: float) -> str:
    """Such as "1.5 h"."""
    unit, size = next((u for u in _UNITS if seconds >= u[1]), _UNITS[-1])
    return f"{round(seconds / size, 1):g} {unit}"


def timed_parts(stamps: NDArray[Any], rows: range) -> Iterator[tuple[Floats, Ints]]:
    """The ticks of those dates, durations or numbers that are known, and their `rows`."""
    origin = None
    for span in spans(len(stamps)):
        part, numbers = read(stamps, span), rows[span]
        known = np.isfinite(part)
        if origin is None and known.any():
            origin = part[known.argmax()]
        if origin is not None:
            ticks = (part - origin) / np.timedelta64(1, "s") if part.dtype.kind in "Mm" else part
            places = np.arange(numbers.start, numbers.stop, numbers.step)
            pick = slice(None) if known.all() else known
            yield ticks[pick].astype(float, copy=False), places[pick]
