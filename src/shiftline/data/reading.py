"""The reader that every command shares."""

import os
from collections.abc import Sequence
from dataclasses import replace

import pandas as pd

from shiftline.core.errors import InputError
from shiftline.core.files import FilePath
from shiftline.data.assembly import choose_clock, find_signals, recording_of, summary, values_of
from shiftline.data.cells import Kind, kind_of
from shiftline.data.formats import load_table
from shiftline.data.recording import Recording
from shiftline.data.table import (
    Hints,
    Table,
    checked,
    find_columns,
    listing,
    matching,
)


def read_table(path: FilePath, hints: Hints | None = None) -> pd.DataFrame:
    """A file's cells, with numbers as numbers.

    The index is each row's number in the file, from 1. Without a header, the columns are
    named "1", "2" and so on. A column with a word among its numbers keeps that word, so that
    no label is lost. `attrs["notes"]` lists the rows that were skipped.

    Args:
        path: The file, or "-" for standard input.
        hints: Answers to what the file leaves open.
    """
    table = load_table(path, checked(hints))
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
        columns: The signals. If None, every column of numbers that is not a clock, a counter
            or a label of zeros and ones.
        ignore: Columns that are neither signal nor clock, such as labels.
        hints: Answers to what the file leaves open.
    """
    hints = checked(hints)
    table = load_table(path, hints, dated=True)
    names = list(table.cells.columns)
    chosen = find_columns(columns or (), names)
    ignored = {name: wanted for wanted in ignore for name in matching(wanted, names)}
    _restore_words(table, [name for name in ignored if name in table.strays])
    free = [name for name in names if name not in ignored and name not in chosen]
    clock = choose_clock(table.cells, time, free, hints)
    signals = chosen or find_signals(table, free, clock)
    if not (clock or time or chosen):
        _refuse_sideways(signals)
    recording = recording_of(table, clock, signals, values_of(table, signals))
    # The caller finds each ignored column under the spelling that it gave.
    as_asked = {name: w for name, w in ignored.items() if matching(w, names) == [name]}
    note = "; ".join([summary(len(recording.values), signals, clock), *table.notes])
    cells = recording.cells.rename(columns=as_asked) if as_asked else recording.cells
    shapes = {as_asked.get(name, name): shape for name, shape in table.shapes.items()}
    source = None if path == "-" else os.path.realpath(path)
    return replace(recording, cells=cells, note=note, path=source, shapes=shapes)


def _refuse_sideways(signals: list[str]) -> None:
    if sum(kind_of(name) is Kind.TIME for name in signals[:20]) >= 10:
        raise InputError(
            f"the columns are times ({listing(signals, 2)}), so each series lies along a row; "
            "transpose the table, or pass --time none to take the rows as samples"
        )


def _restore_words(table: Table, names: Sequence[str]) -> None:
    for name in names:
        numbers = table.cells[name].convert_dtypes().astype(object)
        table.cells[name] = numbers.where(numbers.notna(), table.strays.pop(name))
