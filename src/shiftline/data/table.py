"""A file's cells, and what the user said about reading them."""

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from shiftline.core.checks import one_of
from shiftline.core.errors import InputError
from shiftline.core.types import Floats, Ints
from shiftline.core.wording import counted

Column: TypeAlias = "pd.Series[Any]"

DATE_ORDERS = {"dmy": "day first", "mdy": "month first", "ymd": "year first"}
MOST_BYTES = 4 * 2**30
MOST_COLUMNS = 100_000
MOST_EXAMINED = 50_000_000  # `detect` holds some 300 bytes for each.


@dataclass(frozen=True)
class Hints:
    """Answers to what a file can leave open. Each is found from the file if None.

    Attributes:
        date_order: "dmy", "mdy" or "ymd".
        decimal: The decimal mark, "." or ",".
        header: The row that holds the column names, from 1, or 0 if there is none.
        sheet: The name of a workbook's sheet.
        text: Columns to keep as written, so that the names 007, 1.10 and NA stay themselves.
    """

    date_order: str | None = None
    decimal: str | None = None
    header: int | None = None
    sheet: str | None = None
    text: tuple[str, ...] = ()

    def keeps_text(self, name: str) -> bool:
        """Whether the column with this `name` is to stay as written."""
        return any(matching(wanted, [name]) for wanted in self.text)


def checked(hints: Hints | None) -> Hints:
    hints = hints or Hints()
    if hints.date_order is not None:
        one_of("date_order", hints.date_order, DATE_ORDERS)
    if hints.decimal is not None:
        one_of("decimal", hints.decimal, (".", ","))
    return hints


@dataclass(eq=False)
class Table:
    """Cells on their way from a file to a recording.

    Attributes:
        cells: Indexed by each row's number in the file, from 1.
        notes: What was done to them, in short phrases.
        strays: For each column of numbers, the cells that held text and are now missing.
        shapes: For each column of text that was read as dates, how it was written.
    """

    cells: pd.DataFrame
    notes: list[str] = field(default_factory=list)
    strays: dict[str, Column] = field(default_factory=dict)
    shapes: dict[str, str] = field(default_factory=dict)

    def leave_out(self, rows: Any, kind: str) -> None:
        """Drop the rows with these numbers, and note it."""
        if len(rows):
            self.cells = self.cells[~self.cells.index.isin(rows)]
            self.strays = {name: c[~c.index.isin(rows)] for name, c in self.strays.items()}
            self.notes.append(f"left out {tally(rows, kind)}")


def check_size(size: int) -> None:
    """Refuse data of `size` bytes if that is too much to hold whole."""
    if size > MOST_BYTES:
        raise InputError(
            f"the data is over {MOST_BYTES / 2**30:g} GiB, the most that is read whole; `score`, "
            "`detect --method` and `watch` take a Parquet or .npy file of any length in pieces "
            "(see docs/long.md), and for other commands split it into parts"
        )


def check_shape(rows: int, columns: int) -> None:
    """A small file can describe a huge table: by compression, or with one very wide row."""
    if columns > MOST_COLUMNS:
        raise InputError(
            f"the table has {columns:,} columns, and {MOST_COLUMNS:,} is the limit; "
            "let time run down the rows"
        )
    check_size(8 * rows * columns)


def check_examinable(rows: int, columns: int = 1) -> None:
    """Refuse a series that the automatic `detect`, which holds all of it, has no room for."""
    if rows > MOST_EXAMINED or 8 * rows * columns > MOST_BYTES:
        raise InputError(
            f"the automatic detect takes up to {MOST_EXAMINED:,} rows and {MOST_BYTES // 8:,} "
            f"numbers, and this has {rows:,} rows; average or split them, or use `detect "
            "--method`, `watch`, a PeakDetector or an online detector, which take any length "
            "(see docs/long.md)"
        )


def tally(rows: Any, noun: str) -> str:
    """How many there are of something, and the first one's row."""
    return f"{counted(len(rows), noun)} ({'first at ' if len(rows) > 1 else ''}row {min(rows)})"


def listing(names: Sequence[str], most: int = 10) -> str:
    shown = ", ".join(map(repr, names[:most]))
    return shown if len(names) <= most else f"{shown} and {len(names) - most:,} more"


def sample(column: Column, size: int) -> Column:
    """Up to `size` filled cells, spread evenly from the first to the last."""
    return column.take(_spread(column.array, size))


def sample_text(column: Column, size: int) -> list[str]:
    """The `sample` as text."""
    cells = np.asarray(column) if column.dtype.kind == "O" else column.array
    return list(map(str, cells[_spread(cells, size)].tolist()))


def _spread(cells: Any, size: int) -> Ints:
    places = _evenly(len(cells), size)
    filled: Ints = places[~pd.isna(cells[places])]
    if 2 * len(filled) < len(places):
        filled = np.flatnonzero(~pd.isna(cells))
        return filled[_evenly(len(filled), size)]
    return filled


def _evenly(length: int, size: int) -> Ints:
    return np.arange(size) * (length - 1) // (size - 1) if length > size else np.arange(length)


def floats_of(column: Column) -> Floats:
    """A column as a clock might use it: what is too large to be subtracted is missing."""
    values = column.to_numpy(np.float64, na_value=np.nan)
    return np.where(wild, np.nan, values) if (wild := np.abs(values) > 1e150).any() else values


def tidy_text(text: object) -> str:
    return unicodedata.normalize("NFC", str(text)).strip()


def distinct_names(names: Sequence[object]) -> list[str]:
    """Column names in which a blank one is its position from 1, and repeats are numbered."""
    taken: dict[str, None] = {}
    copies: dict[str, int] = {}
    for position, written in enumerate(names, 1):
        name = stem = tidy_text(written) or str(position)
        while name in taken:
            copies[stem] = copies.get(stem, 1) + 1
            name = f"{stem} ({copies[stem]})"
        taken[name] = None
    return list(taken)


def matching(wanted: str, names: Sequence[str]) -> list[str]:
    """The name spelled as `wanted`, or else those that differ from it only in letter case."""
    wanted = tidy_text(wanted)
    return [wanted] if wanted in names else [n for n in names if n.casefold() == wanted.casefold()]


def find_name(wanted: str, names: Sequence[str], kind: str = "column") -> str:
    """The one of `names` that the user means by `wanted`, forgiving letter case."""
    found = matching(wanted, names)
    if len(found) > 1:
        raise InputError(f"{wanted!r} could be any of {listing(found)}; match the letter case")
    if not found:
        raise InputError(f"there is no {kind} {wanted!r}; choose from {listing(names, 30)}")
    return found[0]


def find_columns(wanted: Sequence[str], names: Sequence[str]) -> list[str]:
    """`find_name` for a list that was split at commas, which a name may itself contain."""
    found, start = [], 0
    while start < len(wanted):
        ends = range(len(wanted), start, -1)
        end = next((e for e in ends if matching(",".join(wanted[start:e]), names)), start + 1)
        found.append(find_name(",".join(wanted[start:end]), names))
        start = end
    return list(dict.fromkeys(found))
