"""What the file reader returns."""

from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd

from shiftline.core.types import Floats
from shiftline.data.table import Column, find_name


@dataclass(frozen=True, eq=False)
class Recording:
    """The signals of one file, oldest row first.

    Attributes:
        values: `(T, d)`, NaN where a cell is missing.
        columns: The `d` names.
        clock: One time per row (NaT where a row has none), or None without dates.
        table: Every column of the same rows, such as text labels. Its index is each row's
            number in the file, from 1.
        time_column: The column that tells the time, even if not as dates.
        note: One line on what was read and what was done to it.
        path: The file that it was read from, in full, or None.
    """

    values: Floats
    columns: tuple[str, ...]
    clock: pd.DatetimeIndex | None
    table: pd.DataFrame
    time_column: str | None = None
    note: str = ""
    path: str | None = None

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
            return pd.Series(index=self.table.index[picks], dtype="str")
        return self.table[self.time_column].iloc[picks]

    def row_at(self, index: int) -> int:
        """The row of sample `index` in the file, from 1, as a spreadsheet numbers it."""
        return int(self.table.index[index])

    def column(self, name: str) -> Column:
        """Any column of the table, by a `name` in any letter case."""
        return self.table[find_name(name, list(self.table.columns))]
