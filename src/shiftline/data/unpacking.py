"""Copies a long file's signals and clock into temporary files, a batch at a time."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from shiftline.core.chunks import Spool, check_room, chunks
from shiftline.core.errors import InputError
from shiftline.core.parallel import progress
from shiftline.core.types import Floats
from shiftline.data.batches import Batches
from shiftline.data.clock import Clock, named_clock
from shiftline.data.instants import stamps_of
from shiftline.data.steps import Tally
from shiftline.data.table import Hints, listing


class NeedsWhole(Exception):
    """Only a reader that holds every row can tell what this file means. The message says why."""


def saved_as_text(name: str) -> NeedsWhole:
    return NeedsWhole(f"column {name!r} is not saved as numbers (convert it)")


def unreadable(clock: Sequence[str]) -> NeedsWhole:
    return NeedsWhole(
        f"no single batch shows how to read the times in {listing(clock)} "
        "(save them as timestamps, or pass --date-order or --time none)"
    )


class Unpacker:
    """Copies the signals and the clock into temporary files, and counts what is missing."""

    def __init__(
        self, batches: Batches, signals: list[str], clock: Clock | None, hints: Hints
    ) -> None:
        self._batches, self._signals, self._clock, self._hints = batches, signals, clock, hints
        self.missing, self._untimed = Tally(), Tally()
        self._filled = np.zeros(len(signals), bool)

    def unpack(self) -> tuple[Floats, Any]:
        """The `(T, d)` values, and the `(T,)` stamps or None."""
        batches, timing = self._batches, self._clock.columns if self._clock else ()
        if (ready := self._as_they_lie()) is not None:
            return ready, None
        check_room(8 * batches.length * (len(self._signals) + bool(timing)))
        values, stamps = Spool((batches.length, len(self._signals))), None
        parts = batches.cells(list(dict.fromkeys([*self._signals, *timing])))
        for cells in progress(parts, -(-batches.length // batches.size), "reading"):
            values.append(numbers := self._values(cells))
            if self._clock is not None:
                times = self._stamps(cells, self._clock, numbers)
                stamps = stamps or Spool((batches.length,), times.dtype)
                if times.dtype != stamps.dtype:  # Whole numbers with an empty cell are floats.
                    raise unreadable(timing)
                stamps.append(times)
        if not self._filled.all():
            name = self._signals[self._filled.argmin()]
            raise InputError(
                f"column {name!r} holds nothing; pass --columns that hold real numbers"
            )
        return values.mapped(), stamps and stamps.mapped()

    def untimed_notes(self) -> list[str]:
        untimed = self._untimed
        return [f"kept {untimed.phrase('row')} with no readable time"] if untimed.count else []

    def _as_they_lie(self) -> Floats | None:
        """An `.npy` file of finite float64 signals needs no copy."""
        array, width = self._batches.array, len(self._signals)
        if array is None or array.dtype != np.float64 or self._clock is not None:
            return None
        in_order = self._signals == [str(place + 1) for place in range(self._batches.width)]
        if not (in_order and all(np.isfinite(part).all() for part in chunks(array))):
            return None
        values: Floats = array.reshape(len(array), width)
        return values

    def _values(self, cells: pd.DataFrame) -> Floats:
        for name in self._signals:
            if cells[name].dtype.kind not in "biuf":
                raise saved_as_text(name)
        values = cells[self._signals].to_numpy(np.float64, copy=True)
        known = np.isfinite(values)
        if known.all():
            self._filled[:] = True
        else:
            values[~known] = np.nan
            self.missing.add(cells.index[0] + np.nonzero(~known)[0])
            self._filled |= known.any(axis=0)
        return values

    def _stamps(self, cells: pd.DataFrame, clock: Clock, values: Floats) -> NDArray[Any]:
        """Dates in UTC, or else the clock's own numbers."""
        column = cells[clock.columns[0]]
        if clock.times is None or (len(clock.columns) == 1 and column.dtype.kind == "M"):
            stamps = stamps_of(column)
        else:
            stamps = self._parsed(cells, clock)
        if stamps.dtype.kind not in "iufMm":
            raise unreadable(clock.columns)
        if (untimed := ~np.isfinite(stamps)).any():
            is_last = untimed[-1] and cells.index[-1] == self._batches.length
            if is_last or np.isnan(values[untimed]).all(axis=1).any():
                raise NeedsWhole("it has empty rows or totals (remove the rows without a time)")
            self._untimed.add(cells.index[0] + np.flatnonzero(untimed))
        return stamps

    def _parsed(self, cells: pd.DataFrame, clock: Clock) -> NDArray[Any]:
        try:
            own = named_clock(cells, clock.columns, self._hints.date_order)
        except InputError:
            raise unreadable(clock.columns) from None
        assert clock.times is not None
        if own.times is None or (own.times.dtype, own.reading) != (
            clock.times.dtype,
            clock.reading,
        ):
            raise unreadable(clock.columns)
        return stamps_of(own.times)
