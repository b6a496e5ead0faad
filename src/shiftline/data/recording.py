"""What the file reader returns."""

from dataclasses import dataclass

import pandas as pd

from shiftline.core.types import Floats


@dataclass(frozen=True, eq=False)
class Recording:
    """The signals of one file.

    Attributes:
        values: `(T, d)`, NaN where a cell is missing.
        columns: The `d` names.
        clock: One time per row, or None.
        table: Every column of the same rows, such as text labels.
    """

    values: Floats
    columns: tuple[str, ...]
    clock: pd.DatetimeIndex | None
    table: pd.DataFrame

    def time_at(self, index: int) -> str | None:
        """A row's time in ISO 8601, or None without a clock."""
        return None if self.clock is None else self.clock[index].isoformat()
