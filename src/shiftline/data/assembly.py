"""From a table to a recording: its clock, its signals, and a note of what was done."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from shiftline.core.errors import InputError
from shiftline.core.types import Floats
from shiftline.core.wording import counted
from shiftline.data.annotations import is_annotation
from shiftline.data.clock import Clock, find_clock, is_counter, named_clock
from shiftline.data.fixed_width import as_written
from shiftline.data.ordering import order_rows
from shiftline.data.recording import Recording
from shiftline.data.table import Hints, Table, find_columns, listing, matching, tally

_BLOCK_ROWS = 8192  # Columns are interleaved in blocks that stay in the cache.


def choose_clock(
    cells: pd.DataFrame, time: str | None, free: list[str], hints: Hints
) -> Clock | None:
    """The clock that `time` names, or else the likeliest among the `free` columns."""
    names = list(cells.columns)
    if time is None:
        return find_clock(cells, free, hints.date_order)
    if time.lower() == "none" and not matching(time, names):
        return None
    return named_clock(cells, find_columns(time.split(","), names), hints.date_order)


def recording_of(
    table: Table, clock: Clock | None, signals: list[str], values: Floats
) -> Recording:
    """The table's rows, oldest first. What that took is added to its notes."""
    positions = order_rows(table, clock, values) if clock else slice(None)
    cells, times = table.cells, clock.times if clock else None
    if not isinstance(positions, slice):
        values, cells = values[positions], cells.iloc[positions]
        times = None if times is None else times[positions]
    _note_missing(table, signals, values, cells.index)
    return Recording(
        np.ascontiguousarray(values),
        tuple(signals),
        times,
        cells,
        clock.columns[0] if clock else None,
        "; ".join(table.notes),
    )


def find_signals(
    table: Table, free: list[str], clock: Clock | None, counters: Sequence[str] = ()
) -> list[str]:
    """The `free` columns that measure something. `counters` are already known not to."""
    cells = table.cells
    free = [name for name in free if clock is None or name not in clock.columns]
    columns = {name: cells[name] for name in free}
    numeric = [n for n, column in columns.items() if column.dtype.kind in "iuf" and column.count()]
    measured = [n for n in numeric if n not in counters and not is_counter(n, columns[n])]
    labels = [name for name in measured if is_annotation(name, columns[name])]
    signals = [name for name in measured if name not in labels] or measured or numeric[-1:]
    signals = signals or [name for name in free if cells[name].dtype.kind == "b"]
    if not signals:
        raise InputError(
            f"found no column of numbers to use among {listing(list(cells.columns))}; "
            "name one with --columns, or the header's row with --header"
        )
    if labels := [name for name in labels if name not in signals]:
        table.notes.append(f"left out as labels: {listing(labels, 4)} (--columns)")
    used = {*signals, *labels}
    if unused := [name for name in free if name not in used]:
        table.notes.append(f"not used: {listing(unused, 4)}")
    return signals


def values_of(table: Table, signals: list[str]) -> Floats:
    columns = [_numbers(table, name) for name in signals]
    values = np.empty((len(table.cells), len(signals)))
    for start in range(0, len(values), _BLOCK_ROWS):
        block = values[start : start + _BLOCK_ROWS]
        for place, column in enumerate(columns):
            block[:, place] = column[start : start + _BLOCK_ROWS]
        block[np.isinf(block)] = np.nan
    return values


def _numbers(table: Table, name: str) -> Floats:
    column = table.cells[name]
    if column.dtype.kind in "biuf" and not np.isnan(values := column.to_numpy(np.float64)).all():
        return values
    first = column.dropna().iloc[:1]
    if name in table.shapes:
        first = as_written(first, table.shapes[name])
    held = f"cells like {str(first.iloc[0])[:60]!r}" if len(first) else "nothing"
    raise InputError(f"column {name!r} holds {held}; pass --columns that hold real numbers")


def _note_missing(table: Table, signals: list[str], values: Floats, rows: pd.Index) -> None:
    missing = np.isnan(values)
    if not missing.any():
        return
    note = tally(rows[np.nonzero(missing)[0]].to_numpy(), "missing value")
    for name in signals:
        strays = table.strays.get(name)
        if strays is not None and len(strays := strays[strays.index.isin(rows)]):
            note += f", counting text such as {strays.iloc[0][:30]!r} in row {strays.index[0]}"
            break
    table.notes.append(note)


def summary(length: int, signals: list[str], clock: Clock | None) -> str:
    read = f"read {counted(length, 'row')} of {listing(signals, 4)}"
    if clock is None:
        return f"{read}, with no time column"
    reading = clock.reading if clock.times is not None else "not as dates"
    source = " and ".join(map(repr, clock.columns))
    return f"{read}, timed by {source}" + (f" ({reading})" if reading else "")
