"""The reader that every command shares."""

from collections.abc import Sequence

import pandas as pd

from shiftline.core.containers import as_series
from shiftline.core.files import FilePath
from shiftline.data.recording import Recording


def read_recording(
    path: FilePath,
    time: str | None = None,
    columns: Sequence[str] | None = None,
    ignore: Sequence[str] = (),
) -> Recording:
    """Read a table's clock and signals. Columns in `ignore`, such as labels, are no signals."""
    table = pd.read_csv(path, sep=None, engine="python")
    clock = None if time is None else pd.DatetimeIndex(table[time])
    names = columns or [str(c) for c in table.select_dtypes("number") if c not in (time, *ignore)]
    return Recording(as_series(table[list(names)]), tuple(map(str, names)), clock, table)
