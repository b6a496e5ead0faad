"""The reader that every command shares."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from shiftline.core.checks import one_of
from shiftline.core.errors import InputError
from shiftline.core.files import FilePath
from shiftline.core.types import Floats
from shiftline.data.clock import Clock, find_clock, is_counter, named_clock
from shiftline.data.dates import ORDERS
from shiftline.data.formats import load_table
from shiftline.data.ordering import order_rows
from shiftline.data.recording import Recording
from shiftline.data.table import Hints, Table, counted, find_columns, listing, matching, tally

_BLOCK_ROWS = 8192  # Columns are interleaved in blocks that stay in the cache.


def read_table(path: FilePath, hints: Hints | None = None) -> pd.DataFrame:
    """A file's cells, with numbers as numbers.

    The index is each row's number in the file, from 1. Without a header, the columns are
    named "1", "2" and so on. A column with a word among its numbers keeps that word, so that
    no label is lost. `attrs["notes"]` lists the rows that were skipped.

    Args:
        path: The file, or "-" for standard input.
        hints: Answers to what the file leaves open.
    """
    table = load_table(path, _checked(hints))
    _restore_words(table, list(table.strays))
    table.cells.attrs["notes"] = table.notes
    return table.cells


def read_recording(
    path: FilePath,
    time: str | None = None,
    columns: Sequence[str] | None = None,
    ignore: Sequence[str] = (),
    hints: Hints | None = None,
) -> Recording:
    """Read a table's clock and signals. Names of columns may be in any letter case.

    Args:
        path: The file, or "-" for standard input.
        time: The time column, or a date and a time column as "date,time", or "none" to
            take the rows as they stand. Found if None.
        columns: The signals. If None, every column of numbers that is not a clock or a counter.
        ignore: Columns that are neither signal nor clock, such as labels.
        hints: Answers to what the file leaves open.
    """
    hints = _checked(hints)
    table = load_table(path, hints)
    names = list(table.cells.columns)
    chosen = find_columns(columns or (), names)
    ignored = {name: wanted for wanted in ignore for name in matching(wanted, names)}
    _restore_words(table, [name for name in ignored if name in table.strays])
    free = [name for name in names if name not in ignored and name not in chosen]
    if time is None:
        clock = find_clock(table.cells, free, hints.date_order)
    elif time.lower() == "none" and not matching(time, names):
        clock = None
    else:
        clock = named_clock(table.cells, find_columns(time.split(","), names), hints.date_order)
    timing = clock.columns if clock else ()
    signals = chosen or _find_signals(table, [name for name in free if name not in timing])
    values = _values(table, signals)

    positions = order_rows(table, clock, values) if clock else slice(None)
    values, cells = values[positions], table.cells.iloc[positions]
    _note_missing(table, signals, values, cells.index)
    # The caller finds each ignored column under the spelling that it gave.
    as_asked = {name: w for name, w in ignored.items() if matching(w, names) == [name]}
    return Recording(
        np.ascontiguousarray(values),
        tuple(signals),
        None if clock is None or clock.times is None else clock.times[positions],
        cells.rename(columns=as_asked),
        timing[0] if timing else None,
        "; ".join([_summary(len(values), signals, clock), *table.notes]),
    )


def _checked(hints: Hints | None) -> Hints:
    hints = hints or Hints()
    if hints.date_order is not None:
        one_of("date_order", hints.date_order, ORDERS)
    if hints.decimal is not None:
        one_of("decimal", hints.decimal, (".", ","))
    return hints


def _restore_words(table: Table, names: Sequence[str]) -> None:
    for name in names:
        numbers = table.cells[name].convert_dtypes().astype(object)
        table.cells[name] = numbers.where(numbers.notna(), table.strays.pop(name))


def _find_signals(table: Table, free: list[str]) -> list[str]:
    cells = table.cells
    numeric = [n for n in free if cells[n].dtype.kind in "iuf" and cells[n].notna().any()]
    signals = [name for name in numeric if not is_counter(name, cells[name])] or numeric[-1:]
    signals = signals or [name for name in free if cells[name].dtype.kind == "b"]
    if not signals:
        raise InputError(
            f"found no column of numbers to use among {listing(list(cells.columns))}; "
            "name one with --columns, or the header's row with --header"
        )
    if unused := [name for name in free if name not in signals]:
        table.notes.append(f"not used: {listing(unused, 4)}")
    return signals


def _values(table: Table, signals: list[str]) -> Floats:
    for name in signals:
        column = table.cells[name]
        if column.isna().all() or column.dtype.kind not in "biuf":
            held = "nothing" if column.isna().all() else f"cells like '{column.dropna().iloc[0]}'"
            raise InputError(f"column {name!r} holds {held}; pass --columns that hold real numbers")
    columns = [table.cells[name].to_numpy(np.float64) for name in signals]
    values = np.empty((len(table.cells), len(signals)))
    for start in range(0, len(values), _BLOCK_ROWS):
        block = values[start : start + _BLOCK_ROWS]
        np.stack([column[start : start + _BLOCK_ROWS] for column in columns], axis=1, out=block)
        block[np.isinf(block)] = np.nan
    return values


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


def _summary(length: int, signals: list[str], clock: Clock | None) -> str:
    summary = f"read {counted(length, 'row')} of {listing(signals, 4)}"
    if clock is None:
        return f"{summary}, with no time column"
    reading = clock.reading if clock.times is not None else "not as dates"
    source = " and ".join(map(repr, clock.columns))
    return f"{summary}, timed by {source}" + (f" ({reading})" if reading else "")
