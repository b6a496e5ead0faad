"""What `ordering` finds in a whole clock, found a chunk at a time in a memory-mapped one."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from shiftline.core.chunks import read, spans
from shiftline.core.types import Floats, Ints
from shiftline.core.wording import counted
from shiftline.data.ordering import GAP, duration
from shiftline.data.table import tally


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
        stamps: Dates, durations or numbers, oldest first.
        rows: Their rows in the file.
        usual: The usual step, in seconds unless the stamps are plain numbers.
    """

    def __init__(self, stamps: NDArray[Any], rows: range, usual: float) -> None:
        self._dated = stamps.dtype.kind == "M"
        self._repeated, self._back, self._gaps = Tally(), Tally(), Tally()
        self._first_back, self._longest, self._overlaps = (0, 0.0), 0.0, False
        self._count = len(stamps) - 1
        earlier = np.empty(0)
        for ticks, numbers in _timed(stamps, rows):
            steps = np.diff(ticks, prepend=earlier[-1:])
            ends = numbers[len(numbers) - len(steps) :]
            if (back := steps < 0).any():
                if not self._back.count:
                    self._first_back = int(ends[back][0]), -float(steps[back][0])
                self._overlaps |= np.diff(np.sort(np.r_[earlier, ticks])).min() <= usual / 2
            self._back.add(ends[back])
            self._repeated.add(ends[steps == 0])
            self._gaps.add(ends[steps > GAP * usual])
            self._longest = steps.max(initial=self._longest)
            earlier = ticks if len(ticks) else earlier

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
            size = f" {duration(seconds)}" if self._dated else ""
            more = f" and {counted(others, 'more time')}" if others else ""
            yield f"the clock steps back{size} at row {row}{more} (every row kept)"
        if self._gaps.count:
            size = f", the longest {duration(self._longest)}" if self._dated else ""
            yield self._gaps.phrase("unfilled gap") + size


def _timed(stamps: NDArray[Any], rows: range) -> Iterator[tuple[Floats, Ints]]:
    """The ticks and the row numbers of the rows that have a time."""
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
