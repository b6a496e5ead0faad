"""A table of any length, written atomically as CSV, Parquet or `.npy`."""

import io
import re
import sys
from collections.abc import Iterable, Iterator
from itertools import chain, takewhile
from pathlib import Path
from typing import Any, BinaryIO, cast

import numpy as np
import pandas as pd
import polars as pl

from shiftline.core.files import FilePath, atomic_write
from shiftline.core.types import Floats
from shiftline.data.instants import stamps_of
from shiftline.data.table import Column

_FORMULA = re.compile(r"[\t\n]|\s*[=+\-@＝＋－＠]")
_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?")


def format_of(path: FilePath | None) -> str:
    """What a file of this name gets: "parquet", "npy", or else "csv"."""
    suffix = Path(path or "").suffix.lower()
    return (
        "parquet"
        if suffix in (".parquet", ".parq", ".pq")
        else "npy"
        if suffix == ".npy"
        else "csv"
    )


def write_table(parts: Iterable[pd.DataFrame], path: FilePath | None) -> None:
    """Write consecutive `parts` of one table, without their index, holding one at a time.

    Args:
        parts: At least one, all with the same columns and types.
        path: A Parquet file if its name says so, else CSV. None or "-" is standard output.
    """
    if path is None or format_of(path) != "parquet":
        write_csv(parts, path)
        return
    with atomic_write(path) as file:
        _write_parquet(parts, file)


def write_csv(parts: Iterable[pd.DataFrame], path: FilePath | None) -> None:
    """`write_table`, as CSV whatever the file's name."""
    if path is None or path == "-":
        sys.stdout.writelines(_as_csv(parts))
        return
    with atomic_write(path) as file:
        file.writelines(text.encode() for text in _as_csv(parts))


def write_column(parts: Iterable[Floats], length: int, name: str, path: FilePath) -> None:
    """Write the consecutive `parts` of `length` numbers: as `.npy`, or a table's column `name`."""
    if format_of(path) != "npy":
        write_table((pd.DataFrame({name: part}, copy=False) for part in parts), path)
        return
    with atomic_write(path) as file:
        header = {"descr": np.dtype(float).str, "fortran_order": False, "shape": (length,)}
        np.lib.format.write_array_header_1_0(file, header)
        file.writelines(np.ascontiguousarray(part).data for part in parts)


def csv_text(text: str) -> str:
    """`text`, behind an apostrophe if a spreadsheet would run it as a formula."""
    text = re.sub(r"\r\n?", "\n", text)  # A lone \r can end a row.
    return f"'{text}" if _FORMULA.match(text) and not _NUMBER.fullmatch(text) else text


def _as_csv(parts: Iterable[pd.DataFrame]) -> Iterator[str]:
    for number, part in enumerate(parts):
        table = pl.DataFrame({csv_text(str(name)): _cells(part[name]) for name in part.columns})
        # Readers pass over an empty line, which would move every later row.
        missing = "NaN" if table.width == 1 else ""
        yield table.write_csv(include_header=not number, null_value=missing)


def _cells(column: Column) -> Any:
    """A column for CSV: numbers, or text that no spreadsheet will run."""
    if column.dtype.kind in "iuf":
        return _typed(column).fill_nan(None) if column.dtype.kind == "f" else _typed(column)
    text = _typed(column.astype("str"))
    if text.str.contains(r"^\D|\r").any():  # Dates, the usual text, need no second look.
        safe = {cell: csv_text(cell) or None for cell in text.drop_nulls().unique()}
        return text.replace_strict(safe, return_dtype=pl.String)
    return text


def _typed(column: Column) -> Any:
    """`pl.from_pandas` would need pyarrow."""
    if column.dtype.kind in "Mm":
        times: Any = column.array
        ticks = stamps_of(column)
        typed = pl.Series(ticks.astype(f"{ticks.dtype.kind}8[ms]") if times.unit == "s" else ticks)
        if (zone := getattr(times, "tz", None)) is None:
            return typed
        return typed.dt.replace_time_zone("UTC").dt.convert_time_zone(getattr(zone, "key", "UTC"))
    if isinstance(column.dtype, np.dtype) and column.dtype.kind in "biuf":
        return pl.Series(column.to_numpy())
    kind = {"i": pl.Int64, "u": pl.UInt64, "f": pl.Float64, "b": pl.Boolean}.get(column.dtype.kind)
    cells: Any = column if kind else column.astype("str")
    return pl.Series(cells.to_numpy(object, na_value=None).tolist(), dtype=kind or pl.String)


def _write_parquet(parts: Iterable[pd.DataFrame], file: BinaryIO) -> None:
    from arro3.core import RecordBatchReader
    from arro3.io import write_parquet

    tables = (pl.DataFrame({str(name): _typed(part[name]) for name in part}) for part in parts)
    readers = map(RecordBatchReader.from_stream, tables)
    failures: list[BaseException] = []
    first = next(readers)

    class Sink(io.RawIOBase):
        """The writer would panic at a full disk."""

        def write(self, data: Any) -> int:
            try:
                return len(data) if failures else file.write(data)
            except OSError as failure:
                failures.append(failure)
                return len(data)

    def batches() -> Iterator[Any]:
        try:
            every = chain.from_iterable(chain([first], readers))
            yield from takewhile(lambda _: not failures, every)
        except (Exception, KeyboardInterrupt) as failure:  # The writer would change its type.
            failures.append(failure)

    stream = RecordBatchReader.from_batches(first.schema, batches())
    write_parquet(stream, cast("BinaryIO", Sink()), compression="snappy", dictionary_enabled=False)
    if failures:
        raise failures[0]
