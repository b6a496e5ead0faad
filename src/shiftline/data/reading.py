"""The reader that every command shares."""

from collections.abc import Sequence

import pandas as pd

from shiftline.core.containers import as_series
from shiftline.core.files import FilePath
from shiftline.data.recording import Recording


def read_table(path: FilePath) -> pd.DataFrame:
    """A file's cells, with numbers as numbers.

    The index is each row's number in the file, from 1. Without a header, the columns are
    named "1", "2" and so on.
    """
    table = pd.read_csv(path, sep=None, engine="python")
    headed = any(pd.isna(pd.to_numeric(n, errors="coerce")) for n in table.select_dtypes("number"))
    if not headed:
        table = pd.read_csv(path, sep=None, engine="python", header=None)
        table.columns = pd.Index([str(i + 1) for i in range(table.shape[1])])
    return table.set_axis(table.index + 1 + headed)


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
