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

from shiftline.core.chunks import is_mapped, read
from shiftline.core.errors import InputError
from shiftline.core.files import FilePath
from shiftline.data.annotations import is_annotation
from shiftline.data.assembly import (
    choose_clock,
    find_signals,
    summary,
)
from shiftline.data.batches import Batches, long_batches
from shiftline.data.cells import Kind, usual_kind
from shiftline.data.clock import Clock, is_counter, runs_one_way
from shiftline.data.formats import typed_table
from shiftline.data.groups import grouping_column, refuse_several
from shiftline.data.reading import read_recording
from shiftline.data.recording import Recording
from shiftline.data.steps import Steps, timed_parts
from shiftline.data.table import Hints, Table, checked, find_columns, sample_text
from shiftline.data.unpacking import NeedsWhole, Unpacker, saved_as_text, unreadable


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
    unpacker = Unpacker(batches, signals, clock, hints)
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


def _clock(head: Table, time: str | None, free: list[str], hints: Hints) -> Clock | None:
    cells = head.cells
    if time is not None and time.lower() != "none":
        free = find_columns(time.split(","), list(cells.columns))
    late = [name for name in free if cells[name].dtype.kind == "M" and cells[name].isna().all()]
    try:
        clock = choose_clock(cells, time, free, hints)
    except InputError:
        raise unreadable([name for name in free if cells[name].dtype.kind != "f"]) from None
    if clock is None:
        if late and time is None:
            raise unreadable(late)
        return None
    if clock.ticks is None:
        raise unreadable(clock.columns)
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
                raise saved_as_text(name)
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
