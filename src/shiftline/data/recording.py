"""What the file reader returns."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import pandas as pd

from shiftline.core.types import Floats
from shiftline.data.fixed_width import as_written
from shiftline.data.table import Column, find_name


@dataclass(frozen=True, eq=False)
class Recording:
    """The signals of one file, oldest row first.

    Attributes:
        values: `(T, d)`, NaN where a cell is missing.
        columns: The `d` names.
        clock: One time per row (NaT where a row has none), or None without dates.
        cells: The `table`, but with dates in place of the text in the columns of `shapes`.
        time_column: The column that tells the time, even if not as dates.
        note: One line on what was read and what was done to it.
        path: The file that it was read from, in full, or None.
        shapes: How those columns were written, with a 1 for each digit.
    """

    values: Floats
    columns: tuple[str, ...]
    clock: pd.DatetimeIndex | None
    cells: pd.DataFrame
    time_column: str | None = None
    note: str = ""
    path: str | None = None
    shapes: dict[str, str] = field(default_factory=dict)

    @cached_property
    def table(self) -> pd.DataFrame:
        """Every column of the same rows, such as text labels, indexed by the file's row from 1."""
        table = self.cells.copy(deep=False) if self.shapes else self.cells
        for name, shape in self.shapes.items():
            table[name] = as_written(table[name], shape)
        return table

    @property
    def times(self) -> "pd.Index[Any] | None":
        """The `clock`, or else the time column as the file has it, or None without one."""
        if self.clock is not None or self.time_column is None:
            return self.clock
        times: pd.Index[Any] = pd.Index(self.cells[self.time_column])
        return times

    @property
    def time_axis(self) -> "pd.Index[Any] | None":
        """The `times` if they are dates, durations or numbers, and otherwise None."""
        times = self.times
        return times if times is not None and times.dtype.kind in "iufmM" else None

    def time_at(self, index: int) -> str | None:
        """The time of sample `index` in ISO 8601, or None without a clock."""
        if self.clock is None or pd.isna(self.clock[index]):
            return None
        return self.clock[index].isoformat()

    def written_times(self, indices: Sequence[int] | None = None) -> Column:
        """The times at `indices`, or all: dates in ISO 8601, any other clock as the file has it."""
        picks = slice(None) if indices is None else list(indices)
        if self.clock is not None:
            return pd.Series(self.clock[picks].astype("str"))
        if self.time_column is None:
            return pd.Series(index=self.cells.index[picks], dtype="str")
        return self.cells[self.time_column].iloc[picks]

    def row_at(self, index: int) -> int:
        """The row of sample `index` in the file, from 1, as a spreadsheet numbers it."""
        return int(self.cells.index[index])

    def column(self, name: str) -> Column:
        """Any column of the table, by a `name` in any letter case."""
        name = find_name(name, list(self.cells.columns))
        return (self.table if name in self.shapes else self.cells)[name]
