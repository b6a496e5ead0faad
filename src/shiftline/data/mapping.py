"""A long Parquet or `.npy` file as a `Recording` whose arrays are memory maps.

The first batch shows the clock and the signals, as a whole file does to `read_recording`. One
pass then unpacks those columns into temporary files.
"""

import os
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from shiftline.core.chunks import Spool, check_room, chunks, is_mapped, read
from shiftline.core.errors import InputError
from shiftline.core.files import FilePath
from shiftline.core.parallel import progress
from shiftline.core.types import Floats
from shiftline.data.annotations import is_annotation
from shiftline.data.batches import Batches, long_batches
from shiftline.data.cells import Kind, usual_kind
from shiftline.data.clock import Clock, is_counter, named_clock, runs_one_way
from shiftline.data.formats import typed_table
from shiftline.data.groups import grouping_column, refuse_several
from shiftline.data.instants import stamps_of
from shiftline.data.reading import (
    checked,
    choose_clock,
    find_signals,
    read_recording,
    summary,
)
from shiftline.data.recording import Recording
from shiftline.data.steps import Steps, Tally, timed_parts
from shiftline.data.table import Hints, Table, find_columns, listing, sample_text


class NeedsWhole(Exception):
    """Only a reader that holds every row can tell what this file means. The message says why."""


def open_recording(
    path: FilePath,
    time: str | None = None,
    columns: Sequence[str] | None = None,
    hints: Hints | None = None,
) -> Recording:
    """Read a file of any length, for the subspace scorers and the online detectors.

    The result is that of `read_recording`. For a long Parquet or `.npy` file its arrays are
    memory-mapped, and its `table` holds only the time column and the signals.

    Args:
        path: The file.
        time: The time column, or "none" to take the rows as they stand. Found if None.
        columns: The signals. If None, every column of numbers that is not a clock, a counter
            or a label of zeros and ones.
        hints: Answers to what the file leaves open.
    """
    columns = [columns] if isinstance(columns, str) else columns
    try:
        mapped = map_recording(path, time, columns, hints)
    except NeedsWhole as reason:
        try:
            whole = read_recording(path, time, columns, (), hints)
        except InputError as error:
            raise InputError(f"{reason}; read whole: {error}") from None
        return replace(whole, note=f"{whole.note}; read whole, since {reason}")
    return mapped or read_recording(path, time, columns, (), hints)


def open_series(
    path: FilePath,
    time: str | None = None,
    columns: Sequence[str] | None = None,
    hints: Hints | None = None,
) -> Recording:
    """`open_recording` for an analysis of one series, to which a long table would be nonsense."""
    recording = open_recording(path, time, columns, hints)
    if not is_mapped(recording.values):  # A mapped one has been judged, a chunk at a time.
        refuse_several(recording, "save each in a file of its own")
    return recording


def map_recording(
    path: FilePath, time: str | None, columns: Sequence[str] | None, hints: Hints | None
) -> Recording | None:
    """`open_recording` for a long Parquet or `.npy` file, and None for any other."""
    if (batches := long_batches(path)) is None:
        return None
    hints = checked(hints)
    head = typed_table(batches.head.copy(), hints)
    chosen = find_columns(columns or (), list(head.cells.columns))
    free = [name for name in head.cells.columns if name not in chosen]
    clock = _clock(head, time, free, hints)
    signals = chosen or _signals(batches, head, free, clock)
    unpacker = _Unpacker(batches, signals, clock, hints)
    values, stamps = unpacker.unpack()
    rows, notes = range(1, len(values) + 1), head.notes + unpacker.untimed_notes()
    cells: dict[str, Any] = {}
    if clock is not None and clock.ticks is not None:
        steps, as_saved = np.diff(clock.ticks[np.isfinite(clock.ticks)]), stamps
        if np.count_nonzero(steps < 0) > np.count_nonzero(steps > 0):
            values, stamps, rows, steps = values[::-1], stamps[::-1], rows[::-1], -steps
            notes.append("newest row first, so read from the bottom")
        unevenness = Steps(timed_parts(stamps, rows), steps, clock.times is not None)
        if unevenness.may_often_repeat:
            _check_one_series_throughout(batches, head, clock, as_saved)
        if not unevenness.in_order:
            raise _out_of_order()
        notes += unevenness.notes()
        cells[clock.columns[0]] = (
            stamps
            if clock.times is None
            else pd.DatetimeIndex(stamps.view(np.int64), dtype=clock.times.dtype, copy=False)
        )
    if unpacker.missing.count:
        notes.append(unpacker.missing.phrase("missing value"))
    cells |= dict(zip(signals, values.T, strict=True))
    return Recording(
        values,
        tuple(signals),
        cells[clock.columns[0]] if clock and clock.times is not None else None,
        pd.DataFrame(cells, pd.RangeIndex.from_range(rows), copy=False),
        clock.columns[0] if clock else None,
        "; ".join([summary(len(values), signals, clock), *notes]),
        os.path.realpath(path),
    )


def _out_of_order() -> NeedsWhole:
    return NeedsWhole("the rows are not in time order (sort them, or pass --time none)")


def _saved_as_text(name: str) -> NeedsWhole:
    return NeedsWhole(f"column {name!r} is not saved as numbers (convert it)")


def _unreadable(clock: Sequence[str]) -> NeedsWhole:
    return NeedsWhole(
        f"no single batch shows how to read the times in {listing(clock)} "
        "(save them as timestamps, or pass --date-order or --time none)"
    )


def _clock(head: Table, time: str | None, free: list[str], hints: Hints) -> Clock | None:
    cells = head.cells
    if time is not None and time.lower() != "none":
        free = find_columns(time.split(","), list(cells.columns))
    late = [name for name in free if cells[name].dtype.kind == "M" and cells[name].isna().all()]
    try:
        clock = choose_clock(cells, time, free, hints)
    except InputError:
        raise _unreadable([name for name in free if cells[name].dtype.kind != "f"]) from None
    if clock is None:
        if late and time is None:
            raise _unreadable(late)
        return None
    if clock.ticks is None:
        raise _unreadable(clock.columns)
    _check_one_series(cells, clock.columns[0], clock.times)
    if not runs_one_way(clock.ticks):
        raise _out_of_order()
    return clock


def _check_one_series(cells: pd.DataFrame, time: str, dates: pd.DatetimeIndex | None) -> None:
    if grouping_column(Recording(np.empty(0), (), dates, cells, time)):
        raise NeedsWhole("it holds several series (save each in a file of its own)")


def _check_one_series_throughout(
    batches: Batches, head: Table, clock: Clock, stamps: NDArray[Any]
) -> None:
    """A second series may begin after the first batch. So judge all the rows of some times."""
    kinds = head.cells.dtypes.drop(list(clock.columns))
    if not (names := [str(name) for name, dtype in kinds.items() if dtype.kind != "f"]):
        return
    parts, time = [], clock.columns[0]
    for cells in batches.cells(names):
        times = read(stamps, slice(cells.index[0] - 1, cells.index[-1]))
        drawn = pd.util.hash_array(times) % (batches.length // batches.size) == 0
        drawn &= np.isfinite(times)
        parts.append(cells[drawn].assign(**{time: times[drawn]}))
    _check_one_series(pd.concat(parts), time, None)


def _signals(batches: Batches, head: Table, free: list[str], clock: Clock | None) -> list[str]:
    """A column that starts empty, or like a count or a label, may measure something later on."""
    cells, timing = head.cells, clock.columns if clock else ()
    numeric = [n for n in free if n not in timing and cells[n].dtype.kind in "iuf"]
    idle = [name for name in numeric if not _measures(name, cells[name])]
    witnesses = {}
    for batch in batches.cells(idle) if idle else ():
        for name in idle:
            if batch[name].dtype.kind == "O" and _spells_numbers(batch[name]):
                raise _saved_as_text(name)
            # The last batch may be too short to look like a count.
            is_short_count = len(batch) < 10 and cells[name].notna().any()
            if name not in witnesses and not is_short_count and _measures(name, batch[name]):
                witnesses[name] = batch[name].reset_index(drop=True).reindex(range(len(cells)))
    evidence = cells.assign(**{name: column.array for name, column in witnesses.items()})
    return find_signals(Table(evidence, head.notes), free, clock)


def _spells_numbers(column: Any) -> bool:
    return usual_kind(sample_text(column, 60)) is Kind.NUMBER


def _measures(name: str, column: Any) -> bool:
    if column.dtype.kind not in "iuf" or column.isna().all():
        return False
    return not (is_counter(name, column) or is_annotation(name, column))


class _Unpacker:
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
                    raise _unreadable(timing)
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
                raise _saved_as_text(name)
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
            raise _unreadable(clock.columns)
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
            raise _unreadable(clock.columns) from None
        assert clock.times is not None
        if own.times is None or (own.times.dtype, own.reading) != (
            clock.times.dtype,
            clock.reading,
        ):
            raise _unreadable(clock.columns)
        return stamps_of(own.times)
