"""From a file or standard input to a table. The first bytes name the format, not the suffix."""

import csv
import gzip
import io
import json
import math
import os
import re
import sys
import zlib
from contextlib import suppress
from itertools import chain
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any

import charset_normalizer
import pandas as pd
from numpy.typing import NDArray

from shiftline.core.archives import array_shape, read_array
from shiftline.core.errors import InputError
from shiftline.core.files import FilePath
from shiftline.data.delimited import read_delimited
from shiftline.data.table import (
    MOST_COLUMNS,
    Column,
    Hints,
    Table,
    check_shape,
    check_size,
    distinct_names,
    find_name,
)
from shiftline.data.tidying import tidy

if TYPE_CHECKING:
    import polars as pl

# Records below a few comments count too, so that the error names the comment's line.
_JSON = re.compile(rb'(?:(?:#|//|```).*\n){0,20}[\s\[]*\{\s*"|\[[\s\[]*-?[\d.]+,')
PARQUET, NPY = b"PAR1", b"\x93NUMPY"
_FORMATS = "CSV, TSV, JSON Lines, Parquet, Excel or .npy"


def load_table(path: FilePath, hints: Hints, dated: bool = False) -> Table:
    """The cells of a file, or of standard input for "-". `dated` is as in `read_delimited`."""
    try:
        return _table(_content(path), hints, dated)
    except OverflowError:
        raise InputError(
            "a number has over 300 digits, more than a float holds; remove it"
        ) from None


def _table(content: bytes, hints: Hints, dated: bool) -> Table:
    if content.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        return _workbook(content, hints)
    if content.startswith(PARQUET):
        return typed_table(_parquet(content), hints)
    if content.startswith(NPY):
        return typed_table(_array(content), hints)
    content = _as_utf8(content)
    if _JSON.match(content):
        return typed_table(_records(content), hints)
    return read_delimited(content, hints, dated=dated)


def _content(path: FilePath) -> bytes:
    if path == "-":
        content = _limited(sys.stdin.buffer)
    else:
        with Path(path).open("rb", buffering=0) as file:
            check_size(size := os.fstat(file.fileno()).st_size)
            if file.seekable():
                if file.read(len(NPY)) == NPY:
                    file.seek(0)
                    _check_array_size(file, size)
                file.seek(0)
            content = file.read()
    if not content.startswith(b"\x1f\x8b"):
        return content
    try:
        return _limited(gzip.GzipFile(fileobj=io.BytesIO(content)))
    except (EOFError, gzip.BadGzipFile, zlib.error):
        raise InputError("the gzip file is cut short or damaged; copy it again") from None


def _limited(stream: Any) -> bytes:
    content = io.BytesIO()
    while block := stream.read(2**24):
        content.write(block)
        check_size(content.tell())
    return content.getvalue()


def _as_utf8(content: bytes) -> bytes:
    if content.isascii():  # Decoding a long file only to learn this takes a tenth of the time.
        return content
    encodings = ["utf_8", "utf_16", "cp1252"]
    # Any odd mix of signs may pass: a header such as °C is one.
    matches = charset_normalizer.from_bytes(content, cp_isolation=encodings, threshold=1)
    if not matches:
        raise InputError("the file is not a table in UTF-8, UTF-16 or cp1252; save it as UTF-8 CSV")
    match = min(matches, key=lambda match: encodings.index(match.encoding))
    return content if match.encoding == "utf_8" and not match.bom else str(match).encode()


def typed_table(cells: pd.DataFrame, hints: Hints) -> Table:
    """A table from a format that knows its own columns."""
    if cells.empty:
        raise InputError("the file has no rows of data; pass one that has")
    table = Table(cells.set_axis(distinct_names(list(cells.columns)), axis="columns"))
    table.cells.index += 1
    tidy(table, hints)
    return table


def _workbook(content: bytes, hints: Hints) -> Table:
    """A sheet has titles, units and typed-in numbers as text files do, so it is read as one."""
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(content))
        names = [find_name(hints.sheet, book.sheet_names, "sheet")] if hints.sheet else None
        sheets = [
            book.get_sheet_by_name(name, load_merged_cells=False)
            for name in names or book.sheet_names
        ]
    except CalamineError as error:
        raise InputError(f"cannot open the workbook ({error}); save it as {_FORMATS}") from None
    sheet = max(sheets, key=lambda sheet: sheet.height)
    rows, text = sheet.to_python(skip_empty_area=False), io.StringIO()
    commas = hints.decimal == "," or any(isinstance(c, str) and "," in c for c in chain(*rows))
    csv.writer(text).writerows([_written(cell, commas) for cell in row] for row in rows)
    table = read_delimited(text.getvalue().encode(), hints, ",")
    if len(sheets) > 1:
        table.notes.insert(0, f"took {sheet.name!r}, the longest of {len(sheets)} sheets (--sheet)")
    return table


def _written(cell: object, commas: bool) -> object:
    """Among typed `commas`, the number 20.251 gets a further 0, lest it be read as 20251."""
    if not isinstance(cell, float):
        return cell
    text = str(int(cell) if cell.is_integer() else cell)
    return text + "0" if commas and text[-4:-3] == "." and "e" not in text else text


def _parquet(content: bytes) -> pd.DataFrame:
    # Not pyarrow, which pandas would import at the start of every command.
    import polars as pl

    try:
        table = scan_parquet(io.BytesIO(content))
        check_shape(table.select(pl.len()).collect().item(), len(table.collect_schema()))
        frame = table.collect()
    except (pl.exceptions.PolarsError, OSError) as error:
        cause = str(error).partition("\n")[0]
        raise InputError(f"cannot open the Parquet file ({cause}); save it again") from None
    return cells_of(frame)


def scan_parquet(source: Path | io.BytesIO) -> "pl.LazyFrame":
    """One Parquet file, whatever its name looks like."""
    import polars as pl

    # Otherwise polars panics at a zone such as +05:30, which pandas writes and reads.
    os.environ.setdefault("POLARS_IGNORE_TIMEZONE_PARSE_ERROR", "1")
    return pl.scan_parquet(source, glob=False, hive_partitioning=False)


def cells_of(frame: "pl.DataFrame") -> pd.DataFrame:
    """The flat columns of a polars table, as pandas holds them."""
    columns = {column.name: _cells(column) for column in frame if not column.dtype.is_nested()}
    return pd.DataFrame(columns).rename(columns={"__index_level_0__": "index"})


def _cells(column: "pl.Series") -> Column:
    import polars as pl

    kind = column.dtype
    is_wide = kind.is_decimal() or kind == pl.Int128
    cells = pd.Series((column.cast(float) if is_wide else column).to_numpy())
    if kind == pl.Binary:  # Some writers save text so, and a blob must not stop the rest.
        return cells.map(lambda cell: cell.decode(errors="replace"), "ignore")
    if zone := getattr(kind, "time_zone", None):
        cells = cells.dt.tz_localize("UTC")
        with suppress(LookupError, ValueError):  # In an unknown zone they stay in UTC.
            cells = cells.dt.tz_convert(zone)
    return cells


def _check_array_size(stream: IO[bytes], size: int) -> None:
    """An `.npy` file of narrow numbers grows as it is read."""
    shape: tuple[int, ...] = ()
    with suppress(ValueError, EOFError):
        shape = array_shape(stream, size)
    check_size(8 * math.prod(shape))


def _array(content: bytes) -> pd.DataFrame:
    _check_array_size(io.BytesIO(content), len(content))
    try:
        array = read_array(io.BytesIO(content), len(content))
    except (ValueError, EOFError):
        raise InputError(
            "the .npy file is cut short or holds Python objects, which are never unpickled; "
            "save an array of numbers"
        ) from None
    if array.ndim not in (1, 2) or (array.ndim == 2 and array.shape[1] > MOST_COLUMNS):
        raise InputError(
            f"the array has shape {array.shape}; save (samples,) or (samples, channels)"
        )
    return array_cells(array)


def array_cells(array: NDArray[Any]) -> pd.DataFrame:
    """A `(T,)` or `(T, d)` array as columns, which only a structured array names."""
    cells = pd.DataFrame(array.astype(array.dtype.newbyteorder("="), copy=False))
    return cells if array.dtype.names else cells.set_axis([""] * cells.shape[1], axis="columns")


def _records(text: bytes) -> pd.DataFrame:
    """JSON Lines, or one JSON list of records."""
    whole = text.lstrip().startswith(b"[")
    records: dict[int, Any] = {}
    for number, line in enumerate([text] if whole else text.splitlines()):
        try:
            if line.strip():
                records[number] = json.loads(line)
        except (ValueError, RecursionError) as error:
            row = number + getattr(error, "lineno", 1)
            raise InputError(f"line {row} is not whole JSON; write one object a line") from None
    if whole:
        records = dict(enumerate(records[0]))
    for number, record in records.items():
        if not isinstance(record, dict):
            raise InputError(f"row {number + 1} is not a JSON object; write one object a line")
    rows = list(records.values())
    if len(rows) == 1 and all(isinstance(value, dict | list) for value in rows[0].values()):
        raise InputError(
            "the file is one JSON object of columns; write one object for each row, as pandas "
            "does with to_json(orient='records')"
        )
    check_shape(len(rows), len(set(chain.from_iterable(rows))))
    nested = any(isinstance(value, dict) for value in rows[0].values())
    cells = pd.json_normalize(rows) if nested else pd.DataFrame(rows)
    return cells.set_axis(list(records))
